//! Imports point down the list in ARCHITECTURE.md.

use std::fs;
use std::path::Path;

use crate::support::files_below;

const LAYERS: &[&str] =
    &["surface", "operations", "setup", "eval", "catalog", "downstream", "history", "search", "models", "store"];

#[test]
fn no_module_imports_from_one_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files_below(&source).iter().filter(|file| !file.ends_with("main.rs")) {
        let own = LAYERS.iter().position(|layer| file.starts_with(source.join(layer))).unwrap_or(LAYERS.len());
        let text = fs::read_to_string(file).unwrap();
        for above in &LAYERS[..own] {
            assert!(!text.contains(&format!("crate::{above}")), "{} imports {above}", file.display());
        }
    }
}
