//! Builds the small plans that several passes need.

use plansight_catalog::Value;
use plansight_plan::{Assignment, ColumnSet, ExprId, List, Node, NodeId, Plan};

pub(crate) fn project(plan: &mut Plan, input: NodeId, assignments: Vec<Assignment>) -> NodeId {
    let assignments = plan.list(assignments);
    plan.add(Node::Project { input, assignments })
}

pub(crate) fn pass_throughs(plan: &mut Plan, node: NodeId) -> Vec<Assignment> {
    plan.outputs(node).clone().iter().map(|column| plan.pass_through(column)).collect()
}

/// `node` with just the columns that `like` gives.
pub(crate) fn with_outputs_of(plan: &mut Plan, node: NodeId, like: NodeId) -> NodeId {
    if plan.outputs(node) == plan.outputs(like) {
        return node;
    }
    let assignments = pass_throughs(plan, like);
    project(plan, node, assignments)
}

/// The columns of `input`, and a NULL for each of `padded`.
pub(crate) fn pad(plan: &mut Plan, input: NodeId, padded: &ColumnSet) -> NodeId {
    if padded.is_empty() {
        return input;
    }
    let mut assignments = pass_throughs(plan, input);
    let null = |column| Assignment { column, expr: plan.literal(Value::Null, plan[column].ty.clone()) };
    assignments.extend(padded.iter().map(null));
    project(plan, input, assignments)
}

/// The columns of `like`, and no rows.
pub(crate) fn empty(plan: &mut Plan, like: NodeId) -> NodeId {
    let columns = plan.list(plan.outputs(like).clone().iter());
    plan.add(Node::Values { columns, rows: 0, cells: List::EMPTY })
}

pub(crate) fn is_empty(plan: &Plan, id: NodeId) -> bool {
    matches!(plan[id], Node::Values { rows: 0, .. })
}

pub(crate) fn is_never_true(plan: &Plan, condition: ExprId) -> bool {
    matches!(plan.as_literal(condition), Some(Value::Null | Value::Boolean(false)))
}
