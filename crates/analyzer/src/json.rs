//! SQL/JSON.

use plansight_base::{Result, Span, bail};
use plansight_plan::ExprId;
use plansight_syntax::ast::{Expr, JsonTable};

use crate::binder::{Binder, Relation};
use crate::scope::Scope;

impl Binder<'_> {
    pub(crate) fn json_function(&mut self, expr: &Expr, _: &Scope<'_>) -> Result<ExprId> {
        bail!(NotSupported, expr.span, "SQL/JSON is not supported")
    }

    pub(crate) fn json_table(&mut self, _: &JsonTable, span: Span, _: &Scope<'_>) -> Result<Relation> {
        bail!(NotSupported, span, "JSON_TABLE is not supported")
    }
}
