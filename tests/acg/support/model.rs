//! The real sentence model, downloaded once for all tests.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::Sandbox;

const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/huggingface");

/// The folder of its files.
pub static MODEL: LazyLock<PathBuf> = LazyLock::new(|| {
    let passed = std::env::vars().filter(|(name, _)| name.starts_with("SSL_CERT_") || name == "HF_ENDPOINT");
    let sandbox =
        passed.fold(Sandbox::new().with("HF_HOME", CACHE), |sandbox, (name, value)| sandbox.with(&name, value));
    let folder = sandbox.json("backfill")["installed"]["folder"].as_str().unwrap().to_owned();
    folder.into()
});

impl Sandbox {
    /// Embeds what there is. Later commands are not told where the model is, as Codex's servers are not.
    pub fn backfill(&self) -> String {
        LazyLock::force(&MODEL);
        self.with("HF_HOME", CACHE).with("HF_HUB_OFFLINE", "1").acg("backfill")
    }
}
