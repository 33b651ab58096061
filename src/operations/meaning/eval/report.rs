//! The figures of each arm, as a table.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::eval::Figures;
use crate::operations::frame::Reply;
use crate::text;

#[derive(Serialize)]
pub struct Report {
    pub questions: usize,
    pub arms: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub arm: String,
    /// As the vendors counted, for all of its questions.
    pub dollars: f64,
    pub all: Figures,
    pub kinds: BTreeMap<String, Figures>,
    pub misses: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}. Means, with 95% intervals:\n", text::count(self.questions, "question"))?;
        let measures: Vec<_> = self.arms.iter().take(1).flat_map(|row| row.all.measures.keys()).collect();
        let headings = measures.iter().map(ToString::to_string).chain(["p50 ms".into(), "p95 ms".into()]);
        let mut table = vec![["arm".into()].into_iter().chain(headings).collect()];
        for row in &self.arms {
            let kinds = row.kinds.iter().map(|(kind, figures)| (format!("  {}", text::line(kind, 30)), figures));
            for (name, figures) in [(text::line(&row.arm, 80), &row.all)].into_iter().chain(kinds) {
                let means =
                    measures.iter().map(|it| figures.measures.get(it).map(ToString::to_string).unwrap_or_default());
                let times = [figures.p50_ms, figures.p95_ms].map(|time| format!("{time:.1}"));
                table.push([name].into_iter().chain(means).chain(times).collect());
            }
        }
        out.write_str(&text::table(&table))?;
        for row in self.arms.iter().filter(|row| row.dollars > 0.0) {
            write!(out, "\n{} cost {}.", row.arm, text::dollars(row.dollars))?;
        }
        let missed = self.arms.iter().filter(|row| !row.misses.is_empty());
        missed.into_iter().try_for_each(|row| writeln!(out, "\nMissed by {}: {}", row.arm, row.misses.join(" ")))
    }
}

impl Reply for Report {}
