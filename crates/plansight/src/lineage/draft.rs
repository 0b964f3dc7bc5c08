//! A graph in the making: first that of one job, then that of all.

use std::sync::Arc;

use indexmap::IndexSet;
use plansight_base::Name;
use plansight_catalog::{Table, TableName, View};

use super::world::is_open;
use super::{Edge, EdgeKind, Node, STAR, TableKind};

/// The index of `*` among any table's columns, until these are all known.
const ANY_COLUMN: usize = usize::MAX;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) relations: Vec<Relation>,
    pub(super) edges: Vec<Edge>,
    /// Edges between tables as a whole, whose columns can be paired if some job writes the source.
    pub(super) loads: Vec<Edge>,
    pub(super) spreads: Vec<Spread>,
    pub(super) doubts: Vec<Doubt>,
    pub(super) notes: Vec<Note>,
}

pub(super) struct Relation {
    /// That of an external one is all in `table`.
    pub(super) name: TableName,
    pub(super) kind: TableKind,
    pub(super) columns: IndexSet<Name>,
    /// Whether it has no columns but those known.
    pub(super) is_complete: bool,
    pub(super) definition: Option<Arc<Table>>,
    /// Without its text. A materialized view has none, since it holds rows as a table does.
    pub(super) view: Option<Box<View>>,
    /// Whether its readers take its columns by their place, as those of a directory's files.
    pub(super) is_positional: bool,
    /// Whether it outlives its script, though the graph has it as temporary.
    pub(super) is_left_behind: bool,
    /// The job and line that define it, or else name it first.
    pub(super) place: (usize, u64),
}

/// A write of columns whose names are not known. It gives the target whichever the sources turn out to have.
pub(super) struct Spread {
    pub(super) target: usize,
    /// The edges of each `*` or unnamed value. All end at the target's `*`.
    pub(super) arms: Vec<Vec<Edge>>,
    /// The target's columns that the write gives by name, sorted.
    pub(super) named: Vec<usize>,
}

/// A column of one of several tables.
pub(super) struct Doubt {
    pub(super) column: Name,
    /// Each starts at a table as a whole.
    pub(super) candidates: Vec<Edge>,
}

pub(super) struct Note {
    pub(super) job: usize,
    pub(super) line: u64,
    pub(super) name: &'static str,
    pub(super) message: String,
    pub(super) is_error: bool,
}

impl Draft {
    pub(super) fn add(&mut self, name: TableName, kind: TableKind, place: (usize, u64)) -> usize {
        let (columns, definition, view) = Default::default();
        let relation = Relation {
            name,
            kind,
            columns,
            is_complete: false,
            definition,
            view,
            is_positional: false,
            is_left_behind: false,
            place,
        };
        self.relations.push(relation);
        self.relations.len() - 1
    }

    /// Adds the column if it is new.
    pub(super) fn column(&mut self, table: usize, name: &str) -> Node {
        let columns = &mut self.relations[table].columns;
        match columns.get_index_of(name) {
            Some(column) => Node::of(table, column),
            None if name == STAR => Node::any(table),
            None => Node::of(table, columns.insert_full(name.into()).0),
        }
    }

    /// Copies all of one table's columns to those of the same name in another.
    pub(super) fn copy_all(&mut self, from: usize, to: usize, place: (usize, u64)) {
        self.spread(Edge::new(Node::any(from), Node::any(to), EdgeKind::Copied, place));
    }

    /// Adds an edge from `*` to `*`.
    pub(super) fn spread(&mut self, edge: Edge) {
        self.spreads.push(Spread { target: edge.to.table, arms: vec![vec![edge]], named: Vec::new() });
    }

    /// Lists something as unresolved that is no error.
    pub(super) fn note(&mut self, (job, line): (usize, u64), name: &'static str, message: String) {
        self.notes.push(Note { job, line, name, message, is_error: false });
    }
}

impl Relation {
    pub(super) fn define(&mut self, table: Arc<Table>) {
        let known = table.columns.iter().filter(|column| !column.hidden && column.name != STAR);
        self.columns.extend(known.map(|column| column.name.clone()));
        (self.is_complete, self.definition) = (!is_open(&table), Some(table));
    }

    pub(super) fn make_external(&mut self, store: &str) {
        (self.kind, self.name) = (TableKind::External, external_name(store));
    }

    pub(super) fn is_lasting(&self) -> bool {
        matches!(self.kind, TableKind::Table | TableKind::View)
    }

    /// Whether people can query it, as far as a policy lets them.
    pub(super) fn is_in_catalog(&self) -> bool {
        self.is_lasting() || self.is_left_behind
    }

    /// Whether it may have a column that it is not yet known to have.
    pub(super) fn is_open(&self) -> bool {
        !self.is_complete || self.kind == TableKind::External
    }

    /// For messages.
    pub(super) fn title(&self) -> String {
        if self.kind == TableKind::External { self.name.table.to_string() } else { self.name.to_string() }
    }
}

/// The name of a relation that is a directory, a topic or a table of another database.
pub(super) fn external_name(store: &str) -> TableName {
    TableName { table: store.into(), ..TableName::default() }
}

impl Node {
    pub(super) fn any(table: usize) -> Self {
        Self::of(table, ANY_COLUMN)
    }

    pub(super) fn is_any(self) -> bool {
        self.column == Some(ANY_COLUMN)
    }
}

impl Edge {
    pub(super) fn new(from: Node, to: Node, kind: EdgeKind, (job, line): (usize, u64)) -> Self {
        Self { from, to, kind, job, line, certain: true, counts: false }
    }

    /// Whether it passes a table's unknown columns on as they are.
    pub(super) fn copies_any(&self) -> bool {
        self.from.is_any() && self.kind == EdgeKind::Copied
    }

    pub(super) fn place(&self) -> (usize, u64) {
        (self.job, self.line)
    }
}
