//! Moves the joins that stand for a condition with a subquery down, as the filters that they are.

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
    let mut around = |plan: &mut Plan, left| Some(plan.add(Node::Join { kind, left, right, condition }));
    below_a_join(plan, left, &read, MOST_LEVELS, true, &mut around)
}

/// A filter on the values of uncorrelated scalar subqueries moves, with their single joins, to the input that it tests.
///
/// Each value is the same for all rows, so the filter is one on constants. A single join keeps its place in the join
/// order, and would otherwise hold the filter above every join. It stays above joins that leave fewer rows to test.
pub(super) fn sink_scalar_test(plan: &mut Plan, id: NodeId, context: &mut Context<'_>) -> Option<NodeId> {
    let Node::Filter { input: mut tested, predicate } = plan[id] else { return None };
    let mut subqueries = Vec::new();
    while let Node::Join { kind: JoinKind::Single, left, right, condition: None } = plan[tested] {
        subqueries.push(right);
        tested = left;
    }
    if subqueries.is_empty() || is_pinned(plan, predicate) || plan.has(predicate, Flags::MAY_FAIL) {
        return None;
    }
    let mut read = plan.columns_of(predicate).clone();
    read.intersect_with(plan.outputs(tested));
    if read.is_empty() || !plan.properties(id).outer.is_empty() {
        return None;
    }
    let rows_above = context.estimator.rows(plan, tested);
    let mut around = |plan: &mut Plan, left| {
        if context.estimator.rows(plan, left).zip(rows_above).is_some_and(|(below, above)| below > above) {
            return None;
        }
        let join = |left, &right| plan.add(Node::Join { kind: JoinKind::Single, left, right, condition: None });
        let input = subqueries.iter().rev().fold(left, join);
        Some(plan.add(Node::Filter { input, predicate }))
    };
    below_a_join(plan, tested, &read, MOST_LEVELS, false, &mut around)
}

/// `id` with a test put `around` the lowest input of a join that gives all of `read`, and that it accepts.
///
/// A projection would drop the columns that a test adds, so only one that `keeps_columns` as they are passes it.
fn below_a_join(
    plan: &mut Plan,
    id: NodeId,
    read: &ColumnSet,
    levels: usize,
    keeps_columns: bool,
    around: &mut dyn FnMut(&mut Plan, NodeId) -> Option<NodeId>,
) -> Option<NodeId> {
    let levels = levels.checked_sub(1)?;
    let gives = |input| read.is_subset(plan.outputs(input));
    let (input, passes_join) = match plan[id] {
        Node::Project { .. } if !keeps_columns => return None,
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
    let lower = with_stack(|| below_a_join(plan, input, read, levels, keeps_columns, around));
    let lower = lower.or_else(|| passes_join.then(|| around(plan, input)).flatten())?;
    Some(plan.map_inputs(id, |_, each| if each == input { lower } else { each }))
}
