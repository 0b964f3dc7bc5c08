//! The operands of expressions, and what may follow them.

use super::build::row;
use super::prelude::*;

impl Parser<'_> {
    /// Whether the token `ahead` of this one can only go on an expression, and not end one.
    pub(super) fn starts_operand(&self, ahead: usize) -> bool {
        match self.peek(ahead) {
            Tilde | SuffixedNumber | Colon => true,
            LEFT | RIGHT => self.peek(ahead + 1) == LeftParen,
            LeftBracket => false,
            _ => self.starts_expression(ahead) && self.peek(ahead + 1) != BY,
        }
    }

    pub(super) fn operand(&mut self) -> Parse<Expr> {
        let start = self.start;
        let mut base = self.dialect_primary()?;
        loop {
            let kind = match self.kind {
                Dot if self.peek(1) == Star => {
                    self.star_target = Some(start);
                    return Ok(base);
                }
                Dot => {
                    self.advance();
                    ExprKind::Dereference { base: Box::new(base), field: Box::new(self.any_name()?) }
                }
                LeftBracket => {
                    self.advance();
                    let index = self.boxed_expression()?;
                    self.expect(RightBracket)?;
                    ExprKind::Subscript { base: Box::new(base), index }
                }
                DoubleColon if self.allows(Phrase::Colons) => {
                    self.advance();
                    ExprKind::Cast { safe: false, value: Box::new(base), target: Box::new(self.data_type()?) }
                }
                Colon if self.allows(Phrase::Colons) => {
                    let span = self.advance();
                    let path = self.json_path()?;
                    self.call_kind(":", span, vec![base, path])
                }
                Word if self.at_words("COLLATE") && self.name_at(1) => {
                    let span = self.advance();
                    let name = self.object_name()?;
                    let collation = self.made(name.span, ExprKind::String(name.last().text.clone()));
                    self.call_kind("collate", span, vec![base, collation])
                }
                _ => return Ok(base),
            };
            self.wrap()?;
            base = self.node(start, kind);
        }
    }

    /// The `a.b[0]['c']` after a colon, as a string.
    fn json_path(&mut self) -> Parse<Expr> {
        let start = self.start;
        if !self.at(LeftBracket) {
            self.any_name()?;
        }
        loop {
            if self.eat(Dot) {
                self.any_name()?;
            } else if self.eat(LeftBracket) {
                self.expect_one(&[(Integer, ()), (Str, ()), (Star, ())], "an integer or a string")?;
                self.expect(RightBracket)?;
            } else {
                return Ok(self.node(start, ExprKind::String(Name::new(self.source(self.since(start))))));
            }
        }
    }

    fn dialect_primary(&mut self) -> Parse<Expr> {
        let (start, next) = (self.start, self.peek(1));
        match self.kind {
            Integer | Decimal | Double | SuffixedNumber | Minus => {
                let number = self.dialect_number()?;
                self.with_bare_unit(start, number)
            }
            Str | UnicodeStr => {
                let string = self.literal()?;
                self.with_bare_unit(start, string)
            }
            BinaryStr | NULL | TRUE | FALSE => self.literal(),
            Question => Ok(self.parameter()),
            Colon if self.allows(Phrase::Colons) && next >= QuotedName => {
                self.skip(2);
                self.parameter_count += 1;
                Ok(self.node(start, ExprKind::Parameter(self.parameter_count - 1)))
            }
            LeftParen => self.dialect_parenthesized(),
            LeftBrace => self.jdbc_escape(),
            CASE if next == WHEN || self.starts_operand(1) || !self.can_name(0) => self.keyword_primary(),
            EXISTS if self.at_exists() => self.keyword_primary(),
            UNIQUE if self.parens_before_query(1) == 1 => self.keyword_primary(),
            CURRENT_DATE | CURRENT_TIME | CURRENT_TIMESTAMP | LOCALTIME | LOCALTIMESTAMP | CURRENT_USER
            | CURRENT_CATALOG | CURRENT_SCHEMA | CURRENT_PATH => self.current_value(),
            RUNNING | FINAL if self.allows(Phrase::RowPatterns) && self.name_at(1) && self.peek(2) == LeftParen => {
                let mode = self.pick(&[(RUNNING, ProcessingMode::Running), (FINAL, ProcessingMode::Final)]);
                let name = self.unqualified_name()?;
                self.dialect_call(start, name, mode)
            }
            INTERVAL => match self.dialect_interval()? {
                Some(interval) => Ok(interval),
                None => self.named_operand(),
            },
            _ if next == LeftBracket && self.at_bracket_constructor() => self.bracket_constructor(),
            _ if self.at_typed_literal() => self.typed_literal(),
            CAST | LEFT | RIGHT | LIKE | INSERT if next == LeftParen => self.keyword_call(),
            AND | OR | IN | BETWEEN if next == LeftParen && self.can_name(0) => self.keyword_call(),
            _ if self.starts_name(0) => self.named_operand(),
            _ => Err(self.expected("an expression")),
        }
    }

    fn keyword_call(&mut self) -> Parse<Expr> {
        let word = self.word();
        self.dialect_call(word.span.start, QualifiedName { span: word.span, parts: vec![word] }, None)
    }

    /// `EXISTS (query)`, and not Spark's function of that name.
    fn at_exists(&self) -> bool {
        self.parens_before_query(1) > 0 || !self.can_name(0)
    }

    fn current_value(&mut self) -> Parse<Expr> {
        let start = self.start;
        let has_precision = matches!(self.kind, CURRENT_TIME | CURRENT_TIMESTAMP | LOCALTIME | LOCALTIMESTAMP);
        match (self.peek(1), self.peek(2), self.peek(3)) {
            (LeftParen, RightParen, _) => {}
            (LeftParen, Integer, RightParen) if has_precision => return self.keyword_primary(),
            (LeftParen | Dot, ..) => return self.named_operand(),
            _ => return self.keyword_primary(),
        }
        let kind = match self.kind {
            CURRENT_DATE => CurrentKind::Date,
            CURRENT_TIME => CurrentKind::Time,
            CURRENT_TIMESTAMP => CurrentKind::Timestamp,
            LOCALTIME => CurrentKind::LocalTime,
            LOCALTIMESTAMP => CurrentKind::LocalTimestamp,
            CURRENT_USER => CurrentKind::User,
            CURRENT_CATALOG => CurrentKind::Catalog,
            CURRENT_SCHEMA => CurrentKind::Schema,
            _ => CurrentKind::Path,
        };
        self.skip(3);
        Ok(self.node(start, ExprKind::Current { kind, precision: None }))
    }

    fn named_operand(&mut self) -> Parse<Expr> {
        let start = self.start;
        if self.peek(1) == Arrow && self.allows(Phrase::Lambdas) {
            let parameters = vec![self.ident()?];
            return self.lambda(start, parameters);
        }
        let mut after = 1;
        while self.peek(after) == Dot && self.peek(after + 1) >= QuotedName {
            after += 2;
        }
        if self.peek(after) != LeftParen {
            let name = self.ident()?;
            return Ok(self.node(start, ExprKind::Identifier(name)));
        }
        if let Some(json) = self.standard_json()? {
            return Ok(json);
        }
        let name = self.object_name()?;
        if self.at(LeftParen) { self.dialect_call(start, name, None) } else { self.reference(name) }
    }

    fn lambda(&mut self, start: u32, parameters: Vec<Ident>) -> Parse<Expr> {
        self.expect(Arrow)?;
        let body = self.boxed_expression()?;
        Ok(self.node(start, ExprKind::Lambda { parameters, body }))
    }

    fn at_parameter_list(&self) -> bool {
        let mut ahead = 1;
        while self.can_name(ahead) && self.peek(ahead + 1) == Comma {
            ahead += 2;
        }
        ahead += usize::from(self.can_name(ahead));
        (self.peek(ahead), self.peek(ahead + 1)) == (RightParen, Arrow)
    }

    /// A lambda, a subquery, a row or an expression in parentheses.
    fn dialect_parenthesized(&mut self) -> Parse<Expr> {
        let start = self.start;
        if self.allows(Phrase::Lambdas) && self.at_parameter_list() {
            let parameters = self.any_in_parens(Self::ident)?;
            return self.lambda(start, parameters);
        }
        self.advance();
        let inner = self.start;
        let kind = if self.starts_query(0) {
            ExprKind::Subquery(self.query()?)
        } else {
            let first = self.star_or_expression()?;
            if self.is_query_operand(inner, &first) {
                ExprKind::Subquery(self.rest_of_query_from(first)?)
            } else if self.eat(RightParen) {
                return self.with_unit_after_parens(start, first);
            } else if !matches!(self.kind, Comma | AS) && self.peek(1) != Comma {
                return Err(self.expected(RightParen.describe()));
            } else {
                let first = (first, self.field_name()?);
                let fields =
                    self.rest_of_list(first, |parser| Ok((parser.star_or_expression()?, parser.field_name()?)))?;
                row(fields, false)
            }
        };
        self.expect(RightParen)?;
        Ok(self.node(start, kind))
    }

    /// The name of a row's field. Without AS, it must end the field.
    fn field_name(&mut self) -> Parse<Option<Ident>> {
        let is_bare = self.name_at(0) && matches!(self.peek(1), Comma | RightParen);
        (is_bare || self.eat(AS)).then(|| self.ident()).transpose()
    }

    /// An expression, `*` or `t.*`.
    pub(in crate::parser) fn star_or_expression(&mut self) -> Parse<Expr> {
        let start = self.start;
        let table = if self.eat(Star) {
            None
        } else {
            let value = self.expression()?;
            let Some(parts) = value.name_parts().filter(|_| self.at(Dot)) else { return Ok(value) };
            let name = QualifiedName { parts: parts.into_iter().cloned().collect(), span: value.span };
            self.expect_all(&[Dot, Star])?;
            Some(Box::new(name))
        };
        self.star_exceptions()?;
        Ok(self.node(start, ExprKind::AllColumns(table)))
    }

    fn at_bracket_constructor(&self) -> bool {
        self.allows(Phrase::BracketConstructors) && self.at_any(&["ARRAY", "MAP", "MULTISET"])
    }

    fn bracket_constructor(&mut self) -> Parse<Expr> {
        let name = self.word();
        let kind = match self.array()? {
            ExprKind::Array(items) if !name.is("ARRAY") => self.call_kind(&name.folded(), name.span, items),
            array => array,
        };
        Ok(self.node(name.span.start, kind))
    }

    /// `{fn f(a)}`, `{d '..'}`, `{t '..'}` or `{ts '..'}`
    fn jdbc_escape(&mut self) -> Parse<Expr> {
        let start = self.start;
        let types = [("D", "DATE"), ("T", "TIME"), ("TS", "TIMESTAMP")];
        let type_name = types.iter().find(|(letters, _)| self.words_at(1, letters)).map(|&(_, name)| name);
        if type_name.is_none() && !self.words_at(1, "FN") {
            return Err(self.expected("an expression"));
        }
        self.skip(2);
        let value = match type_name {
            Some(name) => {
                let literal = TypedLiteral { type_name: made_name(name, self.since(start)), value: self.string()? };
                self.node(start, ExprKind::TypedLiteral(Box::new(literal)))
            }
            None => self.expression()?,
        };
        self.expect(RightBrace).map(|()| value)
    }

    /// The rest of `WHEN 1, 2` in a simple CASE, as a predicate over the operand.
    pub(in crate::parser) fn when_list(&mut self, first: Expr) -> Parse<Expr> {
        let start = first.span.start;
        let value = Box::new(self.made(Span::new(start, start), ExprKind::CaseOperand));
        let list = self.nested(|parser| parser.rest_of_list(first, Self::expression))?;
        Ok(self.node(start, ExprKind::InList { negated: false, value, list }))
    }

    /// Turns the name `DEFAULT`, alone or among the fields of a row, into a call.
    pub(super) fn read_defaults(&self, value: &mut Expr) {
        let read = |value: &mut Expr| {
            if matches!(&value.kind, ExprKind::Identifier(name) if !name.quoted && name.is("DEFAULT")) {
                value.kind = self.call_kind("default", value.span, Vec::new());
            }
        };
        match &mut value.kind {
            ExprKind::Row(row) => row.items.iter_mut().for_each(read),
            _ => read(value),
        }
    }

    /// A value to store, which may be `DEFAULT`.
    pub(super) fn value_or_default(&mut self) -> Parse<Expr> {
        let mut value = self.expression()?;
        self.read_defaults(&mut value);
        Ok(value)
    }
}
