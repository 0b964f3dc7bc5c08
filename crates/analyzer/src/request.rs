//! Statements whose answer only the optimizer can give.

use plansight_plan::NodeId;
use plansight_syntax::ast::{ExplainFormat, ExplainType};

#[derive(Clone, Copy, Debug)]
pub enum Request {
    /// `root` is that of the explained statement, if it has a plan.
    Explain { root: Option<NodeId>, kind: ExplainType, format: ExplainFormat },
    /// SHOW STATS, for the columns of this `Output`.
    Statistics(NodeId),
}
