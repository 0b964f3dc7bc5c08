//! Windows, and the keys that rows are spread and sorted by.

use super::prelude::*;

impl Parser<'_> {
    /// What is inside the parentheses of a window.
    pub(in crate::parser) fn dialect_window_spec(&mut self) -> Parse<WindowSpec> {
        let start = self.start;
        let is_frame = |parser: &Self| matches!(parser.kind, ROWS | RANGE | GROUPS) && parser.peek(1) != RightParen;
        let base = (self.name_at(0) && self.peek(1) != BY && !is_frame(self)).then(|| self.ident()).transpose()?;
        let (partition_by, order_by) = self.partitioning()?;
        let frame = is_frame(self).then(|| self.nested(Self::frame)).transpose()?;
        self.eat_any(&["EXCLUDE CURRENT ROW", "EXCLUDE GROUP", "EXCLUDE TIES", "EXCLUDE NO OTHERS"]);
        self.eat_any(&["ALLOW PARTIAL", "DISALLOW PARTIAL"]);
        let span = Span::new(start, self.end.max(start));
        Ok(WindowSpec { base, partition_by: partition_by.unwrap_or_default(), order_by, frame, span })
    }

    pub(super) fn dialect_window_definition(&mut self) -> Parse<WindowDefinition> {
        let start = self.start;
        let name = self.ident()?;
        self.expect(AS)?;
        let spec = if self.at(LeftParen) {
            self.in_parens(Self::dialect_window_spec)?
        } else {
            let base = self.ident()?;
            WindowSpec { span: base.span, base: Some(base), partition_by: Vec::new(), order_by: None, frame: None }
        };
        Ok(WindowDefinition { name, spec, span: self.since(start) })
    }

    /// `PARTITION BY .. ORDER BY ..`, by any of their names.
    pub(super) fn partitioning(&mut self) -> Parse<(Option<Vec<Expr>>, Option<OrderBy>)> {
        let has_keys = self.eat_any(&["PARTITION BY", "DISTRIBUTE BY", "CLUSTER BY"]).is_some();
        let partition_by = has_keys.then(|| self.list(Self::grouping_set)).transpose()?;
        let start = self.start;
        let items = self.eat_any(&["ORDER BY", "SORT BY"]).map(|_| self.sort_keys()).transpose()?;
        let partition_by = partition_by.map(|sets| sets.into_iter().flatten().collect());
        Ok((partition_by, items.map(|items| OrderBy { items, span: self.since(start) })))
    }

    pub(super) fn sort_keys(&mut self) -> Parse<Vec<SortItem>> {
        Ok(self.list(Self::sort_key_set)?.into_iter().flatten().collect())
    }

    /// `a DESC` or `(a DESC, b)`.
    pub(super) fn sort_key_set(&mut self) -> Parse<Vec<SortItem>> {
        if self.at(LeftParen) && self.parens_before_query(0) == 0 {
            let in_parens = self.attempt(|parser| {
                let items = parser.list_in_parens(Self::sort_item)?;
                let goes_on = parser.at_words("COLLATE")
                    || matches!(parser.kind, ASC | DESC | NULLS | Dot | LeftBracket | DoubleColon);
                if goes_on || parser.next_operator().is_some() { Err(parser.expected("','")) } else { Ok(items) }
            })?;
            if let Some(items) = in_parens {
                return Ok(items);
            }
        }
        Ok(vec![self.sort_item()?])
    }
}
