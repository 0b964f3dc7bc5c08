//! What can go wrong between a statement and its rows.

use std::time::Duration;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The caller asked for something that cannot work.
    #[error("{0}")]
    Options(String),
    #[error("cannot reach {server}: {cause}")]
    Unreachable { server: String, cause: String },
    #[error("the server answered HTTP {status}{detail}")]
    Status { status: u16, detail: String },
    #[error("{0}")]
    Protocol(String),
    /// Trino ran the statement and it failed. `name` is Trino's error name.
    #[error("{name}: {message}")]
    Query { name: String, message: String },
    #[error("no result within {0:?}")]
    Timeout(Duration),
}

impl Error {
    /// Whether other statements would fail in the same way.
    pub fn is_fatal(&self) -> bool {
        match self {
            Self::Options(_) | Self::Unreachable { .. } | Self::Protocol(_) => true,
            Self::Status { status, .. } => *status == 401 || is_transient(*status),
            Self::Query { name, .. } => name.starts_with("SERVER_"),
            Self::Timeout(_) => false,
        }
    }
}

/// The statuses after which Trino's protocol asks a client to try again.
pub(crate) fn is_transient(status: u16) -> bool {
    matches!(status, 429 | 502..=504)
}
