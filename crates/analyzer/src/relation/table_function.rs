//! Table functions.

use plansight_base::{Result, Span, bail};
use plansight_syntax::ast::{Nearest, TableFunctionCall};

use crate::binder::{Binder, Relation};
use crate::scope::Scope;

impl Binder<'_> {
    pub(super) fn table_function(&mut self, call: &TableFunctionCall, _: &Scope<'_>) -> Result<Relation> {
        bail!(NotSupported, call.span, "Table functions are not supported")
    }

    pub(super) fn nearest(&mut self, _: &Nearest, span: Span, _: &Scope<'_>) -> Result<Relation> {
        bail!(NotSupported, span, "NEAREST is not supported")
    }
}
