//! The nodes that start a block: tables, rows, set operations and the queries of WITH.

use std::rc::Rc;

use plansight_base::Name;
use plansight_catalog::{Table, Type, Value};
use plansight_plan::{Arm, ColumnId, ColumnSet, ExprId, NodeId, ScanColumn, SetOperator};
use rustc_hash::FxHashMap;

use super::Printer;
use super::block::{Block, Derived, Source};
use super::names::Names;
use super::select::Compound;
use super::term::{Spelled, comma_separated};
use crate::labels::identifier;

/// The statement's WITH clause. A query comes after those that it reads.
#[derive(Default)]
pub(super) struct With {
    queries: Vec<(Name, Vec<Name>, String)>,
    is_recursive: bool,
    shared: FxHashMap<NodeId, Rc<Shared>>,
    /// The recursive queries whose steps are being written, innermost last.
    recursions: Vec<Name>,
}

struct Shared {
    name: Name,
    columns: FxHashMap<ColumnId, Name>,
}

impl With {
    pub(super) fn clause(&self) -> String {
        let query = |(name, columns, query): &(Name, Vec<Name>, String)| match self.is_recursive {
            true => format!("{name} ({}) AS ({query})", column_list(columns)),
            false => format!("{name} AS ({query})"),
        };
        let queries = self.queries.iter().map(query).collect::<Vec<_>>().join(", ");
        match self.is_recursive {
            _ if queries.is_empty() => queries,
            true => format!("WITH RECURSIVE {queries} "),
            false => format!("WITH {queries} "),
        }
    }
}

/// A query without columns selects a constant.
fn column_list(names: &[Name]) -> String {
    if names.is_empty() { "unused".into() } else { names.join(", ") }
}

