//! What is certain about a node's rows: how many, which columns tell them apart, and which are never NULL.
//!
//! Facts follow from the operators alone. A table's statistics can be stale, so they prove nothing here.
//! In a correlated subquery, a fact holds for each evaluation by itself.

mod equality;
mod nulls;
mod rows;

use plansight_base::with_stack;
use plansight_plan::{ColumnSet, ExprId, NodeId, Plan};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use equality::{equal_means_identical, equated};
pub use nulls::{is_never_null, is_null_when, rejected_columns, rejects_nulls};

/// The facts of one plan's nodes, each worked out when it is first asked for. Nodes never change, so none goes stale.
#[derive(Default)]
pub struct Keys {
    rows: FxHashMap<NodeId, Rows>,
    not_null: FxHashMap<NodeId, ColumnSet>,
}

/// Bounds on a node's rows, and its unique keys.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub least: u64,
    pub most: Option<u64>,
    /// No two rows agree on all columns of a key, where NULL agrees with NULL as in GROUP BY.
    /// At most one row has the empty key.
    pub keys: SmallVec<[ColumnSet; 1]>,
}

impl Rows {
    pub fn at_most(&self, count: u64) -> bool {
        self.most.is_some_and(|most| most <= count)
    }

    pub fn is_unique_on(&self, columns: &ColumnSet) -> bool {
        self.keys.iter().any(|key| key.is_subset(columns))
    }
}

impl Keys {
    pub fn rows(&mut self, plan: &Plan, id: NodeId) -> &Rows {
        if !self.rows.contains_key(&id) {
            let rows = with_stack(|| self.derive_rows(plan, id));
            self.rows.insert(id, rows);
        }
        &self.rows[&id]
    }

    /// The output columns that are never NULL.
    pub fn not_null(&mut self, plan: &Plan, id: NodeId) -> &ColumnSet {
        if !self.not_null.contains_key(&id) {
            let columns = with_stack(|| self.derive_not_null(plan, id));
            self.not_null.insert(id, columns);
        }
        &self.not_null[&id]
    }

    /// Whether at most one row of `side` meets a join's `condition`, whatever the row of the other side.
    pub fn matches_at_most_one(&mut self, plan: &Plan, side: NodeId, condition: Option<ExprId>) -> bool {
        let rows = self.rows(plan, side);
        !rows.keys.is_empty() && rows.is_unique_on(&rows::fixed_columns(plan, side, condition))
    }
}
