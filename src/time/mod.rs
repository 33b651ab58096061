//! Moments, and the spans between them.

mod period;

use std::fmt;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

pub use period::Period;

static LOCAL: LazyLock<TimeZone> = LazyLock::new(TimeZone::system);

/// Milliseconds since 1970. It shows in local time, and is RFC 3339 in JSON.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "Timestamp", from = "Timestamp")]
pub struct Moment(pub i64);

impl Moment {
    pub fn now() -> Self {
        Timestamp::now().into()
    }

    pub fn parse(rfc3339: &str) -> Option<Self> {
        rfc3339.parse::<Timestamp>().ok().map(Self::from)
    }

    /// The same for a time that may have no offset, and is then this machine's.
    pub fn parse_local(text: &str) -> Option<Self> {
        Self::parse(text).or_else(|| Some(LOCAL.to_timestamp(text.parse().ok()?).ok()?.into()))
    }

    pub fn local(self) -> DateTime {
        LOCAL.to_datetime(self.into())
    }

    pub fn seconds_ago(self) -> i64 {
        (Self::now().0 - self.0) / 1000
    }
}

impl From<Timestamp> for Moment {
    fn from(time: Timestamp) -> Self {
        Self(time.as_millisecond())
    }
}

impl From<Moment> for Timestamp {
    fn from(moment: Moment) -> Self {
        Self::from_millisecond(moment.0).unwrap_or_default()
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let time = self.local();
        write!(out, "{} {:02}:{:02}", time.date(), time.hour(), time.minute())
    }
}

impl rusqlite::ToSql for Moment {
    fn to_sql(&self, to: rusqlite::types::Assign) -> rusqlite::Result<()> {
        self.0.to_sql(to)
    }
}

impl rusqlite::types::FromSql for Moment {
    fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}
