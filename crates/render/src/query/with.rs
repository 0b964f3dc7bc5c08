//! The queries of WITH: shared ones, recursive ones, and those that would otherwise nest too deeply.

use std::collections::HashSet;
use std::rc::Rc;

use plansight_base::Name;
use plansight_plan::{Arm, ColumnId, ColumnSet, NodeId};
use rustc_hash::FxHashMap;

use super::Printer;
use super::block::{Block, Derived, Source};
use super::names::Names;
use super::term::{Spelled, Term};

/// A block with so many levels of queries inside it moves to WITH. Parsers and readers both have their limits.
const MAX_LEVELS: u32 = 16;

/// How deep the queries inside the block being filled go.
#[derive(Default)]
pub(super) struct Nesting {
    /// In the deepest of its node's inputs.
    levels_below: u32,
    pub(super) has_closed_block: bool,
}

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
    /// What `fill` gives, or a block that reads it from WITH if it is deep and can stand alone.
    pub(super) fn shallow(&mut self, node: NodeId, kept: &ColumnSet, fill: impl FnOnce(&mut Self) -> Block) -> Block {
        let around = std::mem::take(&mut self.style.nesting);
        let mut block = fill(self);
        let mut levels = self.style.nesting.levels_below + u32::from(self.style.nesting.has_closed_block);
        let stands_alone = self.plan.properties(node).outer.is_empty() && self.style.with.recursions.is_empty();
        if levels >= MAX_LEVELS && stands_alone {
            let (keys, orders) = block.sort_keys();
            let mut wishes = self.wishes(kept);
            wishes.extend(keys);
            let (name, names) = self.name_block("step", block, &wishes);
            let (read, keys) = self.read(&name, &name, kept, &names);
            (block, levels) = (Block { order: keys.into_iter().zip(orders).collect(), ..read }, 0);
        }
        self.style.nesting = Nesting { levels_below: around.levels_below.max(levels), ..around };
        block
    }

    /// Closes a block as a query of WITH. Gives that query's name, and one for each of `wishes`.
    fn name_block(&mut self, wish: &str, block: Block, wishes: &[(Term, Name)]) -> (Name, Vec<Name>) {
        let Derived { query, names } = self.derive(block, wishes);
        let (name, mut seen) = (self.style.aliases.query(wish), HashSet::new());
        let columns = names.iter().filter(|&name| seen.insert(name)).cloned().collect();
        self.style.with.queries.push((name.clone(), columns, query));
        (name, names)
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
        let (name, names) = self.name_block(name.rsplit('.').next().unwrap_or(name), block, &wishes);
        let shared = Rc::new(Shared { name, columns: columns.iter().zip(names).collect() });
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
        let query = format!("{anchor} UNION {}{}", if distinct { "" } else { "ALL " }, self.step(step));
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

    /// Trino takes a step only as a plain SELECT that reads the previous round in its FROM.
    fn step(&mut self, step: Arm) -> String {
        let columns = &self.plan[step.columns];
        let wanted: ColumnSet = columns.iter().copied().collect();
        let mut block = self.block(step.input, &wanted);
        let is_whole = block.is_cut() || matches!(block.from, Source::Compound(_));
        if is_whole
            || !block.having.is_empty()
            || block.filters.iter().any(|term| term.traits.subquery)
            || self.holds(&wanted, |traits| traits.subquery)
        {
            block = self.wrap(block, &wanted);
        }
        self.close(block, columns, false).operand(None)
    }

    pub(super) fn previous_round(&mut self, columns: &[ColumnId]) -> Block {
        let Some(name) = self.style.with.recursions.last().cloned() else {
            self.refuse("A previous round outside its recursion");
            return Block::default();
        };
        Block::of(Source::Aliased(self.aliased(&name, "r", columns)))
    }
}
