//! The scores of many questions, as means with their intervals.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::scoring::{Measure, Scores};

/// The normal quantile of a 95% interval.
const Z: f64 = 1.96;

#[derive(Debug, Serialize)]
pub struct Figures {
    pub questions: usize,
    #[serde(flatten)]
    pub measures: BTreeMap<Measure, Estimate>,
    pub p50_ms: f64,
    pub p95_ms: f64,
}

#[derive(Debug, Serialize)]
pub struct Estimate {
    mean: f64,
    low: f64,
    high: f64,
}

impl Figures {
    pub fn of<'a>(all: impl IntoIterator<Item = &'a Scores>) -> Self {
        let mut columns = BTreeMap::<_, Vec<_>>::new();
        let mut times = Vec::new();
        for scores in all {
            for (measure, score) in &scores.measures {
                columns.entry(*measure).or_default().push(*score);
            }
            times.push(scores.took);
        }
        times.sort();
        let time = |percent: usize| times.get(times.len() * percent / 100).map_or(0.0, |time| time.as_secs_f64() * 1e3);
        let measures = columns.into_iter().map(|(measure, scores)| (measure, Estimate::of(&scores))).collect();
        Self { questions: times.len(), measures, p50_ms: time(50), p95_ms: time(95) }
    }
}

impl Estimate {
    /// Wilson's interval, with the scores' own variance. Unlike the usual one, it is not empty when all agree.
    fn of(scores: &[f64]) -> Self {
        let n = scores.len() as f64;
        let mean = scores.iter().sum::<f64>() / n;
        let variance = scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / n;
        let centre = (mean * n + Z * Z / 2.0) / (n + Z * Z);
        let reach = Z * (variance * n + Z * Z / 4.0).sqrt() / (n + Z * Z);
        Self { mean, low: (centre - reach).max(0.0), high: (centre + reach).min(1.0) }
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:.3} ({:.2}-{:.2})", self.mean, self.low, self.high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_wilsons_for_yes_or_no() {
        assert_eq!(Estimate::of(&[1.0; 10]).to_string(), "1.000 (0.72-1.00)");
        assert_eq!(Estimate::of(&[[1.0, 0.0]; 50].concat()).to_string(), "0.500 (0.40-0.60)");
    }
}
