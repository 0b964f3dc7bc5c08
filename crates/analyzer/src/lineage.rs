//! Follows columns back to the base tables.

use std::collections::BTreeMap;

use plansight_base::Name;
use plansight_catalog::TableName;
use plansight_plan::{ColumnId, ExprId, Flags, List, Node, NodeId, Op, Plan, SetOperator};
use rustc_hash::FxHashSet;

use crate::Analysis;

/// Where a column's value comes from. The binder records one for each column that it makes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin {
    /// From no table: an ordinality, a row count.
    Generated,
    /// A column of the table at this index of the references. `ordinal` is in the table's own list.
    Table {
        reference: u32,
        ordinal: u32,
        checked: bool,
    },
    /// A view's column, on which rights are checked as on a table's, but whose value comes from `inner`.
    View {
        reference: u32,
        ordinal: u32,
        checked: bool,
        inner: ColumnId,
    },
    /// A column of a table without metadata. `*` stands for all of them.
    Open {
        reference: u32,
        name: plansight_plan::NameId,
        checked: bool,
    },
    Expr(ExprId),
    Exprs(List<ExprId>),
    Column(ColumnId),
    Columns(List<ColumnId>),
}

/// A column of a base table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub table: TableName,
    pub column: Name,
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.table, self.column)
    }
}

/// Each list of sources is sorted.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// For each output column, what its value is computed from.
    pub output: Vec<Vec<Source>>,
    /// The same for each column of each write.
    pub writes: Vec<Vec<Vec<Source>>>,
    /// The columns that decide which rows there are, or their order.
    pub influences: Vec<Influence>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Influence {
    pub source: Source,
    pub kinds: Vec<InfluenceKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InfluenceKind {
    Filter,
    Join,
    Group,
    Sort,
}

impl InfluenceKind {
    const ALL: [Self; 4] = [Self::Filter, Self::Join, Self::Group, Self::Sort];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Filter => "filter",
            Self::Join => "join",
            Self::Group => "group",
            Self::Sort => "sort",
        }
    }
}

#[derive(Clone, Copy)]
enum Step {
    Column(ColumnId),
    Expr(ExprId),
}

impl Analysis {
    pub fn lineage(&self) -> Lineage {
        let mut tracer = Tracer {
            analysis: self,
            seen_columns: vec![0; self.plan.column_count()],
            seen_exprs: vec![0; self.plan.expr_count()],
            round: 0,
        };
        let output = self.facts.output.iter().map(|output| tracer.trace(vec![Step::Column(output.column)])).collect();
        let writes = self.facts.writes.iter().map(|write| {
            write
                .columns
                .iter()
                .map(|column| tracer.trace(column.values.iter().copied().map(Step::Expr).collect()))
                .collect()
        });
        let writes = writes.collect();
        let mut influences: BTreeMap<Source, Vec<InfluenceKind>> = BTreeMap::new();
        for (kind, steps) in InfluenceKind::ALL.into_iter().zip(deciding_steps(&self.plan, self.root)) {
            tracer.trace(steps).into_iter().for_each(|source| influences.entry(source).or_default().push(kind));
        }
        let influences = influences.into_iter().map(|(source, kinds)| Influence { source, kinds }).collect();
        Lineage { output, writes, influences }
    }
}

struct Tracer<'a> {
    analysis: &'a Analysis,
    /// The round in which each was last seen, so that no round needs to clear them.
    seen_columns: Vec<u32>,
    seen_exprs: Vec<u32>,
    round: u32,
}

