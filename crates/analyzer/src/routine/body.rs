//! Checks the statements of a routine. They are no part of the plan, which only calls the routine.

use plansight_base::{Name, Result, Span, bail, with_stack};
use plansight_catalog::{Type, can_coerce, common_supertype};
use plansight_plan::{ExprId, Flags, Op};
use plansight_syntax::ast::{
    Control, ControlBranch, ControlKind, Expr, Function, FunctionBody, Ident, VariableDeclaration,
};

use super::Declared;
use crate::binder::{Binder, Parameters, too_complex};
use crate::expr::{find, is_grouping};
use crate::scope::Scope;

/// Names are looked up one by one.
const MOST_VARIABLES: usize = 1_000;

impl Binder<'_> {
    pub(super) fn routine_body(&mut self, function: &Function, declared: &Declared) -> Result<()> {
        let FunctionBody::Sql(control) = &function.body else { return Ok(()) };
        let last = if let ControlKind::Block { body, .. } = &control.kind { body.last() } else { Some(control) };
        if !last.is_some_and(|last| matches!(last.kind, ControlKind::Return(_))) {
            bail!(MissingReturn, control.span, "Function must end in a RETURN statement");
        }
        let context = std::mem::take(&mut self.context);
        let parameters = std::mem::replace(&mut self.source.parameters, Parameters::Values(Vec::new()));
        let mut body =
            Body { binder: self, result: &declared.result, variables: Vec::new(), labels: Vec::new(), varies: false };
        let mut named = function.parameters.iter().filter_map(|one| one.name.as_ref()).zip(&declared.parameters);
        let checked = named.try_for_each(|(name, ty)| body.declare(name, ty)).and_then(|()| body.statement(control));
        let varies = body.varies;
        (self.context, self.source.parameters) = (context, parameters);
        checked?;
        match (declared.deterministic, varies) {
            _ if self.is_presto() => Ok(()),
            (true, true) => bail!(InvalidArguments, function.span, "Non-deterministic function declared DETERMINISTIC"),
            // A function that is not known may be the one that varies.
            (false, false) if self.facts.complete => {
                bail!(InvalidArguments, function.span, "Deterministic function declared NOT DETERMINISTIC")
            }
            _ => Ok(()),
        }
    }
}

/// What a statement can see. Labels, and variables outside expressions, are matched in their exact case.
struct Body<'a, 's> {
    binder: &'a mut Binder<'s>,
    result: &'a Type,
    variables: Vec<(Name, ExprId)>,
    labels: Vec<&'a Name>,
    /// Whether anything so far is not deterministic.
    varies: bool,
}

