//! Moves each conjunct of a filter or join condition as close to the scans as it can go.
//!
//! The walk carries the conjuncts that are on their way down, in the order in which the query would evaluate them.
//! Each operator lets through those that commute with it; the rest become a filter above it.

mod conjuncts;
mod join_order;
mod joins;

use plansight_base::with_stack;
use plansight_plan::{
    Arm, Assignment, ColumnId, ColumnSet, ExprId, JoinKind, List, Mapper, Node, NodeId, Plan, SetOperator, Substitution,
};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::inlining::{Reads, is_pinned};
use crate::subqueries::map_subqueries;
use conjuncts::{Conjuncts, filter, split, treats_equals_alike};

/// Terms that may be rewritten, or carried down a level in bulk, in one plan. What it cannot pay for stays put.
/// Without it, a list of 100,000 items would be copied into each of 1,000 arms.
const BUDGET: usize = 2_000_000;

/// So many conjuncts pass each operator free, which keeps the cost linear in the size of the plan.
const FREE_CONJUNCTS: usize = 64;

pub(crate) fn run(plan: &mut Plan, root: NodeId, _: &mut Context<'_>) -> NodeId {
    Pusher { budget: BUDGET }.push(plan, root, Conjuncts::new())
}

struct Pusher {
    budget: usize,
}

impl Pusher {
    /// A plan for the rows of `id` that satisfy `conjuncts`, none of which is pinned.
    fn push(&mut self, plan: &mut Plan, id: NodeId, conjuncts: Conjuncts) -> NodeId {
        if !self.spend(conjuncts.len().saturating_sub(FREE_CONJUNCTS)) {
            let id = self.push(plan, id, Conjuncts::new());
            return filter(plan, id, conjuncts);
        }
        with_stack(|| {
            let id = self.push_in_subqueries(plan, id);
            self.push_through(plan, id, conjuncts)
        })
    }

    fn push_in_subqueries(&mut self, plan: &mut Plan, id: NodeId) -> NodeId {
        map_subqueries(plan, id, |plan, _, query| self.push(plan, query, Conjuncts::new()))
    }

    fn push_through(&mut self, plan: &mut Plan, id: NodeId, conjuncts: Conjuncts) -> NodeId {
        let (mut below, above) = match plan[id] {
            Node::Filter { input, predicate } => {
                let (mut movable, pinned) = conjuncts::of(plan, Some(predicate));
                movable.extend(conjuncts);
                let input = self.push(plan, input, movable);
                return filter(plan, input, pinned);
            }
            Node::Join { kind: JoinKind::Inner, .. } => return self.push_into_inner_joins(plan, id, conjuncts),
            Node::Join { kind, left, right, condition } => {
                return self.push_into_join(
                    plan,
                    joins::Join { kind, left, right, condition, lateral: false },
                    conjuncts,
                );
            }
            Node::Apply { kind, left, right, condition } => {
                return self.push_into_join(
                    plan,
                    joins::Join { kind, left, right, condition, lateral: true },
                    conjuncts,
                );
            }
            Node::SetOperation { operator, distinct, arms, columns } => {
                let compares_rows = distinct || operator != SetOperator::Union;
                let (below, above) = self.split_at_set_operation(plan, compares_rows, arms.len(), columns, conjuncts);
                let arms = plan.map_list(arms, |plan, arm| self.push_into_arm(plan, arm, columns, &below));
                let id = plan.add(Node::SetOperation { operator, distinct, arms, columns });
                return filter(plan, id, above);
            }
            _ if conjuncts.is_empty() => Default::default(),
            Node::Project { assignments, .. } => self.rewrite_over(plan, assignments, conjuncts, |_, _| true),
            Node::Aggregate { keys, sets, .. } => match keys_of_every_group(plan, keys, sets) {
                Some(shared) => {
                    let others = without(plan.outputs(id), &shared);
                    self.rewrite_over(plan, keys, conjuncts, |plan, conjunct| {
                        keeps_groups_whole(plan, conjunct, &shared, &others)
                    })
                }
                None => (Conjuncts::new(), conjuncts),
            },
            Node::Window { functions, .. } => {
                let shared = keys_of_every_partition(plan, functions);
                let others = without(plan.outputs(id), &shared);
                split(plan, conjuncts, |conjunct| keeps_groups_whole(plan, conjunct, &shared, &others))
            }
            Node::Mark { mark, .. } => split(plan, conjuncts, |conjunct| !plan.columns_of(conjunct).contains(mark)),
            Node::Sort { .. } => (conjuncts, Conjuncts::new()),
            // Which rows these give depends on the rows that they are given.
            Node::Offset { .. }
            | Node::Limit { .. }
            | Node::LimitWithTies { .. }
            | Node::Sample { .. }
            | Node::AssignUniqueId { .. }
            | Node::Match { .. }
            | Node::Recursive { .. }
            | Node::Write { .. }
            | Node::Output { .. } => (Conjuncts::new(), conjuncts),
            Node::Scan { .. }
            | Node::Values { .. }
            | Node::Unnest { .. }
            | Node::TableFunction { .. }
            | Node::PreviousRound { .. }
            | Node::Reference { .. } => (Conjuncts::new(), conjuncts),
        };
        let id = plan.map_inputs(id, |plan, input| self.push(plan, input, std::mem::take(&mut below)));
        filter(plan, id, above)
    }

