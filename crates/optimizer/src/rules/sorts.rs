//! Rules for sorts.

use plansight_plan::{Node, NodeId, Plan};
use rustc_hash::FxHashSet;

use crate::Context;
use crate::inlining::is_pinned;

/// Drops a sort of at most one row, of rows that a top-N has just put in that order, or below another sort.
pub(super) fn remove_sort(plan: &mut Plan, id: NodeId, context: &mut Context<'_>) -> Option<NodeId> {
    let Node::Sort { input, keys } = plan[id] else { return None };
    let is_sorted = match plan[input] {
        Node::Sort { input, .. } => return Some(plan.add(Node::Sort { input, keys })),
        Node::Limit { input, .. } => {
            matches!(plan[input], Node::Sort { keys: earlier, .. } if plan[earlier].starts_with(&plan[keys]))
                && !plan[keys].iter().any(|&key| is_pinned(plan, key))
        }
        _ => false,
    };
    (is_sorted || context.keys.rows(plan, input).at_most(1)).then_some(input)
}

/// `ORDER BY a, b, a DESC` becomes `ORDER BY a, b`: a key is consulted only for rows that tie on those before it.
pub(super) fn remove_repeated_sort_keys(plan: &mut Plan, id: NodeId, _: &mut Context<'_>) -> Option<NodeId> {
    let Node::Sort { input, keys } = plan[id] else { return None };
    let mut seen = FxHashSet::default();
    let is_needed = |&key: &_| is_pinned(plan, key) || seen.insert(plan.args(key)[0]);
    let needed: Vec<_> = plan[keys].iter().copied().filter(is_needed).collect();
    (needed.len() < keys.len()).then(|| {
        let keys = plan.list(needed);
        plan.add(Node::Sort { input, keys })
    })
}