impl<'a> Body<'a, '_> {
    fn statements(&mut self, list: &'a [Control]) -> Result<()> {
        list.iter().try_for_each(|control| with_stack(|| self.statement(control)))
    }

    fn statement(&mut self, control: &'a Control) -> Result<()> {
        match &control.kind {
            ControlKind::Return(value) => self.value_as(value, self.result, "Value of RETURN"),
            ControlKind::Set { target, value } => {
                let Some(variable) = self.variable(target) else {
                    bail!(NotFound, target.span, "Variable cannot be resolved: {target}");
                };
                let ty = self.binder.plan.type_of(variable).clone();
                self.value_as(value, &ty, &format!("Value of SET '{target}'"))
            }
            ControlKind::Case { operand, branches, otherwise } => {
                self.case_conditions(operand.as_ref(), branches)?;
                branches.iter().try_for_each(|branch| self.statements(&branch.body))?;
                self.statements(otherwise)
            }
            ControlKind::If { branches, otherwise } => {
                for (at, branch) in branches.iter().enumerate() {
                    self.condition(&branch.condition, if at == 0 { "IF statement" } else { "ELSEIF clause" })?;
                    self.statements(&branch.body)?;
                }
                self.statements(otherwise)
            }
            ControlKind::Iterate(label) | ControlKind::Leave(label) => {
                if !self.labels.contains(&&label.text) {
                    bail!(NotFound, label.span, "Label not defined: {label}");
                }
                Ok(())
            }
            ControlKind::Block { declarations, body } => {
                let outer = self.variables.len();
                declarations.iter().try_for_each(|declaration| self.declaration(declaration))?;
                self.statements(body)?;
                self.variables.truncate(outer);
                Ok(())
            }
            ControlKind::Loop { label, body } => self.repeated(label.as_ref(), None, body),
            ControlKind::While { label, condition, body } => {
                self.repeated(label.as_ref(), Some((condition, "WHILE statement")), body)
            }
            ControlKind::Repeat { label, body, until } => {
                self.repeated(label.as_ref(), Some((until, "REPEAT statement")), body)
            }
        }
    }

    fn case_conditions(&mut self, operand: Option<&Expr>, branches: &[ControlBranch]) -> Result<()> {
        let mut conditions = branches.iter().map(|branch| &branch.condition);
        let Some(operand) = operand else {
            return conditions.try_for_each(|condition| self.condition(condition, "WHEN clause"));
        };
        let expected = self.value(operand)?;
        for condition in conditions {
            let actual = self.value(condition)?;
            if common_supertype(&expected, &actual).is_none() {
                bail!(
                    TypeMismatch,
                    condition.anchor(),
                    "WHEN clause value must evaluate to CASE value type {expected} (actual: {actual})"
                );
            }
        }
        Ok(())
    }

    fn repeated(&mut self, label: Option<&'a Ident>, test: Option<(&Expr, &str)>, body: &'a [Control]) -> Result<()> {
        let outer = self.labels.len();
        if let Some(label) = label {
            if self.labels.contains(&&label.text) {
                bail!(AlreadyExists, label.span, "Label already declared in this scope: {label}");
            }
            self.labels.push(&label.text);
        }
        test.map_or(Ok(()), |(condition, what)| self.condition(condition, what))?;
        self.statements(body)?;
        self.labels.truncate(outer);
        Ok(())
    }

    fn declaration(&mut self, declaration: &VariableDeclaration) -> Result<()> {
        let ty = self.binder.declared_type(&declaration.data_type, declaration.span)?;
        declaration.default.iter().try_for_each(|value| self.value_as(value, &ty, "Value of DEFAULT"))?;
        declaration.names.iter().try_for_each(|name| self.declare(name, &ty))
    }

    fn declare(&mut self, name: &Ident, ty: &Type) -> Result<()> {
        if self.variable(name).is_some() {
            bail!(AlreadyExists, name.span, "Variable already declared in this scope: {name}");
        }
        if self.variables.len() == MOST_VARIABLES {
            return Err(too_complex(name.span, format!("a routine has more than {MOST_VARIABLES} variables")));
        }
        let op = Op::Variable(self.binder.plan.name(&name.folded()));
        self.variables.push((name.text.clone(), self.binder.plan.expr(op, &[], ty.clone())));
        Ok(())
    }

    fn variable(&self, name: &Ident) -> Option<ExprId> {
        self.variables.iter().find(|(declared, _)| *declared == name.text).map(|&(_, variable)| variable)
    }

    fn condition(&mut self, condition: &Expr, of: &str) -> Result<()> {
        self.value_as(condition, &Type::Boolean, &format!("Condition of {of}"))
    }

    fn value_as(&mut self, expr: &Expr, ty: &Type, what: &str) -> Result<()> {
        let actual = self.value(expr)?;
        if !can_coerce(&actual, ty) {
            bail!(TypeMismatch, expr.anchor(), "{what} must evaluate to {ty} (actual: {actual})");
        }
        Ok(())
    }

    fn value(&mut self, expr: &Expr) -> Result<Type> {
        if let Some(query) = self.first(expr, |inner| inner.subquery().is_some()) {
            bail!(NotSupported, query, "Queries are not allowed in functions");
        }
        let bound = self.binder.expr(expr, &Scope::default().with_variables(&self.variables))?;
        // Trino lets a plain aggregate pass until the function runs, but fails on these at once.
        if let Some(call) = self.first(expr, |inner| self.binder.is_window(inner) || is_grouping(inner)) {
            bail!(ExpressionNotScalar, call, "A function cannot contain window functions or grouping operations");
        }
        self.varies |= self.binder.plan.has(bound, Flags::NONDETERMINISTIC);
        Ok(self.binder.plan.type_of(bound).clone())
    }

    fn first(&self, expr: &Expr, mut wanted: impl FnMut(&Expr) -> bool) -> Option<Span> {
        find(expr, &mut wanted).map(Expr::anchor)
    }
}
