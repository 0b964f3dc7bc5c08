//! The audit log: JSON Lines, with a record for each statement, one for its start, and one for its outcome.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use plansight::{Error, Warning};
use plansight_syntax::{TokenKind, tokenize};
use serde::Serialize;

use crate::admission::Touched;
use crate::{notice, unpoisoned};

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    time: String,
    id: &'a str,
    #[serde(flatten)]
    event: &'a Event<'a>,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event<'a> {
    Statement(Box<Submission<'a>>),
    Started { cluster: &'a str, query_id: Option<&'a str> },
    Outcome { cluster: &'a str, query_id: Option<&'a str>, outcome: Outcome, error: Option<&'a str> },
}

/// Its `sql`, `user`, `catalog`, `schema`, `source` and `prepared` are those of a query log.
#[derive(Serialize)]
pub(crate) struct Submission<'a> {
    pub(crate) user: &'a str,
    pub(crate) principal: &'a str,
    pub(crate) source: Option<&'a str>,
    pub(crate) catalog: Option<&'a str>,
    pub(crate) schema: Option<&'a str>,
    pub(crate) sql: Cow<'a, str>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) prepared: BTreeMap<&'a str, Cow<'a, str>>,
    pub(crate) kind: Option<&'a str>,
    pub(crate) reads: &'a [Touched],
    pub(crate) writes: &'a [Touched],
    pub(crate) verdict: Verdict,
    /// False if the gateway only observes.
    pub(crate) enforced: bool,
    pub(crate) rule: Option<&'a str>,
    pub(crate) error: Option<Cow<'a, Error>>,
    pub(crate) warnings: &'a [Warning],
    pub(crate) cluster: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub(crate) enum Verdict {
    Allowed,
    Rewritten,
    Denied,
    Invalid,
    /// The gateway could not come to a verdict.
    Undecided,
}

impl Verdict {
    pub(crate) fn of_error(error: &Error) -> Self {
        use plansight_base::Code;
        match Code::from_name(error.name) {
            _ if error.denial.is_some() => Self::Denied,
            Some(Code::PermissionDenied | Code::QueryRejected) => Self::Denied,
            Some(
                Code::CatalogNotAvailable | Code::NoNodesAvailable | Code::QueryQueueFull | Code::GenericInternalError,
            ) => Self::Undecided,
            _ => Self::Invalid,
        }
    }
}

impl From<Verdict> for &str {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Allowed => "allowed",
            Verdict::Rewritten => "rewritten",
            Verdict::Denied => "denied",
            Verdict::Invalid => "invalid",
            Verdict::Undecided => "undecided",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub(crate) enum Outcome {
    Finished,
    Failed,
    Canceled,
    /// The cluster did not take it.
    NotRun,
    /// The cluster went away, or forgot it.
    Lost,
}

impl From<Outcome> for &str {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Finished => "finished",
            Outcome::Failed => "failed",
            Outcome::Canceled => "canceled",
            Outcome::NotRun => "not_run",
            Outcome::Lost => "lost",
        }
    }
}

pub(crate) struct AuditLog {
    /// `None` for standard output.
    path: Option<PathBuf>,
    syncs: bool,
    sink: Mutex<Sink>,
}

#[derive(Default)]
struct Sink {
    file: Option<File>,
    has_failed: bool,
}

impl AuditLog {
    pub(crate) fn open(path: Option<PathBuf>, syncs: bool) -> Result<Self, String> {
        let open = |path: &Path| {
            append_to(path).map_err(|error| format!("cannot open the audit log {}: {error}", path.display()))
        };
        let file = path.as_deref().map(open).transpose()?;
        Ok(Self { path, syncs, sink: Mutex::new(Sink { file, has_failed: false }) })
    }

    /// Makes the next record open the file anew, as is needed once it has been moved away.
    pub(crate) fn reopen(&self) {
        unpoisoned(self.sink.lock()).file = None;
    }

    pub(crate) async fn write(self: &Arc<Self>, id: &str, event: &Event<'_>) -> io::Result<()> {
        let mut line =
            serde_json::to_vec(&Line { version: VERSION, time: format!("{:.3}", jiff::Timestamp::now()), id, event })?;
        line.push(b'\n');
        let log = self.clone();
        tokio::task::spawn_blocking(move || log.append(&line)).await?
    }

    fn append(&self, line: &[u8]) -> io::Result<()> {
        let mut sink = unpoisoned(self.sink.lock());
        let written = match &self.path {
            None => io::stdout().write_all(line),
            // After a failure the file is opened again.
            Some(path) => sink.file.take().map_or_else(|| append_to(path), Ok).and_then(|mut file| {
                file.write_all(line)?;
                if self.syncs {
                    file.sync_data()?;
                }
                sink.file = Some(file);
                Ok(())
            }),
        };
        match (&written, std::mem::replace(&mut sink.has_failed, written.is_err())) {
            (Err(error), false) => {
                notice(&format!("error: statements are refused until the audit log can be written: {error}"))
            }
            (Ok(()), true) => notice("the audit log can be written again"),
            _ => {}
        }
        written
    }
}

/// Ends a line that a crash or a full disk has left open, so that it spoils no other.
fn append_to(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.read(true).append(true).create(true).open(path)?;
    let mut last = [b'\n'];
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    if last != [b'\n'] {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

/// The properties of a CREATE CATALOG hold passwords. This looks at words, so it finds one inside a string too.
pub(crate) fn holds_secrets(sql: &str) -> bool {
    let has = |word: &str| sql.as_bytes().windows(word.len()).any(|found| found.eq_ignore_ascii_case(word.as_bytes()));
    let is_word = |word: &str, expected| word.eq_ignore_ascii_case(expected);
    let mut words = sql.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    has("catalog")
        && ["create", "catalog", "using"].into_iter().all(|expected| words.any(|word| is_word(word, expected)))
}

/// The text with every string emptied, and cut off where it stops being SQL.
pub(crate) fn without_strings(sql: &str) -> String {
    let (mut kept, mut reached) = (String::new(), 0);
    for token in tokenize(sql) {
        let text = &sql[token.span.range()];
        kept += &sql[reached..token.span.start as usize];
        reached = token.span.end as usize;
        match token.kind {
            TokenKind::Str | TokenKind::UnicodeStr | TokenKind::DollarStr => kept += "'***'",
            kind if kind.is_comment() => {}
            _ if text.contains('\'') => break,
            _ => kept += text,
        }
    }
    kept
}
