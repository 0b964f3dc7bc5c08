//! What sort of statement it is.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    Query,
}

impl StatementKind {
    /// The `kind` of a record.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Query => "query",
        }
    }
}
