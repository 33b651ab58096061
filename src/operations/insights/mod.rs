//! The operations on what gets used.

mod activity;
mod habits;
mod recommend_profiles;
mod stats;
mod suggest;
mod usage_stats;

pub use activity::Activity;
pub use recommend_profiles::RecommendProfiles;
pub use stats::Stats;
pub use suggest::Suggest;
pub use usage_stats::UsageStats;
