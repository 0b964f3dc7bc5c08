//! Decides whether a user may run a statement, and writes filters and masks into its text. Internal to plansight.

mod identity;
mod protection;
mod refusal;

pub use identity::{Actor, Identity};
pub use protection::{Expression, Protection};
pub use refusal::{Denial, Fault, Refusal, Result, Rule};