impl Tracer<'_> {
    fn trace(&mut self, mut pending: Vec<Step>) -> Vec<Source> {
        let Analysis { plan, facts, origins, .. } = self.analysis;
        self.round += 1;
        let mut found: Vec<(&TableName, &str)> = Vec::new();
        while let Some(step) = pending.pop() {
            let seen = match step {
                Step::Column(column) => &mut self.seen_columns[column.index()],
                Step::Expr(expr) => &mut self.seen_exprs[expr.index()],
            };
            if std::mem::replace(seen, self.round) == self.round {
                continue;
            }
            match step {
                Step::Expr(expr) => {
                    pending.extend(plan.args(expr).iter().copied().map(Step::Expr));
                    if let Op::Column(column) = plan.op(expr) {
                        pending.push(Step::Column(column));
                    } else if let Op::Subquery(_, query) = plan.op(expr) {
                        pending.extend(plan.outputs(query).iter().map(Step::Column));
                    }
                }
                Step::Column(column) => match origins[column.index()] {
                    Origin::Generated => {}
                    Origin::Table { reference, ordinal, .. } => {
                        let table = &facts.references[reference as usize].table;
                        found.push((&table.name, &table.columns[ordinal as usize].name));
                    }
                    Origin::Open { reference, name, .. } => {
                        found.push((&facts.references[reference as usize].table.name, &plan[name]))
                    }
                    Origin::View { inner, .. } | Origin::Column(inner) => pending.push(Step::Column(inner)),
                    Origin::Columns(columns) => pending.extend(plan[columns].iter().copied().map(Step::Column)),
                    Origin::Expr(expr) => pending.push(Step::Expr(expr)),
                    Origin::Exprs(exprs) => pending.extend(plan[exprs].iter().copied().map(Step::Expr)),
                },
            }
        }
        found.sort_unstable();
        found.dedup();
        found.into_iter().map(|(table, column)| Source { table: table.clone(), column: column.into() }).collect()
    }
}

/// What filters, joins, groups and sorts anywhere under `root`, in the order of [`InfluenceKind::ALL`].
fn deciding_steps(plan: &Plan, root: Option<NodeId>) -> [Vec<Step>; 4] {
    let [mut filter, mut join, mut group, mut sort] = [const { Vec::new() }; 4];
    let (mut nodes, mut exprs) = (Vec::from_iter(root), Vec::new());
    let (mut seen_nodes, mut seen_exprs) = (FxHashSet::default(), FxHashSet::default());
    let steps = |exprs: List<ExprId>| plan[exprs].iter().copied().map(Step::Expr);
    while let Some(id) = nodes.pop() {
        if !seen_nodes.insert(id) {
            continue;
        }
        match plan[id] {
            Node::Filter { predicate, .. } => filter.push(Step::Expr(predicate)),
            Node::Join { condition, .. } | Node::Apply { condition, .. } => join.extend(condition.map(Step::Expr)),
            Node::Aggregate { keys, .. } => group.extend(plan[keys].iter().map(|key| Step::Expr(key.expr))),
            Node::Sort { keys, .. } | Node::LimitWithTies { keys, .. } => sort.extend(steps(keys)),
            Node::Match { partition_by, order_by, clauses, .. } => {
                group.extend(steps(partition_by));
                sort.extend(steps(order_by));
                filter.extend(steps(clauses));
            }
            Node::SetOperation { operator: SetOperator::Intersect | SetOperator::Except, arms, .. } => {
                filter.extend(plan[arms].iter().flat_map(|arm| &plan[arm.columns]).copied().map(Step::Column))
            }
            Node::SetOperation { operator: SetOperator::Union, .. }
            | Node::Scan { .. }
            | Node::Values { .. }
            | Node::Unnest { .. }
            | Node::TableFunction { .. }
            | Node::Reference { .. }
            | Node::Recursive { .. }
            | Node::PreviousRound { .. }
            | Node::Project { .. }
            | Node::Window { .. }
            | Node::Offset { .. }
            | Node::Limit { .. }
            | Node::Sample { .. }
            | Node::Write { .. }
            | Node::Output { .. } => {}
        }
        plan.for_each_input(plan[id], |input| nodes.push(input));
        plan.for_each_expr(plan[id], |expr| exprs.push(expr));
        while let Some(expr) = exprs.pop() {
            if plan.has(expr, Flags::SUBQUERY) && seen_exprs.insert(expr) {
                exprs.extend(plan.args(expr));
                if let Op::Subquery(_, query) = plan.op(expr) {
                    nodes.push(query);
                }
            }
        }
    }
    [filter, join, group, sort]
}
