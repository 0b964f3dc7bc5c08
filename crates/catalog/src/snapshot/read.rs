//! Reads a snapshot, and says where a broken one goes wrong.

use std::fmt;

use plansight_base::slips;
use serde::Deserialize;
use serde::de::{Deserializer, Error as _, IgnoredAny};

use super::record::{FORMAT, RoutineRecord, TableRecord};
use super::{FunctionRow, ListedCatalog, ListedSchema, Problem, Snapshot};
use crate::Table;

/// Why a text is not a snapshot that can be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SnapshotError {
    /// From 1.
    pub line: usize,
    /// From 1, in bytes.
    pub column: usize,
    pub message: String,
}

impl fmt::Display for SnapshotError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for SnapshotError {}

impl From<serde_json::Error> for SnapshotError {
    fn from(error: serde_json::Error) -> Self {
        let (line, column) = (error.line(), error.column());
        let message = if error.is_eof() {
            "the snapshot ends too early; it may have been cut short".to_owned()
        } else {
            error.to_string().trim_end_matches(&format!(" at line {line} column {column}")).to_owned()
        };
        Self { line: line.max(1), column: column.max(1), message }
    }
}

impl SnapshotError {
    fn at(text: &str, offset: usize, message: String) -> Self {
        let before = &text[..offset];
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        Self { line: 1 + before.matches('\n').count(), column: 1 + offset - start, message }
    }

    fn explaining(error: serde_json::Error, text: &str) -> Self {
        let malformed = serde_json::from_str::<IgnoredAny>(text).err().filter(serde_json::Error::is_syntax);
        if let Some((offset, cause)) =
            malformed.and_then(|it| slips::in_json(text, slips::offset_of(text, it.line(), it.column())))
        {
            return Self::at(text, offset, cause);
        }
        // A file of another kind or version fails in arbitrary places, so its header has the first word.
        serde_json::from_str::<Header>(text).err().filter(serde_json::Error::is_data).unwrap_or(error).into()
    }
}

impl Snapshot {
    pub fn parse(text: &str) -> Result<Snapshot, SnapshotError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if slips::looks_like_json_array(text) {
            return Err(SnapshotError::at(
                text,
                0,
                "this is a JSON array, not a snapshot from `plansight pull`".into(),
            ));
        }
        let file: File = serde_json::from_str(text).map_err(|error| SnapshotError::explaining(error, text))?;
        Ok(Snapshot {
            server_version: file.server_version,
            catalogs: file.catalogs,
            schemas: file.schemas,
            tables: file.tables.into_iter().map(|table| table.0).collect(),
            routines: file.routines.into_iter().map(Into::into).collect(),
            functions: file.functions,
            failures: file.failures,
            warnings: file.warnings,
        })
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a snapshot from `plansight pull`")]
struct Header {
    #[serde(rename = "format", deserialize_with = "check_format")]
    _format: (),
    #[serde(rename = "version", deserialize_with = "check_version")]
    _version: (),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a snapshot from `plansight pull`")]
struct File {
    #[serde(rename = "format", deserialize_with = "check_format")]
    _format: (),
    #[serde(rename = "version", deserialize_with = "check_version")]
    _version: (),
    #[serde(default)]
    server_version: Option<String>,
    #[serde(default)]
    failures: Vec<Problem>,
    #[serde(default)]
    warnings: Vec<Problem>,
    #[serde(default)]
    catalogs: Vec<ListedCatalog>,
    #[serde(default)]
    schemas: Vec<ListedSchema>,
    tables: Vec<ReadTable>,
    #[serde(default)]
    routines: Vec<RoutineRecord>,
    #[serde(default)]
    functions: Vec<FunctionRow>,
}

/// Converted as it is read, so that only one record is in memory at a time.
struct ReadTable(Table);

impl<'de> Deserialize<'de> for ReadTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        TableRecord::deserialize(deserializer).map(|record| Self(record.into()))
    }
}

fn check_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    if String::deserialize(deserializer)? == FORMAT {
        return Ok(());
    }
    Err(D::Error::custom(format!("this is no snapshot from `plansight pull`: its format is not \"{FORMAT}\"")))
}

fn check_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    match u32::deserialize(deserializer)? {
        0 => Err(D::Error::custom("snapshot versions start at 1")),
        1..=Snapshot::VERSION => Ok(()),
        newer => Err(D::Error::custom(format!(
            "the snapshot has format version {newer}, and this plansight reads up to {}; upgrade it or pull again",
            Snapshot::VERSION
        ))),
    }
}
