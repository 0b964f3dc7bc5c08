//! Follows columns back to the base tables.

use std::collections::BTreeMap;
use std::mem::replace;

use plansight_base::Name;
use plansight_catalog::TableName;
use plansight_plan::{ColumnId, ExprId, Flags, List, Node, NodeId, Op, Plan, SetOperator, SubqueryKind};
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
    /// What UNNEST takes out of an array or a map.
    Unnested(ExprId, Part),
}

/// Which part of a value is followed. It keeps apart the columns that were packed only to be unnested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Whole,
    /// Of a row.
    Field(u32),
    /// Of each row in an array.
    ElementField(u32),
    /// Of a map: 0 for the keys and 1 for the values.
    MapSide(u32),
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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
    fn trace(&mut self, start: Vec<Step>) -> Vec<Source> {
        let Analysis { plan, facts, origins, .. } = self.analysis;
        self.round += 1;
        let mut pending: Vec<_> = start.into_iter().map(|step| (step, Part::Whole)).collect();
        let (mut found, mut seen_parts) = (Vec::<(&TableName, &str)>::new(), FxHashSet::default());
        while let Some((step, part)) = pending.pop() {
            let is_new = match (step, part) {
                (Step::Column(column), Part::Whole) => {
                    replace(&mut self.seen_columns[column.index()], self.round) != self.round
                }
                (Step::Expr(expr), Part::Whole) => {
                    replace(&mut self.seen_exprs[expr.index()], self.round) != self.round
                }
                _ => seen_parts.insert((step, part)),
            };
            let column = match step {
                _ if !is_new => continue,
                Step::Column(column) => column,
                Step::Expr(expr) => {
                    push_operands(plan, expr, part, &mut pending);
                    continue;
                }
            };
            match origins[column.index()] {
                Origin::Generated => {}
                Origin::Table { reference, ordinal, .. } => {
                    let table = &facts.references[reference as usize].table;
                    found.push((&table.name, &table.columns[ordinal as usize].name));
                }
                Origin::Open { reference, name, .. } => {
                    found.push((&facts.references[reference as usize].table.name, &plan[name]))
                }
                Origin::View { inner, .. } | Origin::Column(inner) => pending.push((Step::Column(inner), part)),
                Origin::Columns(columns) => {
                    pending.extend(plan[columns].iter().map(|&inner| (Step::Column(inner), part)))
                }
                Origin::Expr(expr) => pending.push((Step::Expr(expr), part)),
                Origin::Exprs(exprs) => pending.extend(plan[exprs].iter().map(|&expr| (Step::Expr(expr), part))),
                Origin::Unnested(expr, part) => pending.push((Step::Expr(expr), part)),
            }
        }
        found.sort_unstable();
        found.dedup();
        found.into_iter().map(|(table, column)| Source { table: table.clone(), column: column.into() }).collect()
    }
}

/// What `part` of an expression is computed from. Wherever that is not plain, it is all of every operand.
fn push_operands(plan: &Plan, expr: ExprId, part: Part, pending: &mut Vec<(Step, Part)>) {
    let (op, args) = (plan.op(expr), plan.args(expr));
    let function = match op {
        Op::Call(function) | Op::Aggregate { function, .. } if function.builtin && part != Part::Whole => {
            &plan[function.name]
        }
        _ => "",
    };
    let mut push = |args: &[ExprId], part| pending.extend(args.iter().map(|&arg| (Step::Expr(arg), part)));
    match (op, function, part) {
        (Op::Column(column), ..) => pending.push((Step::Column(column), part)),
        (Op::Subquery(SubqueryKind::Exists, _), ..) => {}
        (Op::Subquery(kind, query), ..) => {
            push(args, Part::Whole);
            let part = if kind == SubqueryKind::Scalar { part } else { Part::Whole };
            pending.extend(plan.outputs(query).iter().map(|column| (Step::Column(column), part)));
        }
        // A cast from JSON pairs fields by name, not by place.
        (Op::Cast(_), ..) if plan.type_of(args[0]).weight() == plan.type_of(expr).weight() => push(args, part),
        (Op::Coalesce, ..) | (_, "concat", Part::ElementField(_)) => push(args, part),
        (Op::Array, _, Part::ElementField(at)) => push(args, Part::Field(at)),
        (_, "array_agg", Part::ElementField(at)) => {
            push(&args[..1], Part::Field(at));
            push(&args[1..], Part::Whole);
        }
        (Op::Row, _, Part::Field(at))
        | (_, "zip", Part::ElementField(at))
        | (_, "map" | "map_agg", Part::MapSide(at)) => {
            let packed = plan.call_parts(expr).arguments;
            push(packed.get(at as usize).map_or(packed, std::slice::from_ref), Part::Whole);
            push(&args[packed.len()..], Part::Whole);
        }
        _ => push(args, Part::Whole),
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
