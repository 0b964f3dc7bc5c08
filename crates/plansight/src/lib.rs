//! A compiler for Trino SQL: validity, reads, writes, lineage and plans, with no cluster.
//!
//! Start at [`Session`]. This is the project's only public crate.
//!
//! ```
//! use plansight::Session;
//!
//! let session = Session::builder()
//!     .catalog("shop")
//!     .schema("sales")
//!     .ddl("shop.sql", "CREATE TABLE shop.sales.orders (id bigint, total decimal(12, 2))")
//!     .build()?;
//!
//! let query = session.inspect("SELECT sum(total) AS revenue FROM orders")?;
//! assert_eq!(query.reads[0].table, "shop.sales.orders");
//! assert_eq!(query.output[0].data_type, "decimal(38,2)");
//! assert_eq!(query.output[0].sources, ["shop.sales.orders.total"]);
//!
//! let error = session.check("SELECT totl FROM orders").unwrap_err();
//! assert_eq!((error.name, error.line, error.column), ("COLUMN_NOT_FOUND", Some(1), Some(8)));
//! assert_eq!(error.hint.as_deref(), Some("did you mean 'total'?"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Invariants
//!
//! - There is no I/O: SQL and metadata arrive as text.
//! - Lines, columns and byte ranges refer to the text that was passed in, be it a statement or a script.
//! - A panic while compiling a statement comes out as that statement's `GENERIC_INTERNAL_ERROR`.
//! - No type of an internal crate appears in a documented signature. What is hidden is for plansight's own programs.

#![warn(missing_docs, missing_debug_implementations)]

mod builder;
mod compile;
mod concealed;
mod ddl;
mod dialect;
mod error;
pub mod explain;
mod formatted;
mod gateway_verdict;
pub mod inspect;
#[doc(hidden)]
pub mod internal;
pub mod lineage;
mod optimizer;
mod policy;
mod record;
mod rewritten;
mod scans;
mod script;
mod session;
mod source;
mod variables;

pub use builder::SessionBuilder;
pub use dialect::Dialect;
pub use error::{BuildError, Error, Fault, Warning};
pub use explain::{ExplainOptions, Explanation, Stage};
pub use formatted::Formatted;
pub use inspect::{Checked, Inspection};
pub use optimizer::{CteSharing, OptimizerOptions};
pub use policy::{Denial, Policy, PolicyBuilder};
pub use rewritten::Rewritten;
pub use script::{Script, Statement};
pub use session::Session;

/// The manual's page about the library, so that its examples are run.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
