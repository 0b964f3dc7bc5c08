//! SQL routines.

use std::sync::Arc;

use plansight_base::{Result, Span, bail};
use plansight_catalog::Overloads;
use plansight_plan::ExprId;
use plansight_syntax::ast::{MethodCall, QualifiedName, Query};

use crate::binder::Binder;
use crate::scope::Scope;

/// The functions of `WITH FUNCTION`.
#[derive(Default)]
pub(crate) struct InlineFunctions;

impl Binder<'_> {
    /// Binds a query's `WITH SESSION` and `WITH FUNCTION`.
    pub(crate) fn query_settings(&mut self, query: &Query) -> Result<()> {
        match query.functions.first() {
            Some(function) => bail!(NotSupported, function.span, "Inline functions are not supported"),
            None => Ok(()),
        }
    }

    /// The inline or catalog function that `name` means, if any.
    pub(crate) fn routine(&self, _: &QualifiedName) -> Result<Option<Arc<Overloads>>> {
        Ok(None)
    }

    pub(crate) fn method_call(&mut self, _: &MethodCall, span: Span, _: &Scope<'_>) -> Result<ExprId> {
        bail!(NotSupported, span, "Method calls are not supported")
    }
}
