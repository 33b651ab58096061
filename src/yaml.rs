//! Reading the YAML that people write by hand.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::Path;
use std::{fmt, fs, io};

use serde::de::value::{SeqAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::{At, Error, Result};

/// A manifest that switches ten thousand cards is an eighth of this.
const LARGEST: usize = 4 << 20;
/// The parser's time grows with the square of the depth of brackets.
const DEEPEST: usize = 100;

/// A missing file reads as an empty one.
pub fn read<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        Ok(it) if !it.is_file() || it.len() > LARGEST as u64 => {
            Err(Error::malformed(path, "not a regular file of at most 4 MiB"))
        }
        _ => parse(&encoding_rs::UTF_8.decode(&fs::read(path).at(path)?).0)
            .map_err(|cause| Error::malformed(path, cause)),
    }
}

pub fn parse<T: DeserializeOwned + Default>(text: &str) -> Result<T, serde_yaml::Error> {
    if let Some(excess) = excess(text) {
        return Err(de::Error::custom(excess));
    }
    serde_yaml::from_str::<Option<T>>(text).map(Option::unwrap_or_default)
}

/// Any repository can bring YAML, and a little of it can ask for gigabytes.
fn excess(text: &str) -> Option<&'static str> {
    let mut depth = 0_usize;
    let mut is_too_deep = |byte| {
        depth = if b"[{".contains(&byte) { depth + 1 } else { depth.saturating_sub(b"]}".contains(&byte).into()) };
        depth > DEEPEST
    };
    let outgrows = || {
        // As YAML again, since JSON would stop early at a key that is no string.
        let mut room = vec![0; LARGEST];
        let mut left = &mut room[..];
        let _ = serde_transcode::transcode(
            serde_yaml::Deserializer::from_str(text),
            &mut serde_yaml::Serializer::new(&mut left),
        );
        left.is_empty()
    };
    match text {
        _ if text.len() > LARGEST => Some("it is over 4 MiB"),
        _ if text.bytes().any(&mut is_too_deep) => Some("its brackets are over 100 deep"),
        _ if text.contains('&') && text.contains('*') && outgrows() => Some("its aliases make it over 4 MiB"),
        _ => None,
    }
}

/// For a key that may be left with nothing under it.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// A list, one item without its brackets, or nothing.
pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    struct List<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
        type Value = Vec<T>;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("a list")
        }

        fn visit_unit<E>(self) -> Result<Vec<T>, E> {
            Ok(Vec::new())
        }

        fn visit_str<E: de::Error>(self, item: &str) -> Result<Vec<T>, E> {
            Ok(vec![T::deserialize(StrDeserializer::new(item))?])
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(items))
        }
    }

    deserializer.deserialize_any(List(PhantomData))
}

/// A mapping in which a repeated key is an error, since either reading of it might be the wrong one.
pub fn map<'de, D, T>(deserializer: D) -> Result<BTreeMap<String, T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    struct Map<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de> + Default> Visitor<'de> for Map<T> {
        type Value = BTreeMap<String, T>;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("`name: value` entries")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(BTreeMap::new())
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut map = BTreeMap::new();
            while let Some((key, value)) = entries.next_entry::<String, Option<T>>()? {
                if map.insert(key.clone(), value.unwrap_or_default()).is_some() {
                    return Err(de::Error::custom(format!("`{key}` is there twice")));
                }
            }
            Ok(map)
        }
    }

    deserializer.deserialize_any(Map(PhantomData))
}

/// A switch, in any of the spellings that YAML has had.
pub fn switch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<bool>, D::Error> {
    let Some(word) = Option::<String>::deserialize(deserializer)? else { return Ok(None) };
    match word.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(Some(true)),
        "false" | "no" | "off" => Ok(Some(false)),
        _ => Err(de::Error::custom(format!("`{word}` is neither true nor false"))),
    }
}
