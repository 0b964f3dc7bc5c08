//! GROUP BY.

use std::collections::HashSet;

use plansight_base::fold_case;

use super::prelude::*;

type Sets = Vec<Vec<Expr>>;

impl Parser<'_> {
    pub(super) fn dialect_group_by(&mut self) -> Parse<GroupBy> {
        let start = self.start;
        let distinct = self.eat(DISTINCT);
        if self.at(ALL) && !matches!(self.peek(1), Comma | Dot) {
            let span = self.advance();
            if self.at_clause() || !(self.starts_operand(0) || matches!(self.kind, ROLLUP | CUBE)) {
                return Ok(GroupBy {
                    distinct,
                    elements: vec![GroupingElement { kind: GroupingKind::Auto, span }],
                    span,
                });
            }
        }
        let mut elements = self.list(Self::dialect_grouping_element)?;
        if self.at_any(&["WITH ROLLUP", "WITH CUBE", "GROUPING SETS"]) {
            let keys = elements.into_iter().flat_map(|element| sets_of(element.kind)).flatten();
            let kind = self.grouping_of(keys.collect())?;
            elements = vec![GroupingElement { kind, span: self.since(start) }];
        }
        Ok(GroupBy { distinct, elements, span: self.since(start) })
    }

    /// What a phrase after the list of `keys` makes of them.
    fn grouping_of(&mut self, keys: Vec<Expr>) -> Parse<GroupingKind> {
        let each = |keys: Vec<Expr>| keys.into_iter().map(|key| vec![key]).collect();
        if self.eat_words("WITH ROLLUP") {
            return Ok(GroupingKind::Rollup(each(keys)));
        }
        if self.eat_words("WITH CUBE") {
            return Ok(GroupingKind::Cube(each(keys)));
        }
        let mut sets = sets_of(self.dialect_grouping_element()?.kind);
        // A key that no set has can still be selected, so it gets a set.
        let spelling = |key: &Expr| fold_case(self.source(key.span));
        let used: HashSet<_> = sets.iter().flatten().map(spelling).collect();
        let unused: Vec<_> = keys.into_iter().filter(|key| !used.contains(&spelling(key))).collect();
        sets.extend(Some(unused).filter(|unused| !unused.is_empty()));
        Ok(GroupingKind::Sets(sets))
    }

    fn dialect_grouping_element(&mut self) -> Parse<GroupingElement> {
        let start = self.start;
        let kind = if self.peek(1) == LeftParen && self.eat(ROLLUP) {
            GroupingKind::Rollup(self.any_in_parens(Self::grouping_set)?)
        } else if self.peek(1) == LeftParen && self.eat(CUBE) {
            GroupingKind::Cube(self.any_in_parens(Self::grouping_set)?)
        } else if self.eat_words("GROUPING SETS") {
            let inner = self.list_in_parens(|parser| parser.nested(Self::dialect_grouping_element))?;
            GroupingKind::Sets(inner.into_iter().flat_map(|element| sets_of(element.kind)).collect())
        } else {
            GroupingKind::Simple(self.grouping_set()?)
        };
        Ok(GroupingElement { kind, span: self.since(start) })
    }
}

/// A rollup or a cube gives only its largest set and its empty one, since an expression stands in the tree once.
fn sets_of(kind: GroupingKind) -> Sets {
    match kind {
        GroupingKind::Simple(set) => vec![set],
        GroupingKind::Sets(sets) => sets,
        GroupingKind::Rollup(sets) | GroupingKind::Cube(sets) => vec![sets.into_iter().flatten().collect(), Vec::new()],
        GroupingKind::Auto => Vec::new(),
    }
}
