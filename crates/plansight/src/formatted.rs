//! The answer of `format`.

use plansight_syntax::{ParseOptions, format_script};

use crate::Error;
use crate::error::contain_panic;
use crate::source::Source;

/// A script that has been laid out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Formatted {
    /// The whole script, with every comment. Lines end in `\n`, except within quotes or a statement that was left.
    pub text: String,
    /// One for each statement that was left as written. Positions are in the script that was passed in.
    pub errors: Vec<Error>,
}

impl Formatted {
    pub(crate) fn of(script: &str, options: &ParseOptions) -> Self {
        let source = Source::whole(script);
        match contain_panic(|| Ok(format_script(source.sql, options))) {
            Ok(formatted) => Self { text: formatted.text, errors: source.errors(&formatted.errors) },
            Err(error) => Self { text: script.to_owned(), errors: vec![source.error(&error)] },
        }
    }
}
