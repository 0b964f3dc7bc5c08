//! What is known of a node from the moment it is made.

use crate::{ColumnSet, Flags, Node, Plan};

#[derive(Clone, Debug, Default)]
pub struct Properties {
    pub outputs: ColumnSet,
    /// Columns of an enclosing query that the node, or anything below it, reads.
    pub outer: ColumnSet,
    /// Nodes at and below this one, counting a shared definition at each use. It saturates.
    pub expanded_size: u32,
    /// False if two evaluations can differ because of a random function or a sample.
    pub deterministic: bool,
    /// Whether one of the node's own expressions holds a subquery.
    pub has_subquery: bool,
    /// Whether there is a subquery or a lateral join at or below it.
    pub has_nested_query: bool,
}

impl Properties {
    pub(crate) fn of(plan: &Plan, node: Node) -> Self {
        let mut own = Self { expanded_size: 1, deterministic: !matches!(node, Node::Sample { .. }), ..Self::default() };
        plan.for_each_expr(node, |expr| {
            own.outer.union_with(plan.columns_of(expr));
            own.expanded_size = own.expanded_size.saturating_add(plan.subquery_size(expr));
            own.deterministic &= !plan.has(expr, Flags::NONDETERMINISTIC);
            own.has_subquery |= plan.has(expr, Flags::SUBQUERY);
        });
        own.has_nested_query = own.has_subquery || matches!(node, Node::Apply { .. });
        plan.for_each_input(node, |input| own.outer.subtract(plan.outputs(input)));
        plan.for_each_input(node, |input| {
            let below = plan.properties(input);
            own.outer.union_with(&below.outer);
            own.expanded_size = own.expanded_size.saturating_add(below.expanded_size);
            own.deterministic &= below.deterministic;
            own.has_nested_query |= below.has_nested_query;
            if node.keeps_input_columns() && node.probed_input() != Some(input) {
                own.outputs.union_with(&below.outputs);
            }
        });
        if let Node::Apply { left, .. } = node {
            own.outer.subtract(plan.outputs(left));
        }
        plan.for_each_listed_column(node, |column| own.outputs.insert(column));
        own
    }
}
