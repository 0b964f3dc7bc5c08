//! Rules for unions.

use plansight_plan::{Arm, Node, NodeId, Plan, SetOperator};
use rustc_hash::FxHashMap;

use crate::Context;

/// A union with more arms times columns than this is not taken apart again, which keeps deep nesting linear.
const MOST_CELLS: usize = 4_096;

/// `Union(Union(a, b), c)` becomes `Union(a, b, c)`, unless only the inner one removes duplicates.
pub(super) fn flatten_unions(plan: &mut Plan, id: NodeId, _: &mut Context<'_>) -> Option<NodeId> {
    let Node::SetOperation { operator: operator @ SetOperator::Union, distinct, arms, columns } = plan[id] else {
        return None;
    };
    let nested = |plan: &Plan, arm: Arm| match plan[arm.input] {
        Node::SetOperation { operator: SetOperator::Union, distinct: inner_distinct, arms, columns }
            if (distinct || !inner_distinct) && arms.len() * columns.len().max(arm.columns.len()) <= MOST_CELLS =>
        {
            Some((arms, columns))
        }
        _ => None,
    };
    plan[arms].iter().find_map(|&arm| nested(plan, arm))?;
    let mut flat = Vec::new();
    for place in 0..arms.len() {
        let arm = plan[arms][place];
        let Some((inner_arms, inner_columns)) = nested(plan, arm) else {
            flat.push(arm);
            continue;
        };
        let places: FxHashMap<_, _> = plan[inner_columns].iter().copied().zip(0usize..).collect();
        for inner_place in 0..inner_arms.len() {
            let inner = plan[inner_arms][inner_place];
            let columns = plan.map_list(arm.columns, |plan, column| plan[inner.columns][places[&column]]);
            flat.push(Arm { input: inner.input, columns });
        }
    }
    let arms = plan.list(flat);
    Some(plan.add(Node::SetOperation { operator, distinct, arms, columns }))
}
