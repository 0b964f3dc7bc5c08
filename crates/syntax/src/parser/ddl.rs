//! CREATE, DROP and COMMENT. Each rule starts after its keywords.

use super::prelude::*;

impl Parser<'_> {
    pub(super) fn create(&mut self) -> Parse<StatementKind> {
        let start = self.tokens[self.position - 1].span.start;
        let or_replace = self.eat_all(&[OR, REPLACE]);
        if self.eat(TABLE) {
            self.create_table(start, or_replace)
        } else if self.eat(VIEW) {
            self.create_view(or_replace)
        } else if self.eat_all(&[MATERIALIZED, VIEW]) {
            self.create_materialized_view(or_replace)
        } else if self.at(FUNCTION) {
            Ok(StatementKind::CreateFunction { or_replace, function: Box::new(self.function()?) })
        } else if self.eat_branch()? {
            self.create_branch(start, or_replace)
        } else if or_replace {
            Err(self.expected("TABLE, VIEW, MATERIALIZED VIEW or FUNCTION"))
        } else if self.eat(SCHEMA) {
            Ok(StatementKind::CreateSchema(Box::new(CreateSchema {
                if_not_exists: self.if_not_exists(),
                name: self.qualified_name()?,
                owner: self.after(&[AUTHORIZATION], Self::principal)?,
                properties: self.properties()?,
            })))
        } else if self.eat(CATALOG) {
            Ok(StatementKind::CreateCatalog(Box::new(CreateCatalog {
                if_not_exists: self.if_not_exists(),
                name: self.ident()?,
                connector: self.expect(USING).and_then(|()| self.ident())?,
                comment: self.comment()?,
                owner: self.after(&[AUTHORIZATION], Self::principal)?,
                properties: self.properties()?,
            })))
        } else if self.eat(ROLE) {
            self.create_role()
        } else {
            Err(self.expected("TABLE, VIEW, MATERIALIZED VIEW, SCHEMA, CATALOG, FUNCTION or ROLE"))
        }
    }

    pub(super) fn eat_branch(&mut self) -> Parse<bool> {
        if self.at(BRANCH) {
            self.require(Feature::BRANCH)?;
        }
        Ok(self.eat(BRANCH))
    }

    pub(super) fn if_exists(&mut self) -> bool {
        self.eat_all(&[IF, EXISTS])
    }

    pub(super) fn if_not_exists(&mut self) -> bool {
        self.eat_all(&[IF, NOT, EXISTS])
    }

    fn if_not_exists_unless(&mut self, start: u32, or_replace: bool) -> bool {
        let if_not_exists = self.if_not_exists();
        if or_replace && if_not_exists {
            self.defer(self.since(start), "OR REPLACE and IF NOT EXISTS exclude each other");
        }
        if_not_exists
    }

    pub(super) fn comment(&mut self) -> Parse<Option<StringLiteral>> {
        self.after(&[COMMENT], Self::string)
    }

    /// `WITH (name = value, ...)`, or nothing.
    pub(super) fn properties(&mut self) -> Parse<Vec<Property>> {
        Ok(self.after(&[WITH], |parser| parser.list_in_parens(Self::property))?.unwrap_or_default())
    }

    pub(super) fn property(&mut self) -> Parse<Property> {
        let start = self.start;
        let name = self.ident()?;
        self.expect(Equals)?;
        let default = matches!(self.peek(1), Comma | RightParen | Semicolon | Eof) && self.eat(DEFAULT);
        Ok(Property { name, value: (!default).then(|| self.expression()).transpose()?, span: self.since(start) })
    }

    pub(super) fn security(&mut self) -> Parse<Security> {
        self.expect_one(&[(DEFINER, Security::Definer), (INVOKER, Security::Invoker)], "DEFINER or INVOKER")
    }

    fn create_table(&mut self, start: u32, or_replace: bool) -> Parse<StatementKind> {
        let if_not_exists = self.if_not_exists_unless(start, or_replace);
        let name = self.qualified_name()?;
        if self.at(LeftParen) && !(self.name_at(1) && matches!(self.peek(2), Comma | RightParen)) {
            let elements =
                if self.is_presto { self.presto_table_elements()? } else { self.list_in_parens(Self::table_element)? };
            let (comment, properties) = (self.comment()?, self.properties()?);
            return Ok(StatementKind::CreateTable(Box::new(CreateTable {
                or_replace,
                if_not_exists,
                name,
                elements,
                comment,
                properties,
            })));
        }
        let (columns, comment, properties) = (self.column_names()?, self.comment()?, self.properties()?);
        self.expect(AS)?;
        let query = if self.at(LeftParen) && self.peek(1) == WITH {
            self.in_parens(Self::root_query)?
        } else {
            self.root_query()?
        };
        let with_data = self.eat_all(&[WITH, DATA]) || !self.eat_all(&[WITH, NO, DATA]);
        let create = CreateTableAs { or_replace, if_not_exists, name, columns, comment, properties, query, with_data };
        Ok(StatementKind::CreateTableAs(Box::new(create)))
    }

    pub(super) fn table_element(&mut self) -> Parse<TableElement> {
        let start = self.start;
        if !self.eat(LIKE) {
            return self.column_definition().map(TableElement::Column);
        }
        let table = self.qualified_name()?;
        let including_properties = self.pick(&[(INCLUDING, true), (EXCLUDING, false)]);
        if including_properties.is_some() {
            self.expect(PROPERTIES)?;
        }
        Ok(TableElement::Like { table, including_properties, span: self.since(start) })
    }

    pub(super) fn column_definition(&mut self) -> Parse<Box<ColumnDefinition>> {
        let start = self.start;
        Ok(Box::new(ColumnDefinition {
            name: self.qualified_name()?,
            data_type: self.data_type()?,
            default: self.column_default()?,
            not_null: self.eat_all(&[NOT, NULL]),
            comment: self.comment()?,
            properties: self.properties()?,
            span: self.since(start),
        }))
    }

    pub(super) fn column_default(&mut self) -> Parse<Option<Expr>> {
        if self.at(DEFAULT) {
            self.require(Feature::COLUMN_DEFAULT)?;
        }
        self.after(&[DEFAULT], Self::literal)
    }

    fn create_view(&mut self, or_replace: bool) -> Parse<StatementKind> {
        let (name, comment) = (self.qualified_name()?, self.comment()?);
        let security = self.after(&[SECURITY], Self::security)?;
        if self.at(WITH) {
            self.require(Feature::VIEW_PROPERTIES)?;
        }
        let properties = self.properties()?;
        self.expect(AS)?;
        let query = self.root_query()?;
        Ok(StatementKind::CreateView(Box::new(CreateView { or_replace, name, comment, security, properties, query })))
    }

    fn create_materialized_view(&mut self, or_replace: bool) -> Parse<StatementKind> {
        Ok(StatementKind::CreateMaterializedView(Box::new(CreateMaterializedView {
            or_replace,
            if_not_exists: self.if_not_exists(),
            name: self.qualified_name()?,
            grace_period: self.after(&[GRACE, PERIOD], Self::interval)?,
            when_stale: self.at(WHEN).then(|| self.when_stale()).transpose()?,
            comment: self.comment()?,
            properties: self.properties()?,
            query: self.expect(AS).and_then(|()| self.root_query())?,
        })))
    }

    fn when_stale(&mut self) -> Parse<WhenStale> {
        self.require(Feature::WHEN_STALE)?;
        self.expect_all(&[WHEN, STALE])?;
        self.expect_one(&[(INLINE, WhenStale::Inline), (FAIL, WhenStale::Fail)], "INLINE or FAIL")
    }

    fn create_branch(&mut self, start: u32, or_replace: bool) -> Parse<StatementKind> {
        Ok(StatementKind::CreateBranch(Box::new(CreateBranch {
            or_replace,
            if_not_exists: self.if_not_exists_unless(start, or_replace),
            name: self.ident()?,
            properties: self.properties()?,
            table: self.branch_table()?,
            from: self.after(&[FROM], Self::ident)?,
        })))
    }

    pub(super) fn branch_table(&mut self) -> Parse<QualifiedName> {
        self.expect_all(&[IN, TABLE])?;
        self.qualified_name()
    }

    pub(super) fn drop_statement(&mut self) -> Parse<StatementKind> {
        Ok(if self.eat(TABLE) {
            StatementKind::DropTable { if_exists: self.if_exists(), name: self.qualified_name()? }
        } else if self.eat(VIEW) {
            StatementKind::DropView { if_exists: self.if_exists(), name: self.qualified_name()? }
        } else if self.eat_all(&[MATERIALIZED, VIEW]) {
            StatementKind::DropMaterializedView { if_exists: self.if_exists(), name: self.qualified_name()? }
        } else if self.eat(SCHEMA) {
            StatementKind::DropSchema {
                if_exists: self.if_exists(),
                name: self.qualified_name()?,
                cascade: self.cascade(),
            }
        } else if self.eat(CATALOG) {
            StatementKind::DropCatalog { if_exists: self.if_exists(), name: self.ident()?, cascade: self.cascade() }
        } else if self.eat(FUNCTION) {
            StatementKind::DropFunction {
                if_exists: self.if_exists(),
                name: self.qualified_name()?,
                parameters: self.parameter_declarations()?,
            }
        } else if self.eat_branch()? {
            StatementKind::DropBranch { if_exists: self.if_exists(), name: self.ident()?, table: self.branch_table()? }
        } else if self.eat(ROLE) {
            self.drop_role()?
        } else {
            return Err(self.expected("TABLE, VIEW, MATERIALIZED VIEW, SCHEMA, CATALOG, FUNCTION or ROLE"));
        })
    }

    pub(super) fn cascade(&mut self) -> bool {
        self.pick(&[(CASCADE, true), (RESTRICT, false)]).unwrap_or(false)
    }

    pub(super) fn comment_on(&mut self) -> Parse<StatementKind> {
        self.expect(ON)?;
        let kind = match self.kind {
            TABLE => ObjectKind::Table,
            VIEW => ObjectKind::View,
            COLUMN => ObjectKind::Column,
            _ => return Err(self.expected("TABLE, VIEW or COLUMN")),
        };
        self.advance();
        let name = self.qualified_name()?;
        self.expect(IS)?;
        Ok(StatementKind::Comment { kind, name, comment: (!self.eat(NULL)).then(|| self.string()).transpose()? })
    }

    /// TABLE, VIEW, MATERIALIZED VIEW or SCHEMA.
    pub(super) fn stored_kind(&mut self) -> Option<ObjectKind> {
        if self.eat(TABLE) {
            Some(ObjectKind::Table)
        } else if self.eat(VIEW) {
            Some(ObjectKind::View)
        } else if self.eat(SCHEMA) {
            Some(ObjectKind::Schema)
        } else {
            self.eat_all(&[MATERIALIZED, VIEW]).then_some(ObjectKind::MaterializedView)
        }
    }
}
