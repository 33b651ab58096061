//! Borrowed, forgiving shapes for the JSON that harnesses write.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A string that may be absent or null, and may hold half a surrogate pair, as JavaScript leaves when it cuts one.
#[derive(Debug, Default)]
pub struct Text<'a>(Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Text<'_> {
    pub fn nonempty(&self) -> Option<String> {
        (!self.is_empty()).then(|| self.to_string())
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Content::<serde::de::IgnoredAny>::deserialize(deserializer)? {
            Content::Text(text) => text,
            Content::Parts(_) => Self::default(),
        })
    }
}

/// A string in some versions, and a list in others.
#[derive(Debug)]
pub enum Content<'a, T> {
    Text(Text<'a>),
    Parts(Vec<T>),
}

impl<T> Default for Content<'_, T> {
    fn default() -> Self {
        Self::Parts(Vec::new())
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Content<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<'a, T>(PhantomData<Content<'a, T>>);

        impl<'de: 'a, 'a, T: Deserialize<'de>> Visitor<'de> for Either<'a, T> {
            type Value = Content<'a, T>;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a string or a list")
            }

            fn visit_none<E>(self) -> Result<Self::Value, E> {
                Ok(Content::default())
            }

            // Asked for bytes, serde_json accepts a list as well, and lets lone surrogates through.
            fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
                deserializer.deserialize_bytes(self)
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(Content::Text(Text(encoding_rs::UTF_8.decode_without_bom_handling(bytes).0)))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(Content::Text(Text(encoding_rs::UTF_8.decode_without_bom_handling(bytes).0.into_owned().into())))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(parts)).map(Content::Parts)
            }
        }

        deserializer.deserialize_option(Either(PhantomData))
    }
}

/// A list's item, of which only the text matters.
#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Part<'a> {
    pub text: Text<'a>,
}

pub type Prose<'a> = Content<'a, Part<'a>>;

impl Prose<'_> {
    pub fn joined(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => (**text).into(),
            Self::Parts(parts) => {
                let texts: Vec<&str> = parts.iter().map(|part| &*part.text).filter(|text| !text.is_empty()).collect();
                texts.join("\n").into()
            }
        }
    }
}

/// A value that is parsed only if it turns out to matter.
pub type Later<'a> = Option<&'a RawValue>;

pub fn parse<'a, T: Deserialize<'a> + Default>(value: Later<'a>) -> serde_json::Result<T> {
    value.map_or_else(|| Ok(T::default()), |value| serde_json::from_str(value.get()))
}

/// For values that a model wrote, which can be of any shape. A wrong one spoils only itself.
pub fn parse_or_default<'a, T: Deserialize<'a> + Default>(value: Later<'a>) -> T {
    parse(value).unwrap_or_default()
}
