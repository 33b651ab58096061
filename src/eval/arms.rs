//! The ways of searching that are compared, and the manifest that lists them.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::models::Model;
use crate::settings::Weights;
use crate::yaml;

const MOST_ARMS: usize = 200;

#[derive(Debug, Clone)]
pub struct Arm {
    pub name: String,
    pub semantic: bool,
    /// The local model, though a hosted one is chosen.
    pub local: bool,
    pub rerank: String,
    pub prefer_project: bool,
    pub weights: Weights,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Manifest {
    /// By name: the settings that differ from the user's.
    arms: Map<String, Value>,
    /// By setting: the values to try in every arm, in every combination.
    #[serde(deserialize_with = "yaml::map")]
    sweep: BTreeMap<String, Vec<Value>>,
}

impl Arm {
    fn plain(name: &str, semantic: bool, weights: Weights) -> Self {
        Self { name: name.into(), semantic, local: false, rerank: "none".into(), prefer_project: false, weights }
    }

    /// Words alone, words with the meaning of each of `models`, and the last of those with each of `rerankers`.
    pub fn usual(weights: Weights, models: &[Model], rerankers: &[&str]) -> Vec<Self> {
        let with_model = |model: &Model| {
            let service = model.engine.service();
            Self { local: service.is_none(), ..Self::plain(service.map_or("semantic", |it| &it.model), true, weights) }
        };
        let mut arms: Vec<_> =
            [Self::plain("keyword", false, weights)].into_iter().chain(models.iter().map(with_model)).collect();
        let best = arms[arms.len() - 1].clone();
        arms.extend(rerankers.iter().map(|it| Self {
            name: format!("{}+{it}", best.name),
            rerank: it.to_string(),
            ..best.clone()
        }));
        arms
    }

    pub fn read(path: &Path, weights: Weights, has_model: bool) -> Result<Vec<Self>> {
        if !path.is_file() {
            return Err(Error::malformed(path, "there is no such file"));
        }
        let Manifest { arms, sweep } = yaml::read(path)?;
        let base = Self::plain("", has_model, weights);
        let named = |(name, settings): (String, Value)| {
            let settings =
                Option::<Map<_, _>>::deserialize(settings).map_err(|_| format!("`{name}` is not a mapping"))?;
            settings.iter().flatten().try_fold(Self { name, ..base.clone() }, |arm, (key, value)| arm.with(key, value))
        };
        let arms = if arms.is_empty() { Ok(vec![base.clone()]) } else { arms.into_iter().map(named).collect() };
        let swept = sweep.iter().fold(arms, |arms: Result<Vec<Self>, String>, (key, values)| {
            let arms = arms?;
            if !(1..=MOST_ARMS).contains(&(arms.len() * values.len())) {
                return Err(format!("a sweep makes from 1 to {MOST_ARMS} arms"));
            }
            let tried = |arm: &Self, value| {
                Self { name: format!("{} {key}={value}", arm.name).trim().into(), ..arm.clone() }.with(key, value)
            };
            arms.iter().flat_map(|arm| values.iter().map(move |value| tried(arm, value))).collect()
        });
        swept.map_err(|cause| Error::malformed(path, cause))
    }

    fn with(mut self, key: &str, value: &Value) -> Result<Self, String> {
        let failed = |error: serde_json::Error| format!("`{key}`: {error}");
        match key {
            "semantic" => self.semantic = bool::deserialize(value).map_err(failed)?,
            "local" => self.local = bool::deserialize(value).map_err(failed)?,
            "rerank" => self.rerank = String::deserialize(value).map_err(failed)?,
            "prefer_project" => self.prefer_project = bool::deserialize(value).map_err(failed)?,
            _ => {
                let mut weights = json!(self.weights);
                weights[key] = value.clone();
                self.weights = Weights::deserialize(weights).map_err(failed)?;
            }
        }
        Ok(self)
    }
}
