//! Moves semi and anti joins down, as the filters that they are.

use plansight_base::with_stack;
use plansight_plan::{ColumnSet, Flags, JoinKind, Node, NodeId, Plan};

use crate::Context;
use crate::inlining::is_pinned;

/// So many operators are passed at most, which keeps many semi joins over many joins linear.
const MOST_LEVELS: usize = 64;

/// `Semi(Join(a, b), c)` becomes `Join(Semi(a, c), b)` if the condition reads nothing of `b`, and `a` is never padded.
///
/// The join keeps or drops each row of `a` by that row alone, so it may do so before `b` is joined.
/// A condition that can fail stays, because the joins and filters below it may be its guards.
pub(super) fn sink_semi_join(plan: &mut Plan, id: NodeId, _: &mut Context<'_>) -> Option<NodeId> {
    let Node::Join { kind: kind @ (JoinKind::Semi | JoinKind::Anti), left, right, condition } = plan[id] else {
        return None;
    };
    let movable =
        condition.filter(|&condition| !is_pinned(plan, condition) && !plan.has(condition, Flags::MAY_FAIL))?;
    let mut read = plan.columns_of(movable).clone();
    read.intersect_with(plan.outputs(left));
    if read.is_empty() {
        return None;
    }
    below_a_join(plan, left, &read, MOST_LEVELS, &|left| Node::Join { kind, left, right, condition })
}

/// `id` with `semi_join` around the lowest input of a join that gives all of `read`.
fn below_a_join(
    plan: &mut Plan,
    id: NodeId,
    read: &ColumnSet,
    levels: usize,
    semi_join: &dyn Fn(NodeId) -> Node,
) -> Option<NodeId> {
    let levels = levels.checked_sub(1)?;
    let gives = |input| read.is_subset(plan.outputs(input));
    let (input, passes_join) = match plan[id] {
        Node::Join { kind: JoinKind::Inner | JoinKind::Left, left, .. } if gives(left) => (left, true),
        Node::Join { kind: JoinKind::Inner | JoinKind::Right, right, .. } if gives(right) => (right, true),
        Node::Join { kind: JoinKind::Semi | JoinKind::Anti | JoinKind::Single, left: input, .. }
        | Node::Mark { left: input, .. }
        | Node::Filter { input, .. }
        | Node::Project { input, .. }
            if gives(input) =>
        {
            (input, false)
        }
        _ => return None,
    };
    let lower = with_stack(|| below_a_join(plan, input, read, levels, semi_join));
    let lower = lower.or_else(|| passes_join.then(|| plan.add(semi_join(input))))?;
    Some(plan.map_inputs(id, |_, each| if each == input { lower } else { each }))
}
