use schemars::JsonSchema;
use serde::Deserialize;
use strum::VariantArray;

use crate::error::{Error, Result};
use crate::ids::named;
use crate::models::hosted::{Job, PROXY_KEY, Vendor};
use crate::operations::{Context, Effect, Operation, Said};
use crate::store::Keys;
use crate::text;

const LONGEST_KEY: usize = 4096;

named! {
    Holder, "a vendor" {
        Voyage,
        #[strum(to_string = "typesafe", serialize = "jev")]
        Typesafe,
        Openai,
        Proxy,
    }
}

/// Store a vendor's key, read from standard input. From then on, scrubbed history is sent to that vendor.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetKey {
    /// Whose key it is.
    vendor: Holder,
    /// The key.
    secret: String,
}

/// Remove a vendor's stored key. It says which hosted models are still in use.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveKey {
    /// Whose key it is.
    vendor: Holder,
}

impl Holder {
    /// Its variable, and what storing it does.
    fn key(self) -> (&'static str, &'static str) {
        match self {
            Self::Voyage => (
                Vendor::Voyage.key(),
                "After `acg backfill`, history, cards and questions go to Voyage to be embedded.",
            ),
            Self::Typesafe => (
                Vendor::Typesafe.key(),
                "Questions, prompts and their best passages now go to TypeSafe to be reranked and judged.",
            ),
            Self::Openai => (Vendor::Openai.key(), "It is used once the embedder is pinned to openai."),
            Self::Proxy => {
                (PROXY_KEY, "Voyage and TypeSafe are now used, through ACG_PROXY_URL or hosted > proxy_url.")
            }
        }
    }
}

impl Operation for SetKey {
    const NAME: &str = "set_key";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["models key"];
    const POSITIONAL: &[&str] = &["vendor"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        cx.only_typed("models key")?;
        let (name, effect) = self.vendor.key();
        let key = self.secret.trim();
        if !(1..=LONGEST_KEY).contains(&key.len()) || key.contains(|c: char| !c.is_ascii_graphic() || c == '\'') {
            return Err(Error::Arguments("Give the key alone, on standard input.".into()));
        }
        Keys::store(cx.home, name, Some(key))?;
        let file = cx.machine.tilde(&cx.home.keys());
        Ok(Said { text: format!("{name} is in {file}. {effect} `acg models remove-key {}` ends that.", self.vendor) })
    }
}

impl Operation for RemoveKey {
    const NAME: &str = "remove_key";
    const EFFECT: Effect = Effect::Write;
    const COMMANDS: &[&str] = &["models remove-key"];
    const POSITIONAL: &[&str] = &["vendor"];

    type Output = Said;

    fn run(self, cx: &Context) -> Result<Said> {
        cx.only_typed("models remove-key")?;
        Keys::store(cx.home, self.vendor.key().0, None)?;
        let vendors = cx.vendors()?;
        let in_use = |job: &Job| Some(format!("the {job} at {}", vendors.chosen(*job).ok()??.host()));
        let rest = match &*text::list(Job::VARIANTS.iter().filter_map(in_use)) {
            "" => "No hosted model is in use.".into(),
            rest => format!("By another key or a pin, text still goes to {rest}."),
        };
        Ok(Said { text: format!("{} is no longer stored. {rest}", self.vendor.key().0) })
    }
}
