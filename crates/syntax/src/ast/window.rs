//! Windows and their frames.

use plansight_base::Span;

use super::{Expr, Ident, Measure, OrderBy, PatternSearch, RowPattern, SkipTo, Subset, VariableDefinition};

/// What follows `OVER`.
#[derive(Clone, Debug, PartialEq)]
pub enum Window {
    Named(Ident),
    Spec(Box<WindowSpec>),
}

/// One entry of the WINDOW clause.
#[derive(Clone, Debug, PartialEq)]
pub struct WindowDefinition {
    pub name: Ident,
    pub spec: WindowSpec,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WindowSpec {
    /// The named window that this one refines.
    pub base: Option<Ident>,
    pub partition_by: Vec<Expr>,
    pub order_by: Option<OrderBy>,
    pub frame: Option<Box<Frame>>,
    /// What lies between the parentheses. If nothing does, it is empty and starts at the closing one.
    pub span: Span,
}

/// A frame, with the row pattern clauses that may surround it.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub measures: Vec<Measure>,
    pub unit: FrameUnit,
    pub start: FrameBound,
    /// Present if `BETWEEN` was written.
    pub end: Option<FrameBound>,
    pub skip_to: Option<SkipTo>,
    pub search: Option<PatternSearch>,
    pub pattern: Option<RowPattern>,
    pub subsets: Vec<Subset>,
    pub definitions: Vec<VariableDefinition>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FrameBound {
    pub kind: FrameBoundKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FrameBoundKind {
    UnboundedPreceding,
    Preceding(Expr),
    CurrentRow,
    Following(Expr),
    UnboundedFollowing,
}

impl FrameBound {
    pub fn offset(&self) -> Option<&Expr> {
        match &self.kind {
            FrameBoundKind::Preceding(offset) | FrameBoundKind::Following(offset) => Some(offset),
            FrameBoundKind::UnboundedPreceding | FrameBoundKind::CurrentRow | FrameBoundKind::UnboundedFollowing => {
                None
            }
        }
    }
}
