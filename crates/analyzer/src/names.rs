//! Compares and spells the names that a statement writes.

use std::collections::HashSet;
use std::fmt::Display;

use plansight_base::{Code, Error, Name, Span};
use plansight_syntax::ast::Ident;
use plansight_syntax::quote_identifier;

/// Unlike other names, those of windows, pattern labels and parameters keep their case when quoted, and otherwise
/// count as upper case.
pub(crate) fn canonical(name: &Ident) -> Name {
    if name.quoted { name.text.clone() } else { name.text.to_uppercase() }
}

/// The first name that an earlier one already has.
pub(crate) fn first_repeated<'a>(names: impl IntoIterator<Item = &'a Ident>) -> Option<&'a Ident> {
    let mut seen = HashSet::new();
    names.into_iter().find(|name| !seen.insert(name.folded()))
}

pub(crate) fn repeated_column(name: impl Display, span: Span) -> Error {
    Error::new(Code::DuplicateColumnName, span, format!("Column name '{name}' specified more than once"))
}

/// A dotted name as SQL, without the parts that the session did not fill in.
pub(crate) fn sql_name<'a>(parts: impl IntoIterator<Item = &'a Name>) -> String {
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    parts.map(|part| quote_identifier(part)).collect::<Vec<_>>().join(".")
}
