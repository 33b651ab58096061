//! How long each thing is waited for, or kept.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::Result;

/// The file gives them in seconds.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timeouts {
    /// For a downstream server to start and list what it offers. A first `npx` has to download.
    #[serde(deserialize_with = "seconds")]
    pub probe: Duration,
    /// For a call to give a result or progress.
    #[serde(deserialize_with = "seconds")]
    pub call: Duration,
    /// Without a call, before it is stopped.
    #[serde(deserialize_with = "seconds")]
    pub idle: Duration,
    /// Before a snapshot is stale.
    #[serde(deserialize_with = "seconds")]
    pub health: Duration,
    /// Without a use, before the sentence model leaves memory.
    #[serde(deserialize_with = "seconds")]
    pub model: Duration,
    /// For other gateways to answer a search.
    #[serde(deserialize_with = "seconds")]
    pub remote: Duration,
    /// For hosted models to do all of their part in one search.
    #[serde(deserialize_with = "seconds")]
    pub vendor: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        let [probe, call, idle, health, model, remote, vendor] =
            [30, 600, 900, 3600, 60, 2, 5].map(Duration::from_secs);
        Self { probe, call, idle, health, model, remote, vendor }
    }
}

impl Serialize for Timeouts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { probe, call, idle, health, model, remote, vendor } = self;
        let named = [
            ("probe", probe),
            ("call", call),
            ("idle", idle),
            ("health", health),
            ("model", model),
            ("remote", remote),
            ("vendor", vendor),
        ];
        serializer.collect_map(named.map(|(name, timeout)| (name, timeout.as_secs_f64())))
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    const A_YEAR: f64 = 365.0 * 86_400.0;
    let seconds = Some(f64::deserialize(deserializer)?).filter(|seconds| (0.001..=A_YEAR).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| serde::de::Error::custom("a timeout is from 0.001 seconds to a year"))
}
