//! What `explain` is asked for.

use crate::OptimizerOptions;

/// How far [`Session::explain`](crate::Session::explain) compiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// The syntax tree, which needs no metadata.
    Ast,
    /// The typed plan, as the statement is written.
    Logical,
    /// The plan after the optimizer.
    #[default]
    Optimized,
    /// The fragments that a cluster would run. Not for Flink.
    Distributed,
    /// The job graph that Flink would run. Only for Flink.
    Job,
}

/// A [`Stage`], and what to add to its plan. A stage alone converts into this.
///
/// ```
/// use plansight::{ExplainOptions, Session, Stage};
///
/// let mut options = ExplainOptions::from(Stage::Distributed);
/// options.io = true;
/// let explanation = Session::default().explain("SELECT count(*) FROM tpch.sf1.orders", options)?;
/// assert_eq!(explanation.fragments.len(), 2);
/// assert_eq!(explanation.io.unwrap().inputs[0].rows, Some(1_500_000.0));
/// # Ok::<(), plansight::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExplainOptions {
    /// How far to compile. [`Stage::Ast`] takes no notice of the other options.
    pub stage: Stage,
    /// Gives each operator an [`Estimate`](super::Estimate).
    pub costs: bool,
    /// Fills [`Explanation::io`](crate::Explanation::io).
    pub io: bool,
    /// Fills [`Explanation::trace`](crate::Explanation::trace).
    pub trace: bool,
    /// How to optimize.
    pub optimizer: OptimizerOptions,
}

impl From<Stage> for ExplainOptions {
    fn from(stage: Stage) -> Self {
        Self { stage, ..Self::default() }
    }
}
