//! JSON_TABLE.

use std::collections::{HashMap, HashSet};

use plansight_base::{Code, Error, Name, Result, Span, bail, with_stack};
use plansight_catalog::Type;
use plansight_plan::Node;
use plansight_syntax::ast::{
    Expr, Ident, JsonColumn, JsonColumnKind, JsonPlan, JsonPlanKind, JsonTable, JsonTableBehavior, StringLiteral,
};
use plansight_syntax::{in_double_quotes, quote_string};

use super::query::query_options;
use super::{check_output, format_clause};
use crate::binder::{Binder, Relation};
use crate::expr::{find, is_grouping};
use crate::fields::{Field, FieldKind};
use crate::lineage::Origin;
use crate::names::canonical;
use crate::scope::Scope;
use crate::template::Template;

/// The first release that runs JSON_TABLE. The one before only parses it.
const FIRST_RELEASE: u32 = 435;

/// What the columns of one call share, at any depth.
struct Columns {
    template: Template,
    parameters: HashSet<Name>,
    /// The document and the parameters, which every value comes from.
    inputs: Origin,
    /// Of columns and paths alike.
    names: HashSet<Name>,
    fields: Vec<Field>,
}

impl Columns {
    fn declare(&mut self, name: &Ident) -> Result<()> {
        if !self.names.insert(canonical(name)) {
            bail!(
                DuplicateColumnOrPathName,
                name.span,
                "All column and path names in JSON_TABLE invocation must be unique"
            );
        }
        Ok(())
    }
}

impl Binder<'_> {
    pub(crate) fn json_table(&mut self, table: &JsonTable, span: Span, scope: &Scope<'_>) -> Result<Relation> {
        // A cluster of which we lack tables may also be newer than we know.
        if self.session.parse_options().release.map_or(self.facts.complete, |release| release < FIRST_RELEASE) {
            let hint = format!("it needs release {FIRST_RELEASE} or later: give --trino-release, or a snapshot");
            return Err(Error::new(Code::NotSupported, span, "JSON_TABLE is not yet supported").with_hint(hint));
        }
        table.call.expressions().try_for_each(|expr| self.check_plain(expr))?;
        let mut template = Template::new("");
        let parameters = self.path_call(&mut template, &table.call, span, scope)?;
        let inputs = Origin::Exprs(self.plan.list(template.args().iter().copied()));
        let mut columns = Columns { template, parameters, inputs, names: HashSet::new(), fields: Vec::new() };
        table.call.path_name.iter().try_for_each(|name| columns.declare(name))?;
        self.json_columns(&table.columns, &mut columns, scope)?;

        let Columns { mut template, fields, .. } = columns;
        if let Some(plan) = &table.plan {
            put_plan(&mut template, table, plan)?;
        }
        template.put(if table.on_error == Some(JsonTableBehavior::Error) { " ERROR ON ERROR" } else { "" });
        let argument = template.finish(&mut self.plan, Type::Unknown);
        let node = Node::TableFunction {
            name: self.plan.name("JSON_TABLE"),
            arguments: self.plan.list([argument]),
            columns: self.plan.list(fields.iter().map(|field| field.column)),
        };
        Ok(Relation { node: self.plan.add(node), fields: fields.into() })
    }

    fn check_plain(&self, expr: &Expr) -> Result<()> {
        match find(expr, &mut |inner| self.is_aggregate(inner) || self.is_window(inner) || is_grouping(inner)) {
            Some(_) => bail!(
                ExpressionNotScalar,
                expr.anchor(),
                "JSON_TABLE cannot contain aggregations, window functions or grouping operations"
            ),
            None => Ok(()),
        }
    }

    fn json_columns(&mut self, list: &[JsonColumn], columns: &mut Columns, scope: &Scope<'_>) -> Result<()> {
        columns.template.put(" COLUMNS (");
        for (at, column) in list.iter().enumerate() {
            columns.template.comma(at);
            with_stack(|| self.json_column(column, columns, scope))?;
        }
        columns.template.put(")");
        Ok(())
    }

    fn json_column(&mut self, column: &JsonColumn, columns: &mut Columns, scope: &Scope<'_>) -> Result<()> {
        // A column without a path takes its key from its name, so the name keeps its case and its quotes.
        let (name, ty, origin) = match &column.kind {
            JsonColumnKind::Ordinality(name) => {
                columns.template.put(format_args!("{name} FOR ORDINALITY"));
                (name, Type::BigInt, Origin::Generated)
            }
            JsonColumnKind::Value { name, data_type, path, on_empty, on_error } => {
                let ty = self.json_scalar_type(data_type, column.span)?;
                columns.template.put(format_args!("{name} {ty}"));
                self.column_path(path.as_ref(), columns)?;
                let behaviors = [on_empty.as_ref(), on_error.as_ref()];
                let mut defaults = behaviors.into_iter().flatten().filter_map(|behavior| behavior.default_value());
                defaults.try_for_each(|value| self.check_plain(value))?;
                let earlier = columns.template.args().len();
                self.value_behaviors(&mut columns.template, behaviors, &ty, scope)?;
                let origin = match (columns.inputs, &columns.template.args()[earlier..]) {
                    (Origin::Exprs(inputs), defaults @ [_, ..]) => {
                        self.spend(inputs.len(), column.span)?;
                        Origin::Exprs(self.plan.list([&self.plan[inputs], defaults].concat()))
                    }
                    (inputs, _) => inputs,
                };
                (name, ty, origin)
            }
            JsonColumnKind::Query { name, data_type, format, path, options } => {
                let ty = self.declared_type(data_type, column.span)?;
                check_output(&ty, *format, column.span)?;
                columns.template.put(format_args!("{name} {ty}{}", format_clause(*format)));
                self.column_path(path.as_ref(), columns)?;
                columns.template.put(query_options(*options, column.span)?);
                (name, ty, columns.inputs)
            }
            JsonColumnKind::Nested { path, path_name, columns: list } => {
                columns.template.put("NESTED");
                self.column_path(Some(path), columns)?;
                if let Some(name) = path_name {
                    columns.declare(name)?;
                    columns.template.put(" AS ").put(in_double_quotes(&canonical(name)));
                }
                return self.json_columns(list, columns, scope);
            }
        };
        columns.declare(name)?;
        let column = self.new_column(name.text.clone(), ty, origin);
        columns.fields.push(Field::new(&self.plan, column, FieldKind::Named));
        Ok(())
    }

    fn column_path(&self, path: Option<&StringLiteral>, columns: &mut Columns) -> Result<()> {
        let Some(path) = path else { return Ok(()) };
        columns.template.put(" PATH ").put(quote_string(&path.value));
        self.json_path(path, &columns.parameters)
    }
}

