//! Lookups by a key of several columns. Both rules hold only in a condition.

use plansight_base::with_stack;
use plansight_catalog::Type;
use plansight_plan::{Comparison, ExprId, Flags, Op, Plan};
use smallvec::SmallVec;

use super::Site;
use super::build::{connect, in_list};
use super::constants::is_plain;
use super::lists::{as_lookup, is_listable};
use super::terms::{Terms, merge_groups};

/// `(a = 1 AND b = 2) OR (a = 3 AND b = 4)` becomes `(a, b) IN ((1, 2), (3, 4))`: one lookup instead of a test of each.
pub(super) fn or_to_row_in(plan: &mut Plan, or: ExprId, site: Site) -> Option<ExprId> {
    site.is_condition.then_some(())?;
    let key = |plan: &Plan, arm| Some(equalities(plan, arm)?.iter().map(|pair| pair.0).collect::<SmallVec<[_; 4]>>());
    merge_groups(plan, or, key, |plan, subjects, arms| {
        (arms.len() >= site.in_list_terms).then_some(())?;
        let ty = Type::anonymous_row(subjects.iter().map(|&subject| plan.type_of(subject).clone()));
        let rows = arms.iter().map(|&arm| {
            let fields: Terms = equalities(plan, arm)?.iter().map(|pair| pair.1).collect();
            Some(plan.expr(Op::Row, &fields, ty.clone()))
        });
        let rows: Terms = rows.collect::<Option<_>>()?;
        let subject = plan.expr(Op::Row, subjects, ty);
        Some(in_list(plan, subject, &rows))
    })
}

/// The subjects and constants of an AND of nothing but equalities, sorted by subject.
///
/// A row evaluates all its fields, so none may be one that can fail.
fn equalities(plan: &Plan, arm: ExprId) -> Option<SmallVec<[(ExprId, ExprId); 4]>> {
    (plan.op(arm) == Op::And && !plan.has(arm, Flags::MAY_FAIL)).then_some(())?;
    let pairs = plan.args(arm).iter().map(|&term| {
        let (subject, items) =
            (plan.op(term) == Op::Compare(Comparison::Equal)).then(|| as_lookup(plan, term, false))??;
        is_plain(plan.type_of(subject)).then_some((subject, items[0]))
    });
    let mut pairs: SmallVec<[_; 4]> = pairs.collect::<Option<_>>()?;
    pairs.sort_unstable();
    Some(pairs)
}

/// Puts `a IN (1, 3) AND b IN (2, 4)` before `(a, b) IN ((1, 2), (3, 4))`.
///
/// They add nothing to its meaning, but each can move to its own table and prune partitions there.
pub(super) fn imply_in_lists(plan: &mut Plan, condition: ExprId) -> Option<ExprId> {
    if let Op::And | Op::Or = plan.op(condition) {
        let implied = with_stack(|| plan.map_args(condition, |plan, term| imply_in_lists(plan, term).unwrap_or(term)));
        return (implied != condition).then_some(implied);
    }
    is_row_list(plan, condition).then_some(())?;
    let mut all = Terms::new();
    for at in 0..plan.args(plan.args(condition)[0]).len() {
        let fields: Terms = plan.args(condition).iter().map(|&row| plan.args(row)[at]).collect();
        if fields[1..].iter().all(|&item| is_listable(plan, item, false)) {
            all.push(in_list(plan, fields[0], &fields[1..]));
        }
    }
    all.push(condition);
    (all.len() > 1).then(|| connect(plan, Op::And, &all))
}

fn is_row_list(plan: &Plan, term: ExprId) -> bool {
    plan.op(term) == Op::InList
        && plan.args(term).iter().all(|&row| plan.op(row) == Op::Row)
        && as_lookup(plan, term, false).is_some()
}
