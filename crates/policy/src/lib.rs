//! Decides whether a user may run a statement, and writes filters and masks into its text. Internal to plansight.

#[allow(dead_code)]
mod access;
#[allow(dead_code)]
mod decide;
mod groups;
mod identity;
mod protection;
mod refusal;

pub use access::AccessRules;
pub use groups::Groups;
pub use identity::{Actor, Identity};
pub use protection::{Expression, Protection};
pub use refusal::{Denial, Fault, Refusal, Result, Rule};
