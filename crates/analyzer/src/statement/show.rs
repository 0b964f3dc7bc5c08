//! SHOW and DESCRIBE. What a catalog's `information_schema` can answer is rewritten into a query over it.

use plansight_base::{Code, Name, Result, Span, bail};
use plansight_catalog::Type;
use plansight_plan::NodeId;
use plansight_syntax::ast::{self, GrantObject, Ident, LikeFilter, QualifiedName, Show};
use plansight_syntax::{parse_statement, quote_string};

use super::Bound;
use super::target::Sort;
use crate::binder::{Binder, Source};
use crate::scope::Scope;
use crate::{Action, ObjectKind, StatementKind};

const TEXT: Type = Type::VARCHAR;

const FUNCTIONS: &[(&str, Type)] = &[
    ("Function", TEXT),
    ("Return Type", TEXT),
    ("Argument Types", TEXT),
    ("Function Type", TEXT),
    ("Deterministic", Type::Boolean),
    ("Description", TEXT),
];
const SESSION: &[(&str, Type)] =
    &[("Name", TEXT), ("Value", TEXT), ("Default", TEXT), ("Type", TEXT), ("Description", TEXT)];
const STATS: &[(&str, Type)] = &[
    ("column_name", TEXT),
    ("data_size", Type::Double),
    ("distinct_values_count", Type::Double),
    ("nulls_fraction", Type::Double),
    ("row_count", Type::Double),
    ("low_value", TEXT),
    ("high_value", TEXT),
];

