//! The choice of hosted models, and the plans of a key proxy. A variable overrides each choice.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ids::named;
use crate::yaml;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hosting {
    pub embedder: Option<String>,
    pub reranker: Option<String>,
    pub judge: Option<String>,
    pub scrub: Option<Scrub>,
    pub voyage_url: Option<String>,
    pub typesafe_url: Option<String>,
    pub openai_url: Option<String>,
    pub openai_model: Option<String>,
    pub proxy_url: Option<String>,
    /// Dollars for a million tokens, by model. One that is named here can be pinned.
    #[serde(deserialize_with = "yaml::map")]
    pub prices: BTreeMap<String, f64>,
}

named! {
    Scrub, "a level of scrubbing" { All, Secrets }
}

impl Hosting {
    /// Each variable, with the setting that it overrides.
    pub const VARIABLES: [(&str, &str); 9] = [
        ("GATEWAY_EMBED_ENGINE", "embedder"),
        ("GATEWAY_RERANKER", "reranker"),
        ("GATEWAY_JUDGE", "judge"),
        ("GATEWAY_SCRUB", "scrub"),
        ("VOYAGE_BASE_URL", "voyage_url"),
        ("TYPESAFE_BASE_URL", "typesafe_url"),
        ("GATEWAY_EMBED_URL", "openai_url"),
        ("GATEWAY_EMBED_MODEL", "openai_model"),
        ("ACG_PROXY_URL", "proxy_url"),
    ];

    pub fn overridden(&self, variable: impl Fn(&str) -> Option<String>) -> Result<Self, serde_json::Error> {
        let mut all = serde_json::json!(self);
        for (name, setting) in Self::VARIABLES {
            if let Some(value) = variable(name) {
                all[setting] = value.into();
            }
        }
        serde_json::from_value(all)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KeyProxy {
    /// Dollars a month, by name.
    #[serde(deserialize_with = "yaml::map")]
    pub plans: BTreeMap<String, f64>,
    /// Calls a minute, for each user.
    pub rate: u32,
}

impl Default for KeyProxy {
    fn default() -> Self {
        Self { plans: [("free".into(), 0.6), ("paid".into(), 20.0)].into(), rate: 600 }
    }
}
