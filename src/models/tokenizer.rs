//! Cuts a text into the model's tokens.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokenizers::{EncodeOptions, Override, Result, TruncationParams};

/// Sentence models are trained on texts no longer than this, and their cost grows faster than length.
const MOST_TOKENS: usize = 256;

/// Preparing the whole vocabulary takes longer than all the rest of a search, and a command has only one question. So
/// the first text is cut with just the pieces that it holds, which gives the same tokens.
pub struct Tokenizer {
    json: String,
    is_used: AtomicBool,
    whole: OnceLock<std::result::Result<tokenizers::Tokenizer, String>>,
}

type Fields<'a> = BTreeMap<String, &'a RawValue>;

impl Tokenizer {
    pub fn read(path: &Path) -> Result<Self> {
        let json = std::fs::read_to_string(path)?;
        serde_json::from_str::<Fields>(&json)?;
        Ok(Self { json, is_used: AtomicBool::new(false), whole: OnceLock::new() })
    }

    pub fn tokens(&self, text: &str) -> Result<Vec<i32>> {
        let is_first = !self.is_used.swap(true, Ordering::Relaxed);
        if let Some(small) = is_first.then(|| self.for_only(text)).flatten() {
            return encode(&small, text);
        }
        let whole = self.whole.get_or_init(|| tokenizers::from_str(&self.json).map_err(|error| error.to_string()));
        encode(whole.as_ref().map_err(String::as_str)?, text)
    }

    /// `None` unless it is BERT's kind and the text is plain ASCII, so that normalising can only change its case.
    fn for_only(&self, text: &str) -> Option<tokenizers::Tokenizer> {
        let mut file: Fields = serde_json::from_str(&self.json).ok()?;
        let mut model: Fields = serde_json::from_str(file.remove("model")?.get()).ok()?;
        let vocabulary = foldhash::HashMap::<String, u32>::deserialize(model.remove("vocab")?).ok()?;
        let mut file = serde_json::json!(file);
        let model = serde_json::json!(model);
        (text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
            && model["type"] == "WordPiece"
            && file["normalizer"]["type"] == "BertNormalizer")
            .then_some(())?;
        let prefix = model["continuing_subword_prefix"].as_str()?.to_owned();
        let spellings = format!("{text} {}", text.to_lowercase());
        let is_needed = |piece: &str| {
            piece.starts_with(['[', '<']) || spellings.contains(piece.strip_prefix(&prefix).unwrap_or(piece))
        };
        file["model"] = model;
        file["model"]["vocab"] = vocabulary
            .into_iter()
            .filter(|(piece, _)| is_needed(piece) && !piece.starts_with("[unused"))
            .collect::<Value>();
        tokenizers::from_str(&file.to_string()).ok()
    }
}

fn encode(tokenizer: &tokenizers::Tokenizer, text: &str) -> Result<Vec<i32>> {
    let mut truncation = TruncationParams::default();
    let mut options = EncodeOptions::default();
    truncation.max_length = MOST_TOKENS;
    (options.truncation, options.padding) = (truncation.into(), Override::Off);
    // "[SEP]" in a text is text.
    options.encode_special_tokens = true;
    let encodings = tokenizer.encode(text, &options).wait()?;
    Ok(encodings.iter().flat_map(|encoding| encoding.ids()).map(|id| *id as i32).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_text_gets_the_tokens_that_a_later_one_does() {
        let pieces = ["[UNK]", "[CLS]", "zebra", "re", "##try", "##ing", "'", "s", "quiet"];
        let json = serde_json::json!({
            "version": "1.0", "added_tokens": [], "pre_tokenizer": { "type": "BertPreTokenizer" },
            "normalizer": { "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null, "lowercase": true },
            "model": {
                "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
                "vocab": pieces.into_iter().zip(0..).collect::<Value>(),
            },
        });
        let tokenizer = Tokenizer { json: json.to_string(), is_used: AtomicBool::new(false), whole: OnceLock::new() };
        assert_eq!(tokenizer.tokens("REtrying's odd").unwrap(), [3, 4, 5, 6, 7, 0]);
        assert!(tokenizer.whole.get().is_none());
        assert_eq!(tokenizer.tokens("REtrying's odd").unwrap(), [3, 4, 5, 6, 7, 0]);
    }
}
