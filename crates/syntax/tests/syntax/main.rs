//! Tests of the lexer, the parser and script splitting. `REWRITE=1 cargo test` refreshes the files of cases.

mod cases;
mod dialects;
mod limits;
mod properties;
