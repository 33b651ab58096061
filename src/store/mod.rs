//! Where state lives, and how it is written safely by many processes.

pub mod bundle;
pub mod database;
pub mod file;
mod home;
mod keys;
mod lock;
mod machine;
mod stamp;
pub mod yaml_file;

pub use home::Home;
pub use keys::Keys;
pub use lock::{Lock, held};
pub use machine::{Machine, cores};
pub use stamp::Stamp;