fn put_plan(template: &mut Template, table: &JsonTable, plan: &JsonPlan) -> Result<()> {
    if let JsonPlanKind::Default { outer, union } = plan.kind {
        let (parent, siblings) = (if outer { "OUTER" } else { "INNER" }, if union { "UNION" } else { "CROSS" });
        template.put(format_args!(" PLAN DEFAULT ({parent}, {siblings})"));
        return check_named(&table.columns);
    }
    let Some(root) = &table.call.path_name else {
        bail!(MissingPathName, table.call.path.span, "All JSON paths must be named when specific plan is given");
    };
    let mut paths = HashMap::from([(canonical(root), &table.columns[..])]);
    put_step(template.put(" PLAN ("), plan, &mut paths)?;
    template.put(")");
    Ok(())
}

/// Writes a plan for some of the sibling `paths`, and takes those away. Each path has one place in a plan.
fn put_step(template: &mut Template, plan: &JsonPlan, paths: &mut HashMap<Name, &[JsonColumn]>) -> Result<()> {
    let (name, child) = match &plan.kind {
        JsonPlanKind::Leaf(name) => (name, None),
        JsonPlanKind::Join { parent, outer, child } => {
            (parent, Some((if *outer { " OUTER " } else { " INNER " }, child)))
        }
        JsonPlanKind::Union(siblings) | JsonPlanKind::Cross(siblings) => {
            let word = if matches!(plan.kind, JsonPlanKind::Union(_)) { " UNION " } else { " CROSS " };
            for (at, sibling) in siblings.iter().enumerate() {
                with_stack(|| put_step(template.put(if at == 0 { "" } else { word }).put("("), sibling, paths))?;
                template.put(")");
            }
            return Ok(());
        }
        JsonPlanKind::Default { .. } => bail!(InvalidPlan, plan.span, "A default plan cannot be part of another"),
    };
    let Some(columns) = paths.remove(&canonical(name)) else {
        bail!(InvalidPlan, name.span, "JSON_TABLE plan includes unavailable or repeated JSON path name {name}");
    };
    let mut nested = nested_paths(columns)?;
    template.put(in_double_quotes(&canonical(name)));
    if let Some((word, child)) = child {
        with_stack(|| put_step(template.put(word).put("("), child, &mut nested))?;
        template.put(")");
    }
    match nested.keys().min() {
        Some(missing) => {
            bail!(InvalidPlan, plan.span, "JSON_TABLE plan should contain all JSON paths. Missing: {missing}")
        }
        None => Ok(()),
    }
}

/// The paths directly inside a list of columns, by name.
fn nested_paths(columns: &[JsonColumn]) -> Result<HashMap<Name, &[JsonColumn]>> {
    let mut paths = HashMap::new();
    for column in columns {
        if let JsonColumnKind::Nested { path, path_name, columns } = &column.kind {
            let Some(name) = path_name else {
                bail!(MissingPathName, path.span, "All nested JSON paths must be named when a plan is given");
            };
            paths.insert(canonical(name), &columns[..]);
        }
    }
    Ok(paths)
}

fn check_named(columns: &[JsonColumn]) -> Result<()> {
    nested_paths(columns)?;
    columns.iter().try_for_each(|column| match &column.kind {
        JsonColumnKind::Nested { columns, .. } => with_stack(|| check_named(columns)),
        _ => Ok(()),
    })
}
