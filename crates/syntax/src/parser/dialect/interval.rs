//! Intervals: `INTERVAL 1 DAY 2 HOURS`, `INTERVAL '1 day'`, `INTERVAL (n) DAY`, `30 days`.

use super::prelude::*;

/// A unit, as so many of a field. Those below a second have no whole number.
#[derive(Clone, Copy)]
struct Unit {
    name: &'static str,
    field: IntervalField,
    factor: Option<i64>,
}

fn unit(word: &str) -> Option<Unit> {
    use IntervalField::*;
    const UNITS: &[(&str, IntervalField, Option<i64>)] = &[
        ("millennium", Year, Some(1000)),
        ("century", Year, Some(100)),
        ("decade", Year, Some(10)),
        ("year", Year, Some(1)),
        ("quarter", Month, Some(3)),
        ("month", Month, Some(1)),
        ("week", Day, Some(7)),
        ("day", Day, Some(1)),
        ("hour", Hour, Some(1)),
        ("minute", Minute, Some(1)),
        ("second", Second, Some(1)),
        ("millisecond", Second, None),
        ("microsecond", Second, None),
        ("nanosecond", Second, None),
    ];
    let singular = word.strip_suffix(['s', 'S']).unwrap_or(word);
    let &(name, field, factor) = UNITS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(singular))?;
    Some(Unit { name, field, factor })
}

/// Whether the word can be the first argument of `TIMESTAMPADD` and its kin.
pub(super) fn is_unit(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let word = word.strip_prefix("sql_tsi_").unwrap_or(&word);
    unit(word).is_some() || matches!(word, "dayofyear" | "frac_second")
}

struct Part {
    count: Expr,
    unit: Unit,
    qualifier: IntervalQualifier,
    /// Where the unit is written.
    span: Span,
}

