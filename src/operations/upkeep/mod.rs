//! The operations that say how the gateway itself stands.

mod config;
mod doctor;

pub use config::Config;
pub use doctor::Doctor;
