//! What limits one identity's sight of one table.

use std::sync::Arc;

use plansight_base::Name;

use crate::Rule;

/// At least one of its parts is not empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Protection {
    pub rule: Rule,
    pub filter: Option<Expression>,
    /// By the name that the rule gives, which may match no column.
    pub masks: Vec<(Name, Expression)>,
    /// The columns that cannot be selected, which likewise need not exist.
    pub denied: Vec<Name>,
    /// The masked and denied columns that the rule spells with a capital, so that Trino would leave them open.
    pub miscased: Vec<Name>,
}

/// A row filter or a column mask.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    /// As the policy has it.
    pub sql: Arc<str>,
    /// Whose rights apply to what it reads, if not those of the table's reader.
    pub user: Option<Arc<str>>,
}
