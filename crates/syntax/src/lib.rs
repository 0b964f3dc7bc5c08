//! Internal to plansight: the lexer, parser, syntax tree and formatter.

pub mod ast;
