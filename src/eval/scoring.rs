//! Scores one reply as an agent would read it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use strum::Display;

use super::Case;

/// What a default reply holds.
const DEPTH: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, Serialize)]
#[serde(into = "String")]
pub enum Measure {
    #[strum(to_string = "hit@1")]
    First,
    #[strum(to_string = "hit@5")]
    Listed,
    #[strum(to_string = "mrr")]
    ReciprocalRank,
    #[strum(to_string = "ndcg@5")]
    Gain,
    #[strum(to_string = "answered")]
    Answered,
    /// Of the quotations in a reply, the share that come from a right session.
    #[strum(to_string = "citation precision")]
    Citations,
    #[strum(to_string = "declined wrongly")]
    DeclinedWrongly,
    #[strum(to_string = "declined rightly")]
    DeclinedRightly,
}

impl From<Measure> for String {
    fn from(measure: Measure) -> Self {
        measure.to_string()
    }
}

pub struct Observed {
    /// The ids of the sessions or cards, best first, each with how often it is quoted.
    pub ranked: Vec<(String, usize)>,
    pub is_strong: bool,
    pub reply: String,
    pub took: Duration,
}

impl Observed {
    /// From a search's data, which holds cards and hits, or a list of sessions.
    pub fn read(data: &Value, reply: String, took: Duration) -> Self {
        let all = |list: &str| data[list].as_array().into_iter().flatten();
        let name = |id: &Value| id.as_str().unwrap_or_default().to_owned();
        let cards = all("cards").map(|card| (name(&card["id"]), 0));
        let hits =
            all("hits").map(|hit| (name(&hit["session"]["native_id"]), hit["passages"].as_array().map_or(0, Vec::len)));
        let ranked: Vec<_> = cards.chain(hits).chain(all("sessions").map(|it| (name(&it["native_id"]), 1))).collect();
        Self { is_strong: data["is_strong"].as_bool().unwrap_or(!ranked.is_empty()), ranked, reply, took }
    }
}

pub struct Scores {
    /// Those that apply to the question.
    pub measures: BTreeMap<Measure, f64>,
    pub took: Duration,
}

impl Scores {
    pub fn of(case: &Case, seen: &Observed) -> Self {
        let mut measures = BTreeMap::new();
        let mut set = |measure, is_so: bool| measures.insert(measure, f64::from(is_so));
        if case.grades.is_empty() {
            set(Measure::DeclinedRightly, !seen.is_strong);
            return Self { measures, took: seen.took };
        }
        let grade = |id: &String| f64::from(case.grades.get(id).copied().unwrap_or_default());
        let rank = seen.ranked.iter().position(|(id, _)| grade(id) > 0.0);
        set(Measure::First, rank == Some(0));
        set(Measure::Listed, rank.is_some_and(|rank| rank < DEPTH));
        set(Measure::DeclinedWrongly, !seen.is_strong);
        if !case.evidence.is_empty() {
            let reply = words(&seen.reply);
            set(Measure::Answered, case.evidence.iter().any(|span| reply.contains(&words(span))));
        }
        measures.insert(Measure::ReciprocalRank, rank.map_or(0.0, |rank| 1.0 / (rank + 1) as f64));

        let mut ideal: Vec<_> = case.grades.keys().map(grade).collect();
        ideal.sort_by(|a, b| b.total_cmp(a));
        measures.insert(Measure::Gain, gain(seen.ranked.iter().map(|(id, _)| grade(id))) / gain(ideal.into_iter()));
        let quoted: usize = seen.ranked.iter().map(|(_, quotations)| quotations).sum();
        let rightly: usize =
            seen.ranked.iter().filter(|(id, _)| grade(id) > 0.0).map(|(_, quotations)| quotations).sum();
        measures.extend((quoted > 0).then(|| (Measure::Citations, rightly as f64 / quoted as f64)));
        Self { measures, took: seen.took }
    }

    /// The first is wrong, the answer is missing, or a question with no answer got one.
    pub fn is_miss(&self) -> bool {
        let measures = [Measure::First, Measure::Answered, Measure::DeclinedRightly];
        measures.iter().any(|measure| self.measures.get(measure) == Some(&0.0))
    }
}

fn gain(grades: impl Iterator<Item = f64>) -> f64 {
    grades.take(DEPTH).zip(2..).map(|(grade, place)| grade / f64::from(place).log2()).fold(0.0, |sum, gain| sum + gain)
}

/// Case, punctuation and markup do not count.
fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_right_session_in_second_place_is_scored_by_each_measure() {
        let grades = [("b".into(), 2.0), ("z".into(), 1.0)].into();
        let case = Case { grades, evidence: vec!["the wall clock".into()], ..Case::default() };
        let ranked = vec![("a".into(), 3), ("b".into(), 1)];
        let seen = Observed { ranked, is_strong: true, reply: "The **wall-clock**.".into(), took: Duration::ZERO };
        let scores = Scores::of(&case, &seen).measures.into_iter().map(|(name, score)| format!("{name} {score:.2}"));
        assert_eq!(
            crate::text::list(scores),
            "hit@1 0.00, hit@5 1.00, mrr 0.50, ndcg@5 0.48, answered 1.00, citation precision 0.25, \
             declined wrongly 0.00"
        );
    }
}
