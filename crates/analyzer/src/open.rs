//! Tables without metadata, whose columns come into being as the statement names them.
//!
//! Such a table has one field, `*`, which travels through `SELECT *` and set operations like any other. A name that
//! no known column of a scope matches is taken to be a member of the scope's `*`.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use plansight_base::{Name, Span, with_stack};
use plansight_catalog::{Table, TableName, Type};
use plansight_plan::{ColumnId, Node, ScanColumn};
use plansight_syntax::ast::Ident;
use rustc_hash::FxHashSet;

use crate::Unattributed;
use crate::binder::{Binder, Relation};
use crate::fields::{Field, FieldKind};
use crate::lineage::Origin;
use crate::scope::Scope;

pub(crate) const STAR: &str = "*";

#[derive(Default)]
pub(crate) struct OpenColumns {
    /// By the `*` that each is a member of, and its name.
    members: HashMap<(ColumnId, Name), ColumnId>,
    /// The same, by the `*`s that each could be a member of.
    undecided: HashMap<(Vec<ColumnId>, Name), ColumnId>,
    /// The names already weighed for the list of unattributed ones.
    noted: HashSet<(Vec<ColumnId>, Name)>,
}

impl Binder<'_> {
    pub(crate) fn open_table(&mut self, name: TableName, span: Span) -> Relation {
        let table = Arc::new(Table::new(name, Vec::new()));
        let reference = self.record_reference(&table, span);
        let origin = Origin::Open { reference, name: self.plan.name(STAR), checked: false };
        let star = self.open_field(origin);
        let columns = self.plan.list([ScanColumn { column: star.column, ordinal: 0 }]);
        let table = self.plan.add_table(table);
        Relation { node: self.plan.add(Node::Scan { table, columns, version: None }), fields: vec![star].into() }
    }

    /// A field for columns of which neither the names nor the number are known.
    pub(crate) fn open_field(&mut self, origin: Origin) -> Field {
        self.facts.complete = false;
        let star = self.new_column(STAR.into(), Type::Unresolved, origin);
        Field::new(&self.plan, star, FieldKind::Open)
    }

    pub(crate) fn is_star(&self, column: ColumnId) -> bool {
        self.plan[column].ty == Type::Unresolved && self.plan[column].name == STAR
    }

    /// The column that `name` means among the unknown ones of this very scope.
    pub(crate) fn resolve_open(&mut self, name: &[&Ident], span: Span, scope: &Scope<'_>) -> Option<ColumnId> {
        let (last, prefix) = name.split_last()?;
        // The columns of FROM come next, and they say more than the `*` that was selected from them.
        if scope.is_output {
            return None;
        }
        let stars_of = |scope: &Scope<'_>| -> Vec<ColumnId> {
            let matches =
                |field: &&Field| field.kind == FieldKind::Open && self.qualifiers.matches(field.qualifier, prefix);
            scope.all_fields().iter().filter(matches).map(|field| field.column).collect()
        };
        let stars = stars_of(scope);
        if stars.is_empty() {
            return None;
        }
        let mut all_stars = stars.clone();
        if prefix.is_empty() {
            // If the nearest table lacks the column, the name is a correlation, so no farther table is ruled out.
            all_stars.extend(scope.chain().skip(1).flat_map(|(outer, _)| stars_of(outer)));
            let known = scope.chain().skip(1).find_map(|(outer, _)| self.find_field(outer.fields, name, span).ok()?);
            known.into_iter().for_each(|field| self.check_rights(field.column));
        }
        self.note_candidates(all_stars, last.folded(), span);
        Some(self.member_of_any(stars, last.folded()))
    }

    /// Lists a name as unattributed, once, if more than one table can have it.
    fn note_candidates(&mut self, stars: Vec<ColumnId>, column: Name, span: Span) {
        if stars.len() > 1 && self.open.noted.insert((stars.clone(), column.clone())) {
            let candidates = self.tables_behind(&stars);
            if candidates.len() > 1 {
                self.facts.unattributed.push(Unattributed { column, candidates, span: self.place(span) });
            }
        }
    }

    /// The column called `name` that one of `stars` has.
    fn member_of_any(&mut self, stars: Vec<ColumnId>, name: Name) -> ColumnId {
        if let [star] = stars[..] {
            return self.member(star, &name);
        }
        let key = (stars, name);
        if let Some(&column) = self.open.undecided.get(&key) {
            return column;
        }
        let column = match self.tables_behind(&key.0).len() {
            1 => self.member(key.0[0], &key.1),
            _ => self.new_column(key.1.clone(), Type::Unresolved, Origin::Generated),
        };
        self.open.undecided.insert(key, column);
        column
    }

    /// The same where no correlation is possible.
    pub(crate) fn attribute(&mut self, stars: &[ColumnId], name: &Name, span: Span) -> ColumnId {
        self.note_candidates(stars.to_vec(), name.clone(), span);
        self.member_of_any(stars.to_vec(), name.clone())
    }

    fn member(&mut self, star: ColumnId, name: &Name) -> ColumnId {
        if let Some(&column) = self.open.members.get(&(star, name.clone())) {
            return column;
        }
        let origin = if let Origin::Open { reference, .. } = self.origins[star.index()] {
            Origin::Open { reference, name: self.plan.name(name), checked: false }
        } else {
            let inner = self.inner_stars(star).into_iter().map(|inner| with_stack(|| self.member(inner, name)));
            let members: Vec<_> = inner.collect();
            Origin::Columns(self.plan.list(members))
        };
        let column = self.new_column(name.clone(), Type::Unresolved, origin);
        self.check_rights(column);
        self.open.members.insert((star, name.clone()), column);
        column
    }

    /// The `*`s that one was selected from.
    fn inner_stars(&self, star: ColumnId) -> Vec<ColumnId> {
        let mut inner = match self.origins[star.index()] {
            Origin::Generated
            | Origin::Table { .. }
            | Origin::Open { .. }
            | Origin::Exprs(_)
            | Origin::Unnested(..) => Vec::new(),
            Origin::Expr(expr) => self.plan.columns_of(expr).iter().collect(),
            Origin::View { inner, .. } | Origin::Column(inner) => vec![inner],
            Origin::Columns(columns) => self.plan[columns].to_vec(),
        };
        // A recursive CTE's columns come from later ones too, which would lead back here.
        inner.retain(|&column| column < star && self.is_star(column));
        inner
    }

    fn tables_behind(&self, stars: &[ColumnId]) -> Vec<TableName> {
        let (mut pending, mut seen, mut tables) = (stars.to_vec(), FxHashSet::default(), Vec::new());
        while let Some(star) = pending.pop() {
            if let Origin::Open { reference, .. } = self.origins[star.index()] {
                tables.push(self.facts.references[reference as usize].table.name.clone());
            }
            pending.extend(self.inner_stars(star).into_iter().filter(|&inner| seen.insert(inner)));
        }
        tables.sort_unstable();
        tables.dedup();
        tables
    }
}
