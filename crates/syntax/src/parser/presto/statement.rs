//! The statements, and forms of statements, that Presto has and Trino lacks.
//!
//! What changes nothing that plansight reports, such as a constraint, is read and left out of the tree.

use std::collections::HashSet;

use super::lacking;
use crate::parser::dialect::command;
use crate::parser::prelude::*;

impl Parser<'_> {
    pub(in crate::parser) fn presto_statement(&mut self) -> Parse<StatementKind> {
        let first = self.token_at(0).span;
        let kind = match self.own_statement()? {
            Some(kind) => kind,
            None => self.statement_kind()?,
        };
        if let Some(what) = lacking::in_statement(&kind) {
            self.defer_error(first.start, lacking::refusal(first, what));
        }
        Ok(kind)
    }

    /// Reads nothing where Trino's rule will do.
    fn own_statement(&mut self) -> Parse<Option<StatementKind>> {
        let after_create = if (self.peek(1), self.peek(2)) == (OR, REPLACE) { 3 } else { 1 };
        let is_function = |ahead| self.peek(ahead + usize::from(self.words_at(ahead, "TEMPORARY"))) == FUNCTION;
        let kind = match (self.kind, self.peek(1), self.peek(2)) {
            (REFRESH, ..) => {
                self.expect_all(&[REFRESH, MATERIALIZED, VIEW])?;
                let name = self.qualified_name()?;
                StatementKind::RefreshMaterializedView { name, filter: self.after(&[WHERE], Self::expression)? }
            }
            (CREATE, ..) if is_function(after_create) => {
                self.skip(after_create);
                StatementKind::CreateFunction { or_replace: after_create > 1, function: self.presto_function()? }
            }
            (DROP, ..) if is_function(1) => {
                self.advance();
                let is_temporary = self.function_keyword();
                let (if_exists, name) = (self.if_exists(), self.function_name(is_temporary)?);
                StatementKind::DropFunction { if_exists, name, parameters: self.optional_parameters()? }
            }
            (ALTER, FUNCTION, _) => {
                self.skip(2);
                self.qualified_name()?;
                self.optional_parameters()?;
                while matches!(self.kind, RETURNS | CALLED) && self.characteristic()?.is_some() {}
                command(CommandKind::Other, Vec::new())
            }
            (SHOW, CREATE, FUNCTION) => {
                self.skip(3);
                let name = self.qualified_name()?;
                self.is_abridged |= self.at(LeftParen);
                self.optional_parameters()?;
                StatementKind::Show(Box::new(Show::Create { kind: ObjectKind::Function, name }))
            }
            (CREATE, TYPE, _) => {
                self.skip(2);
                self.qualified_name()?;
                self.expect(AS)?;
                if self.optional_parameters()?.is_empty() {
                    self.data_type()?;
                }
                command(CommandKind::Other, Vec::new())
            }
            (CREATE, MATERIALIZED, VIEW) | (ALTER, TABLE | VIEW | MATERIALIZED, _) | (EXPLAIN, ..) => {
                return self.shared_statement();
            }
            _ => return Ok(None),
        };
        self.is_abridged |= matches!(kind, StatementKind::Dialect(_));
        Ok(Some(kind))
    }

    /// A statement that Trino has too, if it is written in a way that Trino lacks.
    fn shared_statement(&mut self) -> Parse<Option<StatementKind>> {
        if self.at(EXPLAIN) {
            let after = 1 + usize::from(self.peek(1) == ANALYZE);
            let is_verbose = self.peek(after) == VERBOSE;
            let is_own = if after == 1 { is_verbose } else { self.explain_options_at(after + usize::from(is_verbose)) };
            return is_own.then(|| self.presto_explain()).transpose();
        }
        let kind = self.attempt(if self.at(ALTER) { Self::presto_alter } else { Self::secured_materialized_view })?;
        self.is_abridged |= kind.is_some();
        Ok(kind)
    }

    fn presto_explain(&mut self) -> Parse<StatementKind> {
        self.advance();
        self.is_abridged = true;
        let (runs, verbose) = (self.eat(ANALYZE), self.eat(VERBOSE));
        let options = self.explain_options()?;
        let statement = Box::new(self.statement()?);
        Ok(match runs {
            true => StatementKind::ExplainAnalyze { verbose, statement },
            false => StatementKind::Explain { options, statement },
        })
    }

    fn secured_materialized_view(&mut self) -> Parse<StatementKind> {
        self.skip(3);
        let (if_not_exists, name) = (self.if_not_exists(), self.qualified_name()?);
        let comment = self.comment()?;
        self.expect(SECURITY)?;
        self.security()?;
        Ok(StatementKind::CreateMaterializedView(Box::new(CreateMaterializedView {
            or_replace: false,
            if_not_exists,
            name,
            grace_period: None,
            when_stale: None,
            comment,
            properties: self.properties()?,
            query: self.expect(AS).and_then(|()| self.root_query())?,
        })))
    }

    fn presto_alter(&mut self) -> Parse<StatementKind> {
        self.advance();
        let kind = self.stored_kind().ok_or_else(|| self.expected("VIEW"))?;
        let (if_exists, name) = (self.if_exists(), self.qualified_name()?);
        let action = if kind == ObjectKind::View && if_exists {
            self.expect_all(&[RENAME, TO])?;
            AlterAction::RenameTo(self.qualified_name()?)
        } else if kind != ObjectKind::View && self.eat_all(&[SET, PROPERTIES]) {
            if !self.at(LeftParen) {
                let hint = Some("write SET PROPERTIES (name = value)");
                return Err(self.refuse(
                    self.token_at(0).span,
                    "Presto puts properties in parentheses".to_owned(),
                    hint,
                ));
            }
            AlterAction::SetProperties(self.list_in_parens(Self::property)?)
        } else if kind == ObjectKind::Table {
            self.action_that_keeps_columns()?;
            return Ok(command(CommandKind::Maintain, vec![name]));
        } else {
            return Err(self.expected("RENAME or SET"));
        };
        Ok(StatementKind::Alter(Box::new(Alter { kind, if_exists, name, action })))
    }

    fn action_that_keeps_columns(&mut self) -> Parse<()> {
        if self.eat(ADD) {
            self.constraint().map(drop)
        } else if self.eat_all(&[DROP, CONSTRAINT]) {
            self.if_exists();
            self.ident().map(drop)
        } else if self.eat(DROP) {
            self.branch_or_tag(&[IF, EXISTS])
        } else if self.eat(CREATE) {
            self.eat_all(&[OR, REPLACE]);
            self.branch_or_tag(&[IF, NOT, EXISTS])?;
            self.at(FOR).then(|| self.presto_period()).transpose()?;
            self.retention()
        } else {
            self.expect(ALTER)?;
            self.eat(COLUMN);
            self.ident()?;
            self.expect_one(&[(SET, ()), (DROP, ())], "SET or DROP")?;
            self.expect_all(&[NOT, NULL])
        }
    }

    fn branch_or_tag(&mut self, condition: &[TokenKind]) -> Parse<()> {
        if !self.eat(BRANCH) && !self.eat_words("TAG") {
            return Err(self.expected("COLUMN, CONSTRAINT, BRANCH or TAG"));
        }
        self.eat_all(condition);
        self.string().map(drop)
    }

    fn retention(&mut self) -> Parse<()> {
        if self.eat_words("RETAIN") {
            self.expect(Integer)?;
            self.expect_words("DAYS")?;
        }
        if self.eat(WITH) {
            self.expect_words("SNAPSHOT")?;
            self.expect_words("RETENTION")?;
            for unit in ["SNAPSHOTS", "DAYS"] {
                if self.at(Integer) && self.words_at(1, unit) {
                    self.skip(2);
                }
            }
        }
        Ok(())
    }

    /// The parentheses of CREATE TABLE, in which constraints may stand between the columns.
    pub(in crate::parser) fn presto_table_elements(&mut self) -> Parse<Vec<TableElement>> {
        let mut keys = Vec::new();
        let elements = self.list_in_parens(|parser| {
            let is_constraint = matches!((parser.kind, parser.peek(1)), (CONSTRAINT, _) | (UNIQUE, LeftParen))
                || (parser.words_at(0, "PRIMARY") && parser.peek(1) == KEY);
            if !is_constraint {
                return parser.table_element().map(Some);
            }
            keys.extend(parser.constraint()?);
            Ok(None)
        })?;
        let elements: Vec<_> = elements.into_iter().flatten().collect();
        self.is_abridged |= !keys.is_empty();
        let name = |element: &TableElement| match element {
            TableElement::Column(column) => Some(column.name.last().folded()),
            TableElement::Like { .. } => None,
        };
        if let Some(columns) = elements.iter().map(name).collect::<Option<HashSet<_>>>()
            && let Some(key) = keys.iter().find(|key| !columns.contains(&key.folded()))
        {
            self.defer(key.span, format!("a constraint names '{}', which is no column of the table", key.text));
        }
        Ok(elements)
    }

    /// Gives the columns of the key.
    fn constraint(&mut self) -> Parse<Vec<Ident>> {
        self.after(&[CONSTRAINT], Self::ident)?;
        if self.eat_words("PRIMARY") {
            self.expect(KEY)?;
        } else if !self.eat(UNIQUE) {
            return Err(self.expected("PRIMARY KEY or UNIQUE"));
        }
        let columns = self.list_in_parens(Self::ident)?;
        loop {
            let is_negated = self.eat(NOT);
            let words: &[&str] =
                if is_negated { &["RELY", "ENFORCED"] } else { &["RELY", "ENFORCED", "ENABLED", "DISABLED"] };
            if !words.iter().any(|word| self.eat_words(word)) {
                return if is_negated { Err(self.expected("RELY or ENFORCED")) } else { Ok(columns) };
            }
        }
    }

    /// `[TEMPORARY] FUNCTION`, which the caller has seen. Gives whether it is temporary.
    fn function_keyword(&mut self) -> bool {
        let is_temporary = self.eat_words("TEMPORARY");
        self.advance();
        self.is_abridged |= is_temporary;
        is_temporary
    }

    /// Presto keeps temporary functions in `presto.session`.
    fn function_name(&mut self, is_temporary: bool) -> Parse<QualifiedName> {
        if !is_temporary {
            return self.qualified_name();
        }
        let name = self.ident()?;
        let part = |text| Ident { text: Name::const_new(text), quoted: false, span: name.span };
        Ok(QualifiedName { span: name.span, parts: vec![part("presto"), part("session"), name.clone()] })
    }

    fn optional_parameters(&mut self) -> Parse<Vec<ParameterDeclaration>> {
        self.is_abridged |= self.kind != LeftParen;
        if self.at(LeftParen) { self.parameter_declarations() } else { Ok(Vec::new()) }
    }

    fn presto_function(&mut self) -> Parse<Box<Function>> {
        let start = self.start;
        let is_temporary = self.function_keyword();
        let (name, parameters) = (self.function_name(is_temporary)?, self.parameter_declarations()?);
        self.expect(RETURNS)?;
        let returns = self.data_type()?;
        let characteristics = self.characteristics()?;
        let body_start = self.start;
        let body = if self.eat(RETURN) {
            let kind = ControlKind::Return(self.expression()?);
            FunctionBody::Sql(Control { kind, span: self.since(body_start) })
        } else if self.eat_words("EXTERNAL") {
            self.is_abridged = true;
            let value = if self.eat_words("NAME") { self.ident()?.text } else { name.last().text.clone() };
            FunctionBody::Definition(StringLiteral { value, span: self.since(body_start) })
        } else {
            return Err(self.expected("RETURN or EXTERNAL"));
        };
        Ok(Box::new(Function { name, parameters, returns, characteristics, body, span: self.since(start) }))
    }
}
