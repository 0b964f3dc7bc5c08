//! Tests of the formatter and the outline. `REWRITE=1 cargo test` refreshes the files of cases.

mod built;
mod cases;
mod generator;
mod limits;
mod properties;

use plansight_syntax::ast::Statement;
use plansight_syntax::{ParseOptions, format_script, parse_statement};

#[track_caller]
fn parse(sql: &str) -> Statement {
    parse_statement(sql, &ParseOptions::default())
        .unwrap_or_else(|error| panic!("{error} at {:?} in\n{sql}", error.span()))
        .statement
}

/// Formats a script that has no errors.
#[track_caller]
fn formatted(script: &str) -> String {
    let formatted = format_script(script, &ParseOptions::default());
    assert_eq!(formatted.errors, [], "{script}");
    formatted.text
}
