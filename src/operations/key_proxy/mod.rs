//! Sharing this machine's vendor keys with a team, within an allowance for each.

mod forward;
mod users;

pub use forward::{Forwarder, Outcome};
pub use users::{AddProxyUser, ListProxyUsers, RevokeProxyKey};

/// Allowances follow the calendar in UTC.
fn month() -> String {
    jiff::Timestamp::now().strftime("%Y-%m").to_string()
}