impl Binder<'_> {
    pub(super) fn show(&mut self, show: &Show, span: Span) -> Result<Bound> {
        use StatementKind as S;
        let (kind, columns): (_, &[_]) = match show {
            Show::Catalogs { like } => return Ok((S::ShowCatalogs, self.show_catalogs(like.as_ref(), span)?)),
            Show::Schemas { catalog, like } => {
                return Ok((S::ShowSchemas, self.show_schemas(catalog.as_ref(), like.as_ref(), span)?));
            }
            Show::Tables { schema, like } => {
                return Ok((S::ShowTables, self.show_tables(schema.as_ref(), like.as_ref(), span)?));
            }
            Show::Columns { table, like, .. } => {
                return Ok((S::ShowColumns, self.show_columns(table, like.as_ref(), span)?));
            }
            Show::Grants(object) => return Ok((S::ShowGrants, self.show_grants(object.as_ref(), span)?)),
            Show::Roles { current, catalog: Some(catalog) } => {
                let catalog = self.described_catalog(Some(catalog), span)?;
                let table = if *current { "enabled_roles" } else { "roles" };
                let text = format!(r#"SELECT role_name AS "Role" FROM {table}"#);
                return Ok((S::ShowRoles, self.rewritten(&catalog, text, span)?));
            }
            Show::Roles { catalog: None, .. } => (S::ShowRoles, &[("Role", TEXT)]),
            Show::RoleGrants { catalog } => {
                catalog.iter().try_for_each(|catalog| self.described_catalog(Some(catalog), span).map(drop))?;
                (S::ShowRoleGrants, &[("Role Grants", TEXT)])
            }
            Show::Functions { schema, .. } => {
                if let Some(written) = schema {
                    let (catalog, schema) = self.schema_name(Some(written), span)?;
                    self.touch(Action::Describe, ObjectKind::Schema, [&catalog, &schema]);
                }
                (S::ShowFunctions, FUNCTIONS)
            }
            Show::Session { .. } => (S::ShowSession, SESSION),
            Show::Create { kind, name } => (S::ShowCreate, &[(self.show_create(kind, name, span)?, TEXT)]),
            Show::TableStats(name) => {
                let table = self.named_relation(name, None, name.span)?;
                table.fields.visible().for_each(|field| self.check_rights(field.column));
                (S::ShowStats, STATS)
            }
            Show::QueryStats(query) => self.query(query, &Scope::default()).map(|_| (S::ShowStats, STATS))?,
            Show::Branches { table } => {
                let name = self.table_name(table, span)?;
                self.require_base_table(&name, "Branching", span)?;
                self.touch_named(Action::Describe, ObjectKind::Table, &name);
                (S::ShowBranches, &[("Branch", TEXT)])
            }
        };
        self.answer(columns);
        Ok((kind, None))
    }

    fn show_catalogs(&mut self, like: Option<&LikeFilter>, span: Span) -> Result<Option<NodeId>> {
        let names: Vec<_> = self.session.metadata.catalogs().map(quote_string).collect();
        let rows = if names.is_empty() { quote_string("system") } else { names.join(", ") };
        let filter = filter([], "name", like);
        self.rewritten(
            "",
            format!(r#"SELECT name AS "Catalog" FROM (VALUES {rows}) catalogs (name){filter} ORDER BY 1"#),
            span,
        )
    }

    fn show_schemas(
        &mut self,
        catalog: Option<&Ident>,
        like: Option<&LikeFilter>,
        span: Span,
    ) -> Result<Option<NodeId>> {
        let catalog = self.described_catalog(catalog, span)?;
        let filter = filter([], "schema_name", like);
        self.rewritten(&catalog, format!(r#"SELECT schema_name AS "Schema" FROM schemata{filter} ORDER BY 1"#), span)
    }

    fn show_tables(
        &mut self,
        schema: Option<&QualifiedName>,
        like: Option<&LikeFilter>,
        span: Span,
    ) -> Result<Option<NodeId>> {
        let (catalog, schema) = self.schema_name(schema, span)?;
        self.require_catalog(&catalog, Code::CatalogNotFound, span)?;
        self.require_schema(&catalog, &schema, Code::SchemaNotFound, span)?;
        self.touch(Action::Describe, ObjectKind::Schema, [&catalog, &schema]);
        let filter = filter([("table_schema", &schema)], "table_name", like);
        self.rewritten(&catalog, format!(r#"SELECT table_name AS "Table" FROM tables{filter} ORDER BY 1"#), span)
    }

    fn show_columns(&mut self, table: &QualifiedName, like: Option<&LikeFilter>, span: Span) -> Result<Option<NodeId>> {
        let name = self.table_name(table, span)?;
        self.require_catalog(&name.catalog, Code::CatalogNotFound, span)?;
        self.require_schema(&name.catalog, &name.schema, Code::SchemaNotFound, span)?;
        self.require_relation(&name, span)?;
        self.touch_named(Action::Describe, ObjectKind::Table, &name);
        let filter = filter([("table_schema", &name.schema), ("table_name", &name.table)], "column_name", like);
        let text = format!(
            r#"SELECT column_name AS "Column", data_type AS "Type", coalesce(extra_info, '') AS "Extra",
                coalesce(comment, '') AS "Comment" FROM columns{filter} ORDER BY ordinal_position"#
        );
        self.rewritten(&name.catalog, text, span)
    }

    fn show_grants(&mut self, object: Option<&GrantObject>, span: Span) -> Result<Option<NodeId>> {
        let (catalog, filter) = match object {
            Some(object) => {
                let name = self.table_name(&object.name, span)?;
                self.require_relation(&name, span)?;
                self.touch_named(Action::Describe, ObjectKind::Table, &name);
                let filter = filter([("table_schema", &name.schema), ("table_name", &name.table)], "", None);
                (name.catalog, filter)
            }
            None => (self.described_catalog(None, span)?, String::new()),
        };
        let text = format!(
            r#"SELECT grantor AS "Grantor", grantor_type AS "Grantor Type", grantee AS "Grantee",
                grantee_type AS "Grantee Type", table_catalog AS "Catalog", table_schema AS "Schema",
                table_name AS "Table", privilege_type AS "Privilege", is_grantable AS "Grantable",
                with_hierarchy AS "With Hierarchy" FROM table_privileges{filter}"#
        );
        self.rewritten(&catalog, text, span)
    }

    /// Gives the name of the one column.
    fn show_create(&mut self, kind: &ast::ObjectKind, written: &QualifiedName, span: Span) -> Result<&'static str> {
        if *kind == ast::ObjectKind::Schema {
            let (catalog, schema) = self.schema_name(Some(written), span)?;
            self.require_schema(&catalog, &schema, Code::SchemaNotFound, span)?;
            self.touch(Action::Describe, ObjectKind::Schema, [&catalog, &schema]);
            return Ok("Create Schema");
        }
        if *kind == ast::ObjectKind::Function {
            let name = self.stored_function_name(written, span)?;
            if self.is_certain_of(&name.catalog) && self.session.metadata.routines(&name).is_empty() {
                bail!(NotFound, span, "Function '{name}' does not exist");
            }
            self.touch_named(Action::Describe, ObjectKind::Function, &name);
            return Ok("Create Function");
        }
        let (sort, name) = (Sort::named(kind), self.table_name(written, span)?);
        if let Some(other) = self.existing(&name).filter(|&other| other != sort) {
            bail!(NotSupported, span, "Relation '{name}' is a {}, not a {}", other.noun(), sort.noun());
        }
        self.require_table(&name, sort, span)?;
        self.touch_named(Action::Describe, ObjectKind::Table, &name);
        Ok(match sort {
            Sort::Table => "Create Table",
            Sort::View => "Create View",
            Sort::MaterializedView => "Create Materialized View",
        })
    }

    fn described_catalog(&mut self, written: Option<&Ident>, span: Span) -> Result<Name> {
        let catalog = self.catalog_name(written, span)?;
        self.require_catalog(&catalog, Code::CatalogNotFound, span)?;
        self.touch(Action::Describe, ObjectKind::Catalog, [&catalog]);
        Ok(catalog)
    }

    /// Binds the query that stands for a SHOW, in the catalog's `information_schema`.
    fn rewritten(&mut self, catalog: &str, text: String, span: Span) -> Result<Option<NodeId>> {
        let parsed = parse_statement(&text, &self.session.parse_options()).map_err(|error| error.at(span))?;
        let catalog = (!catalog.is_empty()).then(|| catalog.into());
        let mut source = Source::new(text, &parsed, catalog, Some("information_schema".into()));
        source.stands_at = Some(self.place(span));
        let (_, root) =
            self.within(source, |binder| binder.statement(&parsed.statement)).map_err(|error| error.at(span))?;
        // Every one of these columns is text, with or without metadata for the catalog.
        self.facts.output.iter_mut().filter(|output| output.ty == Type::Unresolved).for_each(|output| output.ty = TEXT);
        Ok(root)
    }
}

/// A WHERE clause, or nothing: each of `equal` has its value, and `matched` is like the pattern.
fn filter<const N: usize>(equal: [(&str, &Name); N], matched: &str, like: Option<&LikeFilter>) -> String {
    let like = like.map(|LikeFilter { pattern, escape }| {
        let escape = escape.as_ref().map(|escape| format!(" ESCAPE {}", quote_string(&escape.value)));
        format!("{matched} LIKE {}{}", quote_string(&pattern.value), escape.unwrap_or_default())
    });
    let terms: Vec<_> =
        equal.iter().map(|(column, value)| format!("{column} = {}", quote_string(value))).chain(like).collect();
    if terms.is_empty() { String::new() } else { format!(" WHERE {}", terms.join(" AND ")) }
}
