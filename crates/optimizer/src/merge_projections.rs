//! Removes projections that compute nothing, and merges stacked ones.
//!
//! Operators read columns by id, so a column that is left visible does no harm. Only a subquery is read as a whole.

use plansight_base::with_stack;
use plansight_plan::{Assignment, Flags, List, Mapper, Node, NodeId, Plan, SubqueryKind, Substitution};

use crate::Context;
use crate::inlining::Reads;
use crate::nodes::pass_throughs;
use crate::subqueries::map_subqueries;

pub(crate) fn run(plan: &mut Plan, root: NodeId, _: &mut Context<'_>) -> NodeId {
    visit(plan, root)
}

fn visit(plan: &mut Plan, id: NodeId) -> NodeId {
    let id = with_stack(|| plan.map_inputs(id, visit));
    let id = map_subqueries(plan, id, |plan, kind, query| {
        let input = visit(plan, query);
        if kind == SubqueryKind::Exists || plan.outputs(input) == plan.outputs(query) {
            return input;
        }
        let assignments = pass_throughs(plan, query);
        let assignments = plan.list(assignments);
        merge(plan, input, assignments).unwrap_or_else(|| plan.add(Node::Project { input, assignments }))
    });
    let Node::Project { input, assignments } = plan[id] else { return id };
    if plan[assignments].iter().all(|&assignment| plan.is_pass_through(assignment)) {
        return input;
    }
    merge(plan, input, assignments).unwrap_or(id)
}

/// One projection that gives `upper`, if `lower` is a projection whose definitions can all be written into it.
fn merge(plan: &mut Plan, lower: NodeId, upper: List<Assignment>) -> Option<NodeId> {
    let Node::Project { input, assignments: lower } = plan[lower] else { return None };
    let reads = Reads::of(plan, plan[upper].iter().map(|assignment| assignment.expr));
    if !plan[lower].iter().all(|&Assignment { column, expr }| reads.allow(plan, column, expr)) {
        return None;
    }
    // Trino draws one value for random calls with the same text in one select list.
    let is_random = |list: List<Assignment>| plan[list].iter().any(|it| plan.has(it.expr, Flags::NONDETERMINISTIC));
    if is_random(upper) && is_random(lower) {
        return None;
    }
    let computed = plan[lower].iter().filter(|&&assignment| !plan.is_pass_through(assignment));
    let mut substitution: Substitution = computed.map(|&Assignment { column, expr }| (column, expr)).collect();
    let assignments = plan.map_list(upper, |plan, Assignment { column, expr }| Assignment {
        column,
        expr: substitution.expr(plan, expr),
    });
    Some(plan.add(Node::Project { input, assignments }))
}
