//! The arena that holds physical operators.

use std::ops::{Index, IndexMut};

use plansight_plan::{ColumnSet, NodeId, Plan};
use smallvec::SmallVec;

use crate::operator::Operator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct StepId(u32);

impl StepId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An operator in its place in the plan.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub operator: Operator,
    pub inputs: SmallVec<[StepId; 4]>,
    /// The columns that it hands on: those it could give which something above reads.
    pub outputs: ColumnSet,
    /// The logical node that it ends, or is the partial step of.
    pub origin: Option<NodeId>,
}

impl Step {
    pub(crate) fn new(operator: Operator, inputs: &[StepId], outputs: ColumnSet) -> Self {
        Self { operator, inputs: SmallVec::from_slice(inputs), outputs, origin: None }
    }
}

/// Each step comes after its inputs, and the root is last.
#[derive(Clone, Debug)]
pub(crate) struct Steps(Vec<Step>);

impl Steps {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    pub(crate) fn push(&mut self, step: Step) -> StepId {
        self.0.push(step);
        self.root()
    }

    pub(crate) fn root(&self) -> StepId {
        StepId(self.0.len() as u32 - 1)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn ids(&self) -> impl DoubleEndedIterator<Item = StepId> + use<> {
        (0..self.0.len() as u32).map(StepId)
    }

    pub(crate) fn into_vec(self) -> Vec<Step> {
        self.0
    }

    /// Every column that `operator` could give over these inputs.
    pub(crate) fn available(&self, plan: &Plan, operator: Operator, inputs: &[StepId]) -> ColumnSet {
        let mut columns = ColumnSet::new();
        for (_, &input) in inputs.iter().enumerate().filter(|&(place, _)| operator.passes(place)) {
            columns.union_with(&self[input].outputs);
        }
        operator.for_each_listed(plan, |column| columns.insert(column));
        columns
    }
}

impl Index<StepId> for Steps {
    type Output = Step;

    fn index(&self, id: StepId) -> &Step {
        &self.0[id.index()]
    }
}

impl IndexMut<StepId> for Steps {
    fn index_mut(&mut self, id: StepId) -> &mut Step {
        &mut self.0[id.index()]
    }
}
