//! Digests and secrets, as hexadecimal text.

use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

/// One that nobody can guess.
pub fn secret() -> String {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).expect("the system has randomness");
    hex(&bytes)
}

/// The prefix lets redaction know one in a transcript.
pub fn token() -> String {
    format!("acg_{}", secret())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
