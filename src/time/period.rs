//! The spans of time that people type.

use std::ops::Range;

use jiff::civil::{Date, DateTime};
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};

use super::{LOCAL, Moment};
use crate::error::{Error, Result};

/// From `start` up to, but not including, `end`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period {
    pub start: Moment,
    pub end: Moment,
}

impl Period {
    pub const ALWAYS: Self = Self { start: Moment(i64::MIN), end: Moment(i64::MAX) };

    /// The last so many minutes. A clock elsewhere may be a little ahead, and what is dated further on is not now.
    pub fn last_minutes(minutes: u32) -> Self {
        const SKEW: i64 = 5;
        let from_now = |minutes: i64| Moment(Moment::now().0 + minutes * 60_000);
        Self { start: from_now(-i64::from(minutes)), end: from_now(SKEW) }
    }

    /// From the start of `since` to the end of `until`, so that one day given for both is that whole day.
    pub fn between(since: Option<&str>, until: Option<&str>) -> Result<Self> {
        let read = |text: Option<&str>| {
            let Some(text) = text else { return Ok(Self::ALWAYS) };
            Self::parse(text).ok_or_else(|| {
                Error::Arguments(format!(
                    "`{text}` is not a time that can be read one way. Use 7d, 12h, yesterday, last friday, \
                     last month, 4 March 2026, 2026-03-04 or 2026-03-04T09:30:00Z."
                ))
            })
        };
        let period = Self { start: read(since)?.start, end: read(until)?.end };
        if period.start > period.end {
            let [since, until] = [since, until].map(Option::unwrap_or_default);
            return Err(Error::Arguments(format!("`since` ({since}) is after `until` ({until}).")));
        }
        Ok(period)
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_at(text, &Timestamp::now().to_zoned_datetime(LOCAL.clone()))
    }

    /// The first time that a sentence names, and the words that name it. `words` are in lower case.
    pub fn among(words: &[String]) -> Option<(Range<usize>, Self)> {
        let (span, first) = Self::first_among(words, 0)?;
        let is_range = words.get(span.end).is_some_and(|word| ["and", "to", "until"].contains(&&**word));
        match Self::first_among(words, span.end + 1).filter(|(next, _)| is_range && next.start == span.end + 1) {
            Some((next, last)) if first.start < last.end => {
                Some((span.start..next.end, Self { end: last.end, ..first }))
            }
            _ => Some((span, first)),
        }
    }

    fn first_among(words: &[String], from: usize) -> Option<(Range<usize>, Self)> {
        const LONGEST: usize = 5;
        const PLACING: &[&str] = &["in", "on", "during", "since", "before", "between", "from", "of"];
        let spans = (from..words.len()).flat_map(|start| (1..=LONGEST).rev().map(move |length| start..start + length));
        spans.filter(|span| span.end <= words.len()).find_map(|span| {
            let lead = span.start.checked_sub(1).map_or("", |at| &words[at]);
            let is_ago = words[span.end - 1] == "ago";
            let is_relative = ["today", "yesterday", "last", "past", "this", "week"].contains(&&*words[span.start]);
            // Without such a word, "may", "2048" and "30 days" are more likely a part of the subject.
            let is_time = is_ago || is_relative || PLACING.contains(&lead) || from > 0;
            let Self { start, end } = is_time.then(|| Self::parse(&words[span.clone()].join(" ")))??;
            let now = Moment::now();
            // "Three weeks ago" is that, give or take some days.
            let leeway = if is_ago { (now.0 - start.0) / 3 } else { 0 };
            let period = match lead {
                _ if start == end && !is_ago && !is_relative => return None,
                "before" => Self { end: start, ..Self::ALWAYS },
                _ if lead == "since" || start == end && !is_ago => Self { start, ..Self::ALWAYS },
                _ => Self { start: Moment(start.0 - leeway), end: Moment(end.0 + leeway) },
            };
            (period.start <= now).then_some((span, period))
        })
    }

    /// What both have.
    pub fn and(self, other: Self) -> Self {
        Self { start: self.start.max(other.start), end: self.end.min(other.end) }
    }

    pub fn contains(self, moment: Moment) -> bool {
        self.start <= moment && moment < self.end
    }

    fn parse_at(text: &str, now: &ZonedDateTime) -> Option<Self> {
        let text = text.trim();
        let instant = |time: Timestamp| Self { start: time.into(), end: time.into() };
        if let Ok(time) = text.parse() {
            return Some(instant(time));
        }
        let lower = text.to_lowercase().replace(',', " ");
        let words: Vec<_> = lower.split_whitespace().collect();
        if let Some((first, length)) = calendar(&words, now.date()) {
            let midnight = |day: Date| Some(day.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp().into());
            return Some(Self { start: midnight(first)?, end: midnight(first.checked_add(length).ok()?)? });
        }
        if let Ok(time) = text.parse::<DateTime>() {
            return Some(instant(time.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp()));
        }
        let amount = words.into_iter().filter(|word| !["last", "past", "ago", "the"].contains(word));
        let span: Span = amount.map(in_figures).collect::<Vec<_>>().join(" ").parse().ok()?;
        Some(instant(now.checked_sub(span.abs()).ok()?.timestamp()))
    }
}

