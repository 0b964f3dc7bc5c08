//! What limits one identity's sight of one table.

use std::sync::Arc;

use plansight_base::Name;

use crate::Rule;

/// At least one of its parts is not empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Protection {
    pub rule: Rule,
    pub filter: Option<Expression>,
    /// By the column's name as the rule spells it, which may match none.
    pub masks: Vec<(Name, Expression)>,
    /// Spelled likewise.
    pub denied: Vec<Name>,
}

/// A row filter or a column mask.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    /// As the policy has it.
    pub sql: Arc<str>,
    /// Whose rights apply to what it reads, if not those of the table's reader.
    pub user: Option<Arc<str>>,
}