impl Printer<'_> {
    pub(super) fn scan(&mut self, table: &Table, columns: &[ScanColumn], version: Option<ExprId>) -> Block {
        let alias = self.style.aliases.initials(&table.name.table);
        for scanned in columns {
            self.define(scanned.column, Spelled::column(&alias, &table.columns[scanned.ordinal as usize].name));
        }
        let name = [&table.name.catalog, &table.name.schema, &table.name.table].map(|part| identifier(part)).join(".");
        let version = version.map(|version| format!(" {}", self.term(version).text)).unwrap_or_default();
        self.spend(name.len());
        Block::of(Source::Aliased(format!("{name}{version} AS {alias}")))
    }

    pub(super) fn values(&mut self, columns: &[ColumnId], rows: u32, cells: &[ExprId]) -> Block {
        let plan = self.plan;
        if rows == 0 {
            for &column in columns {
                self.define(column, Spelled::constant(Value::Null.to_sql(&plan[column].ty)));
            }
            return Block { filters: vec![Spelled::constant("false")], ..Block::default() };
        }
        if rows == 1 {
            for (&column, &cell) in columns.iter().zip(cells) {
                let term = self.value(cell, &ColumnSet::new());
                self.define(column, term);
            }
            return Block::default();
        }
        let rows: Vec<_> = match *columns {
            [] => vec!["1".into(); rows as usize],
            // Alone, a value of a row type would be spread into columns.
            [only] if matches!(plan[only].ty, Type::Row(_)) => {
                cells.iter().map(|&cell| format!("ROW({})", self.term(cell).text)).collect()
            }
            [_] => cells.iter().map(|&cell| self.term(cell).text.clone()).collect(),
            _ => cells.chunks(columns.len()).map(|row| format!("({})", comma_separated(&self.terms(row)))).collect(),
        };
        Block::of(Source::Aliased(self.aliased(&format!("(VALUES {})", rows.join(", ")), "v", columns)))
    }

    pub(super) fn unnest(&mut self, values: &[ExprId], columns: &[ColumnId], ordinality: Option<ColumnId>) -> Block {
        let suffix = if ordinality.is_some() { " WITH ORDINALITY" } else { "" };
        let relation = format!("UNNEST({}){suffix}", comma_separated(&self.terms(values)));
        let columns: Vec<_> = columns.iter().copied().chain(ordinality).collect();
        Block::of(Source::Unnest(self.aliased(&relation, "u", &columns)))
    }

    pub(super) fn table_function(&mut self, name: &str, arguments: &[ExprId], columns: &[ColumnId]) -> Block {
        let call = format!("{name}({})", comma_separated(&self.terms(arguments)));
        let relation = if name == "JSON_TABLE" { call } else { format!("TABLE({call})") };
        Block::of(Source::Other(self.aliased(&relation, name, columns)))
    }

    pub(super) fn set_operation(
        &mut self,
        operator: SetOperator,
        distinct: bool,
        arms: &[Arm],
        columns: &[ColumnId],
    ) -> Block {
        let [first, rest @ ..] = arms else { return self.values(columns, 0, &[]) };
        if rest.is_empty() && distinct {
            self.refuse("A set operation with one input");
        }
        let word = match operator {
            SetOperator::Union => " UNION ",
            SetOperator::Intersect => " INTERSECT ",
            SetOperator::Except => " EXCEPT ",
        };
        let first = self.query(first.input, &self.plan[first.columns], false);
        let mut others = String::new();
        for arm in rest {
            others.extend([word, if distinct { "" } else { "ALL " }, &self.arm(*arm)]);
        }
        let (alias, names) = self.declare("t", columns);
        Block::of(Source::Compound(Box::new(Compound { first, rest: others, alias, names })))
    }

    fn arm(&mut self, arm: Arm) -> String {
        let text = self.query(arm.input, &self.plan[arm.columns], false).operand(None);
        self.spend(text.len());
        text
    }

    pub(super) fn reference(&mut self, name: &str, definition: Arm, columns: &[ColumnId]) -> Block {
        let plan = self.plan;
        if !plan.properties(definition.input).outer.is_empty() {
            let query = self.query(definition.input, &plan[definition.columns], false).text(None);
            return Block::of(Source::Aliased(self.aliased(&format!("({query})"), name, columns)));
        }
        let shared = match self.style.with.shared.get(&definition.input) {
            Some(shared) => shared.clone(),
            None => self.share(name, definition.input),
        };
        let alias = self.style.aliases.initials(&shared.name);
        for (&column, defined) in columns.iter().zip(&plan[definition.columns]) {
            self.define(column, Spelled::column(&alias, &shared.columns[defined]));
        }
        Block::of(Source::Aliased(format!("{} AS {alias}", shared.name)))
    }

    fn share(&mut self, name: &str, definition: NodeId) -> Rc<Shared> {
        let columns = self.plan.outputs(definition);
        let block = self.block(definition, columns);
        let wishes = self.wishes(columns);
        let Derived { query, mut names } = self.derive(block, &wishes);
        let name = self.style.aliases.query(name.rsplit('.').next().unwrap_or(name));
        let shared = Rc::new(Shared { name: name.clone(), columns: columns.iter().zip(names.clone()).collect() });
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        self.style.with.queries.push((name, names, query));
        self.style.with.shared.insert(definition, shared.clone());
        shared
    }

    /// It stands in the statement's WITH if it can, since Trino refuses one WITH RECURSIVE inside another.
    pub(super) fn recursive(
        &mut self,
        id: NodeId,
        [anchor, step]: [Arm; 2],
        distinct: bool,
        columns: &[ColumnId],
    ) -> Block {
        let (name, mut unique) = (self.style.aliases.query("rounds"), Names::default());
        let names: Vec<_> = columns.iter().map(|&column| unique.column(&self.plan[column].name)).collect();
        let anchor = self.arm(anchor);
        self.style.with.recursions.push(name.clone());
        let query = format!("{anchor} UNION {}{}", if distinct { "" } else { "ALL " }, self.arm(step));
        self.style.with.recursions.pop();
        let relation = if self.plan.properties(id).outer.is_empty() {
            self.style.with.is_recursive = true;
            self.style.with.queries.push((name.clone(), names, query));
            name.to_string()
        } else {
            format!("(WITH RECURSIVE {name} ({}) AS ({query}) TABLE {name})", column_list(&names))
        };
        Block::of(Source::Aliased(self.aliased(&relation, "r", columns)))
    }

    pub(super) fn previous_round(&mut self, columns: &[ColumnId]) -> Block {
        let Some(name) = self.style.with.recursions.last().cloned() else {
            self.refuse("A previous round outside its recursion");
            return Block::default();
        };
        Block::of(Source::Aliased(self.aliased(&name, "r", columns)))
    }
}
