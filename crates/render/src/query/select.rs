//! Closes a block: chooses its select list, and writes its clauses in SQL's order.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use plansight_base::{Name, fold_case};
use plansight_catalog::Type;
use plansight_plan::{CastKind, ColumnId, ColumnSet, Node, NodeId, Op, SortOrder, SubqueryKind};
use rustc_hash::FxHashSet;

use super::Printer;
use super::block::{Block, Grouping, Source};
use super::compound::Compound;
use super::term::{Spelled, Term, comma_separated, conjunction};
use crate::labels::identifier;
use crate::shorthand::Binding;

/// A query that lacks only the names of its columns.
pub(super) struct Query {
    pub(super) body: Body,
    order: Vec<(Key, SortOrder)>,
    range: String,
}

pub(super) enum Body {
    Select { distinct: bool, items: Vec<Term>, clauses: String },
    Compound(Box<Compound>),
}

enum Key {
    Item(usize),
    Term(Term),
}

impl Query {
    pub(super) fn text(&self, names: Option<&[Name]>) -> String {
        let body = match &self.body {
            Body::Compound(compound) => compound.text(names),
            Body::Select { distinct, items, clauses } => {
                let item = |(at, item): (usize, &Term)| match names.and_then(|names| names.get(at)) {
                    Some(name) if item.column.as_ref() != Some(name) => {
                        format!("{} AS {}", item.text, identifier(name))
                    }
                    _ => item.text.clone(),
                };
                let list = items.iter().enumerate().map(item).collect::<Vec<_>>().join(", ");
                let list = if list.is_empty() { "1" } else { &list };
                format!("SELECT {}{list}{clauses}", if *distinct { "DISTINCT " } else { "" })
            }
        };
        body + &self.ending(names)
    }

    /// ORDER BY, OFFSET and LIMIT.
    pub(super) fn ending(&self, names: Option<&[Name]>) -> String {
        let mut text = String::new();
        let mut uses = HashMap::<Name, u32>::new();
        if !self.order.is_empty() {
            names.into_iter().flatten().for_each(|name| *uses.entry(fold_case(name)).or_default() += 1);
        }
        for (index, (key, order)) in self.order.iter().enumerate() {
            text += if index == 0 { " ORDER BY " } else { ", " };
            text += &match key {
                Key::Item(at) => match names.map(|names| &names[*at]) {
                    Some(name) if name.is_ascii() && uses[&fold_case(name)] == 1 => identifier(name),
                    _ => (at + 1).to_string(),
                },
                Key::Term(term) if term.is_integer() => format!("CAST({} AS bigint)", term.text),
                Key::Term(term) => term.text.clone(),
            };
            text += if order.descending { " DESC" } else { "" };
            text += if order.nulls_first { " NULLS FIRST" } else { "" };
        }
        text + &self.range
    }

    /// As a set operation takes it.
    pub(super) fn operand(&self, names: Option<&[Name]>) -> String {
        match self.body {
            Body::Select { .. } if self.range.is_empty() => self.text(names),
            _ => format!("({})", self.text(names)),
        }
    }
}

