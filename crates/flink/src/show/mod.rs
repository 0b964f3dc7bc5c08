//! Shows plans as Flink's EXPLAIN does.
//!
//! Users' text is escaped as it is written. Each section has a fixed room for text, and marks what it leaves out `…`.

mod aggregates;
mod batch;
mod calls;
mod expression;
mod forest;
mod job;
mod job_text;
mod joins;
mod literal;
mod operators;
mod pattern;
mod reuse;
mod search;
mod sections;
mod syntax;
mod syntax_blocks;
mod types;
mod windows;
mod writer;

pub use self::forest::{Forest, Row};
pub use self::job::{Edge, JobGraph, JobNode};
pub use self::operators::physical_tree;
pub use self::reuse::Execution;
pub use self::sections::{physical_section, section, state_section};
pub use self::syntax::syntax_tree;
pub use crate::cost::{Cost, costs};
