//! The choices that can be switched off by name. Without any of them, a plan is still valid.

use plansight_optimizer::Settings;

macro_rules! rules {
    ($($constant:ident = $name:literal,)*) => {
        $(pub(crate) const $constant: &str = $name;)*

        /// The name of each rule of distribution that can be switched off.
        pub const RULES: &[&str] = &[$($name),*];
    };
}

rules! {
    TOP_N = "create_top_n",
    TOP_N_RANKING = "create_top_n_ranking",
    DISTINCT_LIMIT = "create_distinct_limit",
    TWO_LEVELS = "distinct_to_two_levels",
    MARK_DISTINCT = "distinct_to_mark",
    REUSE_PARTITIONING = "reuse_partitioning",
    PARTIAL_AGGREGATE = "partial_aggregate",
    PARTIAL_LIMIT = "partial_limit",
    DISTRIBUTED_SORT = "distributed_sort",
    BROADCAST_JOIN = "broadcast_join",
    REDISTRIBUTE_WRITES = "redistribute_writes",
}

pub(crate) struct Rules<'a> {
    settings: &'a Settings,
    fired: Vec<&'static str>,
}

impl<'a> Rules<'a> {
    pub(crate) fn new(settings: &'a Settings) -> Self {
        Self { settings, fired: Vec::new() }
    }

    pub(crate) fn allows(&self, rule: &str) -> bool {
        self.settings.allows(rule)
    }

    /// Whether a rule that applies may fire. Ask last, since a yes is recorded.
    pub(crate) fn fire(&mut self, rule: &'static str) -> bool {
        let is_allowed = self.allows(rule);
        if is_allowed && !self.fired.contains(&rule) {
            self.fired.push(rule);
        }
        is_allowed
    }

    pub(crate) fn into_fired(self) -> Vec<&'static str> {
        self.fired
    }
}
