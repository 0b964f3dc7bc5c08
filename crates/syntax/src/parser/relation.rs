//! What a FROM clause holds.

use super::prelude::*;

impl Parser<'_> {
    pub(super) fn relation(&mut self) -> Parse<Relation> {
        self.nested(|parser| {
            let start = parser.start;
            let mut left = parser.sampled_relation()?;
            while matches!(parser.kind, JOIN | INNER | LEFT | RIGHT | FULL | CROSS | NATURAL) {
                parser.wrap()?;
                left = Relation { kind: RelationKind::Join(parser.join(left)?), span: parser.since(start) };
            }
            Ok(left)
        })
    }

    fn join(&mut self, left: Relation) -> Parse<Box<Join>> {
        let start = self.start;
        let natural = self.eat(NATURAL);
        let kind = if !natural && self.eat(CROSS) {
            JoinKind::Cross
        } else if let Some(kind) =
            self.pick(&[(LEFT, JoinKind::Left), (RIGHT, JoinKind::Right), (FULL, JoinKind::Full)])
        {
            self.eat(OUTER);
            kind
        } else {
            self.eat(INNER);
            JoinKind::Inner
        };
        self.expect(JOIN)?;
        let keywords = self.since(start);
        if natural || kind == JoinKind::Cross {
            let right = self.nested(Self::sampled_relation)?;
            return Ok(Box::new(Join {
                kind,
                left,
                right,
                criteria: natural.then_some(JoinCriteria::Natural),
                keywords,
            }));
        }
        let right = self.relation()?;
        let criteria = if self.expect_one(&[(ON, true), (USING, false)], "ON or USING")? {
            JoinCriteria::On(self.expression()?)
        } else {
            JoinCriteria::Using(self.list_in_parens(Self::ident)?)
        };
        Ok(Box::new(Join { kind, left, right, criteria: Some(criteria), keywords }))
    }

    fn sampled_relation(&mut self) -> Parse<Relation> {
        let start = self.start;
        let mut input = self.relation_primary()?;
        if self.at(AS) || (self.at_relation_alias() && !self.at_match_recognize()) {
            input = self.aliased(start, input)?;
        }
        if self.eat(MATCH_RECOGNIZE) {
            self.wrap()?;
            let kind = RelationKind::MatchRecognize(self.in_parens(|parser| parser.match_recognize(input))?);
            input = Relation { kind, span: self.since(start) };
            if self.at(AS) || self.at_relation_alias() {
                input = self.aliased(start, input)?;
            }
        }
        if self.eat(TABLESAMPLE) {
            self.wrap()?;
            let methods = [(BERNOULLI, SampleMethod::Bernoulli), (SYSTEM, SampleMethod::System)];
            let method = self.expect_one(&methods, "BERNOULLI or SYSTEM")?;
            let sampled = Sampled { input, method, percentage: self.in_parens(Self::expression)? };
            input = Relation { kind: RelationKind::Sampled(Box::new(sampled)), span: self.since(start) };
        }
        Ok(input)
    }

    #[inline]
    fn at_relation_alias(&mut self) -> bool {
        match self.kind {
            TABLESAMPLE => !matches!(self.peek(1), BERNOULLI | SYSTEM),
            MATCH => !self.in_nearest,
            _ => self.alias_at(0),
        }
    }

    /// Whether MATCH_RECOGNIZE is next, and is not an alias with or without column names.
    fn at_match_recognize(&mut self) -> bool {
        if !self.at(MATCH_RECOGNIZE) || self.peek(1) != LeftParen {
            return false;
        }
        if self.name_at(2) {
            self.note(3, RightParen.describe());
        }
        !(self.name_at(2) && matches!(self.peek(3), Comma | RightParen))
    }

    fn aliased(&mut self, start: u32, input: Relation) -> Parse<Relation> {
        self.wrap()?;
        let alias_start = self.start;
        self.eat(AS);
        let alias = Alias { name: self.ident()?, columns: self.column_names()?, span: self.since(alias_start) };
        Ok(Relation { kind: RelationKind::Aliased(Box::new(Aliased { input, alias })), span: self.since(start) })
    }

    fn relation_primary(&mut self) -> Parse<Relation> {
        let start = self.start;
        let kind = match self.kind {
            LeftParen => return self.relation_in_parens(),
            UNNEST => {
                self.advance();
                let values = self.list_in_parens(Self::expression)?;
                RelationKind::Unnest {
                    values,
                    with_ordinality: self.peek(1) == ORDINALITY && self.eat_all(&[WITH, ORDINALITY]),
                }
            }
            TABLE => {
                self.advance();
                RelationKind::TableFunction(self.in_parens(Self::table_function)?)
            }
            JSON_TABLE => {
                self.advance();
                RelationKind::JsonTable(self.in_parens(Self::json_table)?)
            }
            LATERAL if self.peek(1) == LeftParen => {
                self.advance();
                RelationKind::Lateral(self.query_in_parens()?)
            }
            NEAREST if self.peek(1) == LeftParen => {
                self.advance();
                self.require(Feature::NEAREST)?;
                RelationKind::Nearest(self.in_parens(Self::nearest)?)
            }
            kind if self.is_name(kind) => RelationKind::Table {
                name: self.qualified_name()?,
                period: self.at(FOR).then(|| self.period()).transpose()?,
            },
            _ => return Err(self.expected("a table")),
        };
        Ok(Relation { kind, span: self.since(start) })
    }

    fn relation_in_parens(&mut self) -> Parse<Relation> {
        let start = self.advance().start;
        let outer_nearest = std::mem::take(&mut self.in_nearest);
        let query = if self.starts_query(0) && (self.kind, self.peek(1)) != (TABLE, LeftParen) {
            self.query()?
        } else {
            let inner = self.start;
            let relation = self.relation()?;
            match relation.kind {
                RelationKind::Subquery(query) if relation.span.start == inner && self.continues_query(&query) => {
                    self.rest_of_query_after(query, relation.span)?
                }
                _ => {
                    self.in_nearest = outer_nearest;
                    return self.expect(RightParen).map(|()| relation);
                }
            }
        };
        self.in_nearest = outer_nearest;
        self.expect(RightParen)?;
        Ok(Relation { kind: RelationKind::Subquery(query), span: self.since(start) })
    }

    fn period(&mut self) -> Parse<Box<Period>> {
        if self.is_presto {
            return self.presto_period();
        }
        let start = self.advance().start;
        let kinds = [(TIMESTAMP, PeriodKind::Timestamp), (VERSION, PeriodKind::Version)];
        let kind = self.expect_one(&kinds, "TIMESTAMP or VERSION")?;
        self.expect_all(&[AS, OF])?;
        Ok(Box::new(Period { kind, before: false, value: self.value()?, span: self.since(start) }))
    }

    fn nearest(&mut self) -> Parse<Box<Nearest>> {
        self.expect(FROM)?;
        let outer_nearest = std::mem::replace(&mut self.in_nearest, true);
        let input = self.relation()?;
        self.in_nearest = outer_nearest;
        let filter = self.after(&[WHERE], Self::expression)?;
        self.expect(MATCH)?;
        Ok(Box::new(Nearest { input, filter, condition: self.expression()? }))
    }

    fn table_function(&mut self) -> Parse<Box<TableFunctionCall>> {
        let start = self.start;
        let name = self.qualified_name()?;
        self.expect(LeftParen)?;
        let args = if self.at(RightParen) { Vec::new() } else { self.list(Self::table_function_argument)? };
        let copartition = self.list_after(&[COPARTITION], |parser| {
            parser.in_parens(|parser| {
                let first = parser.qualified_name()?;
                if !parser.at(Comma) {
                    return Err(parser.expected(Comma.describe()));
                }
                parser.rest_of_list(first, Self::qualified_name)
            })
        })?;
        self.expect(RightParen)?;
        Ok(Box::new(TableFunctionCall { name, args, copartition, span: self.since(start) }))
    }

    fn table_function_argument(&mut self) -> Parse<TableFunctionArgument> {
        let start = self.start;
        let name = self.argument_name()?;
        let value_start = self.start;
        let value = if self.at(TABLE) {
            TableFunctionValue::Table(self.nested(Self::table_argument)?)
        } else if self.eat_all(&[CAST, LeftParen, NULL, AS, DESCRIPTOR, RightParen]) {
            TableFunctionValue::Descriptor { fields: None, span: self.since(value_start) }
        } else if let Some(fields) = self.attempt(Self::descriptor)? {
            TableFunctionValue::Descriptor { fields: Some(fields), span: self.since(value_start) }
        } else {
            TableFunctionValue::Scalar(self.expression()?)
        };
        Ok(TableFunctionArgument { name, value, span: self.since(start) })
    }

    /// `name =>`, if that is next.
    pub(super) fn argument_name(&mut self) -> Parse<Option<Ident>> {
        if !self.name_at(0) || self.peek(1) != FatArrow {
            return Ok(None);
        }
        let name = self.ident()?;
        self.advance();
        Ok(Some(name))
    }

    fn descriptor(&mut self) -> Parse<Vec<DescriptorField>> {
        self.expect(DESCRIPTOR)?;
        let fields = self.list_in_parens(|parser| {
            let start = parser.start;
            let name = parser.ident()?;
            let data_type = parser.name_at(0).then(|| parser.data_type()).transpose()?;
            Ok(DescriptorField { name, data_type, span: parser.since(start) })
        })?;
        self.end_of_table_function_argument().map(|()| fields)
    }

    fn end_of_table_function_argument(&mut self) -> Parse<()> {
        if matches!(self.kind, Comma | RightParen | COPARTITION) {
            Ok(())
        } else {
            Err(self.expected(RightParen.describe()))
        }
    }

    fn table_argument(&mut self) -> Parse<Box<TableArgument>> {
        let start = self.advance().start;
        let kind = self.in_parens(|parser| {
            Ok(if parser.name_at(0) {
                RelationKind::Table { name: parser.qualified_name()?, period: None }
            } else {
                RelationKind::Subquery(parser.query()?)
            })
        })?;
        let mut input = Relation { kind, span: self.since(start) };
        if self.at(AS) || self.at_table_argument_alias() {
            input = self.aliased(start, input)?;
        }
        let partition_by = self.after(&[PARTITION, BY], Self::grouping_set)?;
        let when_empty_start = self.start;
        let keep = self.pick(&[(KEEP, true), (PRUNE, false)]);
        if keep.is_some() {
            self.expect_all(&[WHEN, EMPTY])?;
        }
        let when_empty = keep.map(|keep| WhenEmpty { keep, span: self.since(when_empty_start) });
        let order_start = self.start;
        let order_by = self.after(&[ORDER, BY], |parser| {
            let in_parens = parser.attempt(|parser| {
                let items = parser.list_in_parens(Self::sort_item)?;
                parser.end_of_table_function_argument().map(|()| items)
            })?;
            let items = match in_parens {
                Some(items) => items,
                None => vec![parser.sort_item()?],
            };
            Ok(OrderBy { items, span: parser.since(order_start) })
        })?;
        Ok(Box::new(TableArgument { input, partition_by, when_empty, order_by, span: self.since(start) }))
    }

    fn at_table_argument_alias(&mut self) -> bool {
        match (self.kind, self.peek(1)) {
            (PARTITION, BY) | (KEEP | PRUNE, WHEN) => false,
            (COPARTITION, next) => {
                // Only a qualified name in the list shows that it holds tables, not the columns of an alias.
                let after_list = (2..).map(|ahead| self.peek(ahead)).find(|&kind| kind != Comma && !self.is_name(kind));
                let is_alias = next != LeftParen || after_list != Some(Dot);
                if is_alias {
                    let message = "COPARTITION is ambiguous here: write AS before an alias, or give the table an alias or a clause first";
                    self.defer(self.token_at(0).span, message);
                }
                is_alias
            }
            (kind, _) => self.is_name(kind),
        }
    }
}
