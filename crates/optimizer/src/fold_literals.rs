//! Turns the implicit cast of a literal into a literal of the wider type, where that is exact.
//!
//! `CAST(1 AS bigint)` becomes `BIGINT '1'`.

use plansight_base::with_stack;
use plansight_catalog::calendar::SECONDS_PER_DAY;
use plansight_catalog::{Timestamp, Type, Value, can_coerce};
use plansight_plan::{CastKind, ExprId, Mapper, NodeId, Op, Plan};

use crate::Context;

pub(crate) fn run(plan: &mut Plan, root: NodeId, _: &mut Context<'_>) -> NodeId {
    Folder { folded: vec![None; plan.expr_count()] }.input(plan, root)
}

struct Folder {
    folded: Vec<Option<ExprId>>,
}

impl Mapper for Folder {
    fn input(&mut self, plan: &mut Plan, input: NodeId) -> NodeId {
        with_stack(|| plan.map_node(input, self))
    }

    fn expr(&mut self, plan: &mut Plan, expr: ExprId) -> ExprId {
        if let Op::Column(_) | Op::Literal(_) = plan.op(expr) {
            return expr;
        }
        if let Some(done) = self.folded[expr.index()] {
            return done;
        }
        let mapped = with_stack(|| plan.map_args(expr, |plan, arg| self.expr(plan, arg)));
        let mapped = plan.map_subquery(mapped, |plan, query| self.input(plan, query));
        let folded = fold(plan, mapped).unwrap_or(mapped);
        self.folded[expr.index()] = Some(folded);
        folded
    }
}

fn fold(plan: &mut Plan, cast: ExprId) -> Option<ExprId> {
    let (Op::Cast(CastKind::Implicit), &[operand]) = (plan.op(cast), plan.args(cast)) else { return None };
    let to = plan.type_of(cast).clone();
    let value = widen(plan.as_literal(operand)?, plan.type_of(operand), &to)?;
    Some(plan.literal(value, to))
}

fn widen(value: &Value, from: &Type, to: &Type) -> Option<Value> {
    // An INSERT also narrows implicitly, which can round or fail.
    if to.contains_unresolved() || !can_coerce(from, to) {
        return None;
    }
    match (value, from, to) {
        (Value::Null, ..) => Some(Value::Null),
        (Value::Integer(_), _, to) if to.is_integral() => Some(value.clone()),
        (&Value::Integer(value), _, Type::Real) => {
            (value.unsigned_abs() <= 1 << 24).then_some(Value::Real(value as f32))
        }
        (&Value::Integer(value), _, Type::Double) => {
            (value.unsigned_abs() <= 1 << 53).then_some(Value::Double(value as f64))
        }
        (&Value::Integer(value), _, &Type::Decimal { precision, scale }) => rescale(value.into(), scale, precision),
        (&Value::Decimal(value), &Type::Decimal { scale: old, .. }, &Type::Decimal { precision, scale }) => {
            rescale(value, scale.checked_sub(old)?, precision)
        }
        // Both sides of the division are exact, so its one rounding gives the nearest double.
        (&Value::Decimal(value), &Type::Decimal { precision: ..=15, scale }, Type::Double) => {
            Some(Value::Double(value as f64 / 10u64.pow(scale.into()) as f64))
        }
        (Value::Text(_), Type::Varchar(_), Type::Varchar(_)) | (Value::Text(_), Type::Char(_), Type::Char(_)) => {
            Some(value.clone())
        }
        (Value::Text(text), Type::Varchar(_), &Type::Char(length)) => {
            (text.chars().count() <= length as usize).then(|| Value::Text(text.trim_end_matches(' ').into()))
        }
        (&Value::Date(days), _, Type::Timestamp(_)) => {
            // Far beyond this, a timestamp overflows.
            const DAYS_IN_RANGE: u32 = 10_000 * 365;
            let midnight = Timestamp { seconds: i64::from(days) * SECONDS_PER_DAY, picos: 0 };
            (days.unsigned_abs() <= DAYS_IN_RANGE).then_some(Value::Timestamp(midnight))
        }
        (Value::Timestamp(_), Type::Timestamp(_), Type::Timestamp(_)) => Some(value.clone()),
        _ => None,
    }
}

fn rescale(unscaled: i128, more_digits: u8, precision: u8) -> Option<Value> {
    let rescaled = unscaled.checked_mul(10i128.checked_pow(more_digits.into())?)?;
    (rescaled.unsigned_abs() < 10u128.checked_pow(precision.into())?).then_some(Value::Decimal(rescaled))
}