impl Printer<'_> {
    /// The query that gives `columns` of `node`. Only the statement's result is sorted for the sake of it.
    pub(super) fn query(&mut self, node: NodeId, columns: &[ColumnId], is_result: bool) -> Query {
        let block = self.block(node, &columns.iter().copied().collect());
        self.close(block, columns, is_result)
    }

    /// Selects `columns`. A random value that several of them share is drawn once.
    pub(super) fn close(&mut self, mut block: Block, columns: &[ColumnId], is_result: bool) -> Query {
        let mut seen = FxHashSet::default();
        let mut terms = columns.iter().filter_map(|column| self.style.terms.get(column));
        if terms.any(|term| term.traits.random && !seen.insert(Rc::as_ptr(term))) {
            block = self.wrap_in_order(block, &columns.iter().copied().collect());
        }
        let items = columns.iter().map(|&column| self.term_of(column)).collect();
        self.select(block, items, is_result)
    }

    pub(super) fn select(&mut self, mut block: Block, items: Vec<Term>, is_result: bool) -> Query {
        self.spend(items.iter().map(|item| item.text.len()).sum());
        if self.is_full() {
            let body = Body::Select { distinct: false, items: Vec::new(), clauses: String::new() };
            return Query { body, order: Vec::new(), range: String::new() };
        }
        self.style.nesting.has_closed_block = true;
        if !is_result && !block.is_cut() {
            block.order.clear();
        }
        let places: HashMap<_, _> = items.iter().enumerate().rev().map(|(at, item)| (item.text.as_str(), at)).collect();
        let key = |term: Term| places.get(term.text.as_str()).map_or(Key::Term(term), |&at| Key::Item(at));
        let order: Vec<_> = block.order.into_iter().map(|(term, order)| (key(term), order)).collect();
        let sorts_by_items = order.iter().all(|(key, _)| matches!(key, Key::Item(_)));
        let offset = block.offset.map(|count| format!(" OFFSET {count}"));
        let range = offset.unwrap_or_default() + block.limit.as_deref().unwrap_or_default();

        let is_bare = block.filters.is_empty() && block.grouping.is_none();
        let from = match block.from {
            Source::Compound(compound) if is_bare && sorts_by_items && compound.gives(&items) => {
                return Query { body: Body::Compound(compound), order, range };
            }
            from => from.into_text(),
        };
        let mut distinct = false;
        let group_by = match block.grouping {
            None => String::new(),
            Some(Grouping::Sets(sets)) => sets,
            Some(Grouping::Keys(keys)) if keys.is_empty() => {
                if items.iter().any(|item| item.traits.aggregate) {
                    String::new()
                } else {
                    "()".into()
                }
            }
            Some(Grouping::Keys(keys)) => {
                let texts: HashSet<_> = keys.iter().map(|key| key.text.as_str()).collect();
                let selects_keys = texts.len() == places.len() && texts.iter().all(|key| places.contains_key(key));
                distinct = selects_keys && sorts_by_items && block.having.is_empty();
                if distinct { String::new() } else { comma_separated(&keys) }
            }
        };
        let (filters, having) = (conjunction(&block.filters), conjunction(&block.having));
        let windows = block.windows.join(", ");
        let clauses = [
            (" FROM ", &from),
            (" WHERE ", &filters),
            (" GROUP BY ", &group_by),
            (" HAVING ", &having),
            (" WINDOW ", &windows),
        ];
        let clauses = clauses.into_iter().filter(|(_, text)| !text.is_empty()).flat_map(|(word, text)| [word, text]);
        Query { body: Body::Select { distinct, items, clauses: clauses.collect() }, order, range }
    }

    pub(super) fn subquery_text(&mut self, kind: SubqueryKind, node: NodeId) -> String {
        let plan = self.plan;
        let columns: Vec<_> = plan.outputs(node).iter().collect();
        let query = match (kind, &columns[..]) {
            (SubqueryKind::Exists, _) => self.query(node, &[], false),
            (SubqueryKind::Scalar | SubqueryKind::Unique, _) => self.query(node, &columns, false),
            (_, &[column]) if matches!(plan[column].ty, Type::Row(_)) => self.fields_query(node, column),
            _ => self.query(node, &columns, false),
        };
        query.text(None)
    }

    /// Trino compares a row with all the columns of a subquery, so a column of rows is spread out.
    fn fields_query(&mut self, node: NodeId, column: ColumnId) -> Query {
        let plan = self.plan;
        if let Node::Project { input, assignments } = plan[node] {
            let mut row = plan[assignments][0].expr;
            if plan.op(row) == Op::Cast(CastKind::Implicit) {
                row = plan.args(row)[0];
            }
            if plan.op(row) == Op::Row {
                let block = self.block(input, plan.columns_of(row));
                let block = self.before_projection(block, input, plan.args(row), &ColumnSet::new());
                let items = self.terms(plan.args(row));
                return self.select(block, items, false);
            }
        }
        let columns = plan.outputs(node);
        let mut block = self.block(node, columns);
        if !self.are_columns(columns) {
            block = self.wrap(block, columns);
        }
        let row = self.term_of(column);
        self.select(block, spread(&row, &plan[column].ty), false)
    }
}

/// The fields of a row, or else the value itself.
pub(super) fn spread(value: &Term, ty: &Type) -> Vec<Term> {
    match ty {
        Type::Row(row) => (0..row.fields.len()).map(|at| field(value, at)).collect(),
        _ => vec![value.clone()],
    }
}

pub(super) fn field(row: &Term, at: usize) -> Term {
    Spelled::computed(format!("{}[{}]", row.operand(Binding::Primary), at + 1), Binding::Primary, row.traits)
}
