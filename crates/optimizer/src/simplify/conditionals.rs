//! CASE, IF and COALESCE.

use plansight_catalog::Value;
use plansight_plan::{Comparison, ExprId, Op, Plan};

use super::Site;
use super::build::compare;
use super::terms::{Terms, remove_repeats, terms_of};

/// Drops the branches that no row can take, and the whole choice when one result is left.
pub(super) fn simplify_conditionals(plan: &mut Plan, expr: ExprId, site: Site) -> Option<ExprId> {
    match plan.op(expr) {
        Op::Case => case(plan, expr, site),
        Op::SimpleCase => simple_case(plan, expr),
        _ => coalesce(plan, expr),
    }
}

fn case(plan: &mut Plan, expr: ExprId, site: Site) -> Option<ExprId> {
    let (&(mut default), branches) = plan.args(expr).split_last()?;
    let mut kept = Terms::new();
    for branch in branches.chunks_exact(2) {
        match plan.as_literal(branch[0]) {
            Some(Value::Boolean(false) | Value::Null) => {}
            Some(Value::Boolean(true)) => {
                default = branch[1];
                break;
            }
            _ => kept.extend_from_slice(branch),
        }
    }
    while kept.last() == Some(&default) {
        kept.truncate(kept.len() - 2);
    }
    let is_never_true = matches!(plan.as_literal(default), Some(Value::Boolean(false) | Value::Null));
    match *kept {
        [] => Some(default),
        [test, result]
            if site.is_condition && is_never_true && plan.as_literal(result) == Some(&Value::Boolean(true)) =>
        {
            Some(test)
        }
        _ if kept.len() == branches.len() => None,
        _ => {
            kept.push(default);
            Some(plan.expr(Op::Case, &kept, plan.type_of(expr).clone()))
        }
    }
}

/// With a literal for its operand, it becomes a searched CASE, whose conditions can fold one by one.
fn simple_case(plan: &mut Plan, expr: ExprId) -> Option<ExprId> {
    let (&operand, rest) = plan.args(expr).split_first()?;
    plan.as_literal(operand)?;
    let mut args = Terms::from_slice(rest);
    args.chunks_exact_mut(2).for_each(|branch| branch[0] = compare(plan, Comparison::Equal, operand, branch[0]));
    Some(plan.expr(Op::Case, &args, plan.type_of(expr).clone()))
}

fn coalesce(plan: &mut Plan, expr: ExprId) -> Option<ExprId> {
    let values = plan.args(expr).iter().flat_map(|value| terms_of(plan, Op::Coalesce, value));
    let mut kept: Terms = values.copied().filter(|&value| plan.as_literal(value) != Some(&Value::Null)).collect();
    remove_repeats(plan, &mut kept);
    if let Some(last) = kept.iter().position(|&value| plan.as_literal(value).is_some()) {
        kept.truncate(last + 1);
    }
    match *kept {
        [] => Some(plan.args(expr)[0]),
        [only] => Some(only),
        _ => (*kept != *plan.args(expr)).then(|| plan.expr(Op::Coalesce, &kept, plan.type_of(expr).clone())),
    }
}
