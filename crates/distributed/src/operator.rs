//! Physical operators, and the arena that holds them.

use std::ops::{Index, IndexMut};

use plansight_plan::{
    Assignment, ColumnId, ColumnSet, ExprId, JoinKind, List, NameId, NodeId, Plan, SampleMethod, ScanColumn, TableId,
    WriteKind,
};
use smallvec::SmallVec;

pub(crate) type Columns = SmallVec<[ColumnId; 8]>;

/// What a step does. Its inputs are in [`Step::inputs`]. An `order_by` holds sort keys.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operator {
    Scan {
        table: TableId,
        columns: List<ScanColumn>,
        version: Option<ExprId>,
    },
    Values {
        columns: List<ColumnId>,
        rows: u32,
        cells: List<ExprId>,
    },
    /// With an input, it is called for each row of it.
    TableFunction {
        name: NameId,
        arguments: List<ExprId>,
        columns: List<ColumnId>,
        lateral: Lateral,
    },
    Unnest {
        values: List<ExprId>,
        columns: List<ColumnId>,
        ordinality: Option<ColumnId>,
        lateral: Lateral,
    },
    Filter {
        predicate: ExprId,
    },
    /// If it `extends` its input, the input's columns pass through too.
    Project {
        assignments: List<Assignment>,
        extends: bool,
    },
    Join(Join),
    Aggregate(Aggregate),
    /// Gives each row once for each set, with the `keys` outside the set NULL, and the set's number as `id`.
    GroupId {
        keys: List<Assignment>,
        sets: List<List<ColumnId>>,
        id: ColumnId,
    },
    /// `marker` is true for one row of each distinct value of `keys`.
    MarkDistinct {
        keys: List<ColumnId>,
        marker: ColumnId,
    },
    DistinctLimit {
        keys: List<ColumnId>,
        count: u64,
        partial: bool,
    },
    Window {
        partition_by: List<ColumnId>,
        order_by: List<ExprId>,
        functions: List<Assignment>,
    },
    /// The rows of each partition that `ranking` numbers `count` or less. A partial one does not give the number.
    TopNRanking {
        partition_by: List<ColumnId>,
        order_by: List<ExprId>,
        ranking: Assignment,
        count: u64,
        partial: bool,
    },
    Match {
        partition_by: List<ColumnId>,
        order_by: List<ExprId>,
        columns: List<Assignment>,
        clauses: List<ExprId>,
    },
    Sort {
        order_by: List<ExprId>,
        partial: bool,
    },
    TopN {
        order_by: List<ExprId>,
        count: u64,
        partial: bool,
    },
    Limit {
        count: u64,
        partial: bool,
    },
    LimitWithTies {
        count: u64,
        order_by: List<ExprId>,
    },
    Offset {
        count: u64,
    },
    Sample {
        method: SampleMethod,
        percentage: ExprId,
    },
    AssignUniqueId {
        id: ColumnId,
    },
    /// Fails on a second row, and gives a row of NULLs for none.
    EnforceSingleRow,
    /// `layouts` has, for each input, the columns that feed `columns`.
    Union {
        layouts: List<List<ColumnId>>,
        columns: List<ColumnId>,
    },
    /// A union of its first input and each round of its second.
    Recursion {
        layouts: List<List<ColumnId>>,
        columns: List<ColumnId>,
        distinct: bool,
    },
    PreviousRound {
        columns: List<ColumnId>,
    },
    TableWriter {
        kind: WriteKind,
        table: TableId,
        targets: List<NameId>,
        values: List<ExprId>,
        rows: ColumnId,
    },
    TableCommit {
        table: TableId,
        written: ColumnId,
        rows: ColumnId,
    },
    Output {
        columns: List<ColumnId>,
        names: List<NameId>,
    },
    /// Where one fragment ends and another reads it. The exchange of a `shared` CTE has several readers.
    Exchange {
        route: Route,
        shared: Option<NameId>,
    },
}

/// How the rows made from an input row are joined to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lateral {
    pub kind: JoinKind,
    pub filter: Option<ExprId>,
}

impl Lateral {
    pub(crate) const CROSS: Self = Self { kind: JoinKind::Inner, filter: None };
}

