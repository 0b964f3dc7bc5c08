//! Joins keep the plan's shape and sides. Those that only test or look up rows become subqueries.

use plansight_plan::{ColumnId, ColumnSet, ExprId, Flags, JoinKind, NodeId, Op};

use super::Printer;
use super::block::{Block, Source};
use super::select::{Query, field, spread};
use super::term::{Spelled, Term, Traits, comma_separated, conjunction};
use crate::shorthand::Binding;

impl Printer<'_> {
    pub(super) fn join_of(
        &mut self,
        kind: JoinKind,
        sides @ [left, right]: [NodeId; 2],
        condition: Option<ExprId>,
        kept: &ColumnSet,
    ) -> Block {
        let plan = self.plan;
        let (keyword, keeps_left, keeps_right) = match kind {
            JoinKind::Inner => ("JOIN", false, false),
            JoinKind::Left => ("LEFT JOIN", true, false),
            JoinKind::Right => ("RIGHT JOIN", false, true),
            JoinKind::Full => ("FULL JOIN", true, true),
            JoinKind::Semi | JoinKind::Anti => return self.semi_join(kind, sides, condition, kept),
            JoinKind::Single => return self.single_join(sides, condition, kept),
        };
        let is_lateral = plan.properties(right).outer.intersects(plan.outputs(left));
        let mut wanted = self.with_reads(kept, condition.as_slice());
        wanted.union_with(&plan.properties(right).outer);

        // The conditions of a side go to WHERE if the join never nulls that side, and otherwise to ON.
        let block = self.block(left, &wanted);
        let mut left_block = self.joinable(block, left, &wanted, keeps_right, keeps_left);
        let block = self.block(right, &wanted);
        let is_unnest = matches!(block.from, Source::Unnest(_));
        // Trino joins UNNEST only on TRUE.
        let has_on = condition.is_some_and(|condition| plan.as_literal(condition).is_none())
            || (keeps_left && !block.filters.is_empty())
            || (keeps_right && !left_block.filters.is_empty());
        let is_spread = is_unnest && (kind == JoinKind::Inner || !has_on);
        let columns = self.given(right, &wanted);
        let mut right_block = if is_spread && block.is_plain() && self.are_columns(&columns) {
            block
        } else if is_lateral {
            Block::of(Source::Aliased(format!("LATERAL {}", self.wrap(block, &columns).from.into_text())))
        } else if is_unnest {
            self.wrap(block, &columns)
        } else {
            self.joinable(block, right, &wanted, keeps_left, keeps_right)
        };

        let (mut on, mut filters) = (Vec::new(), Vec::new());
        if keeps_right { &mut on } else { &mut filters }.append(&mut left_block.filters);
        if keeps_left { &mut on } else { &mut filters }.append(&mut right_block.filters);
        let (moved, mut on) = (on, Vec::new());
        for part in condition.into_iter().flat_map(|condition| plan.conjuncts(condition)) {
            // Trino decorrelates a condition only in WHERE.
            let is_local = !plan.has(part, Flags::SUBQUERY)
                && plan
                    .columns_of(part)
                    .iter()
                    .all(|column| sides.iter().any(|&side| plan.outputs(side).contains(column)));
            let fits_on = is_local && !matches!(right_block.from, Source::Unnest(_));
            if kind == JoinKind::Inner && !fits_on { &mut filters } else { &mut on }.push(self.term(part));
        }
        on.extend(moved);

        let right_text = match right_block.from {
            Source::Join(text) => format!("({text})"),
            from => from.into_text(),
        };
        let joined = match on[..] {
            [] if kind == JoinKind::Inner => format!(" CROSS JOIN {right_text}"),
            [] => format!(" {keyword} {right_text} ON true"),
            _ => format!(" {keyword} {right_text} ON {}", conjunction(&on)),
        };
        self.spend(joined.len());
        Block { filters, ..Block::of(Source::Join(left_block.from.into_text() + &joined)) }
    }

    /// The block as a relation, with only such conditions as can be checked at or after the join.
    fn joinable(&mut self, block: Block, side: NodeId, wanted: &ColumnSet, is_nulled: bool, is_kept: bool) -> Block {
        let columns = self.given(side, wanted);
        let is_correlated = !self.plan.properties(side).outer.is_empty();
        // A subquery is a join too, so it stays in its place unless that would bury a correlation.
        let can_move = |term: &Term| {
            !(term.traits.random || (is_nulled && is_kept)) && (!term.traits.subquery || (is_correlated && !is_nulled))
        };
        let is_relation = block.is_plain() && !matches!(block.from, Source::Nothing) && self.are_columns(&columns);
        if is_relation && block.filters.iter().all(can_move) { block } else { self.wrap(block, &columns) }
    }

    fn semi_join(&mut self, kind: JoinKind, sides: [NodeId; 2], condition: Option<ExprId>, kept: &ColumnSet) -> Block {
        let mut block = self.probing(sides, condition.as_slice(), kept);
        let query = self.matches(sides[1], condition, &ColumnSet::new());
        let query = self.select(query, Vec::new(), false);
        let words = if kind == JoinKind::Anti { "NOT EXISTS " } else { "EXISTS " };
        block.filters.push(self.test(words, &query, Binding::Not, sides[1], condition.as_slice()));
        block
    }

    pub(super) fn mark(
        &mut self,
        sides @ [_, right]: [NodeId; 2],
        comparison: Option<ExprId>,
        condition: Option<ExprId>,
        mark: ColumnId,
        kept: &ColumnSet,
    ) -> Block {
        let plan = self.plan;
        let exprs: Vec<_> = comparison.into_iter().chain(condition).collect();
        let block = self.probing(sides, &exprs, kept);
        let term = match comparison.map(|comparison| plan.args(comparison)) {
            None => {
                let rows = self.matches(right, condition, &ColumnSet::new());
                let query = self.select(rows, Vec::new(), false);
                self.test("EXISTS ", &query, Binding::Primary, right, &exprs)
            }
            Some(&[value, item]) => {
                let mut rows = self.matches(right, condition, plan.columns_of(item));
                let is_row = matches!(plan.type_of(item), plansight_catalog::Type::Row(_));
                if is_row && !self.are_columns(plan.columns_of(item)) {
                    rows = self.wrap(rows, &self.given(right, plan.columns_of(item)));
                } else if plan.as_column(item).is_none() {
                    rows = self.before_projection(rows, right, &[item], &ColumnSet::new());
                }
                let items = match plan.op(item) {
                    Op::Row => self.terms(plan.args(item)),
                    _ => spread(&self.term(item), plan.type_of(item)),
                };
                let query = self.select(rows, items, false);
                let words = self.term(value).operand(Binding::Sum) + " IN ";
                self.test(&words, &query, Binding::Predicate, right, &exprs)
            }
            Some(_) => {
                self.refuse("A mark that tests no equality");
                return block;
            }
        };
        self.define(mark, term);
        block
    }

    /// A scalar subquery, which fails on a second row as the join must. Several columns travel in one row.
    fn single_join(
        &mut self,
        sides @ [left, right]: [NodeId; 2],
        condition: Option<ExprId>,
        kept: &ColumnSet,
    ) -> Block {
        let block = self.probing(sides, condition.as_slice(), kept);
        let columns = self.given(right, kept);
        let rows = self.matches(right, condition, &columns);
        let mut items: Vec<_> = columns.iter().map(|column| self.term_of(column)).collect();
        if items.len() > 1 {
            let traits = items.iter().fold(Traits::default(), |all, item| all.with(item.traits));
            items = vec![Spelled::computed(format!("ROW({})", comma_separated(&items)), Binding::Primary, traits)];
        }
        let query = self.select(rows, items, false);
        let value = self.test("", &query, Binding::Primary, right, condition.as_slice());
        if columns.len() <= 1 {
            columns.iter().for_each(|column| self.define(column, value.clone()));
            return block;
        }
        let (block, row) = self.wrap_with(block, &self.given(left, kept), vec![(value, "found".into())]);
        columns.iter().enumerate().for_each(|(at, column)| self.define(column, field(&row[0], at)));
        block
    }

    /// The left side's block, ready for a subquery over the right side that holds `exprs`.
    fn probing(&mut self, [left, right]: [NodeId; 2], exprs: &[ExprId], kept: &ColumnSet) -> Block {
        let mut read = self.with_reads(&self.plan.properties(right).outer, exprs);
        read.intersect_with(self.plan.outputs(left));
        let mut live = self.given(left, kept);
        live.union_with(&read);
        let block = self.block(left, &live);
        if block.is_plain() && self.are_columns(&read) { block } else { self.wrap(block, &live) }
    }

    /// The rows of `right` that meet the condition, which stands in the outermost WHERE, where Trino looks for it.
    fn matches(&mut self, right: NodeId, condition: Option<ExprId>, kept: &ColumnSet) -> Block {
        let live = self.live(right, condition.as_slice(), kept);
        let block = self.block(right, &live);
        let Some(condition) = condition else { return block };
        let block = if block.is_plain() { block } else { self.wrap(block, &live) };
        self.filter(block, right, condition, kept)
    }

    fn test(&mut self, words: &str, query: &Query, binding: Binding, right: NodeId, exprs: &[ExprId]) -> Term {
        let random = !self.plan.properties(right).deterministic
            || exprs.iter().any(|&expr| self.plan.has(expr, Flags::NONDETERMINISTIC));
        let text = format!("{words}({})", query.text(None));
        self.spend(text.len());
        Spelled::computed(text, binding, Traits { random, subquery: true, ..Traits::default() })
    }
}
