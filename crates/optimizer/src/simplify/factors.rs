//! Conditions that every arm of an OR repeats.

use plansight_plan::{ColumnSet, ExprId, Flags, Op, Plan};

use super::Site;
use super::build::connect;
use super::terms::{TermSet, Terms, terms_of};
use crate::inlining::is_pinned;

/// `(a AND b) OR (a AND c)` becomes `a AND (b OR c)`, which holds with NULLs too.
///
/// On its own, `a` can reach a scan or be a join's key. If it can fail, it does not overtake a possible guard.
pub(super) fn extract_common_factors(plan: &mut Plan, or: ExprId, _: Site) -> Option<ExprId> {
    let (first, others) = plan.args(or).split_first()?;
    let mut factors = Terms::from_slice(terms_of(plan, Op::And, first));
    factors.retain(|&mut term| !is_pinned(plan, term));
    for arm in others {
        let in_arm: TermSet = terms_of(plan, Op::And, arm).iter().copied().collect();
        factors.retain(|&mut term| in_arm.contains(term));
        factors.first()?;
    }
    let mut shared: TermSet = factors.iter().copied().collect();
    if plan.args(or).iter().any(|arm| guards_a_factor(plan, arm, &shared)) {
        factors.retain(|&mut term| !plan.has(term, Flags::MAY_FAIL));
        factors.first()?;
        shared = factors.iter().copied().collect();
    }
    let mut arms = Terms::from_slice(plan.args(or));
    for arm in &mut arms {
        let rest: Terms = terms_of(plan, Op::And, arm).iter().copied().filter(|&term| !shared.contains(term)).collect();
        *arm = connect(plan, Op::And, &rest);
    }
    factors.push(connect(plan, Op::Or, &arms));
    Some(connect(plan, Op::And, &factors))
}

/// Whether a term that stays in the arm comes before a factor that can fail, and reads one of its columns.
fn guards_a_factor(plan: &Plan, arm: &ExprId, factors: &TermSet) -> bool {
    let mut guarded = ColumnSet::new();
    terms_of(plan, Op::And, arm).iter().any(|&term| {
        if !factors.contains(term) {
            guarded.union_with(plan.columns_of(term));
            return false;
        }
        plan.has(term, Flags::MAY_FAIL) && plan.columns_of(term).intersects(&guarded)
    })
}
