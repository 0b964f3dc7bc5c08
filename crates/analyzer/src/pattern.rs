//! Row pattern recognition.

use plansight_base::{Result, Span, bail};
use plansight_plan::ExprId;
use plansight_syntax::ast::{Expr, Frame, Ident, MatchRecognize, Window};

use crate::binder::{Binder, Relation};
use crate::scope::Scope;

/// The labels that MEASURES and DEFINE can use.
pub(crate) struct PatternContext;

/// The row pattern of a window.
#[derive(Clone)]
pub(crate) struct WindowPattern {
    /// They follow the offsets among the frame's arguments.
    pub(crate) clauses: Vec<ExprId>,
}

impl Binder<'_> {
    pub(crate) fn match_recognize(&mut self, _: &MatchRecognize, span: Span, _: &Scope<'_>) -> Result<Relation> {
        bail!(NotSupported, span, "MATCH_RECOGNIZE is not supported")
    }

    /// Binds `expr` if it has another meaning inside a row pattern.
    pub(crate) fn pattern_expr(&mut self, _: &Expr, _: &Scope<'_>) -> Result<Option<ExprId>> {
        Ok(None)
    }

    pub(crate) fn window_pattern(&mut self, frame: &Frame, _: &Scope<'_>) -> Result<Option<WindowPattern>> {
        match &frame.pattern {
            Some(pattern) => bail!(NotSupported, pattern.span, "Row patterns are not supported"),
            None => Ok(None),
        }
    }

    pub(crate) fn measure(&mut self, _: &Ident, _: &Window, span: Span, _: &Scope<'_>) -> Result<ExprId> {
        bail!(NotSupported, span, "Row patterns are not supported")
    }
}