    /// Splits conjuncts into those that `may_pass` and can be written over the definitions, so written, and the rest.
    fn rewrite_over(
        &mut self,
        plan: &mut Plan,
        assignments: List<Assignment>,
        conjuncts: Conjuncts,
        may_pass: impl Fn(&Plan, ExprId) -> bool,
    ) -> (Conjuncts, Conjuncts) {
        let mut read = ColumnSet::new();
        conjuncts.iter().for_each(|&conjunct| read.union_with(plan.columns_of(conjunct)));
        let definitions: FxHashMap<ColumnId, ExprId> = plan[assignments]
            .iter()
            .filter(|&&assignment| read.contains(assignment.column) && !plan.is_pass_through(assignment))
            .map(|assignment| (assignment.column, assignment.expr))
            .collect();
        let (passing, above) = split(plan, conjuncts, |conjunct| {
            may_pass(plan, conjunct) && self.can_inline(plan, conjunct, &definitions)
        });
        let mut substitution: Substitution = definitions.into_iter().collect();
        let mut below = Conjuncts::with_capacity(passing.len());
        for conjunct in passing {
            let rewritten = substitution.expr(plan, conjunct);
            below.extend(plan.conjuncts(rewritten));
        }
        (below, above)
    }

    fn can_inline(&mut self, plan: &Plan, conjunct: ExprId, definitions: &FxHashMap<ColumnId, ExprId>) -> bool {
        let inlined =
            || plan.columns_of(conjunct).iter().filter_map(|column| Some((column, *definitions.get(&column)?)));
        let added_terms: usize = inlined().map(|(_, definition)| plan.size_of(definition) as usize).sum();
        if added_terms == 0 {
            return true;
        }
        if !self.spend(plan.size_of(conjunct) as usize + added_terms) {
            return false;
        }
        let reads = Reads::of(plan, [conjunct]);
        inlined().all(|(column, definition)| !is_pinned(plan, definition) && reads.allow(plan, column, definition))
    }

    fn split_at_set_operation(
        &mut self,
        plan: &Plan,
        compares_rows: bool,
        arm_count: usize,
        columns: List<ColumnId>,
        conjuncts: Conjuncts,
    ) -> (Conjuncts, Conjuncts) {
        let compared = if compares_rows { plan[columns].iter().copied().collect() } else { ColumnSet::new() };
        split(plan, conjuncts, |conjunct| {
            treats_equals_alike(plan, conjunct, &compared)
                && self.spend((plan.size_of(conjunct) as usize).saturating_mul(arm_count))
        })
    }

    fn push_into_arm(&mut self, plan: &mut Plan, arm: Arm, columns: List<ColumnId>, conjuncts: &[ExprId]) -> Arm {
        let width = if conjuncts.is_empty() { 0 } else { columns.len() };
        let mut substitution: Substitution =
            (0..width).map(|index| (plan[columns][index], plan.column(plan[arm.columns][index]))).collect();
        let conjuncts = conjuncts.iter().map(|&conjunct| substitution.expr(plan, conjunct)).collect();
        Arm { input: self.push(plan, arm.input, conjuncts), ..arm }
    }

    fn spend(&mut self, terms: usize) -> bool {
        self.budget.checked_sub(terms).map(|left| self.budget = left).is_some()
    }
}

/// The keys that every grouping set has. `None` if some set is empty: it gives a row even when it gets none.
fn keys_of_every_group(plan: &Plan, keys: List<Assignment>, sets: List<List<ColumnId>>) -> Option<ColumnSet> {
    if keys.is_empty() || plan[sets].iter().any(|set| set.is_empty()) {
        return None;
    }
    let mut shared: ColumnSet = plan[keys].iter().map(|key| key.column).collect();
    plan[sets].iter().for_each(|&set| shared.intersect_with(&plan[set].iter().copied().collect()));
    Some(shared)
}

fn keys_of_every_partition(plan: &Plan, functions: List<Assignment>) -> ColumnSet {
    let partitions = plan[functions].iter().map(|function| {
        let keys = plan.call_parts(function.expr).over.map_or(&[][..], |over| over.partition_by);
        keys.iter().filter_map(|&key| plan.as_column(key)).collect::<ColumnSet>()
    });
    let shared = partitions.reduce(|mut shared, keys| {
        shared.intersect_with(&keys);
        shared
    });
    shared.unwrap_or_default()
}

/// Whether a conjunct keeps either all of the rows that agree on `keys`, or none.
fn keeps_groups_whole(plan: &Plan, conjunct: ExprId, keys: &ColumnSet, others: &ColumnSet) -> bool {
    !plan.columns_of(conjunct).intersects(others) && treats_equals_alike(plan, conjunct, keys)
}

fn without(all: &ColumnSet, some: &ColumnSet) -> ColumnSet {
    let mut rest = all.clone();
    rest.subtract(some);
    rest
}
