//! The one error type of the compiler.

use std::fmt;

use crate::{Code, Span};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a statement is refused. Boxed, so that a `Result` costs little on the path without errors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: Code,
    span: Option<Span>,
    message: String,
    hint: Option<String>,
}

impl Error {
    /// An error whose position, as Trino reports it, is the start of `span`.
    #[cold]
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self::unplaced(code, message).at(span)
    }

    /// An error from code that does not see the text. Its caller places it with [`Error::at`].
    #[cold]
    pub fn unplaced(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(Details { code, span: None, message: message.into(), hint: None }))
    }

    /// Moves the error to `span`.
    pub fn at(mut self, span: Span) -> Self {
        self.0.span = Some(span);
        self
    }

    /// Places the error at `span` unless it has a place already.
    pub fn or_at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Adds our own advice, which Trino would not give.
    pub fn with_hint(mut self, hint: impl Into<Option<String>>) -> Self {
        self.0.hint = hint.into();
        self
    }

    /// Adds "did you mean" advice, if there is a candidate.
    pub fn with_suggestion(self, candidate: Option<&str>) -> Self {
        self.with_hint(candidate.map(|name| format!("did you mean '{name}'?")))
    }

    pub fn code(&self) -> Code {
        self.0.code
    }

    pub fn span(&self) -> Option<Span> {
        self.0.span
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code().name(), self.message())
    }
}

impl std::error::Error for Error {}

/// Returns an error: `bail!(TypeMismatch, span, "Cannot cast {from} to {to}")`.
#[macro_export]
macro_rules! bail {
    ($code:ident, $span:expr, $($message:tt)+) => {
        return Err($crate::Error::new($crate::Code::$code, $span, format!($($message)+)))
    };
}
