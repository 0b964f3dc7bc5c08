//! Binds each kind of statement.

use plansight_base::{Result, bail};
use plansight_catalog::{Column, Security, Table, TableKind, View};
use plansight_plan::NodeId;
use plansight_syntax::ast::{self, Statement};

use crate::binder::Binder;
use crate::data_type::resolve_type;
use crate::scope::Scope;
use crate::{Effect, StatementKind};

impl Binder<'_> {
    /// The statement's kind, and the root of its plan if it has one.
    pub(crate) fn statement(&mut self, statement: &Statement) -> Result<(StatementKind, Option<NodeId>)> {
        let span = statement.span;
        let (kind, effect) = match &statement.kind {
            ast::StatementKind::Query(query) => return Ok((StatementKind::Query, Some(self.result_query(query)?))),
            ast::StatementKind::Use { catalog, schema } => {
                let catalog = catalog.as_ref().map(ast::Ident::folded).or(self.source.catalog.clone());
                (StatementKind::Use, Effect::Use { catalog, schema: schema.folded() })
            }
            ast::StatementKind::CreateSchema(create) => {
                let written = create.name.parts.iter().rev().nth(1).map(ast::Ident::folded);
                let Some(catalog) = written.or(self.source.catalog.clone()) else {
                    bail!(MissingCatalogName, span, "Catalog must be specified when session catalog is not set");
                };
                (StatementKind::CreateSchema, Effect::PutSchema { catalog, schema: create.name.last().folded() })
            }
            ast::StatementKind::CreateTable(create) => {
                let column = |element: &ast::TableElement| match element {
                    ast::TableElement::Column(it) => {
                        Ok(Column::new(&it.name.last().text, resolve_type(&it.data_type)?))
                    }
                    ast::TableElement::Like { span, .. } => bail!(NotSupported, *span, "LIKE is not supported"),
                };
                let columns = create.elements.iter().map(column).collect::<Result<_>>()?;
                let table = Table::new(self.table_name(&create.name, span)?, columns);
                (StatementKind::CreateTable, Effect::PutTable(table.into()))
            }
            ast::StatementKind::CreateTableAs(create) => {
                let table = Table::new(self.table_name(&create.name, span)?, self.columns_of(&create.query)?);
                (StatementKind::CreateTableAs, Effect::PutTable(table.into()))
            }
            ast::StatementKind::CreateView(create) => {
                let mut table = Table::new(self.table_name(&create.name, span)?, self.columns_of(&create.query)?);
                let is_invoker = create.security == Some(ast::Security::Invoker);
                table.kind = TableKind::View(View {
                    sql: self.source.text[create.query.span.range()].to_owned(),
                    catalog: self.source.catalog.clone(),
                    schema: self.source.schema.clone(),
                    security: if is_invoker { Security::Invoker } else { Security::Definer },
                    owner: self.session.view_owner.clone().filter(|_| !is_invoker),
                });
                (StatementKind::CreateView, Effect::PutTable(table.into()))
            }
            _ => bail!(NotSupported, span, "This kind of statement is not supported"),
        };
        self.effects.push(effect);
        Ok((kind, None))
    }

    fn columns_of(&mut self, query: &ast::Query) -> Result<Vec<Column>> {
        let columns = self.query(query, &Scope::default())?.fields.visible_columns();
        Ok(columns.into_iter().map(|it| Column::new(&self.plan[it].name, self.plan[it].ty.clone())).collect())
    }
}