impl Parser<'_> {
    pub(super) fn unit_at(&self, ahead: usize) -> bool {
        unit(self.word_at(ahead)).is_some()
    }

    /// The interval that this `INTERVAL` starts, or `None` if the word is a name.
    pub(super) fn dialect_interval(&mut self) -> Parse<Option<Expr>> {
        let start = self.start;
        let mut parts = Vec::new();
        if self.count_at(1) {
            self.advance();
        } else if self.peek(1) == Str {
            self.advance();
            return self.interval_in_string(start).map(Some);
        } else if self.starts_operand(1) {
            let computed = self.attempt(|parser| {
                parser.advance();
                let count = if parser.at(LeftParen) { parser.in_parens(Self::expression)? } else { parser.value()? };
                parser.interval_part(count)
            })?;
            let Some(part) = computed else { return Ok(None) };
            parts.push(part);
        } else {
            return Ok(None);
        }
        // A sign after a whole part is an operator only if no unit follows its number.
        while self.count_at(0) {
            let count = self.interval_count()?;
            parts.push(self.interval_part(count)?);
        }
        self.interval_of(start, parts).map(Some)
    }

    /// Whether a literal and a unit start `ahead` of this token.
    fn count_at(&self, ahead: usize) -> bool {
        let count = ahead + usize::from(matches!(self.peek(ahead), Plus | Minus));
        matches!(self.peek(count), Integer | Decimal | Str) && self.unit_at(count + 1)
    }

    fn interval_count(&mut self) -> Parse<Expr> {
        let start = self.start;
        self.eat(Plus);
        if self.at(Minus) && self.peek(1) == Str {
            self.advance();
            let operand = Box::new(self.literal()?);
            return Ok(self.node(start, ExprKind::Unary { sign: Sign::Minus, operand }));
        }
        if self.at(Str) { self.literal() } else { self.dialect_number() }
    }

    fn interval_part(&mut self, count: Expr) -> Parse<Part> {
        let start = self.start;
        let (unit, qualifier) = self.unit_and_qualifier()?;
        Ok(Part { count, unit, qualifier, span: self.since(start) })
    }

    pub(super) fn dialect_interval_qualifier(&mut self) -> Parse<IntervalQualifier> {
        self.unit_and_qualifier().map(|(_, qualifier)| qualifier)
    }

    fn unit_and_qualifier(&mut self) -> Parse<(Unit, IntervalQualifier)> {
        let from = unit(self.word_at(0)).ok_or_else(|| self.expected("a unit of time"))?;
        self.advance();
        let mut qualifier = qualifier_of(from);
        if self.peek(1) == Integer && self.eat(LeftParen) {
            qualifier.leading_precision = Some(self.precision()?);
            qualifier.fractional_precision = self.after(&[Comma], Self::precision)?;
            self.expect(RightParen)?;
        }
        if let Some(to) = unit(self.word_at(1)).filter(|_| self.at(TO)) {
            self.skip(2);
            qualifier.to = Some(to.field);
            if self.at(LeftParen) && self.peek(1) == Integer {
                qualifier.fractional_precision = Some(self.in_parens(Self::precision)?);
            }
        }
        Ok((from, qualifier))
    }

    fn interval_in_string(&mut self, start: u32) -> Parse<Expr> {
        let text = self.string()?;
        let words: Vec<_> = text.value.split_whitespace().collect();
        if let [count, word] = words[..]
            && let Some(unit) = unit(word)
        {
            let count = self.made(text.span, ExprKind::String(Name::new(count)));
            return self.interval_of(start, vec![Part { count, unit, qualifier: qualifier_of(unit), span: text.span }]);
        }
        let name = call_name(words.iter().filter_map(|word| unit(word)));
        let whole = self.made(text.span, ExprKind::String(text.value));
        Ok(self.made_call(start, name, vec![whole]))
    }

    fn interval_of(&mut self, start: u32, parts: Vec<Part>) -> Parse<Expr> {
        if let [part] = &parts[..]
            && let Some(literal) = as_literal(part)
        {
            return Ok(self.node(start, ExprKind::Interval(Box::new(literal))));
        }
        self.wrap()?;
        let name = call_name(parts.iter().map(|part| part.unit));
        let mut args = Vec::new();
        for part in parts {
            args.extend([part.count, self.made(part.span, ExprKind::String(Name::const_new(part.unit.name)))]);
        }
        Ok(self.made_call(start, name, args))
    }

    /// Hive's `30 days`, if a unit follows the literal `count`.
    pub(super) fn with_bare_unit(&mut self, start: u32, count: Expr) -> Parse<Expr> {
        let is_field = || unit(self.word_at(0)).is_some_and(|unit| unit.factor == Some(1));
        if !self.allows(Phrase::BareIntervals) || !is_field() {
            return Ok(count);
        }
        let part = self.interval_part(count)?;
        self.interval_of(start, vec![part])
    }

    /// Hive's `(30) days` and Flink's `(a - b) DAY`, if a unit follows the parentheses around `value`.
    pub(super) fn with_unit_after_parens(&mut self, start: u32, value: Expr) -> Parse<Expr> {
        match value.kind {
            ExprKind::Integer { .. } | ExprKind::String(_) => self.with_bare_unit(start, value),
            ExprKind::Arithmetic { op: ArithmeticOp::Subtract, .. }
                if self.allows(Phrase::DatetimeDifferences) && self.kind != Word && self.unit_at(0) =>
            {
                let part = self.interval_part(value)?;
                self.interval_of(start, vec![part])
            }
            _ => Ok(value),
        }
    }
}

fn qualifier_of(unit: Unit) -> IntervalQualifier {
    IntervalQualifier { from: unit.field, to: None, leading_precision: None, fractional_precision: None }
}

fn call_name(mut units: impl Iterator<Item = Unit>) -> &'static str {
    if units.any(|unit| unit.field > IntervalField::Month) {
        "interval day to second"
    } else {
        "interval year to month"
    }
}

fn as_literal(part: &Part) -> Option<IntervalLiteral> {
    let (negative, count) = match &part.count.kind {
        ExprKind::Unary { sign: Sign::Minus, operand } => (true, &operand.kind),
        count => (false, count),
    };
    let (ExprKind::Integer { text, .. } | ExprKind::Decimal(text) | ExprKind::String(text)) = count else {
        return None;
    };
    let value = match part.unit.factor? {
        _ if text.contains("${") => return None,
        1 => text.clone(),
        factor => text.trim().parse::<i64>().ok()?.checked_mul(factor)?.to_string().into(),
    };
    Some(IntervalLiteral { negative, value: StringLiteral { value, span: part.count.span }, qualifier: part.qualifier })
}
