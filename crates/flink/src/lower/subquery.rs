//! The joins that subqueries became, in the operators that Flink has for them.

use plansight_base::Result;
use plansight_catalog::Type;
use plansight_plan::{Assignment, ColumnId, ColumnSet, ExprId, JoinKind, Node, NodeId, Op};

use super::{Lowering, unsupported};
use crate::OperatorId;
use crate::keys::is_unique;

impl Lowering<'_> {
    /// A filter that holds `x NOT IN (query)` is an anti join in which a NULL matches. It takes that out of `terms`.
    pub(super) fn not_in(
        &mut self,
        input: NodeId,
        terms: &mut Vec<ExprId>,
        needed: &ColumnSet,
    ) -> Result<Option<OperatorId>> {
        let Node::Mark { left, right, comparison, condition, mark } = self.plan[input] else { return Ok(None) };
        let negates =
            |term: ExprId| self.plan.op(term) == Op::Not && self.plan.as_column(self.plan.args(term)[0]) == Some(mark);
        let rest: Vec<_> = terms.iter().copied().filter(|&term| !negates(term)).collect();
        let mut needed = needed.clone();
        needed.union_with(&self.read_by(rest.iter().copied()));
        if rest.len() == terms.len() || needed.contains(mark) {
            return Ok(None);
        }
        *terms = rest;
        let read = || comparison.into_iter().chain(condition);
        let inputs = [self.input_for(left, &needed, read())?, self.input_for(right, &needed, read())?];
        let mut matching = condition.map(|condition| self.plan.conjuncts(condition).to_vec()).unwrap_or_default();
        if let Some(comparison) = comparison {
            let values = self.plan.args(comparison).to_vec();
            let nullable = values.into_iter().filter(|&value| !self.plan.columns_of(value).is_subset(&self.never_null));
            let nullable: Vec<_> = nullable.collect();
            let mut ways: Vec<_> =
                nullable.iter().map(|&value| self.plan.expr(Op::IsNull, &[value], Type::Boolean)).collect();
            ways.push(comparison);
            matching
                .insert(0, if nullable.is_empty() { comparison } else { self.plan.expr(Op::Or, &ways, Type::Boolean) });
        }
        self.join_lowered(JoinKind::Anti, inputs, matching).map(Some)
    }

    /// IN or EXISTS as a value: a left join with the distinct right rows.
    pub(super) fn mark(&mut self, id: NodeId, needed: &ColumnSet) -> Result<OperatorId> {
        let Node::Mark { left, right, comparison, condition, mark } = self.plan[id] else {
            return Err(unsupported("This is no subquery"));
        };
        let terms: Vec<_> = comparison.into_iter().chain(condition).flat_map(|it| self.plan.conjuncts(it)).collect();
        let (left, right) =
            (self.input_for(left, needed, terms.clone())?, self.input_for(right, needed, terms.clone())?);
        let (found, yes) = (self.plan.add_column("i".into(), Type::Boolean), self.plan.boolean(true));
        let keys = self.read_of(right, &terms);
        let any = Assignment { column: found, expr: self.aggregate_call("min", &[yes], Type::Boolean) };
        let (distinct, _) = self.grouped(right, &keys, &[any], None)?;
        let right = self.group_aggregate(distinct)?;
        let joined = self.join_lowered(JoinKind::Left, [left, right], terms)?;
        let found = self.plan.column(found);
        let missing = self.plan.expr(Op::IsNull, &[found], Type::Boolean);
        let mut outputs = self.all_of(joined);
        outputs.push((self.field(mark), self.plan.expr(Op::Not, &[missing], Type::Boolean)));
        self.calc(joined, outputs, None)
    }

    /// A scalar subquery, whose rows an aggregate checks to be at most one for each key.
    pub(super) fn scalar_join(&mut self, [left, mut right]: [OperatorId; 2], terms: Vec<ExprId>) -> Result<OperatorId> {
        let keys = self.read_of(right, &terms);
        let is_key = |column: ColumnId| keys.iter().any(|key| key.column == column);
        let fields = self.physical[right].fields.clone();
        let places: Vec<_> = (0..fields.len()).filter(|&at| is_key(fields[at].column)).collect();
        if !is_unique(&self.physical[right].unique_keys, &places) {
            let single = |column: ColumnId| {
                let value = self.plan.column(column);
                Assignment { column, expr: self.aggregate_call("single_value", &[value], self.plan[column].ty.clone()) }
            };
            let calls: Vec<_> =
                fields.iter().map(|field| field.column).filter(|&column| !is_key(column)).map(single).collect();
            let (grouped, _) = self.grouped(right, &keys, &calls, None)?;
            right = self.group_aggregate(grouped)?;
        }
        self.join_lowered(JoinKind::Left, [left, right], terms)
    }

    /// The fields of `input` that `terms` read, as keys.
    fn read_of(&mut self, input: OperatorId, terms: &[ExprId]) -> Vec<Assignment> {
        let read = self.read_by(terms.iter().copied());
        let columns =
            self.physical[input].fields.iter().map(|field| field.column).filter(|&column| read.contains(column));
        columns.map(|column| self.plan.pass_through(column)).collect()
    }
}
