//! The operations on downstream servers.

mod health_status;
mod list_servers;
mod login;
mod probe;
mod reach;
mod route;
mod set_proxy;
mod trust;

pub use health_status::{Checked, HealthStatus};
pub use list_servers::ListServers;
pub use login::Login;
pub use probe::Probe;
pub use reach::Reacher;
pub use route::{Routes, relay};
pub use set_proxy::SetProxy;
pub use trust::Trust;
