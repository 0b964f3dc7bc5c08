//! PIVOT and UNPIVOT.

use super::prelude::*;

impl Parser<'_> {
    pub(super) fn at_pivot(&self) -> bool {
        self.at_opening("PIVOT") || self.at_opening("UNPIVOT") || self.at_any(&["UNPIVOT INCLUDE", "UNPIVOT EXCLUDE"])
    }

    /// PIVOT or UNPIVOT, and any alias after it.
    pub(super) fn pivot(&mut self, input: Relation) -> Parse<Relation> {
        let start = input.span.start;
        let kind = if self.word().is("PIVOT") {
            let named = |parser: &mut Self| Ok((parser.expression()?, parser.optional_alias()?));
            self.expect(LeftParen)?;
            let aggregates = self.list(named)?;
            let keys = self.pivot_keys(|parser| parser.nested(Self::column_reference))?;
            RelationKind::Pivot(Box::new(Pivot { input, aggregates, keys, values: self.any_in_parens(named)? }))
        } else {
            let include_nulls = self.eat_any(&["INCLUDE NULLS", "EXCLUDE NULLS"]) == Some("INCLUDE NULLS");
            self.expect(LeftParen)?;
            let values = self.one_or_list(Self::ident)?;
            let name = self.pivot_keys(Self::ident)?.swap_remove(0);
            let sets = self.list_in_parens(Self::unpivot_set)?;
            RelationKind::Unpivot(Box::new(Unpivot { input, include_nulls, values, name, sets }))
        };
        self.expect(RightParen)?;
        self.wrap()?;
        self.with_alias(start, Relation { kind, span: self.since(start) })
    }

    /// `FOR keys IN`
    fn pivot_keys<T>(&mut self, key: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        self.expect(FOR)?;
        let keys = self.one_or_list(key)?;
        self.expect(IN).map(|()| keys)
    }

    fn unpivot_set(&mut self) -> Parse<Vec<Expr>> {
        let columns = self.one_or_list(|parser| parser.nested(Self::column_reference))?;
        // The label is a constant, or a name that stands for one.
        if self.eat(AS) || !matches!(self.kind, Comma | RightParen) {
            self.discard(Self::expression)?;
        }
        Ok(columns)
    }
}
