//! Names and strings.

use std::fmt;

use plansight_base::{Name, Span, fold_case, same_name};

use crate::in_double_quotes;

#[derive(Clone, Debug, PartialEq)]
pub struct Ident {
    /// Without quotes or escapes, in the case it was written in.
    pub text: Name,
    pub quoted: bool,
    pub span: Span,
}

impl Ident {
    /// The lower-case form under which the name is looked up.
    pub fn folded(&self) -> Name {
        fold_case(&self.text)
    }

    pub fn is(&self, name: &str) -> bool {
        same_name(&self.text, name)
    }
}

/// Writes the name as SQL, quoted if it was.
impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.quoted { f.write_str(&in_double_quotes(&self.text)) } else { f.write_str(&self.text) }
    }
}

/// `a.b.c`, with at least one part and any number more.
#[derive(Clone, Debug, PartialEq)]
pub struct QualifiedName {
    pub parts: Vec<Ident>,
    pub span: Span,
}

impl QualifiedName {
    pub fn last(&self) -> &Ident {
        self.parts.last().expect("a name has at least one part")
    }

    /// The only part, if the name has no qualifier.
    pub fn unqualified(&self) -> Option<&Ident> {
        match self.parts.as_slice() {
            [only] => Some(only),
            _ => None,
        }
    }
}

/// Writes the name as Trino's messages do: in lower case, without quotes.
impl fmt::Display for QualifiedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, part) in self.parts.iter().enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { "." }, part.folded())?;
        }
        Ok(())
    }
}

/// A string where the grammar takes no other expression.
#[derive(Clone, Debug, PartialEq)]
pub struct StringLiteral {
    /// Without quotes, and with escapes decoded.
    pub value: Name,
    pub span: Span,
}

/// `[AS] name [(columns)]`
#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    pub name: Ident,
    pub columns: Vec<Ident>,
    pub span: Span,
}
