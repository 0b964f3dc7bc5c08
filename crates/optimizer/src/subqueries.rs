//! Reaches the plans inside expressions.

use plansight_base::with_stack;
use plansight_plan::{ExprId, Flags, Mapper, NodeId, Op, Plan, SubqueryKind};

/// Maps each subquery in a node's own expressions, once for each place where it stands.
pub fn map_subqueries(
    plan: &mut Plan,
    id: NodeId,
    map: impl FnMut(&mut Plan, SubqueryKind, NodeId) -> NodeId,
) -> NodeId {
    let mut has_subquery = false;
    plan.for_each_expr(plan[id], |expr| has_subquery |= plan.has(expr, Flags::SUBQUERY));
    if has_subquery { plan.map_node(id, &mut Subqueries(map)) } else { id }
}

struct Subqueries<F>(F);

impl<F: FnMut(&mut Plan, SubqueryKind, NodeId) -> NodeId> Mapper for Subqueries<F> {
    fn expr(&mut self, plan: &mut Plan, expr: ExprId) -> ExprId {
        if !plan.has(expr, Flags::SUBQUERY) {
            return expr;
        }
        with_stack(|| {
            let expr = plan.map_args(expr, |plan, arg| self.expr(plan, arg));
            let Op::Subquery(kind, _) = plan.op(expr) else { return expr };
            plan.map_subquery(expr, |plan, query| self.0(plan, kind, query))
        })
    }
}
