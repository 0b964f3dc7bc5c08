//! What a FROM clause holds.

use super::prelude::*;
use super::query::{condition, grouping_set};

/// The order in which the grammar lets clauses follow a relation.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Primary,
    Aliased,
    Matched,
    MatchedAndAliased,
    Sampled,
    Joined,
}

fn stage(relation: &Relation) -> Stage {
    match &relation.kind {
        RelationKind::Aliased(aliased) if matches!(aliased.input.kind, RelationKind::MatchRecognize(_)) => {
            Stage::MatchedAndAliased
        }
        RelationKind::Aliased(_) => Stage::Aliased,
        RelationKind::MatchRecognize(_) => Stage::Matched,
        RelationKind::Sampled(_) => Stage::Sampled,
        RelationKind::Join(_) => Stage::Joined,
        _ => Stage::Primary,
    }
}

impl Print for Relation {
    fn print(&self, out: &mut Document<'_>) {
        let input = |input| parens_if(stage(input) >= stage(self), input);
        with_stack(|| match &self.kind {
            RelationKind::Table { name, period } => out.put((name, period)),
            RelationKind::Pivot(_) | RelationKind::Unpivot(_) | RelationKind::Shared => {}
            RelationKind::Subquery(query) => out.put(parens(query)),
            RelationKind::Lateral(query) => out.put(("LATERAL", parens(query))),
            RelationKind::Unnest { values, with_ordinality } => {
                out.put((call("UNNEST", list(values)), when(*with_ordinality, "WITH ORDINALITY")));
            }
            RelationKind::TableFunction(function) => out.put(("TABLE", suffix(function))),
            RelationKind::JsonTable(table) => out.put(table),
            RelationKind::Nearest(nearest) => {
                let matching = (Break::Line, "MATCH", &nearest.condition);
                out.put(("NEAREST", parens(("FROM", &nearest.input, condition("WHERE", &nearest.filter), matching))));
            }
            RelationKind::Aliased(aliased) => out.put((input(&aliased.input), &aliased.alias)),
            RelationKind::MatchRecognize(matching) => out.put((input(&matching.input), matching)),
            RelationKind::Sampled(sampled) => {
                out.put((input(&sampled.input), "TABLESAMPLE", sampled.method, parens(&sampled.percentage)));
            }
            RelationKind::Join(join) => {
                let natural = when(matches!(join.criteria, Some(JoinCriteria::Natural)), "NATURAL");
                out.put((&join.left, Break::Line, natural, join.kind, "JOIN", input(&join.right)));
                match &join.criteria {
                    Some(JoinCriteria::On(condition)) => out.put(on(condition)),
                    Some(JoinCriteria::Using(columns)) => out.put(("USING", tuple(columns))),
                    Some(JoinCriteria::Natural) | None => {}
                }
            }
        });
    }
}

pub(super) fn on(condition: &Expr) -> impl Print {
    group(indent((Break::Line, "ON", condition)))
}

impl Print for Period {
    fn print(&self, out: &mut Document<'_>) {
        out.put(("FOR", self.kind, if self.before { "BEFORE" } else { "AS OF" }, Operand::value(&self.value)));
    }
}

impl Print for TableFunctionCall {
    fn print(&self, out: &mut Document<'_>) {
        if self.args.is_empty() && self.copartition.is_empty() {
            return out.put((&self.name, tight("( )")));
        }
        let copartition: Vec<_> = self.copartition.iter().map(|tables| tuple(tables)).collect();
        out.put(call(&self.name, (list(&self.args), clause("COPARTITION", &copartition))));
    }
}

impl Print for TableFunctionArgument {
    fn print(&self, out: &mut Document<'_>) {
        out.put(self.name.as_ref().map(|name| (name, "=>")));
        match &self.value {
            TableFunctionValue::Scalar(value) => out.put(Operand(value, Level::Lambda).not_after(&["descriptor"])),
            TableFunctionValue::Table(table) => out.put(table),
            TableFunctionValue::Descriptor { fields: None, .. } => out.put(("CAST", suffix("NULL AS DESCRIPTOR"))),
            TableFunctionValue::Descriptor { fields: Some(fields), .. } => out.put(call("DESCRIPTOR", list(fields))),
        }
    }
}

impl Print for DescriptorField {
    fn print(&self, out: &mut Document<'_>) {
        out.put((&self.name, &self.data_type));
    }
}

impl Print for TableArgument {
    fn print(&self, out: &mut Document<'_>) {
        let (input, alias) = match &self.input.kind {
            RelationKind::Aliased(aliased) => (&aliased.input, Some(&aliased.alias)),
            _ => (&self.input, None),
        };
        match &input.kind {
            RelationKind::Subquery(query) => out.put(call("TABLE", query)),
            _ => out.put(("TABLE", suffix(input))),
        }
        let partition_by = self.partition_by.as_ref().map(|keys| (Break::Line, "PARTITION BY", grouping_set(keys)));
        let order_by = self.order_by.as_ref().map(|order_by| (Break::Line, "ORDER BY", tuple(&order_by.items)));
        out.put((alias, group(indent((partition_by, after(Break::Line, &self.when_empty), order_by)))));
    }
}

impl Print for WhenEmpty {
    fn print(&self, out: &mut Document<'_>) {
        out.put((if self.keep { "KEEP" } else { "PRUNE" }, "WHEN EMPTY"));
    }
}

keywords! {
    JoinKind { Cross => "CROSS", Inner => "INNER", Left => "LEFT", Right => "RIGHT", Full => "FULL", Semi => "SEMI", Anti => "ANTI" }
    PeriodKind { Timestamp => "TIMESTAMP", Version => "VERSION", SystemTime => "SYSTEM_TIME" }
    SampleMethod { Bernoulli => "BERNOULLI", System => "SYSTEM" }
}
