//! Where Presto's grammar differs from Trino's.
//!
//! It is the grammar of Trino 434, less what [`lacking`] refuses and with what [`statement`] adds. What any release
//! since 0.284 takes is taken.

mod lacking;
mod statement;

use plansight_base::{Error, Result};

use super::prelude::*;
use crate::token::Token;

/// Makes names of the words that only Trino reserves, and finds the first phrase that only Trino has.
pub(super) fn adapt_tokens(text: &str, tokens: &mut [Token]) -> Option<Error> {
    let refusal = lacking::first_phrase(text, tokens);
    let mut previous = Eof;
    for token in tokens {
        let is_name = match token.kind {
            CURRENT_CATALOG | CURRENT_PATH | CURRENT_SCHEMA | LISTAGG | SKIP | TRIM => true,
            JSON_ARRAY | JSON_EXISTS | JSON_OBJECT | JSON_QUERY | JSON_TABLE | JSON_VALUE => true,
            CURRENT_ROLE => !matches!(previous, ADMIN | GRANTED),
            _ => false,
        };
        // The BY of GRANTED BY is passed over, so that it is not taken for that of GROUP BY.
        if token.kind != BY {
            previous = token.kind;
        }
        if is_name {
            token.kind = Word;
        }
    }
    refusal
}

/// A refused phrase explains whatever else went wrong from its start on.
pub(super) fn first_fault<T>(parsed: Result<T>, refusal: Error) -> Result<T> {
    let start = |error: &Error| error.span().unwrap_or_default().start;
    Err(parsed.err().filter(|error| start(error) < start(&refusal)).unwrap_or(refusal))
}

impl Parser<'_> {
    /// `FOR kind AS OF value` or `FOR kind BEFORE value`.
    pub(super) fn presto_period(&mut self) -> Parse<Box<Period>> {
        let start = self.advance().start;
        let kind = if self.eat(TIMESTAMP) || self.eat_words("SYSTEM_TIME") {
            PeriodKind::Timestamp
        } else if self.eat(VERSION) || self.eat_words("SYSTEM_VERSION") {
            PeriodKind::Version
        } else {
            return Err(self.expected("SYSTEM_TIME, SYSTEM_VERSION, TIMESTAMP or VERSION"));
        };
        let before = self.eat_words("BEFORE");
        if !before && !self.eat_all(&[AS, OF]) {
            return Err(self.expected("AS OF or BEFORE"));
        }
        Ok(Box::new(Period { kind, before, value: self.value()?, span: self.since(start) }))
    }
}
