//! What an equality says about its two sides.

use plansight_catalog::Type;
use plansight_plan::{Comparison, ExprId, Op, Plan};

/// The two sides of `a = b` or `a IS NOT DISTINCT FROM b`.
pub fn equated(plan: &Plan, conjunct: ExprId) -> Option<[ExprId; 2]> {
    let comparison = match (plan.op(conjunct), plan.args(conjunct)) {
        (Op::Compare(Comparison::Equal), _) => conjunct,
        (Op::Not, &[test]) if plan.op(test) == Op::Compare(Comparison::IsDistinctFrom) => test,
        _ => return None,
    };
    plan.args(comparison).try_into().ok()
}

/// Whether nothing can tell two equal values of this type apart, as `1 / x` can `0E0` and `-0E0`.
pub fn equal_means_identical(ty: &Type) -> bool {
    ty.is_integral()
        || ty.is_character()
        || matches!(
            ty,
            Type::Unknown
                | Type::Boolean
                | Type::Decimal { .. }
                | Type::Varbinary
                | Type::Date
                | Type::Time(_)
                | Type::Timestamp(_)
                | Type::IntervalYearMonth
                | Type::IntervalDaySecond
                | Type::Uuid
                | Type::IpAddress
        )
}
