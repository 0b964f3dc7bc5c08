//! SELECT and its list, and the scripts that stand in for one.

use super::build::{select_all, star};
use super::prelude::*;

impl Parser<'_> {
    pub(super) fn at_select(&self) -> bool {
        self.at(SELECT) || self.at_script()
    }

    /// Whether `MAP a USING ..` or `REDUCE a USING ..` is next.
    pub(super) fn at_script(&self) -> bool {
        self.allows(Phrase::Scripts)
            && self.at_any(&["MAP", "REDUCE"])
            && (self.peek(1) == Star || self.starts_operand(1))
            && !matches!(self.peek(1), LIMIT | LATERAL | TABLESAMPLE)
    }

    /// A SELECT that began at `start`. It has no FROM of its own if one came first.
    pub(super) fn dialect_select(&mut self, start: u32, from: Option<Vec<Relation>>) -> Parse<Box<Select>> {
        let mut select = select_all(Vec::new(), Span::default());
        if self.at_script() {
            let start = self.advance().start;
            let mut args = self.list(Self::star_or_expression)?;
            if let [Expr { kind: ExprKind::Row(row), .. }] = &mut args[..] {
                args = std::mem::take(&mut row.items);
            }
            select.items = vec![self.script(start, args)?];
        } else {
            self.select_list(&mut select)?;
        }
        select.from = match from {
            Some(mut from) => {
                while self.at_lateral_view() {
                    let input = self.joined(from)?;
                    from = vec![self.lateral_views(input)?];
                }
                from
            }
            None => self.after(&[FROM], Self::relations)?.unwrap_or_default(),
        };
        if select.from.is_empty() {
            self.select_without_from(&mut select)?;
        }
        select.filter = self.after(&[WHERE], Self::expression)?;
        select.group_by = self.after(&[GROUP, BY], Self::dialect_group_by)?;
        select.having = self.after(&[HAVING], Self::expression)?;
        select.windows = self.list_after(&[WINDOW], Self::dialect_window_definition)?;
        if self.eat_words("QUALIFY") {
            select.qualify = Some(self.boxed_expression()?);
            select.windows.extend(self.list_after(&[WINDOW], Self::dialect_window_definition)?);
        }
        select.span = self.since(start);
        Ok(select)
    }

    /// With no columns in sight, `DEFAULT` is none, and a lateral view stands on one empty row.
    fn select_without_from(&mut self, select: &mut Select) -> Parse<()> {
        for item in &mut select.items {
            if let SelectItem::Expr { value, .. } = item {
                self.read_defaults(value);
            }
        }
        if self.at_lateral_view() {
            let (first, _) = self.lateral_view()?;
            select.from.push(self.lateral_views(first)?);
        }
        Ok(())
    }

    pub(super) fn select_list(&mut self, select: &mut Select) -> Parse<()> {
        self.expect(SELECT)?;
        let is_modifier = |parser: &Self| parser.peek(1) == Star || parser.starts_operand(1);
        select.distinct = self.at(DISTINCT) && !matches!(self.peek(1), Comma | FROM);
        self.skip(usize::from(select.distinct || (self.at(ALL) && is_modifier(self))));
        let is_stream = self.allows(Phrase::SelectStream) && self.at_words("STREAM") && is_modifier(self);
        self.skip(usize::from(is_stream));
        select.items = self.list(Self::dialect_select_item)?;
        Ok(())
    }

    pub(super) fn dialect_select_item(&mut self) -> Parse<SelectItem> {
        let start = self.start;
        if self.eat(Star) {
            return Ok(star(self.star_exceptions()?, self.since(start)));
        }
        let is_transform = self.allows(Phrase::Scripts) && self.at_opening("TRANSFORM");
        let value = self.expression()?;
        if self.at(Dot) && self.star_target == Some(start) {
            self.expect_all(&[Dot, Star])?;
            let except = self.star_exceptions()?;
            return Ok(SelectItem::Star { target: Some(value), aliases: Vec::new(), except, span: self.since(start) });
        }
        match value.kind {
            ExprKind::Call(call) if is_transform && self.at_any(&["USING", "ROW FORMAT", "RECORDWRITER"]) => {
                return self.script(start, call.args);
            }
            ExprKind::AllColumns(table) => {
                let target = table.map(|name| self.reference(*name)).transpose()?;
                return Ok(SelectItem::Star {
                    target,
                    aliases: Vec::new(),
                    except: Vec::new(),
                    span: self.since(start),
                });
            }
            _ => {}
        }
        if self.at_opening("AS") || (self.at(LeftParen) && matches!(value.kind, ExprKind::Call(_))) {
            self.eat(AS);
            let columns = self.list_in_parens(Self::generated_column)?;
            return Ok(SelectItem::Generator(Box::new(Generator { call: value, columns, span: self.since(start) })));
        }
        let is_keyword_alias =
            !matches!(self.kind, AS | FROM) && self.can_name(0) && matches!(self.peek(1), Comma | FROM);
        let alias = if is_keyword_alias && !matches!(self.kind, UNION | EXCEPT | INTERSECT) {
            Some(self.ident()?)
        } else {
            self.optional_alias()?
        };
        Ok(SelectItem::Expr { value, alias, span: self.since(start) })
    }

    /// The names in `EXCEPT (a, b.c)`, if that follows a star.
    pub(super) fn star_exceptions(&mut self) -> Parse<Vec<QualifiedName>> {
        if !self.at_opening("EXCEPT") || self.parens_before_query(1) > 0 {
            return Ok(Vec::new());
        }
        self.advance();
        self.list_in_parens(Self::qualified_name)
    }

    /// What follows the arguments of TRANSFORM, MAP or REDUCE.
    fn script(&mut self, start: u32, args: Vec<Expr>) -> Parse<SelectItem> {
        self.script_format("RECORDWRITER")?;
        self.expect(USING)?;
        self.string()?;
        self.wrap()?;
        let call = self.made_call(start, Generator::SCRIPT, args);
        let columns = if !self.eat(AS) {
            let column = |name| DescriptorField { name: made_name(name, call.span), data_type: None, span: call.span };
            vec![column("key"), column("value")]
        } else if self.at(LeftParen) {
            self.list_in_parens(Self::generated_column)?
        } else {
            self.list(Self::generated_column)?
        };
        self.script_format("RECORDREADER")?;
        Ok(SelectItem::Generator(Box::new(Generator { call, columns, span: self.since(start) })))
    }

    fn script_format(&mut self, class: &'static str) -> Parse<()> {
        self.row_format()?;
        if self.eat_words(class) {
            self.string()?;
        }
        Ok(())
    }

    fn generated_column(&mut self) -> Parse<DescriptorField> {
        let start = self.start;
        let name = self.ident()?;
        let has_type = self.name_at(0) && (self.peek(1) == Less || !self.at_clause()) && !self.at_words("RECORDREADER");
        let data_type = has_type.then(|| self.data_type()).transpose()?;
        self.after(&[COMMENT], Self::string)?;
        Ok(DescriptorField { name, data_type, span: self.since(start) })
    }
}
