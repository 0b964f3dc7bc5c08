//! Passes that rewrite a logical plan. Internal to plansight, with no stable API.
//!
//! Start at [`optimize`], which runs [`PASSES`] in order.
//!
//! # Invariants
//!
//! - A pass keeps the result: the same rows, in the same order where one was asked for, under the same names and types.
//! - A non-deterministic call or a subquery is never copied, and a condition that holds one stays where it is.
//! - As in Trino, a condition that can fail may run before a join or another condition, and so meet rows that it
//!   would not have met as written. Nothing that can fail moves into a `TRY`.
//! - After the first pass the plan is a tree: no two parts share a definition or a subquery.
//! - Each pass is one traversal, in time close to linear in the size of the plan.

mod fold_literals;
mod inline_references;
mod inlining;
mod merge_projections;
mod prune_columns;
mod push_predicates;
mod remove_renames;
mod subqueries;

use plansight_base::{Limits, Result};
use plansight_plan::{NodeId, Plan, validate};

/// One rewrite of a whole plan. It relies on those before it in [`PASSES`].
pub struct Pass {
    pub name: &'static str,
    /// Takes the root and gives the new one. The old one stays valid.
    pub run: fn(&mut Plan, NodeId) -> NodeId,
}

/// Every pass, in the order in which they run.
pub const PASSES: &[Pass] = &[
    Pass { name: "inline_references", run: inline_references::run },
    Pass { name: "fold_literals", run: fold_literals::run },
    Pass { name: "remove_renames", run: remove_renames::run },
    Pass { name: "push_predicates", run: push_predicates::run },
    Pass { name: "prune_columns", run: prune_columns::run },
    Pass { name: "merge_projections", run: merge_projections::run },
];

/// Optimizes the plan at `root`, an `Output` or a `Write`, and gives the new root.
///
/// Refuses a plan that would pass `limits` with every CTE and view written out.
pub fn optimize(plan: &mut Plan, mut root: NodeId, limits: &Limits) -> Result<NodeId> {
    inline_references::check_size(plan, root, limits)?;
    for pass in PASSES {
        root = (pass.run)(plan, root);
        if cfg!(debug_assertions) {
            validate(plan, root, pass.name)?;
        }
    }
    Ok(root)
}
