//! Task ids, other generated ids, and digests.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::lang::{TASKS, in_project};
use crate::clock::Moment;
use crate::error::{Error, Result};

/// `TASK-`, eight digits, `-` and six of `A-Z0-9`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TaskId([u8; Self::LENGTH]);

impl TaskId {
    pub const LENGTH: usize = 20;

    /// `random` is six upper-case hex digits.
    pub fn new(now: Moment, random: &str) -> Self {
        Self::parse(&format!("TASK-{}-{random}", &now.compact()[..8])).expect("a date and six hex digits")
    }

    pub fn parse(text: &str) -> Result<Self> {
        Self::from_bytes(text.as_bytes())
            .ok_or_else(|| Error::invalid(format!("{text:?} is not a task id such as TASK-20270104-3F9A1C")))
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let id: [u8; Self::LENGTH] = bytes.try_into().ok()?;
        let sound = id.starts_with(b"TASK-")
            && id[5..13].iter().all(u8::is_ascii_digit)
            && id[13] == b'-'
            && id[14..].iter().all(|c| c.is_ascii_digit() || c.is_ascii_uppercase());
        sound.then_some(Self(id))
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("an id is ASCII")
    }

    pub fn file_name(self) -> String {
        [self.as_str(), ".json"].concat()
    }

    /// The record's path within the layer.
    pub fn file(self) -> String {
        [TASKS, "/", &self.file_name()].concat()
    }

    /// The record's path within the project.
    pub fn path(self) -> String {
        in_project(&self.file())
    }
}

// The order of the text, found by comparing what follows `TASK` as one number. Every map of tasks does this often.
impl Ord for TaskId {
    fn cmp(&self, other: &Self) -> Ordering {
        let number = |Self([_, _, _, _, rest @ ..]): &Self| u128::from_be_bytes(*rest);
        number(self).cmp(&number(other))
    }
}

impl PartialOrd for TaskId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for TaskId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for TaskId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Self::parse(&String::deserialize(deserializer)?).map_err(D::Error::custom)
        } else {
            // The cache lends its bytes, which spares an allocation for each of thousands of ids.
            Self::from_bytes(Deserialize::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("no id"))
        }
    }
}

impl JsonSchema for TaskId {
    fn schema_name() -> Cow<'static, str> {
        "TaskId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^TASK-[0-9]{8}-[A-Z0-9]{6}$"})
    }
}

/// `<prefix>-<YYYYMMDD>T<HHMMSS>-<random>`
pub fn operation_id(prefix: &str, now: Moment, random: &str) -> String {
    format!("{prefix}-{}-{random}", now.compact())
}

/// The lower-case hex SHA-256.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

/// The first 16 digits of [`sha256`], as receipts give it.
pub fn short_digest(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes)[..8])
}

/// [`sha256`] of text with LF for CRLF, so that any checkout has the same digest. Stored digests rest on this rule.
pub fn text_digest(text: &str) -> String {
    sha256(text.replace("\r\n", "\n"))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
