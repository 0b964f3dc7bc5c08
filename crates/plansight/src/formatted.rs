//! The answer of `format`.

use plansight_syntax::{ParseOptions, format_script, format_script_of_unknown_dialect};

use crate::dialect::only_for_clusters;
use crate::error::contain_panic;
use crate::source::Source;
use crate::{Error, Session};

/// A script that has been laid out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Formatted {
    /// The whole script, with every comment. Lines end in `\n`, except within quotes or a statement that was left.
    pub text: String,
    /// One for each statement that was left as written. Positions are in the script that was passed in.
    pub errors: Vec<Error>,
}

impl Session {
    /// As [`format`](Self::format), for a script of which nobody has said whose SQL it is.
    #[doc(hidden)]
    pub fn format_of_unknown_dialect(&self, script: &str) -> Formatted {
        Formatted::by(format_script_of_unknown_dialect, script, &self.parse_options())
    }
}

impl Formatted {
    pub(crate) fn of(script: &str, options: &ParseOptions) -> Self {
        Self::by(format_script, script, options)
    }

    fn by(
        format: fn(&str, &ParseOptions) -> plansight_syntax::Formatted,
        script: &str,
        options: &ParseOptions,
    ) -> Self {
        let source = Source::whole(script);
        let formatted = || only_for_clusters(options.dialect, "Formatting").map(|()| format(source.sql, options));
        match contain_panic(formatted) {
            Ok(formatted) => Self { text: formatted.text, errors: source.errors(&formatted.errors) },
            Err(error) => Self { text: script.to_owned(), errors: vec![source.error(&error)] },
        }
    }
}
