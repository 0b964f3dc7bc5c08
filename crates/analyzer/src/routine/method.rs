//! Methods, which came after Trino 434. Those of strings are known: each means the function of its name.

use plansight_base::{Code, Error, Result, Span};
use plansight_catalog::Type;
use plansight_plan::ExprId;
use plansight_syntax::ast::{Call, ExprKind, Ident, MethodCall, Receiver};

use crate::binder::Binder;
use crate::scope::Scope;

/// The receiver is the first argument.
const STRING_METHODS: [&str; 16] = [
    "length",
    "lower",
    "lpad",
    "ltrim",
    "replace",
    "reverse",
    "rpad",
    "rtrim",
    "split",
    "starts_with",
    "strpos",
    "substring",
    "to_utf8",
    "translate",
    "trim",
    "upper",
];

/// Those that follow `varchar::`.
const VARCHAR_METHODS: [&str; 2] = ["chr", "from_utf8"];

/// The first release that has those methods.
const FIRST_RELEASE: u32 = 482;

impl Binder<'_> {
    pub(crate) fn method_call(&mut self, call: &MethodCall, span: Span, scope: &Scope<'_>) -> Result<ExprId> {
        let receiver = if let Receiver::Value(value) = &call.receiver { Some(value) } else { None };
        let values = receiver.into_iter().chain(&call.args).filter(|arg| !matches!(arg.kind, ExprKind::Lambda { .. }));
        let args = self.exprs(values, scope)?;
        let name = call.method.folded();
        let is_plain = call.arg_names.is_empty() && args.len() == call.args.len() + usize::from(receiver.is_some());
        let is_known = is_plain
            && match &call.receiver {
                Receiver::Value(_) => STRING_METHODS.contains(&name.as_str()) && self.may_be_string(args[0]),
                Receiver::Type(ty) => {
                    VARCHAR_METHODS.contains(&name.as_str()) && ty.unqualified().is_some_and(|ty| ty.is("varchar"))
                }
            };
        if !is_known {
            let error = Error::new(Code::NotSupported, span, format!("The method {} is not known here", call.method));
            return Err(error.with_hint("call the function that does the same".to_owned()));
        }
        self.builtin(&name, &args)
    }

    /// Binds `a.b(..)` if `a` is a string and `b` one of its methods.
    pub(crate) fn method_of_column(&mut self, call: &Call, scope: &Scope<'_>) -> Result<Option<ExprId>> {
        let [receiver @ .., method] = &call.name.parts[..] else { return Ok(None) };
        if receiver.is_empty()
            || call.has_clauses()
            || !call.arg_names.is_empty()
            || self.context.pattern.is_some()
            || self.session.parse_options().release.is_some_and(|release| release < FIRST_RELEASE)
            || !STRING_METHODS.iter().any(|name| method.is(name))
        {
            return Ok(None);
        }
        let receiver: Vec<&Ident> = receiver.iter().collect();
        let found = self.resolve_name(&receiver, call.name.span, scope)?;
        let Some(receiver) = found.filter(|&value| self.may_be_string(value)) else { return Ok(None) };
        let mut args = self.exprs(&call.args, scope)?;
        args.insert(0, receiver);
        self.builtin(&method.folded(), &args).map(Some)
    }

    fn may_be_string(&self, value: ExprId) -> bool {
        matches!(self.plan.type_of(value), Type::Char(_) | Type::Varchar(_) | Type::Unresolved)
    }
}
