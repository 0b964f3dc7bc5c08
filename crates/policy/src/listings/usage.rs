//! What a statement does with the rows of a listing.

use std::collections::HashSet;

use plansight_analyzer::Analysis;
use plansight_base::Name;
use plansight_catalog::{Table, Value};
use plansight_plan::{CastKind, Comparison, ExprId, Flags, Node, NodeId, Op, Plan, ScanColumn};

/// Functions that have a result for every text.
const TOTAL: [&str; 9] = ["length", "lower", "ltrim", "rtrim", "starts_with", "strpos", "substr", "trim", "upper"];

/// What the WHERE that stands directly on a listing asks of the names in it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Asked {
    /// Each column that `=` or IN limits, with its values.
    pub(super) pins: Vec<(&'static str, Vec<Name>)>,
    /// Whether a pattern or a function is applied to a name below the catalog's.
    pub(super) searches: bool,
}

pub(super) fn asked(plan: &Plan, scan: NodeId, predicate: ExprId, table: &Table, keys: &[&'static str]) -> Asked {
    let Node::Scan { columns, .. } = plan[scan] else { return Asked::default() };
    let name = |column: &ScanColumn| table.columns[column.ordinal as usize].name.as_str();
    let text = |&expr: &ExprId| {
        let is_widened = plan.op(expr) == Op::Cast(CastKind::Implicit);
        match plan.as_literal(if is_widened { plan.args(expr)[0] } else { expr })? {
            Value::Text(text) => Some(text.clone()),
            _ => None,
        }
    };
    let pin = |term: ExprId| {
        matches!(plan.op(term), Op::Compare(Comparison::Equal) | Op::InList).then_some(())?;
        let (&left, values) = plan.args(term).split_first()?;
        let column = plan[columns].iter().find(|it| Some(it.column) == plan.as_column(left))?;
        let key = keys.iter().find(|&&key| name(column) == key)?;
        Some((*key, values.iter().map(text).collect::<Option<_>>()?))
    };
    let searches = |&term: &ExprId| {
        let is_plain =
            |pattern: &ExprId| text(pattern).is_some_and(|it: Name| !it.replace("\\_", "").contains(['%', '_']));
        let is_read = |it: &ScanColumn| keys[1..].contains(&name(it)) && plan.columns_of(term).contains(it.column);
        plan.has(term, Flags::MAY_FAIL)
            && !(plan.op(term) == Op::Like && is_plain(&plan.args(term)[1]))
            && plan[columns].iter().any(is_read)
    };
    let terms = plan.conjuncts(predicate);
    Asked {
        searches: !keys.is_empty() && terms.iter().any(searches),
        pins: terms.into_iter().filter_map(pin).collect(),
    }
}

/// Whether an expression that Trino might move into a scan's filter can fail, and so show a hidden row's value.
pub(crate) fn can_fail_early(Analysis { plan, root, .. }: &Analysis) -> bool {
    // No condition stands above these nodes, so none takes their expressions down with it.
    let top = std::iter::successors(*root, |&node| match plan[node] {
        Node::Output { input, .. }
        | Node::Write { input, .. }
        | Node::Limit { input, .. }
        | Node::Offset { input, .. }
        | Node::Sort { input, .. }
        | Node::Window { input, .. }
        | Node::Aggregate { input, .. }
        | Node::Project { input, .. } => Some(input),
        _ => None,
    });
    let top: Vec<_> = top.map(|node| plan[node]).collect();
    let (late, mut pending, mut seen) = (&top[..top.len().saturating_sub(1)], Vec::new(), HashSet::new());
    for node in plan.nodes().filter(|node| !late.contains(node)) {
        plan.for_each_expr(node, |expr| pending.push(expr));
    }
    let is_fixed = |&expr: &ExprId| plan.columns_of(expr).is_empty() && !plan.has(expr, Flags::SUBQUERY);
    while let Some(expr) = pending.pop() {
        if !plan.has(expr, Flags::MAY_FAIL) || is_fixed(&expr) || !seen.insert(expr) {
            continue;
        }
        let args = plan.args(expr);
        match plan.op(expr) {
            // They see only rows that have passed the filter.
            Op::Aggregate { .. } | Op::Window { .. } => {}
            Op::Call(function) if function.builtin && TOTAL.contains(&&plan[function.name][..]) => pending.extend(args),
            Op::Like if args[1..].iter().all(is_fixed) => pending.push(args[0]),
            // A subquery's own nodes are among the plan's.
            Op::Subquery(..) => pending.extend(args),
            op if Flags::of(op).any(Flags::MAY_FAIL) => return true,
            _ => pending.extend(args),
        }
    }
    false
}