/// The first day and the length of a named day, week, month or year.
fn calendar(words: &[&str], today: Date) -> Option<(Date, Span)> {
    let monday = |day: Date| day.checked_sub(day.weekday().to_monday_zero_offset().days()).ok();
    let (day, month) = (1.day(), 1.month());
    match words {
        ["today"] | ["this", "morning" | "afternoon" | "evening"] => return Some((today, day)),
        ["week", "of", date @ ..] => return Some((monday(calendar(date, today)?.0)?, 1.week())),
        ["yesterday"] => return Some((today.yesterday().ok()?, day)),
        [which @ ("this" | "last"), unit @ ("week" | "month" | "year")] => {
            let (first, length) = match *unit {
                "week" => (monday(today)?, 1.week()),
                "month" => (today.first_of_month(), month),
                _ => (today.first_of_year(), 1.year()),
            };
            return Some((if *which == "last" { first.checked_sub(length).ok()? } else { first }, length));
        }
        ["last", name] | [name] => {
            let named = |date: &Date, formats: [&str; 2]| {
                formats.iter().any(|format| date.strftime(format).to_string().eq_ignore_ascii_case(name))
            };
            let back = usize::from(words.len() == 2);
            if let Some(date) = today.series(-day).skip(back).take(7).find(|date| named(date, ["%A", "%a"])) {
                return Some((date, day));
            }
            let mut months = today.first_of_month().series(-month).skip(back).take(12);
            if let Some(date) = months.find(|date| named(date, ["%B", "%b"])) {
                return Some((date, month));
            }
        }
        _ => {}
    }
    let text = words.iter().map(|word| without_ordinal(word)).collect::<Vec<_>>().join(" ").replace(['/', '.'], "-");
    let read = |text: &str, formats: &[&str]| {
        formats.iter().find_map(|format| Date::strptime(format, text).ok().filter(|date| date.year() >= 1970))
    };
    let spelt = ["%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y"];
    let whole = || read(&text, &["%Y-%m-%d"]).or_else(|| read(&text, &spelt));
    let yearless =
        || (0..2).filter_map(|ago| read(&format!("{text} {}", today.year() - ago), &spelt)).find(|d| *d <= today);
    let whole_month = read(&format!("1 {text}"), &["%d %Y-%m", "%d %B %Y", "%d %b %Y"]);
    let whole_year = || read(&format!("{text}-1-1"), &["%Y-%m-%d"]).map(|date| (date, 1.year()));
    whole_month.map(|date| (date, month)).or_else(|| Some((whole().or_else(yearless)?, day))).or_else(whole_year)
}

/// "three" is "3".
fn in_figures(word: &str) -> String {
    let numbers = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let position = numbers.iter().position(|number| *number == word).or(["a", "an"].contains(&word).then_some(0));
    position.map_or(word.into(), |position| (position + 1).to_string())
}

/// "4th" is "4".
fn without_ordinal(word: &str) -> &str {
    let number = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix));
    number.filter(|number| number.parse::<u8>().is_ok()).unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    fn read(text: &str) -> Option<String> {
        let wednesday = Timestamp::from(Moment::parse("2026-03-11T12:00:00Z")?).to_zoned_datetime(TimeZone::UTC);
        let period = Period::parse_at(text, &wednesday)?;
        let show = |moment: Moment| Timestamp::from(moment).strftime("%y-%m-%d %H").to_string();
        Some(format!("{} to {}", show(period.start), show(period.end)))
    }

    #[test]
    fn times_are_read_as_people_type_them() {
        for (text, expected) in [
            ("7d", "26-03-04 12 to 26-03-04 12"),
            ("3 Hours ago", "26-03-11 09 to 26-03-11 09"),
            ("last 2 weeks", "26-02-25 12 to 26-02-25 12"),
            ("yesterday", "26-03-10 00 to 26-03-11 00"),
            ("Last Friday", "26-03-06 00 to 26-03-07 00"),
            ("last wednesday", "26-03-04 00 to 26-03-05 00"),
            ("last week", "26-03-02 00 to 26-03-09 00"),
            ("week of 4 March", "26-03-02 00 to 26-03-09 00"),
            ("december", "25-12-01 00 to 26-01-01 00"),
            ("2026-02", "26-02-01 00 to 26-03-01 00"),
            ("Feb 2026", "26-02-01 00 to 26-03-01 00"),
            ("2025", "25-01-01 00 to 26-01-01 00"),
            ("2026/3/4", "26-03-04 00 to 26-03-05 00"),
            ("March 4th, 2026", "26-03-04 00 to 26-03-05 00"),
            ("4 june", "25-06-04 00 to 25-06-05 00"),
            ("2026-03-04 09:30", "26-03-04 09 to 26-03-04 09"),
            ("2026-03-04T09:30:00+02:00", "26-03-04 07 to 26-03-04 07"),
        ] {
            assert_eq!(read(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn an_ambiguous_date_is_not_guessed() {
        for text in ["01/02/2026", "1.2.26", "soon", "", "99999999999y"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
