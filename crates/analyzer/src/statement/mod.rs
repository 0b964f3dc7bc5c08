//! Binds each kind of statement.

use plansight_base::{Result, bail};
use plansight_plan::NodeId;
use plansight_syntax::ast::{self, Statement};

use crate::StatementKind;
use crate::binder::Binder;

impl Binder<'_> {
    /// The statement's kind, and the root of its plan if it has one.
    pub(crate) fn statement(&mut self, statement: &Statement) -> Result<(StatementKind, Option<NodeId>)> {
        match &statement.kind {
            ast::StatementKind::Query(query) => Ok((StatementKind::Query, Some(self.result_query(query)?))),
            _ => bail!(NotSupported, statement.span, "Only queries are supported"),
        }
    }
}
