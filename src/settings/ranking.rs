//! The weights of ranking that a user may change, and that `acg eval` can sweep.

use serde::{Deserialize, Deserializer, Serialize, de};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Weights {
    /// A whole session's words against its best passage's. More favours sessions on the topic over one lucky passage.
    #[serde(deserialize_with = "weight")]
    pub whole_session: f32,
    /// What a passage gains from holding the question's words in the question's order.
    #[serde(deserialize_with = "weight")]
    pub closeness: f32,
    /// Meaning against words. More finds paraphrases, and loses identifiers and errors.
    #[serde(deserialize_with = "weight")]
    pub meaning: f32,
    /// The meaning of a session as a whole, against that of its best passage. More helps vague questions.
    #[serde(deserialize_with = "weight")]
    pub theme: f32,
    /// What today's session gains over a very old one. More suits work in progress, and buries old reasons.
    #[serde(deserialize_with = "weight")]
    pub recency: f32,
    /// The most that feedback can add or take, as a share of a score.
    #[serde(deserialize_with = "weight")]
    pub feedback: f32,
    /// What a guess at a misspelt word counts for. A word that is merely new gets guessed at too.
    #[serde(deserialize_with = "weight")]
    pub typos: f32,
    /// The evidence that a strong match needs. More declines more questions, answerable ones among them.
    #[serde(deserialize_with = "weight")]
    pub caution: f32,
}

impl Default for Weights {
    fn default() -> Self {
        Self {
            whole_session: 0.7,
            closeness: 0.8,
            meaning: 1.0,
            theme: 1.2,
            recency: 0.02,
            feedback: 0.15,
            typos: 0.7,
            caution: 1.0,
        }
    }
}

fn weight<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f32, D::Error> {
    let weight = Some(f32::deserialize(deserializer)?).filter(|weight| (0.0..=10.0).contains(weight));
    weight.ok_or_else(|| de::Error::custom("a weight is from 0 to 10"))
}
