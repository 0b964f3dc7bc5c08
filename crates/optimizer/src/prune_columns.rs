//! Drops the columns that nothing reads, and with them the work of reading or computing them.
//!
//! The walk carries the columns that are needed from a node. The node may still give more, such as a filter's own.

use plansight_base::with_stack;
use plansight_plan::{Arm, ColumnId, ColumnSet, List, Node, NodeId, Plan, Pooled, SetOperator, SubqueryKind};

use crate::Context;
use crate::subqueries::map_subqueries;

pub(crate) fn run(plan: &mut Plan, root: NodeId, _: &mut Context<'_>) -> NodeId {
    prune(plan, root, plan.outputs(root).clone())
}

fn prune(plan: &mut Plan, id: NodeId, needed: ColumnSet) -> NodeId {
    with_stack(|| {
        let narrowed = narrow(plan, plan[id], &needed);
        let id = if narrowed == plan[id] { id } else { plan.add(narrowed) };
        // Subqueries come before the inputs, because a pruned subquery may read fewer of their columns.
        let id = map_subqueries(plan, id, |plan, kind, query| {
            let needed = if kind == SubqueryKind::Exists { ColumnSet::new() } else { plan.outputs(query).clone() };
            prune(plan, query, needed)
        });
        prune_inputs(plan, id, needed)
    })
}

/// The node without those of its own columns that are not needed and do not affect its rows.
fn narrow(plan: &mut Plan, mut node: Node, needed: &ColumnSet) -> Node {
    match &mut node {
        Node::Scan { columns, .. } => retain(plan, columns, |_, scanned| needed.contains(scanned.column)),
        Node::Values { columns, rows: _, cells } => {
            let kept = retain_columns(plan, columns, needed);
            retain(plan, cells, |index, _| kept[index % kept.len()]);
        }
        Node::Unnest { ordinality, .. } => *ordinality = ordinality.filter(|&column| needed.contains(column)),
        Node::Project { assignments, .. } | Node::Window { functions: assignments, .. } => {
            retain(plan, assignments, |_, assignment| needed.contains(assignment.column));
        }
        Node::Aggregate { input: _, keys, sets, aggregates } => {
            retain(plan, aggregates, |_, aggregate| needed.contains(aggregate.column));
            if keys.is_empty() && sets.is_empty() && aggregates.is_empty() {
                return Node::Values { columns: List::EMPTY, rows: 1, cells: List::EMPTY };
            }
        }
        Node::SetOperation { operator: SetOperator::Union, distinct: false, arms, columns } => {
            let kept = retain_columns(plan, columns, needed);
            *arms = plan.map_list(*arms, |plan, mut arm| {
                retain(plan, &mut arm.columns, |index, _| kept[index]);
                arm
            });
        }
        // These compare whole rows, or give their columns by position.
        Node::SetOperation { .. }
        | Node::Recursive { .. }
        | Node::PreviousRound { .. }
        | Node::Reference { .. }
        | Node::TableFunction { .. }
        | Node::Mark { .. }
        | Node::AssignUniqueId { .. }
        | Node::Match { .. }
        | Node::Write { .. }
        | Node::Output { .. } => {}
        // These have no columns of their own.
        Node::Filter { .. }
        | Node::Join { .. }
        | Node::Apply { .. }
        | Node::Sort { .. }
        | Node::Offset { .. }
        | Node::Limit { .. }
        | Node::LimitWithTies { .. }
        | Node::Sample { .. } => {}
    }
    node
}

fn prune_inputs(plan: &mut Plan, id: NodeId, from_above: ColumnSet) -> NodeId {
    let node = plan[id];
    let mut needed = if node.keeps_input_columns() { from_above } else { ColumnSet::new() };
    plan.for_each_expr(node, |expr| needed.union_with(plan.columns_of(expr)));
    let pruned = match node {
        Node::SetOperation { operator, distinct, arms, columns } => {
            Node::SetOperation { operator, distinct, arms: plan.map_list(arms, prune_arm), columns }
        }
        Node::Recursive { anchor, step, distinct, columns } => {
            Node::Recursive { anchor: prune_arm(plan, anchor), step: prune_arm(plan, step), distinct, columns }
        }
        Node::Apply { kind, left, right, condition } => {
            let right = prune_input(plan, right, &needed);
            needed.union_with(&plan.properties(right).outer);
            Node::Apply { kind, left: prune_input(plan, left, &needed), right, condition }
        }
        Node::Output { input, columns, names } => {
            Node::Output { input: prune_arm(plan, Arm { input, columns }).input, columns, names }
        }
        Node::Window { input, functions } if functions.is_empty() => return prune(plan, input, needed),
        Node::Reference { .. } => node,
        _ => return plan.map_inputs(id, |plan, input| prune_input(plan, input, &needed)),
    };
    if pruned == node { id } else { plan.add(pruned) }
}

fn prune_input(plan: &mut Plan, input: NodeId, needed: &ColumnSet) -> NodeId {
    let mut own = plan.outputs(input).clone();
    own.intersect_with(needed);
    prune(plan, input, own)
}

fn prune_arm(plan: &mut Plan, arm: Arm) -> Arm {
    Arm { input: prune(plan, arm.input, plan[arm.columns].iter().copied().collect()), ..arm }
}

/// Keeps the needed columns, and says for each place whether it was kept.
fn retain_columns(plan: &mut Plan, columns: &mut List<ColumnId>, needed: &ColumnSet) -> Vec<bool> {
    let kept: Vec<_> = plan[*columns].iter().map(|&column| needed.contains(column)).collect();
    retain(plan, columns, |index, _| kept[index]);
    kept
}

fn retain<T: Pooled>(plan: &mut Plan, list: &mut List<T>, keep: impl Fn(usize, T) -> bool) {
    let items = plan[*list].iter().copied().enumerate();
    let kept: Vec<_> = items.filter_map(|(index, item)| keep(index, item).then_some(item)).collect();
    if kept.len() < list.len() {
        *list = plan.list(kept);
    }
}
