//! Reaches the plans inside expressions.

use plansight_base::with_stack;
use plansight_plan::{ExprId, Flags, Mapper, NodeId, Op, Plan, SubqueryKind};

/// Maps each subquery in a node's own expressions, once for each place where it stands.
pub fn map_subqueries(
    plan: &mut Plan,
    id: NodeId,
    mut map: impl FnMut(&mut Plan, SubqueryKind, NodeId) -> NodeId,
) -> NodeId {
    if plan.properties(id).has_subquery { plan.map_node(id, &mut Subqueries(&mut map)) } else { id }
}

struct Subqueries<'a>(&'a mut dyn FnMut(&mut Plan, SubqueryKind, NodeId) -> NodeId);

impl Mapper for Subqueries<'_> {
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
