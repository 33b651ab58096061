//! Recognises a string without keeping it.

use std::ops::Range;

use sha2::{Digest, Sha256};

/// Any odd multiplier serves for a rolling hash.
const BASE: u32 = 0x0100_0193;

/// The transcript still holds a forgotten secret, so every later reading has to know it again.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Forgotten {
    length: usize,
    /// Twelve bits of a rolling hash: enough to skip nearly every window, too few to give the string away.
    sieve: u32,
    salt: u64,
    digest: [u8; 32],
}

impl Forgotten {
    pub fn new(secret: &str, salt: u64) -> Self {
        let bytes = secret.as_bytes();
        Self { length: bytes.len(), sieve: sieve(bytes.iter().fold(0, roll)), salt, digest: digest(bytes, salt) }
    }

    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let bytes = text.as_bytes();
        let leaving = BASE.wrapping_pow(self.length as u32);
        let mut found = Vec::new();
        let mut hash = 0;
        for (last, byte) in bytes.iter().enumerate() {
            hash = roll(hash, byte);
            let Some(start) = (last + 1).checked_sub(self.length) else { continue };
            if start > 0 {
                hash = hash.wrapping_sub(u32::from(bytes[start - 1]).wrapping_mul(leaving));
            }
            if sieve(hash) == self.sieve && digest(&bytes[start..=last], self.salt) == self.digest {
                found.push(start..last + 1);
            }
        }
        found
    }
}

fn roll(hash: u32, byte: &u8) -> u32 {
    hash.wrapping_mul(BASE).wrapping_add(u32::from(*byte))
}

fn sieve(hash: u32) -> u32 {
    hash.wrapping_mul(0x9e37_79b1) >> 20
}

fn digest(bytes: &[u8], salt: u64) -> [u8; 32] {
    Sha256::new().chain_update(salt.to_le_bytes()).chain_update(bytes).finalize().into()
}
