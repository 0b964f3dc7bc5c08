//! The select list, and what each `*` in it stands for.

use plansight_base::{Name, Result, Span, bail};
use plansight_catalog::Type;
use plansight_plan::{Assignment, ExprId};
use plansight_syntax::ast::{Expr, ExprKind, Ident, Select, SelectItem};

use crate::binder::Binder;
use crate::expr::canonical;
use crate::fields::{Field, FieldKind};
use crate::scope::{Scope, dotted};

/// The outputs of a SELECT. Each has a column of its own, even if it only repeats one of FROM.
#[derive(Default)]
pub(super) struct SelectList<'a> {
    pub(super) assignments: Vec<Assignment>,
    pub(super) fields: Vec<Field>,
    pub(super) written: Vec<Written<'a>>,
}

/// What stands in the text for an output.
#[derive(Clone, Copy)]
pub(super) enum Written<'a> {
    /// The output's expression, or the row whose field it is.
    Expr(&'a Expr),
    Star(Span),
}

impl Written<'_> {
    fn span(self) -> Span {
        match self {
            Self::Expr(expr) => expr.span,
            Self::Star(span) => span,
        }
    }
}

impl Binder<'_> {
    pub(super) fn select_list<'a>(&mut self, select: &'a Select, scope: &Scope<'_>) -> Result<SelectList<'a>> {
        let room = select.items.len();
        let mut list = SelectList {
            assignments: Vec::with_capacity(room),
            fields: Vec::with_capacity(room),
            written: Vec::with_capacity(room),
        };
        for item in &select.items {
            let first = list.fields.len();
            match item {
                SelectItem::Expr { value, alias, .. } => {
                    let bound = self.expr(value, scope)?;
                    let name = alias.as_ref().or_else(|| own_name(value)).map(|name| name.text.clone());
                    self.push_output(&mut list, name, bound, Written::Expr(value));
                }
                SelectItem::Generator(it) => bail!(NotSupported, it.span, "This is not Trino's syntax"),
                SelectItem::Star { target, aliases, span, .. } => {
                    self.star(target.as_ref(), *span, !aliases.is_empty(), &mut list, scope)?;
                    if let Some(alias) = aliases.first() {
                        // Unlike other aliases, these come out in upper case unless they are quoted.
                        let aliases: Vec<_> =
                            aliases.iter().map(|alias| Ident { text: canonical(alias), ..alias.clone() }).collect();
                        let expanded = list.fields.split_off(first).into();
                        list.fields.extend(self.rename_columns(expanded, &aliases, alias.span)?.into_vec());
                        self.align_with_fields(&mut list, first);
                    }
                }
            }
            let mut types = list.fields[first..].iter().map(|field| &self.plan[field.column].ty);
            if select.distinct
                && let Some(ty) = types.find(|ty| !ty.is_comparable())
            {
                bail!(TypeMismatch, select.span, "DISTINCT can only be applied to comparable types (actual: {ty})");
            }
        }
        self.mark_items(&list.fields, list.written.iter().map(|written| written.span()));
        Ok(list)
    }

    /// Aliases for a `*` without metadata make more fields than it had. They all stand for that one `*`.
    fn align_with_fields(&mut self, list: &mut SelectList<'_>, first: usize) {
        let (expr, written) = (list.assignments[first].expr, list.written[first]);
        list.assignments.resize(list.fields.len(), Assignment { column: list.fields[first].column, expr });
        list.written.resize(list.fields.len(), written);
        list.assignments.iter_mut().zip(&list.fields).for_each(|(assignment, field)| assignment.column = field.column);
    }

    fn push_output<'a>(&mut self, list: &mut SelectList<'a>, name: Option<Name>, expr: ExprId, written: Written<'a>) {
        let kind = if name.is_some() { FieldKind::Named } else { FieldKind::Anonymous };
        let assignment = self.assign(name.unwrap_or_else(|| self.describe(expr)), expr);
        list.assignments.push(assignment);
        list.fields.push(Field::new(&self.plan, assignment.column, kind));
        list.written.push(written);
    }

    fn star<'a>(
        &mut self,
        target: Option<&'a Expr>,
        span: Span,
        has_aliases: bool,
        list: &mut SelectList<'a>,
        scope: &Scope<'_>,
    ) -> Result<()> {
        let fields: Vec<_> = match target {
            None if scope.all_fields().is_empty() => {
                bail!(ColumnNotFound, span, "SELECT * not allowed in queries without FROM clause")
            }
            None => scope.all_fields().iter().copied().filter(|field| field.is_visible()).collect(),
            Some(target) => {
                match target.name_parts().map(|name| self.table_fields(&name, span, scope)).transpose()?.flatten() {
                    Some(fields) => fields,
                    None => return self.row_star(target, list, scope),
                }
            }
        };
        if fields.is_empty() {
            bail!(ColumnNotFound, span, "SELECT * not allowed from relation that has no columns");
        }
        self.check_size(fields.len(), span)?;
        self.facts.select_star |= self.source.view.is_none();
        self.note_star(span, &target.and_then(Expr::name_parts).unwrap_or_default(), has_aliases, &fields);
        for field in fields {
            self.check_rights(field.column);
            let expr = self.plan.column(field.column);
            let assignment = self.assign(self.plan[field.column].name.clone(), expr);
            list.assignments.push(assignment);
            list.fields.push(field.over(assignment.column).unqualified());
            list.written.push(Written::Star(span));
        }
        Ok(())
    }

    /// The columns of the table that `name.*` means, or `None` if it means a row.
    fn table_fields(&mut self, name: &[&Ident], span: Span, scope: &Scope<'_>) -> Result<Option<Vec<Field>>> {
        for (scope, local) in scope.chain() {
            self.spend(scope.all_fields().len() / 8, span)?;
            let qualified = |field: &&Field| self.qualifiers.matches(field.qualifier, name);
            let fields: Vec<_> = scope.all_fields().iter().filter(qualified).copied().collect();
            let is_open =
                |field: &Field| field.kind == FieldKind::Open && self.qualifiers.matches(field.qualifier, &name[..1]);
            let holds_row = |field: Field| matches!(self.plan[field.column].ty, Type::Row(_) | Type::Unresolved);
            let is_row = name.len() >= 2
                && (self.find_field(scope.fields, &name[..2], span)?.is_some_and(holds_row)
                    || (fields.is_empty() && scope.all_fields().iter().any(is_open)));
            match (fields.is_empty(), is_row) {
                (true, false) => continue,
                (true, true) => return Ok(None),
                (false, true) => bail!(AmbiguousName, span, "Reference '{}' is ambiguous", dotted(name)),
                (false, false) => {}
            }
            let fields: Vec<_> = fields.into_iter().filter(|field| field.is_visible()).collect();
            if !local {
                if fields.iter().any(|field| field.kind == FieldKind::Anonymous) {
                    bail!(
                        NotSupported,
                        self.context.block,
                        "SELECT * from outer scope table not supported with anonymous columns"
                    );
                }

                self.source.distant_reads.extend(fields.iter().map(|field| (span, field.column)));
            }
            return Ok(Some(fields));
        }
        bail!(TableNotFound, span, "Unable to resolve reference {}", dotted(name))
    }

    fn row_star<'a>(&mut self, target: &'a Expr, list: &mut SelectList<'a>, scope: &Scope<'_>) -> Result<()> {
        let row = self.expr(target, scope)?;
        match self.plan.type_of(row).clone() {
            Type::Row(ty) => {
                self.check_size(ty.fields.len(), target.span)?;
                for (at, field) in ty.fields.iter().enumerate() {
                    let value = self.field(row, at);
                    self.push_output(list, field.name.clone(), value, Written::Expr(target));
                }
            }
            Type::Unresolved => {
                let field = self.open_field(crate::lineage::Origin::Expr(row));
                list.assignments.push(Assignment { column: field.column, expr: row });
                list.fields.push(field);
                list.written.push(Written::Expr(target));
            }
            ty => bail!(
                TypeMismatch,
                self.context.block,
                "expected expression of type Row, but {} is {ty}",
                self.quote(target.span)
            ),
        }
        Ok(())
    }
}

/// The name that an output without an alias takes from its expression: the last part of `a.b.c`.
fn own_name(expr: &Expr) -> Option<&Ident> {
    match &expr.kind {
        ExprKind::Identifier(name) => Some(name),
        ExprKind::Dereference { base, field } => {
            let mut base = base;
            while let ExprKind::Dereference { base: inner, .. } = &base.kind {
                base = inner;
            }
            matches!(base.kind, ExprKind::Identifier(_)).then_some(field)
        }
        _ => None,
    }
}
