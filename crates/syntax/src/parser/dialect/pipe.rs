//! Spark's `|>`. Each step joins the SELECT before it where it can, which keeps that one's tables in sight.

use super::build::{aliased, query_of, select_all, star, subquery};
use super::prelude::*;

impl Parser<'_> {
    /// Whether `|>` is next, or a `|` that can be no operator.
    pub(super) fn at_pipe(&self) -> bool {
        let is_step = || match self.peek(1) {
            SELECT | WHERE | JOIN | INNER | CROSS | UNION | INTERSECT | EXCEPT | ORDER | AS | DROP => true,
            LEFT | RIGHT | FULL => self.peek(2) != LeftParen,
            _ => {
                ["EXTEND", "SET", "AGGREGATE", "LIMIT"].iter().any(|word| self.words_at(1, word))
                    && self.starts_operand(2)
            }
        };
        self.allows(Phrase::Pipes) && (self.at(PipeArrow) || (self.at(Bar) && is_step()))
    }

    pub(super) fn piped(&mut self, input: Box<Query>) -> Parse<Box<Query>> {
        self.advance();
        if matches!(self.kind, UNION | INTERSECT | EXCEPT) {
            return self.combined(input);
        }
        let start = input.span.start;
        let is_ordering = matches!(self.kind, ORDER | LIMIT | OFFSET) || self.at_distribution();
        let changes_source = matches!(self.kind, AS | TABLESAMPLE) || self.at_join() || self.at_pivot();
        let mut select = self.open_select(input, changes_source || self.at(WHERE))?;
        if changes_source {
            let source = self.joined(std::mem::take(&mut select.from))?;
            select.from.push(self.piped_source(start, source)?);
        } else if self.eat(WHERE) {
            select.filter = Some(self.expression()?);
        } else if !is_ordering {
            self.piped_columns(&mut select)?;
        }
        select.span = self.since(start);
        let query = query_of(QueryBody::Select(select));
        if is_ordering { self.organized(query) } else { Ok(query) }
    }

    /// A `SELECT *` with the rows of `query`. With `unfiltered`, it has no WHERE.
    fn open_select(&mut self, query: Box<Query>, unfiltered: bool) -> Parse<Box<Select>> {
        let is_bare = query.order_by.is_none() && query.limit.is_none() && query.offset.is_none();
        let span = query.span;
        let alias = match query.body {
            QueryBody::Select(select) if is_bare && is_open(&select) && !(unfiltered && select.filter.is_some()) => {
                return Ok(select);
            }
            QueryBody::Table { name, span } if is_bare => {
                return Ok(select_all(vec![Relation { kind: RelationKind::Table { name, period: None }, span }], span));
            }
            QueryBody::Select(ref select) => only_name(&select.from).cloned(),
            _ => None,
        };
        (0..3).try_for_each(|_| self.wrap())?;
        let mut input = subquery(query);
        if let Some(name) = alias {
            input = aliased(input, Alias { span: name.span, name, columns: Vec::new() }, span);
        }
        Ok(select_all(vec![input], span))
    }

    fn piped_source(&mut self, start: u32, source: Relation) -> Parse<Relation> {
        match self.kind {
            AS => self.with_alias(start, source),
            TABLESAMPLE => self.sample(start, source),
            _ if self.at_pivot() => self.pivot(source),
            _ => self.dialect_join(source),
        }
    }

    fn piped_columns(&mut self, select: &mut Select) -> Parse<()> {
        let start = self.start;
        if self.at(SELECT) {
            self.select_list(select)?;
            select.windows = self.list_after(&[WINDOW], Self::dialect_window_definition)?;
        } else if self.eat_words("EXTEND") {
            select.items.extend(self.list(Self::dialect_select_item)?);
        } else if self.eat(DROP) {
            select.items = vec![star(self.list(Self::qualified_name)?, self.since(start))];
        } else if self.eat(SET) {
            let assignments = self.list(Self::assignment)?;
            let replaced =
                assignments.iter().map(|set| QualifiedName { parts: vec![set.column.clone()], span: set.column.span });
            select.items = vec![star(replaced.collect(), self.since(start))];
            let items = assignments.into_iter().map(|set| SelectItem::Expr {
                value: set.value,
                alias: Some(set.column),
                span: set.span,
            });
            select.items.extend(items);
        } else if self.eat_words("AGGREGATE") {
            let aggregates = if self.at(GROUP) { Vec::new() } else { self.list(Self::dialect_select_item)? };
            let start = self.start;
            select.items = self.list_after(&[GROUP, BY], Self::dialect_select_item)?;
            if !select.items.is_empty() {
                let span = self.since(start);
                let elements = vec![GroupingElement { kind: GroupingKind::Auto, span }];
                select.group_by = Some(GroupBy { distinct: false, elements, span });
            }
            select.items.extend(aggregates);
        } else {
            return Err(self.expected("SELECT, WHERE, EXTEND, AGGREGATE, JOIN or another step"));
        }
        Ok(())
    }
}

fn is_open(select: &Select) -> bool {
    matches!(&select.items[..], [SelectItem::Star { target: None, except, .. }] if except.is_empty())
        && !select.from.is_empty()
        && !select.distinct
        && select.group_by.is_none()
        && select.having.is_none()
        && select.qualify.is_none()
        && select.windows.is_empty()
}

/// The name that qualifies the columns of `from`, if there is just one.
fn only_name(from: &[Relation]) -> Option<&Ident> {
    match from {
        [Relation { kind: RelationKind::Table { name, .. }, .. }] => Some(name.last()),
        [Relation { kind: RelationKind::Aliased(aliased), .. }] => Some(&aliased.alias.name),
        _ => None,
    }
}
