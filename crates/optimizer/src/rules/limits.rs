//! Rules for limits. `WITH TIES` can exceed its count; it is another node, which only [`remove_limit`] matches.

use plansight_base::with_stack;
use plansight_plan::{Arm, ExprId, JoinKind, List, Mapper, Node, NodeId, Plan, SetOperator, Substitution};

use crate::Context;
use crate::inlining::is_pinned;

/// Trino refuses a top-N of more rows.
const MOST_COPIED_ROWS: u64 = i32::MAX as u64;

/// Sort keys with more terms than this are not copied into each arm of a union.
const MOST_COPIED_TERMS: u64 = 256;

/// So many projections in a row are looked through.
const MOST_PROJECTIONS: usize = 8;

/// `Limit(10, Limit(3, x))` becomes `Limit(3, x)`. Both keep the first rows, so only the smaller count matters.
pub(super) fn merge_limits(plan: &mut Plan, id: NodeId, _: &mut Context<'_>) -> Option<NodeId> {
    let Node::Limit { input: lower, count: outer } = plan[id] else { return None };
    let Node::Limit { input, count: inner } = plan[lower] else { return None };
    Some(plan.add(Node::Limit { input, count: outer.min(inner) }))
}

/// Drops a limit that its input cannot exceed, and `OFFSET 0`.
///
/// One over a sort stays: in SQL, a subquery keeps its ORDER BY only together with a limit.
pub(super) fn remove_limit(plan: &mut Plan, id: NodeId, context: &mut Context<'_>) -> Option<NodeId> {
    let (input, count) = match plan[id] {
        Node::Limit { input, count } | Node::LimitWithTies { input, count, .. } => (input, Some(count)),
        Node::Offset { input, count: 0 } => (input, None),
        _ => return None,
    };
    let is_sorted = matches!(plan[below_projections(plan, input)], Node::Sort { .. });
    (!is_sorted && count.is_none_or(|count| context.keys.rows(plan, input).at_most(count))).then_some(input)
}

/// `Limit(Project(x))` becomes `Project(Limit(x))` where the limit then meets a sort or another limit.
///
/// A projection keeps the number and order of its rows.
pub(super) fn push_limit_through_projection(plan: &mut Plan, id: NodeId, _: &mut Context<'_>) -> Option<NodeId> {
    let Node::Limit { input: projection, count } = plan[id] else { return None };
    let Node::Project { input, assignments } = plan[projection] else { return None };
    if !matches!(plan[below_projections(plan, input)], Node::Sort { .. } | Node::Limit { .. }) {
        return None;
    }
    let input = plan.add(Node::Limit { input, count });
    Some(plan.add(Node::Project { input, assignments }))
}

fn below_projections(plan: &Plan, mut id: NodeId) -> NodeId {
    for _ in 0..MOST_PROJECTIONS {
        let Node::Project { input, .. } = plan[id] else { break };
        id = input;
    }
    id
}

/// Copies a limit, with its sort, into the arms of a UNION ALL and the preserved side of an outer or mark join.
///
/// Each row there gives at least one row above, so the first `n` above come from the first `n` there.
/// The original stays, to choose among them.
pub(super) fn copy_limit_down(plan: &mut Plan, id: NodeId, context: &mut Context<'_>) -> Option<NodeId> {
    let Node::Limit { input, count } = plan[id] else { return None };
    let (sort, skipped) = if let Node::Offset { input, count } = plan[input] { (input, count) } else { (input, 0) };
    let (source, keys) = if let Node::Sort { input, keys } = plan[sort] { (input, keys) } else { (sort, List::EMPTY) };
    let needed = count.checked_add(skipped).filter(|&needed| needed <= MOST_COPIED_ROWS)?;
    let terms: u64 = plan[keys].iter().map(|&key| u64::from(plan.size_of(key))).sum();
    // Trino runs few of the correlated subqueries that have a limit inside.
    if !plan.properties(id).outer.is_empty()
        || terms > MOST_COPIED_TERMS
        || plan[keys].iter().any(|&key| is_pinned(plan, key))
    {
        return None;
    }
    let mut limited = Copier { count: needed, context }.inside(plan, source, keys).filter(|&new| new != source)?;
    if sort != source {
        limited = plan.add(Node::Sort { input: limited, keys });
    }
    if input != sort {
        limited = plan.add(Node::Offset { input: limited, count: skipped });
    }
    Some(plan.add(Node::Limit { input: limited, count }))
}

struct Copier<'a, 's> {
    count: u64,
    context: &'a mut Context<'s>,
}

impl Copier<'_, '_> {
    /// `id` with the limit somewhere inside it. `None` if the limit cannot pass a union or a join there.
    fn inside(&mut self, plan: &mut Plan, id: NodeId, keys: List<ExprId>) -> Option<NodeId> {
        let gives_keys = |input| plan[keys].iter().all(|&key| plan.columns_of(key).is_subset(plan.outputs(input)));
        let mut node = plan[id];
        match &mut node {
            Node::Project { input, .. } if gives_keys(*input) => {
                *input = with_stack(|| self.inside(plan, *input, keys))?;
            }
            Node::Join { kind: JoinKind::Left | JoinKind::Single, left: side, .. }
            | Node::Mark { left: side, .. }
            | Node::Join { kind: JoinKind::Right, right: side, .. }
                if gives_keys(*side) =>
            {
                *side = self.limit(plan, *side, keys);
            }
            Node::SetOperation { operator: SetOperator::Union, distinct: false, arms, columns } => {
                let read =
                    |place: &usize| plan[keys].iter().any(|&key| plan.columns_of(key).contains(plan[*columns][*place]));
                let places: Vec<_> = (0..columns.len()).filter(read).collect();
                *arms = plan.map_list(*arms, |plan, arm| {
                    let pair = |&place: &usize| (plan[*columns][place], plan.column(plan[arm.columns][place]));
                    let mut substitution: Substitution = places.iter().map(pair).collect();
                    let keys = plan.map_list(keys, |plan, key| substitution.expr(plan, key));
                    Arm { input: self.limit(plan, arm.input, keys), ..arm }
                });
            }
            _ => return None,
        }
        Some(if node == plan[id] { id } else { plan.add(node) })
    }

    fn limit(&mut self, plan: &mut Plan, id: NodeId, keys: List<ExprId>) -> NodeId {
        if self.context.keys.rows(plan, id).at_most(self.count) {
            return id;
        }
        with_stack(|| self.inside(plan, id, keys)).unwrap_or_else(|| {
            let input = if keys.is_empty() { id } else { plan.add(Node::Sort { input: id, keys }) };
            plan.add(Node::Limit { input, count: self.count })
        })
    }
}
