//! Pushes conjuncts into joins.

use plansight_base::with_stack;
use plansight_plan::{ColumnSet, ExprId, JoinKind, Node, NodeId, Plan};
use rustc_hash::FxHashMap;

use super::Pusher;
use super::conjuncts::{self, Conjuncts, filter, split};
use super::join_order::{Inputs, join_order};
use crate::inlining::is_pinned;

/// An outer or a lateral join. Neither changes its place among other joins.
pub(super) struct Join {
    pub(super) kind: JoinKind,
    pub(super) left: NodeId,
    pub(super) right: NodeId,
    pub(super) condition: Option<ExprId>,
    pub(super) lateral: bool,
}

impl Pusher {
    /// A conjunct from above enters only a side that is never padded with NULLs, which it would have had to see.
    /// One from ON enters only a side whose unmatched rows are dropped anyway.
    pub(super) fn push_into_join(&mut self, plan: &mut Plan, join: Join, above: Conjuncts) -> NodeId {
        let Join { kind, left, right, condition, lateral } = join;
        let (mut on, pinned) = conjuncts::of(plan, condition);
        let avoiding = |side: NodeId, conjuncts: Conjuncts| {
            split(plan, conjuncts, |conjunct| !plan.columns_of(conjunct).intersects(plan.outputs(side)))
        };
        let ((into_left, above), (into_right, mut on)) = match kind {
            JoinKind::Inner => {
                on.extend(above);
                let (into_left, on) = avoiding(right, on);
                ((into_left, Conjuncts::new()), avoiding(left, on))
            }
            JoinKind::Left | JoinKind::Semi | JoinKind::Anti | JoinKind::Single => {
                (avoiding(right, above), avoiding(left, on))
            }
            JoinKind::Right if !lateral => {
                let ((into_left, on), (into_right, above)) = (avoiding(right, on), avoiding(left, above));
                ((into_left, above), (into_right, on))
            }
            JoinKind::Right | JoinKind::Full => ((Conjuncts::new(), above), (Conjuncts::new(), on)),
        };
        on.extend(pinned);
        let (left, right) = (self.push(plan, left, into_left), self.push(plan, right, into_right));
        let condition = conjuncts::condition(plan, on);
        let id = plan.add(match lateral {
            true => Node::Apply { kind, left, right, condition },
            false => Node::Join { kind, left, right, condition },
        });
        filter(plan, id, above)
    }

    /// Takes a chain of inner joins apart, and joins its inputs again with each conjunct at its first possible place.
    pub(super) fn push_into_inner_joins(&mut self, plan: &mut Plan, id: NodeId, above: Conjuncts) -> NodeId {
        let mut chain = Chain::default();
        chain.add_join(plan, id);
        let Chain { inputs, mut movable, pinned } = chain;
        movable.extend(above);

        let mut local = vec![Conjuncts::new(); inputs.len()];
        let (mut links, mut linked) = (Conjuncts::new(), Vec::new());
        for (conjunct, read) in movable.iter().zip(inputs_read(plan, &inputs, &movable)) {
            match *read {
                [] => local[0].push(*conjunct),
                [only] => local[only].push(*conjunct),
                _ => {
                    links.push(*conjunct);
                    linked.push(read);
                }
            }
        }
        let inputs: Vec<_> =
            inputs.into_iter().zip(local).map(|(input, local)| self.push(plan, input, local)).collect();

        let steps = join_order(inputs.len(), &linked);
        let mut left = inputs[steps[0].input];
        for step in &steps[1..] {
            let condition = conjuncts::condition(plan, step.links.iter().map(|&link| links[link]).collect());
            left = plan.add(Node::Join { kind: JoinKind::Inner, left, right: inputs[step.input], condition });
        }
        filter(plan, left, pinned)
    }
}

/// Inner joins that can be reordered among themselves.
#[derive(Default)]
struct Chain {
    inputs: Vec<NodeId>,
    movable: Conjuncts,
    /// Only the topmost join has any.
    pinned: Conjuncts,
}

impl Chain {
    fn add_join(&mut self, plan: &mut Plan, id: NodeId) {
        let Node::Join { left, right, condition, .. } = plan[id] else { return };
        for (input, is_left) in [(left, true), (right, false)] {
            let continues = match plan[input] {
                Node::Join { kind: JoinKind::Inner, condition: None, .. } => true,
                // A join on the right with its own condition was grouped on purpose.
                Node::Join { kind: JoinKind::Inner, condition: Some(on), .. } => is_left && !is_pinned(plan, on),
                _ => false,
            };
            if continues { with_stack(|| self.add_join(plan, input)) } else { self.inputs.push(input) }
        }
        let (movable, pinned) = conjuncts::of(plan, condition);
        self.movable.extend(movable);
        self.pinned.extend(pinned);
    }
}

/// For each conjunct, the places in `inputs` of those whose columns it reads.
fn inputs_read(plan: &Plan, inputs: &[NodeId], conjuncts: &[ExprId]) -> Vec<Inputs> {
    let mut read = ColumnSet::new();
    conjuncts.iter().for_each(|&conjunct| read.union_with(plan.columns_of(conjunct)));
    let mut owners = FxHashMap::default();
    for (place, &input) in inputs.iter().enumerate() {
        let mut columns = plan.outputs(input).clone();
        columns.intersect_with(&read);
        owners.extend(columns.iter().map(|column| (column, place)));
    }
    let places_of = |&conjunct: &ExprId| {
        let mut places: Inputs =
            plan.columns_of(conjunct).iter().filter_map(|column| owners.get(&column).copied()).collect();
        places.sort_unstable();
        places.dedup();
        places
    };
    conjuncts.iter().map(places_of).collect()
}