/// The first input probes a table built from the second.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Join {
    /// Never `Single`. With a mark it is `Semi`.
    pub kind: JoinKind,
    /// Each must equal the right key at the same place.
    pub left_keys: List<ColumnId>,
    pub right_keys: List<ColumnId>,
    pub filter: Option<ExprId>,
    /// Keeps every left row, and says in this column whether it has a match.
    pub mark: Option<ColumnId>,
    /// The two sides of IN, whose NULLs make the mark NULL.
    pub compared: Option<(ColumnId, ColumnId)>,
    /// `None` while undecided, and where both inputs are on one node.
    pub distribution: Option<Distribution>,
    /// The logical inputs, for their sizes.
    pub sides: [NodeId; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Distribution {
    Replicated,
    Partitioned,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Aggregate {
    pub phase: Phase,
    pub keys: List<ColumnId>,
    pub calls: List<Assignment>,
    /// One of its grouping sets is `()`, which gives a row even for no input.
    pub has_empty_set: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Whole,
    Partial,
    Final,
}

/// Which nodes get each row of an exchange.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    Gather,
    /// A gather that keeps the order of sorted inputs.
    Merge(List<ExprId>),
    Coordinator,
    Hash(List<ColumnId>),
    /// By hash, but every node also gets the rows whose key is NULL, and one other row. IN needs both.
    HashWithNulls(List<ColumnId>),
    Broadcast,
    RoundRobin,
}

impl Operator {
    /// Whether its inputs' columns can pass through. Those of a semi or anti join's right input cannot.
    pub(crate) fn passes(self, input: usize) -> bool {
        match self {
            Self::Project { extends, .. } => extends,
            Self::Join(join) => input == 0 || !matches!(join.kind, JoinKind::Semi | JoinKind::Anti),
            Self::TableFunction { .. }
            | Self::Unnest { .. }
            | Self::Filter { .. }
            | Self::GroupId { .. }
            | Self::MarkDistinct { .. }
            | Self::Window { .. }
            | Self::TopNRanking { .. }
            | Self::Sort { .. }
            | Self::TopN { .. }
            | Self::Limit { .. }
            | Self::LimitWithTies { .. }
            | Self::Offset { .. }
            | Self::Sample { .. }
            | Self::AssignUniqueId { .. }
            | Self::EnforceSingleRow
            | Self::Exchange { .. } => true,
            Self::Scan { .. }
            | Self::Values { .. }
            | Self::Aggregate(_)
            | Self::DistinctLimit { .. }
            | Self::Match { .. }
            | Self::Union { .. }
            | Self::Recursion { .. }
            | Self::PreviousRound { .. }
            | Self::TableWriter { .. }
            | Self::TableCommit { .. }
            | Self::Output { .. } => false,
        }
    }

    /// Visits the columns that it gives, apart from those that it [passes](Self::passes).
    pub(crate) fn for_each_listed(self, plan: &Plan, mut visit: impl FnMut(ColumnId)) {
        let plain = |list: List<ColumnId>| plan[list].iter().copied();
        let assigned = |list: List<Assignment>| plan[list].iter().map(|assignment| assignment.column);
        match self {
            Self::Scan { columns, .. } => plan[columns].iter().for_each(|scanned| visit(scanned.column)),
            Self::Values { columns, .. }
            | Self::TableFunction { columns, .. }
            | Self::DistinctLimit { keys: columns, .. }
            | Self::Union { columns, .. }
            | Self::Recursion { columns, .. }
            | Self::PreviousRound { columns }
            | Self::Output { columns, .. } => plain(columns).for_each(visit),
            Self::Unnest { columns, ordinality, .. } => plain(columns).chain(ordinality).for_each(visit),
            Self::Project { assignments, .. }
            | Self::Window { functions: assignments, .. }
            | Self::Match { columns: assignments, .. } => assigned(assignments).for_each(visit),
            Self::Join(join) => join.mark.into_iter().for_each(visit),
            Self::Aggregate(Aggregate { keys, calls, .. }) => plain(keys).chain(assigned(calls)).for_each(visit),
            Self::GroupId { keys, id, .. } => assigned(keys).chain([id]).for_each(visit),
            Self::MarkDistinct { marker: column, .. }
            | Self::TopNRanking { ranking: Assignment { column, .. }, partial: false, .. }
            | Self::AssignUniqueId { id: column }
            | Self::TableWriter { rows: column, .. }
            | Self::TableCommit { rows: column, .. } => visit(column),
            Self::Filter { .. }
            | Self::TopNRanking { partial: true, .. }
            | Self::Sort { .. }
            | Self::TopN { .. }
            | Self::Limit { .. }
            | Self::LimitWithTies { .. }
            | Self::Offset { .. }
            | Self::Sample { .. }
            | Self::EnforceSingleRow
            | Self::Exchange { .. } => {}
        }
    }

    /// Visits all that it reads: expressions, and columns that it names outside any.
    pub(crate) fn for_each_read(self, plan: &Plan, visit: impl FnMut(Read)) {
        let columns = |list: List<ColumnId>| plan[list].iter().copied().map(Read::Column);
        let exprs = |list: List<ExprId>| plan[list].iter().copied().map(Read::Expr);
        let assigned = |list: List<Assignment>| plan[list].iter().map(|assignment| Read::Expr(assignment.expr));
        match self {
            Self::Scan { version, .. } => version.map(Read::Expr).into_iter().for_each(visit),
            Self::TableFunction { arguments: list, lateral, .. } | Self::Unnest { values: list, lateral, .. } => {
                exprs(list).chain(lateral.filter.map(Read::Expr)).for_each(visit)
            }
            Self::Filter { predicate: expr } | Self::Sample { percentage: expr, .. } => {
                [Read::Expr(expr)].into_iter().for_each(visit)
            }
            Self::Project { assignments, .. } | Self::GroupId { keys: assignments, .. } => {
                assigned(assignments).for_each(visit)
            }
            Self::Join(join) => columns(join.left_keys)
                .chain(columns(join.right_keys))
                .chain(join.compared.into_iter().flat_map(|(left, right)| [left, right]).map(Read::Column))
                .chain(join.filter.map(Read::Expr))
                .for_each(visit),
            Self::Aggregate(Aggregate { keys, calls, .. }) => columns(keys).chain(assigned(calls)).for_each(visit),
            Self::MarkDistinct { keys, .. }
            | Self::DistinctLimit { keys, .. }
            | Self::Output { columns: keys, .. }
            | Self::Exchange { route: Route::Hash(keys) | Route::HashWithNulls(keys), .. } => {
                columns(keys).for_each(visit)
            }
            Self::Window { partition_by, order_by, functions } => {
                columns(partition_by).chain(exprs(order_by)).chain(assigned(functions)).for_each(visit)
            }
            Self::TopNRanking { partition_by, order_by, .. } => {
                columns(partition_by).chain(exprs(order_by)).for_each(visit)
            }
            Self::Match { partition_by, order_by, columns: measures, clauses } => columns(partition_by)
                .chain(exprs(order_by))
                .chain(assigned(measures))
                .chain(exprs(clauses))
                .for_each(visit),
            Self::Values { cells: list, .. }
            | Self::Sort { order_by: list, .. }
            | Self::TopN { order_by: list, .. }
            | Self::LimitWithTies { order_by: list, .. }
            | Self::TableWriter { values: list, .. }
            | Self::Exchange { route: Route::Merge(list), .. } => exprs(list).for_each(visit),
            Self::Union { layouts, .. } | Self::Recursion { layouts, .. } => {
                plan[layouts].iter().flat_map(|&layout| columns(layout)).for_each(visit)
            }
            Self::TableCommit { written, .. } => [Read::Column(written)].into_iter().for_each(visit),
            Self::Limit { .. }
            | Self::Offset { .. }
            | Self::AssignUniqueId { .. }
            | Self::EnforceSingleRow
            | Self::PreviousRound { .. }
            | Self::Exchange {
                route: Route::Gather | Route::Coordinator | Route::Broadcast | Route::RoundRobin, ..
            } => {}
        }
    }

    /// Adds the columns that it reads to `columns`.
    pub(crate) fn add_reads(self, plan: &Plan, columns: &mut ColumnSet) {
        self.for_each_read(plan, |read| match read {
            Read::Column(column) => columns.insert(column),
            Read::Expr(expr) => columns.union_with(plan.columns_of(expr)),
        });
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Read {
    Column(ColumnId),
    Expr(ExprId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct StepId(u32);

impl StepId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An operator in its place in the plan.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub operator: Operator,
    pub inputs: SmallVec<[StepId; 4]>,
    /// The columns that it hands on: those it could give which something above reads.
    pub outputs: ColumnSet,
    /// The logical node that it ends, or is the partial step of.
    pub origin: Option<NodeId>,
}

impl Step {
    pub(crate) fn new(operator: Operator, inputs: &[StepId], outputs: ColumnSet) -> Self {
        Self { operator, inputs: SmallVec::from_slice(inputs), outputs, origin: None }
    }
}

/// Each step comes after its inputs, and the root is last.
#[derive(Clone, Debug)]
pub(crate) struct Steps(Vec<Step>);

impl Steps {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    pub(crate) fn push(&mut self, step: Step) -> StepId {
        self.0.push(step);
        self.root()
    }

    pub(crate) fn root(&self) -> StepId {
        StepId(self.0.len() as u32 - 1)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn ids(&self) -> impl DoubleEndedIterator<Item = StepId> + use<> {
        (0..self.0.len() as u32).map(StepId)
    }

    pub(crate) fn into_vec(self) -> Vec<Step> {
        self.0
    }

    /// Every column that `operator` could give over these inputs.
    pub(crate) fn available(&self, plan: &Plan, operator: Operator, inputs: &[StepId]) -> ColumnSet {
        let mut columns = ColumnSet::new();
        for (_, &input) in inputs.iter().enumerate().filter(|&(place, _)| operator.passes(place)) {
            columns.union_with(&self[input].outputs);
        }
        operator.for_each_listed(plan, |column| columns.insert(column));
        columns
    }
}

impl Index<StepId> for Steps {
    type Output = Step;

    fn index(&self, id: StepId) -> &Step {
        &self.0[id.index()]
    }
}

impl IndexMut<StepId> for Steps {
    fn index_mut(&mut self, id: StepId) -> &mut Step {
        &mut self.0[id.index()]
    }
}
