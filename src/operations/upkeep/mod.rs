//! The operations that say how the gateway itself stands.

mod config;
mod doctor;
pub(super) mod telemetry;
mod transfer;

pub use config::Config;
pub use doctor::Doctor;
pub use telemetry::{SetTelemetry, ShowTelemetry};
pub use transfer::{Export, Import};
