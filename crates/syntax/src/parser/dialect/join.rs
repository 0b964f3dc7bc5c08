//! What combines relations: commas, joins and lateral views.

use super::build::aliased;
use super::prelude::*;

impl Parser<'_> {
    /// What follows FROM. A comma binds as tightly as a join does, so a join sees all that is to its left.
    pub(super) fn relations(&mut self) -> Parse<Vec<Relation>> {
        self.nested(|parser| {
            let is_unique_join =
                parser.allows(Phrase::HiveSources) && parser.at_words("UNIQUEJOIN") && parser.name_at(1);
            let mut relations = vec![if is_unique_join { parser.unique_join()? } else { parser.factor()? }];
            loop {
                if parser.eat(Comma) {
                    relations.push(parser.factor()?);
                    if parser.allows(Phrase::HiveSources) && parser.at(ON) {
                        let (keywords, right) =
                            (parser.token_at(0).span, parser.joined(relations.split_off(relations.len() - 1))?);
                        let (left, criteria) = (parser.joined(relations)?, parser.criteria()?);
                        relations =
                            vec![parser.join_node(Join { kind: JoinKind::Inner, left, right, criteria, keywords })?];
                    }
                    continue;
                }
                let extend = if parser.at_join() {
                    Self::dialect_join
                } else if parser.at_lateral_view() {
                    Self::lateral_views
                } else if parser.at_pivot() {
                    Self::pivot
                } else {
                    return Ok(relations);
                };
                let left = parser.joined(relations)?;
                relations = vec![extend(parser, left)?];
            }
        })
    }

    /// The cross join of one or more relations.
    pub(super) fn joined(&mut self, relations: Vec<Relation>) -> Parse<Relation> {
        let mut rest = relations.into_iter();
        let first = rest.next().ok_or_else(|| self.expected("a table"))?;
        rest.try_fold(first, |left, right| {
            self.join_node(Join { kind: JoinKind::Cross, keywords: right.span, left, right, criteria: None })
        })
    }

    fn join_node(&mut self, join: Join) -> Parse<Relation> {
        self.wrap()?;
        Ok(Relation { span: self.since(join.left.span.start), kind: RelationKind::Join(Box::new(join)) })
    }

    pub(super) fn at_join(&self) -> bool {
        matches!(self.kind, JOIN | INNER | LEFT | RIGHT | FULL | CROSS | NATURAL)
            || self.at_any(&["SEMI JOIN", "ANTI JOIN", "ASOF JOIN", "OUTER APPLY"])
    }

    pub(super) fn dialect_join(&mut self, left: Relation) -> Parse<Relation> {
        let start = self.start;
        if let Some(phrase) = self.eat_any(&["CROSS APPLY", "OUTER APPLY"]) {
            let keywords = self.since(start);
            let right = self.nested(|parser| parser.factor_from(Self::lateral_source))?;
            return self.lateral_join(left, right, phrase.starts_with('O'), keywords);
        }
        let natural = self.eat(NATURAL);
        let sides = [
            (LEFT, JoinKind::Left),
            (RIGHT, JoinKind::Right),
            (FULL, JoinKind::Full),
            (CROSS, JoinKind::Cross),
            (INNER, JoinKind::Inner),
        ];
        let mut kind = self.pick(&sides).unwrap_or(JoinKind::Inner);
        if matches!(kind, JoinKind::Left | JoinKind::Inner)
            && let Some(word) = self.eat_any(&["SEMI", "ANTI"])
        {
            kind = if word == "SEMI" { JoinKind::Semi } else { JoinKind::Anti };
        } else if matches!(kind, JoinKind::Left | JoinKind::Right | JoinKind::Full) {
            self.eat(OUTER);
        }
        self.eat_words("ASOF");
        self.expect(JOIN)?;
        let keywords = self.since(start);
        let mut right = self.factor()?;
        // Lateral views belong to the right side if the condition follows them, and else to the whole join.
        let mut views = Vec::new();
        while self.at_lateral_view() {
            views.push(self.lateral_view()?);
        }
        if matches!(self.kind, ON | USING) {
            right = self.with_views(right, std::mem::take(&mut views))?;
        }
        let criteria = if natural { Some(JoinCriteria::Natural) } else { self.criteria()? };
        if kind == JoinKind::Cross && criteria.is_some() {
            kind = JoinKind::Inner;
        }
        let join = self.join_node(Join { kind, left, right, criteria, keywords })?;
        self.with_views(join, views)
    }

    fn criteria(&mut self) -> Parse<Option<JoinCriteria>> {
        let (start, tables) = (self.start, self.table_count);
        let mut terms = Vec::new();
        if self.eat_any(&["APPROX NEAREST", "EXACT NEAREST"]).is_some() {
            self.eat(Integer);
            self.expect(BY)?;
            self.eat_any(&["DISTANCE", "SIMILARITY"]).ok_or_else(|| self.expected("DISTANCE or SIMILARITY"))?;
            let ranking = self.expression()?;
            self.wrap()?;
            return Ok(Some(JoinCriteria::On(self.made_call(start, "nearest by", vec![ranking]))));
        }
        if self.eat_words("MATCH_CONDITION") {
            terms.push(self.expression()?);
        }
        // The tree holds one criterion, and USING is the one that shapes the columns.
        if self.table_count == tables && self.eat(USING) {
            return Ok(Some(JoinCriteria::Using(self.list_in_parens(Self::ident)?)));
        }
        if !self.at_words("ON CONFLICT DO") {
            terms.extend(self.after(&[ON], Self::expression)?);
        }
        if terms.len() > 1 {
            self.wrap()?;
            return Ok(Some(JoinCriteria::On(self.node(start, ExprKind::Logical { op: LogicalOp::And, terms }))));
        }
        Ok(terms.pop().map(JoinCriteria::On))
    }

    fn lateral_join(&mut self, left: Relation, right: Relation, outer: bool, keywords: Span) -> Parse<Relation> {
        let criteria = outer.then(|| JoinCriteria::On(self.made(keywords, ExprKind::Boolean(true))));
        self.join_node(Join {
            kind: if outer { JoinKind::Left } else { JoinKind::Cross },
            left,
            right,
            criteria,
            keywords,
        })
    }

    pub(super) fn at_lateral_view(&self) -> bool {
        self.at(LATERAL) && self.peek(1) == VIEW && self.allows(Phrase::LateralViews)
    }

    pub(super) fn lateral_views(&mut self, mut input: Relation) -> Parse<Relation> {
        while self.at_lateral_view() {
            let view = self.lateral_view()?;
            input = self.with_views(input, vec![view])?;
        }
        Ok(input)
    }

    fn with_views(&mut self, input: Relation, views: Vec<(Relation, bool)>) -> Parse<Relation> {
        views.into_iter().try_fold(input, |left, (view, outer)| {
            let keywords = view.span;
            self.lateral_join(left, view, outer, keywords)
        })
    }

    /// The aliased function of a lateral view, and whether the view is OUTER.
    pub(super) fn lateral_view(&mut self) -> Parse<(Relation, bool)> {
        let start = self.start;
        self.skip(2);
        let outer = self.eat(OUTER);
        let name = self.object_name()?;
        let function = name.last().clone();
        let input = self.nested(|parser| parser.nested(|parser| parser.function_source(name)))?;
        let alias_start = self.start;
        let name = if self.at(AS) { function } else { self.ident()? };
        let mut columns = Vec::new();
        if self.eat(AS) || self.at_bare_alias() {
            columns.push(self.ident()?);
            while self.at(Comma)
                && self.can_name(1)
                && !matches!(self.peek(2), Dot | LeftParen)
                && self.peek(1) != LATERAL
            {
                self.advance();
                columns.push(self.ident()?);
            }
        }
        let alias = Alias { name, columns, span: self.since(alias_start) };
        Ok((aliased(input, alias, self.since(start)), outer))
    }

    /// `UNIQUEJOIN PRESERVE a x (x.k), b y (y.k)`, as full joins on a call of the keys.
    fn unique_join(&mut self) -> Parse<Relation> {
        let keywords = self.advance();
        let (mut left, mut keys) = self.unique_join_source()?;
        while self.eat(Comma) {
            let (right, more) = self.unique_join_source()?;
            keys.extend(more);
            let criteria =
                Some(JoinCriteria::On(self.made_call(keywords.start, "uniquejoin", std::mem::take(&mut keys))));
            left = self.join_node(Join { kind: JoinKind::Full, left, right, criteria, keywords })?;
        }
        if keys.is_empty() { Ok(left) } else { Err(self.expected(Comma.describe())) }
    }

    fn unique_join_source(&mut self) -> Parse<(Relation, Vec<Expr>)> {
        self.eat_words("PRESERVE");
        let name = self.table_to_read()?;
        let start = name.span.start;
        let mut input = Relation { span: name.span, kind: RelationKind::Table { name, period: None } };
        if self.at(TABLESAMPLE) {
            input = self.sample(start, input)?;
        }
        if let Some(name) = self.optional_alias()? {
            let alias = Alias { span: name.span, name, columns: Vec::new() };
            input = aliased(input, alias, self.since(start));
        }
        Ok((input, self.list_in_parens(Self::expression)?))
    }
}
