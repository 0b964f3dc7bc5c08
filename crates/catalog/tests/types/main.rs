//! Types, conversions, literals and function resolution. `REWRITE=1 cargo test` refreshes the cases.

mod cases;
mod listing;
mod properties;
