//! The answer of `format`.

use plansight_syntax::{ParseOptions, format_script};

use crate::Error;
use crate::dialect::only_for_clusters;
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
        let formatted =
            || only_for_clusters(options.dialect, "Formatting").map(|()| format_script(source.sql, options));
        match contain_panic(formatted) {
            Ok(formatted) => Self { text: formatted.text, errors: source.errors(&formatted.errors) },
            Err(error) => Self { text: script.to_owned(), errors: vec![source.error(&error)] },
        }
    }
}
