//! Where state lives, and how it is written safely by many processes.

pub mod bundle;
pub mod database;
pub mod file;
mod home;
mod lock;
mod machine;
mod stamp;
pub mod yaml_file;

pub use home::Home;
pub use lock::{Lock, held};
pub use machine::{Machine, cores};
pub use stamp::Stamp;
