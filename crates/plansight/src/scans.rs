//! What a statement would scan, for guards and for routing by cost.

use plansight_analyzer::Analysis;
use plansight_base::Result;
use plansight_catalog::Value;
use plansight_optimizer::estimate::scanned;
use plansight_optimizer::ranges::Constraints;
use plansight_optimizer::{Settings, Sharing, optimize};
use plansight_plan::{ColumnId, ColumnSet, Comparison, ExprId, Flags, Node, NodeId, Op, Plan};
use plansight_policy::Scan;

use crate::Session;
use crate::explain::io;

/// The functions that read a partition's value as a date, or cut it to a longer period.
const COARSENING: [&str; 10] = [
    "date",
    "date_parse",
    "date_trunc",
    "from_iso8601_date",
    "from_iso8601_timestamp",
    "parse_datetime",
    "substr",
    "substring",
    "to_date",
    "year",
];

impl Session {
    /// Optimizes a copy of the plan as Trino runs it: each use of a CTE scans its tables again.
    pub(crate) fn scans(&self, analysis: &Analysis) -> Result<Vec<Scan>> {
        let Some(root) = analysis.root else { return Ok(Vec::new()) };
        // The order of joins changes no scan, and finding it takes long.
        let disabled = vec!["order_joins".to_owned()];
        let settings = Settings { limits: self.state.limits, sharing: Sharing::Never, disabled, ..Settings::default() };
        let mut plan = analysis.plan.clone();
        let root = optimize(&mut plan, root, &settings)?.root;
        Ok(io::scans(&plan, root).into_iter().filter_map(|scan| measure(&mut plan, scan)).collect())
    }
}

fn measure(plan: &mut Plan, io::Scan { scan, predicate, limit, .. }: io::Scan) -> Option<Scan> {
    let Node::Scan { table: id, columns, .. } = plan[scan] else { return None };
    let (table, mut keys, mut pruned_by) = (plan[id].clone(), ColumnSet::new(), Vec::new());
    for at in 0..columns.len() {
        let scanned = plan[columns][at];
        let name = &table.columns[scanned.ordinal as usize].name;
        if table.partition_columns.contains(name) {
            keys.insert(scanned.column);
            pruned_by.extend(predicate.filter(|&it| prunes(plan, scan, it, scanned.column)).map(|_| name.clone()));
        }
    }
    let read = scanned(plan, scan, predicate);
    let (mut rows, mut bytes, mut at_most) = (read.rows, read.bytes, read.at_most && !pruned_by.is_empty());
    // Where every row that is read is kept, a LIMIT ends the scan.
    let keeps_all =
        !read.at_most && predicate.is_none_or(|it| plan.columns_of(it).is_subset(&keys) && !varies(plan, it));
    if let Some(limit) = limit.map(|limit| limit as f64).filter(|&it| keeps_all && rows.is_none_or(|rows| it < rows)) {
        (bytes, rows, at_most) = (bytes.zip(rows).map(|(bytes, rows)| bytes * limit / rows), Some(limit), false);
    }
    Some(Scan { table, id, pruned_by, rows, bytes, at_most })
}

/// Whether more than its columns keeps an expression's value from being known before the scan starts.
fn varies(plan: &Plan, expr: ExprId) -> bool {
    plan.has(expr, Flags::NONDETERMINISTIC | Flags::SUBQUERY)
}

/// Whether the scan skips partitions by `key`.
fn prunes(plan: &mut Plan, scan: NodeId, predicate: ExprId, key: ColumnId) -> bool {
    let constraints = Constraints::of(plan, predicate);
    if constraints.rest.iter().any(|&term| bounds(plan, term, key)) {
        return true;
    }
    let Some(allowed) = constraints.get(key) else { return false };
    if allowed.points().is_some() {
        return true;
    }
    // `<>`, NOT IN and IS NOT NULL leave all but a few.
    if allowed.complement().points().is_some() {
        return false;
    }
    let on_key: Vec<_> =
        plan.conjuncts(predicate).into_iter().filter(|&it| plan.columns_of(it).contains(key)).collect();
    let on_key = plan.and(&on_key);
    let read = scanned(plan, scan, on_key);
    read.at_most || read.partitions.zip(read.all_partitions).is_none_or(|(read, all)| read < all)
}

/// Whether a term holds `key` to values that are known only when the statement starts, as `current_date` is.
fn bounds(plan: &Plan, term: ExprId, key: ColumnId) -> bool {
    let is_key = |&expr: &ExprId| is_key(plan, expr, key);
    let is_fixed = |&expr: &ExprId| plan.columns_of(expr).is_empty() && !varies(plan, expr);
    let is_plain = |&expr: &ExprId| plan.as_column(expr).is_some();
    let bounds = |&term: &ExprId| plansight_base::with_stack(|| bounds(plan, term, key));
    match (plan.op(term), plan.args(term)) {
        (Op::And, terms) => terms.iter().any(bounds),
        // Among literals alone, the set of allowed values tells more.
        (Op::Or, terms) => {
            let is_judged = |&term: &ExprId| Constraints::of(plan, term).get(key).is_some();
            terms.iter().all(bounds) && !terms.iter().all(is_judged)
        }
        (Op::Compare(Comparison::NotEqual | Comparison::IsDistinctFrom), _) => false,
        (Op::Compare(_), [one, other]) => (is_key(one) && is_fixed(other)) || (is_key(other) && is_fixed(one)),
        (Op::Between | Op::InList, [value, others @ ..]) => is_key(value) && others.iter().all(is_fixed),
        (Op::Like, [value, pattern, ..]) if is_plain(value) && is_key(value) => {
            matches!(plan.as_literal(*pattern), Some(Value::Text(text)) if !text.starts_with(['%', '_']))
        }
        _ => false,
    }
}

fn is_key(plan: &Plan, mut expr: ExprId, key: ColumnId) -> bool {
    loop {
        let is_coarser = match plan.op(expr) {
            Op::Column(column) => return column == key,
            Op::Call(function) => function.builtin && COARSENING.contains(&&plan[function.name]),
            op => matches!(op, Op::Cast(_)),
        };
        let mut varying = plan.args(expr).iter().filter(|&&arg| !plan.columns_of(arg).is_empty());
        match (varying.next(), varying.next()) {
            (Some(&arg), None) if is_coarser && !varies(plan, expr) => expr = arg,
            _ => return false,
        }
    }
}
