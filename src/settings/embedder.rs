//! Which sentence model gives texts their vectors.

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::ids::named;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmbedderChoice {
    /// `OWNER/NAME` on Hugging Face, or a folder.
    #[serde(deserialize_with = "model")]
    pub model: String,
    /// The ONNX file in it. Its `tokenizer.json` is at the top.
    #[serde(deserialize_with = "inner_path")]
    pub file: String,
    pub pooling: Pooling,
    /// What the model expects before a question, and before a text to be found.
    pub query_prefix: String,
    pub passage_prefix: String,
}

named! {
    /// How the states of a text's tokens become one vector.
    Pooling, "a way to pool" { Mean, Cls }
}

impl Default for EmbedderChoice {
    fn default() -> Self {
        Self {
            model: "Xenova/all-MiniLM-L6-v2".into(),
            file: "onnx/model_quantized.onnx".into(),
            pooling: Pooling::Mean,
            query_prefix: String::new(),
            passage_prefix: String::new(),
        }
    }
}

impl EmbedderChoice {
    pub fn is_folder(&self) -> bool {
        is_folder(&self.model)
    }
}

fn is_folder(model: &str) -> bool {
    model.starts_with("~/") || std::path::Path::new(model).is_absolute()
}

/// It goes into an address and a path as it is.
fn is_plain(path: &str) -> bool {
    path.split('/').all(|part| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    })
}

fn model<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let model = String::deserialize(deserializer)?;
    if is_folder(&model) || is_plain(&model) && model.matches('/').count() == 1 {
        return Ok(model);
    }
    Err(de::Error::custom(format!("`{model}` is neither OWNER/NAME on Hugging Face nor a folder from / or ~/")))
}

fn inner_path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let path = String::deserialize(deserializer)?;
    if is_plain(&path) { Ok(path) } else { Err(de::Error::custom(format!("`{path}` is not a path inside the model"))) }
}
