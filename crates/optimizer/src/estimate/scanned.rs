//! What a scan reads from storage.

use plansight_plan::{ColumnSet, ExprId, Flags, Node, NodeId, Plan};

use super::{Estimator, Scope};

/// `None` is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scanned {
    /// Also `None` for a table without partition columns.
    pub partitions: Option<f64>,
    /// The partitions of the whole table.
    pub all_partitions: Option<f64>,
    pub rows: Option<f64>,
    /// Of the scanned columns, in memory.
    pub bytes: Option<f64>,
}

/// What `scan` reads under the filter `predicate`. Only terms that read nothing but partition columns spare any of it.
pub fn scanned(plan: &Plan, scan: NodeId, predicate: Option<ExprId>) -> Scanned {
    let Node::Scan { table, columns, .. } = plan[scan] else { return Scanned::default() };
    let table = &plan[table];
    let Some(statistics) = &table.statistics else { return Scanned::default() };
    let keys: ColumnSet = (plan[columns].iter())
        .filter(|scanned| {
            table.columns.get(scanned.ordinal as usize).is_some_and(|key| table.partition_columns.contains(&key.name))
        })
        .map(|scanned| scanned.column)
        .collect();

    let mut estimator = Estimator::new();
    let mut terms = predicate.map(|predicate| plan.conjuncts(predicate)).unwrap_or_default();
    terms.retain(|&mut term| {
        let read = plan.columns_of(term);
        read.is_subset(&keys)
            && !plan.has(term, Flags::NONDETERMINISTIC | Flags::SUBQUERY)
            && read.iter().all(|key| estimator.column(plan, scan, key).distinct.is_some())
    });
    let share = estimator.effect(plan, Scope::of(&[scan]), &terms).share;

    let values = table.partition_columns.iter().map(|name| {
        let key = statistics.columns.get(name)?;
        Some(key.distinct_values? + f64::from(key.null_fraction.is_some_and(|nulls| nulls > 0.0)))
    });
    let all_partitions = (values.product::<Option<f64>>())
        .filter(|_| !table.partition_columns.is_empty())
        .map(|combinations| combinations.min(statistics.rows.unwrap_or(f64::MAX)).round());
    // A value beyond the known range is most likely a partition newer than the statistics.
    let partitions = all_partitions.map(|all| (all * share).round().max(1.0).min(all));
    let share = partitions.zip(all_partitions).map_or(share, |(read, all)| read / all.max(1.0));
    let rows = statistics.rows.map(|rows| rows * share);
    Scanned { partitions, all_partitions, rows, bytes: rows.map(|rows| rows * estimator.row_bytes(plan, scan)) }
}
