//! Calls in the syntax that came after Trino 434: arguments by name, and methods.

use plansight_base::{Code, Error, Name, Result, Span, bail};
use plansight_catalog::Type;
use plansight_plan::{ExprId, Function, Op};
use plansight_syntax::ast::{Call, ExprKind, Ident, MethodCall, Receiver, StatementKind};
use plansight_syntax::parse_statement;

use super::{Declared, Home, Routines, overloads_of};
use crate::binder::Binder;
use crate::expr::Exprs;
use crate::scope::Scope;

impl Binder<'_> {
    /// A call with some `name => value`. Only a routine's definition tells the names of its parameters.
    pub(crate) fn call_by_names(&mut self, call: &Call, span: Span, scope: &Scope<'_>) -> Result<ExprId> {
        let values = self.exprs(call.args.iter().filter(|arg| !matches!(arg.kind, ExprKind::Lambda { .. })), scope)?;
        check_names(call)?;
        let is_plain = call.window.is_none() && call.filter.is_none() && call.order_by.is_none() && !call.distinct;
        let mut failure = None;
        let places = self.inline_routines(&call.name).into_iter().chain(self.catalog_routines(&call.name));
        for routines in places.filter(|_| is_plain && values.len() == call.args.len()) {
            let declared = self.declarations(&routines);
            self.spend(declared.len() * values.len().pow(2), span)?;
            let Some(order) = declared.iter().find_map(|one| positions(&call.arg_names, &one.names)) else {
                let message = format!("Function {} has no overload with parameters of these names", call.name);
                failure = failure.or((!declared.is_empty()).then(|| Error::new(Code::FunctionNotFound, span, message)));
                continue;
            };
            let alike = declared.iter().filter(|one| positions(&call.arg_names, &one.names).as_ref() == Some(&order));
            let types: Vec<Type> = order.iter().map(|&at| self.plan.type_of(values[at]).clone()).collect();
            let resolved = overloads_of(routines.overloads.name(), alike).resolve_values(&types)?;
            self.use_routine(&routines, &call.name, &resolved.parameters, span)?;
            let args: Exprs =
                order.iter().zip(&resolved.parameters).map(|(&at, ty)| self.plan.coerce(values[at], ty)).collect();
            let name = self.plan.name(routines.overloads.name());
            let function = Function { name, builtin: false, deterministic: resolved.deterministic };
            return Ok(self.plan.expr(Op::Call(function), &args, resolved.result));
        }
        Err(failure.unwrap_or_else(|| {
            let message =
                format!("The names of the parameters of {} are not known, so pass them by position", call.name);
            Error::new(Code::NotSupported, span, message)
        }))
    }

    /// The overloads whose definitions are known.
    fn declarations(&self, routines: &Routines) -> Vec<Declared> {
        let stored = match &routines.home {
            Home::Inline(declared) => return declared.clone(),
            Home::Catalog(name) => self.session.metadata.routines(name).iter(),
        };
        let declared = stored.filter_map(|routine| {
            let parsed = parse_statement(&format!("CREATE {}", routine.sql), &self.session.parse_options()).ok()?;
            let StatementKind::CreateFunction { function, .. } = &parsed.statement.kind else { return None };
            let names = function.parameters.iter().map(|one| one.name.as_ref().map(Ident::folded));
            Some(Declared {
                names: names.collect::<Option<_>>()?,
                parameters: routine.parameters.clone(),
                result: routine.result.clone(),
                deterministic: routine.deterministic,
            })
        });
        declared.collect()
    }

    /// Which methods a type has is not known, so only the operands are checked.
    pub(crate) fn method_call(&mut self, call: &MethodCall, span: Span, scope: &Scope<'_>) -> Result<ExprId> {
        let receiver = if let Receiver::Value(value) = &call.receiver { Some(value) } else { None };
        let values = receiver.into_iter().chain(&call.args);
        self.exprs(values.filter(|value| !matches!(value.kind, ExprKind::Lambda { .. })), scope)?;
        let error = Error::new(Code::NotSupported, span, format!("The method {} is not known", call.method));
        Err(error.with_hint("call the function that does the same".to_owned()))
    }
}

fn check_names(call: &Call) -> Result<()> {
    let named = call.arg_names.iter().zip(&call.args).skip_while(|(name, _)| name.is_none());
    if let Some((_, late)) = named.clone().find(|(name, _)| name.is_none()) {
        bail!(InvalidFunctionArgument, late.span, "Positional arguments cannot follow named arguments");
    }
    if let Some(name) = crate::relation::first_repeated(call.arg_names.iter().flatten()) {
        bail!(InvalidFunctionArgument, name.span, "Duplicate argument name: {name}");
    }
    Ok(())
}

/// For each parameter, the index of its argument.
fn positions(written: &[Option<Ident>], parameters: &[Name]) -> Option<Vec<usize>> {
    let position = |(at, parameter): (usize, &Name)| match written[at] {
        None => Some(at),
        Some(_) => written.iter().position(|name| name.as_ref().is_some_and(|name| name.is(parameter))),
    };
    (written.len() == parameters.len()).then(|| parameters.iter().enumerate().map(position).collect())?
}
