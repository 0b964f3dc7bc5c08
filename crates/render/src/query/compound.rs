//! Set operations.

use plansight_base::Name;
use plansight_plan::{Arm, ColumnId, SetOperator};

use super::Printer;
use super::block::{Block, Source};
use super::select::{Body, Query};
use super::term::Term;

/// A set operation. It becomes a derived table only if its block does more than sort it and cut it.
pub(super) struct Compound {
    /// The parentheses that open before the first SELECT.
    openings: usize,
    /// The first SELECT, which names the columns. It is never a set operation itself, so nothing here recurses.
    first: Query,
    rest: String,
    last_operator: SetOperator,
    alias: Name,
    names: Vec<Name>,
}

impl Compound {
    pub(super) fn text(&self, names: Option<&[Name]>) -> String {
        "(".repeat(self.openings) + &self.first.operand(names) + &self.rest
    }

    pub(super) fn into_relation(self) -> String {
        format!("({}) AS {}", self.text(Some(&self.names)), self.alias)
    }

    pub(super) fn gives(&self, items: &[Term]) -> bool {
        items.iter().map(|item| item.column.as_ref()).eq(self.names.iter().map(Some))
    }
}

/// The start of a set operation with `query` on its left: its openings, its first SELECT and what follows that.
fn left_operand(query: Query, operator: SetOperator) -> (usize, Query, String) {
    let ending = query.ending(None);
    let Body::Compound(inner) = query.body else { return (0, query, String::new()) };
    // INTERSECT binds more tightly than the others, and all of them group from the left.
    match ending.is_empty() && (operator != SetOperator::Intersect || inner.last_operator == operator) {
        true => (inner.openings, inner.first, inner.rest),
        false => (inner.openings + 1, inner.first, inner.rest + &ending + ")"),
    }
}

impl Printer<'_> {
    pub(super) fn set_operation(
        &mut self,
        operator: SetOperator,
        distinct: bool,
        arms: &[Arm],
        columns: &[ColumnId],
    ) -> Block {
        let [first, rest @ ..] = arms else { return self.values(columns, 0, &[]) };
        if rest.is_empty() && distinct {
            self.refuse("A set operation with one input");
        }
        let word = match operator {
            SetOperator::Union => " UNION ",
            SetOperator::Intersect => " INTERSECT ",
            SetOperator::Except => " EXCEPT ",
        };
        let first = self.query(first.input, &self.plan[first.columns], false);
        let (openings, first, mut others) = left_operand(first, operator);
        for arm in rest {
            others.extend([word, if distinct { "" } else { "ALL " }, &self.arm(*arm)]);
        }
        let (alias, names) = self.declare("t", columns);
        Block::of(Source::Compound(Box::new(Compound {
            openings,
            first,
            rest: others,
            last_operator: operator,
            alias,
            names,
        })))
    }

    pub(super) fn arm(&mut self, arm: Arm) -> String {
        let text = self.query(arm.input, &self.plan[arm.columns], false).operand(None);
        self.spend(text.len());
        text
    }
}
