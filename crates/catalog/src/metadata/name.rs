//! The full name of a table, view or routine.

use std::fmt;

use plansight_base::{Name, fold_case};

/// A three-part name, in lower case. An empty catalog or schema means that the session did not say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    pub catalog: Name,
    pub schema: Name,
    pub table: Name,
}

impl TableName {
    /// Folds each part to lower case.
    pub fn new(catalog: &str, schema: &str, table: &str) -> Self {
        Self { catalog: fold_case(catalog), schema: fold_case(schema), table: fold_case(table) }
    }
}

/// Prints as Trino does in messages: a part is quoted unless it has only letters, digits and underscores.
impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for qualifier in [&self.catalog, &self.schema] {
            if !qualifier.is_empty() {
                write_part(f, qualifier)?;
                f.write_str(".")?;
            }
        }
        write_part(f, &self.table)
    }
}

fn write_part(f: &mut fmt::Formatter<'_>, part: &str) -> fmt::Result {
    let is_word = !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_word { f.write_str(part) } else { write!(f, "\"{}\"", part.replace('"', "\"\"")) }
}
