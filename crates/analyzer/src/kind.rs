//! What sort of statement it is.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    Query,
    Use,
    CreateSchema,
    CreateTable,
    CreateTableAs,
    CreateView,
}

impl StatementKind {
    /// The `kind` of a record.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Query => "query",
            Self::Use => "use",
            Self::CreateSchema => "create_schema",
            Self::CreateTable => "create_table",
            Self::CreateTableAs => "create_table_as",
            Self::CreateView => "create_view",
        }
    }
}
