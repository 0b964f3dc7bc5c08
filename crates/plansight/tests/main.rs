//! Tests of the public API, and through it of the whole compiler.

mod api;
mod cases;
mod mutations;
mod rewriting;
