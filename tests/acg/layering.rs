//! Imports point down the table in ARCHITECTURE.md.

use std::fs;
use std::path::Path;

use crate::support::files_below;

#[test]
fn no_module_imports_from_one_above_it() {
    let rows = include_str!("../../ARCHITECTURE.md").lines().filter_map(|line| line.strip_prefix("| `"));
    let layers: Vec<_> = rows.filter_map(|row| Some(row.split_once("/` |")?.0)).collect();
    assert_eq!((layers.first(), layers.last()), (Some(&"surface"), Some(&"store")));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files_below(&source).iter().filter(|file| !file.ends_with("main.rs")) {
        let own = layers.iter().position(|layer| file.starts_with(source.join(layer))).unwrap_or(layers.len());
        let text = fs::read_to_string(file).unwrap();
        let in_braces: Vec<_> = text.split("crate::{").skip(1).filter_map(|rest| rest.split(';').next()).collect();
        for above in &layers[..own] {
            let is_listed = |names: &&str| names.split([' ', ',', ':', '}', '\n']).any(|name| name == *above);
            let imports = text.contains(&format!("crate::{above}")) || in_braces.iter().any(is_listed);
            assert!(!imports, "{} imports {above}", file.display());
        }
    }
}
