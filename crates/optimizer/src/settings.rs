//! What a user can choose about optimization.

use plansight_base::Limits;

#[derive(Clone, Debug)]
pub struct Settings {
    pub limits: Limits,
    /// Names out of [`rule_names`](crate::rule_names).
    pub disabled: Vec<String>,
    pub trace: bool,
    /// The fewest equalities under an OR that become an IN list.
    pub in_list_terms: usize,
    pub sharing: Sharing,
    /// False for a plan that was bound loosely, which the validator would refuse.
    pub is_typed: bool,
    /// Whether a chain of joins leaves its written order where that would make a cross join.
    pub avoids_cross_joins: bool,
    /// Whether NOT IN becomes a plain anti join where filters show that neither side is NULL.
    pub infers_not_null: bool,
}

/// How a CTE that is used several times is planned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sharing {
    /// As one shared producer where that is cheaper and safe, otherwise written out at each use.
    #[default]
    ByCost,
    /// As one shared producer wherever that is safe.
    Always,
    Never,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            disabled: Vec::new(),
            trace: false,
            in_list_terms: 2,
            sharing: Sharing::default(),
            is_typed: true,
            avoids_cross_joins: true,
            infers_not_null: true,
        }
    }
}

impl Settings {
    /// Whether the rule or pass of this name may run.
    #[inline]
    pub fn allows(&self, rule: &str) -> bool {
        !self.disabled.iter().any(|name| name == rule)
    }
}
