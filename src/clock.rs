//! Time. chrono, which is no longer maintained, and time-tz are used here and nowhere else.

use std::borrow::Cow;
use std::fmt;

use chrono::{DateTime, Datelike, Days, FixedOffset, Local, NaiveDate, Utc};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use time_tz::{Offset, TimeZone};

use crate::error::{Error, Result};

pub const DAY: i64 = 86_400;

/// A stored time. It keeps its spelling, so that a rewrite never reformats it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timestamp {
    text: String,
    seconds: i64,
}

impl Timestamp {
    /// Seconds since the Unix epoch.
    pub fn seconds(&self) -> i64 {
        self.seconds
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl TryFrom<String> for Timestamp {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        // Ours lack only the seconds to be RFC 3339, which chrono reads several times as fast as a format.
        let ours =
            text.split_at_checked("2027-01-04T09:30".len()).map(|(minute, offset)| [minute, ":00", offset].concat());
        ours.and_then(|whole| DateTime::parse_from_rfc3339(&whole).ok())
            .or_else(|| {
                let spelling = text.replacen(' ', "T", 1);
                ["%Y-%m-%dT%H:%M%#z", "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y%m%dT%H%M%#z", "%Y%m%dT%H%M%S%.f%#z"]
                    .iter()
                    .find_map(|format| DateTime::parse_from_str(&spelling, format).ok())
            })
            .ok_or_else(|| Error::invalid(format!("{text:?} is not an ISO 8601 time with an offset")))
            .map(|at| Self { text, seconds: at.timestamp() })
    }
}

// JSON holds the text alone. The cache holds the instant too, so that reading it parses nothing.
impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            self.text.serialize(serializer)
        } else {
            (&self.text, self.seconds).serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.try_into().map_err(serde::de::Error::custom)
        } else {
            Deserialize::deserialize(deserializer).map(|(text, seconds)| Self { text, seconds })
        }
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl JsonSchema for Timestamp {
    fn schema_name() -> Cow<'static, str> {
        "Timestamp".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "description": "An ISO 8601 time with an offset, such as 2027-01-04T09:30+08:00"})
    }
}

/// One reading of the clock, in the layer's zone. A command takes one, after its lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment(DateTime<FixedOffset>);

impl Moment {
    /// Reads the clock in the named IANA zone, or else in the system's.
    pub fn now(zone: Option<&str>) -> Result<Self> {
        let utc = pinned().unwrap_or_else(Utc::now);
        let Some(name) = zone else { return Ok(Self(utc.with_timezone(&Local).fixed_offset())) };
        let offset = time_tz::timezones::get_by_name(name).and_then(|zone| {
            let at = time::OffsetDateTime::from_unix_timestamp(utc.timestamp()).ok()?;
            FixedOffset::east_opt(zone.get_offset_utc(&at).to_utc().whole_seconds())
        });
        offset
            .map(|offset| Self(utc.with_timezone(&offset)))
            .ok_or_else(|| Error::invalid(format!("{name:?} is not an IANA time zone such as Asia/Shanghai")))
    }

    /// Another instant, given in seconds since the epoch, at this moment's offset.
    #[must_use]
    pub fn at(self, seconds: i64) -> Self {
        DateTime::from_timestamp(seconds, 0).map_or(self, |utc| Self(utc.with_timezone(self.0.offset())))
    }

    pub fn seconds(self) -> i64 {
        self.0.timestamp()
    }

    pub fn micros(self) -> i64 {
        self.0.timestamp_micros()
    }

    /// `2027-01-04T09:30+08:00`
    pub fn stamp(self) -> Timestamp {
        let seconds = self.seconds() - self.seconds().rem_euclid(60);
        Timestamp { text: self.0.format("%Y-%m-%dT%H:%M%:z").to_string(), seconds }
    }

    /// `2027-01-04`
    pub fn date(self) -> String {
        self.0.date_naive().to_string()
    }

    /// `20270104T093005`, as ids hold it.
    pub fn compact(self) -> String {
        self.0.format("%Y%m%dT%H%M%S").to_string()
    }

    /// The ISO week, `2027-W01`. Its year can differ from the date's.
    pub fn week(self) -> String {
        self.0.format("%G-W%V").to_string()
    }

    /// When this week began, in seconds since the epoch.
    pub fn week_start(self) -> i64 {
        let today = (self.seconds() + i64::from(self.0.offset().local_minus_utc())).rem_euclid(DAY);
        self.seconds() - today - DAY * i64::from(self.0.weekday().num_days_from_monday())
    }

    /// The dates of this week's Monday and Sunday.
    pub fn week_span(self) -> (String, String) {
        let monday = self.0.date_naive() - Days::new(self.0.weekday().num_days_from_monday().into());
        (monday.to_string(), (monday + Days::new(6)).to_string())
    }
}

impl From<&Timestamp> for Moment {
    /// The timestamp's instant, in UTC.
    fn from(at: &Timestamp) -> Self {
        Self(DateTime::UNIX_EPOCH.fixed_offset()).at(at.seconds)
    }
}

/// Whether `text` starts with a real date such as `2027-01-04`.
pub fn starts_with_date(text: &str) -> bool {
    leading_date(text).is_some()
}

/// That date as a number of days, which compares however the date was spelt.
pub fn leading_date(text: &str) -> Option<i32> {
    let parse = |format| NaiveDate::parse_and_remainder(text, format).ok();
    let (date, _) = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"].into_iter().find_map(parse)?;
    Some(date.num_days_from_ce())
}

/// Tests pin the clock with `AGENT_TEAM_TEST_NOW`; a release build has no such switch.
fn pinned() -> Option<DateTime<Utc>> {
    if !cfg!(debug_assertions) {
        return None;
    }
    let at = Timestamp::try_from(crate::env::text("AGENT_TEAM_TEST_NOW")?).ok()?;
    DateTime::from_timestamp(at.seconds, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Timestamp {
        Timestamp::try_from(text.to_owned()).unwrap()
    }

    #[test]
    fn weeks_follow_the_iso_year() {
        for (day, week) in [
            ("2024-12-30", "2025-W01"),
            ("2026-12-31", "2026-W53"),
            ("2027-01-03", "2026-W53"),
            ("2027-01-04", "2027-W01"),
        ] {
            assert_eq!(Moment::from(&at(&format!("{day}T12:00Z"))).week(), week);
        }
        let span = Moment::from(&at("2027-01-02T00:00Z")).week_span();
        assert_eq!(span, ("2026-12-28".to_owned(), "2027-01-03".to_owned()));
    }

    #[test]
    fn any_spelling_of_an_instant_is_read_and_kept() {
        for text in ["2026-08-04T20:38+08:00", "2026-08-04T12:38:00Z", "2026-08-04 07:38:00.000-0500"] {
            assert_eq!((at(text).seconds(), at(text).as_str()), (1_785_847_080, text));
        }
        assert!(Timestamp::try_from("2026-08-04T20:38".to_owned()).is_err());
    }

    #[test]
    fn a_named_zone_gives_its_offset() {
        assert!(Moment::now(Some("Asia/Kolkata")).unwrap().stamp().as_str().ends_with("+05:30"));
        assert!(Moment::now(Some("Mars/Olympus")).is_err());
    }
}
