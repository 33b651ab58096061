//! `recipes.yaml`: named bundles of cards.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ids::CardId;
use crate::store::{Home, yaml_file};
use crate::yaml;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipes {
    #[serde(deserialize_with = "yaml::map")]
    pub recipes: BTreeMap<String, Recipe>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(deserialize_with = "yaml::list")]
    pub cards: Vec<CardId>,
}

impl Recipes {
    pub fn read(path: &Path) -> Result<Self> {
        yaml::read(path)
    }

    /// Adds a recipe, or gives one of that name these cards.
    pub fn save(home: &Home, name: &str, recipe: &Recipe) -> Result<()> {
        let fields = serde_json::json!(recipe);
        // Field by field, so that the user's comments inside an existing recipe stay.
        for (field, value) in fields.as_object().into_iter().flatten() {
            yaml_file::edit(home, &home.recipes(), |_: Self| {
                Ok((["recipes", name, field].map(str::to_owned).into(), value.clone()))
            })?;
        }
        Ok(())
    }
}
