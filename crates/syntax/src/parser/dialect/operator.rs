//! Operators and predicates, which bind as the profile says.

use super::prelude::*;
use crate::profile::Operator;

/// How tightly an operator binds. OR is the loosest.
pub(in crate::parser) const LOOSEST: usize = 0;
const AND_POWER: usize = 1;
const PREDICATE_POWER: usize = 2;
pub(in crate::parser) const VALUE_POWER: usize = 10;
const PREFIX_POWER: usize = 20;

impl Parser<'_> {
    /// An expression whose operators all bind at least as tightly as `loosest`.
    pub(in crate::parser) fn dialect_expression(&mut self, loosest: usize) -> Parse<Expr> {
        self.nested(|parser| {
            let start = parser.start;
            let left = parser.prefixed()?;
            parser.dialect_operators(start, left, loosest)
        })
    }

    fn prefixed(&mut self) -> Parse<Expr> {
        let (start, prefix) = (self.start, self.kind);
        let is_number = prefix == Minus && matches!(self.peek(1), Integer | Decimal | Double | SuffixedNumber);
        if is_number || !matches!(prefix, NOT | Plus | Minus | Tilde) {
            return self.operand();
        }
        let span = self.advance();
        let operand = self.dialect_expression(if prefix == NOT { PREDICATE_POWER } else { PREFIX_POWER })?;
        let kind = match prefix {
            NOT => ExprKind::Not(Box::new(operand)),
            Plus => ExprKind::Unary { sign: Sign::Plus, operand: Box::new(operand) },
            Minus => ExprKind::Unary { sign: Sign::Minus, operand: Box::new(operand) },
            _ => self.call_kind("~", span, vec![operand]),
        };
        Ok(self.node(start, kind))
    }

    /// Applies to `left` the operators that follow and bind at least as tightly as `loosest`.
    pub(super) fn dialect_operators(&mut self, start: u32, mut left: Expr, loosest: usize) -> Parse<Expr> {
        while let Some((operator, power)) = self.next_operator().filter(|&(_, power)| power >= loosest) {
            self.wrap()?;
            let anchor = if power <= AND_POWER { start } else { self.start };
            let kind = match operator {
                Operator::Or => self.terms(left, LogicalOp::Or, power)?,
                Operator::And => self.terms(left, LogicalOp::And, power)?,
                Operator::Is => self.is_test(start, left)?,
                Operator::Comparison => self.comparison(left, power)?,
                Operator::Membership => self.membership(start, left)?,
                _ => self.binary_operation(left, operator, power)?,
            };
            left = self.anchored(start, anchor, kind);
        }
        Ok(left)
    }

    pub(super) fn next_operator(&self) -> Option<(Operator, usize)> {
        let operator = match self.kind {
            OR => return Some((Operator::Or, LOOSEST)),
            AND => return Some((Operator::And, AND_POWER)),
            IS => Operator::Is,
            Less | Greater if self.peek(1) == self.kind && self.touches_next(0) => Operator::Shift,
            Equals | NotEquals | Less | LessOrEquals | Greater | GreaterOrEquals | NullSafeEquals => {
                Operator::Comparison
            }
            BETWEEN | IN | LIKE => Operator::Membership,
            NOT if matches!(self.peek(1), BETWEEN | IN | LIKE) || self.word_predicate(1).is_some() => {
                Operator::Membership
            }
            Plus | Minus => Operator::Sum,
            Star | Slash | Percent => Operator::Product,
            DoubleBar => Operator::Concat,
            Ampersand => Operator::BitAnd,
            Caret => Operator::BitXor,
            Bar if !self.at_pipe() => Operator::BitOr,
            Word if self.word_predicate(0).is_some() => Operator::Membership,
            Word if self.at_words("DIV") && self.starts_operand(1) => Operator::Div,
            Word if matches!(self.peek(1), UNION | INTERSECT | EXCEPT) && self.at_words("MULTISET") => {
                Operator::Multiset
            }
            _ => return None,
        };
        let rank = |levels: &[&[Operator]]| levels.iter().position(|level| level.contains(&operator));
        let as_predicate = rank(self.profile.predicates).map(|rank| PREDICATE_POWER + rank);
        Some((operator, as_predicate.or_else(|| rank(self.profile.arithmetic).map(|rank| VALUE_POWER + rank))?))
    }

    fn word_predicate(&self, ahead: usize) -> Option<&'static str> {
        let mut phrases = self.profile.word_predicates.iter().copied();
        phrases.find(|phrase| self.past_words(ahead, phrase).is_some_and(|after| self.starts_operand(after)))
    }

    fn terms(&mut self, first: Expr, op: LogicalOp, power: usize) -> Parse<ExprKind> {
        let operator = self.kind;
        let mut terms = vec![first];
        while self.eat(operator) {
            terms.push(self.dialect_expression(power + 1)?);
        }
        Ok(ExprKind::Logical { op, terms })
    }

    fn binary_operation(&mut self, left: Expr, operator: Operator, power: usize) -> Parse<ExprKind> {
        let (start, token) = (self.start, self.kind);
        self.advance();
        let mut name = self.source(self.since(start)).to_ascii_lowercase();
        if operator == Operator::Multiset {
            name = format!("{name} {}", self.word().folded());
            self.pick(&[(ALL, ()), (DISTINCT, ())]);
        }
        while operator == Operator::Shift && name.len() < 2 + usize::from(token == Greater) && self.eat(token) {
            name = self.source(self.since(start)).to_owned();
        }
        let span = self.since(start);
        let right = self.dialect_expression(power + 1)?;
        let op = match token {
            Plus => ArithmeticOp::Add,
            Minus => ArithmeticOp::Subtract,
            Star => ArithmeticOp::Multiply,
            Slash => ArithmeticOp::Divide,
            Percent => ArithmeticOp::Modulus,
            DoubleBar => return Ok(ExprKind::Concat { left: Box::new(left), right: Box::new(right) }),
            _ => return Ok(self.call_kind(&name, span, vec![left, right])),
        };
        Ok(ExprKind::Arithmetic { op, left: Box::new(left), right: Box::new(right) })
    }

    fn comparison(&mut self, left: Expr, power: usize) -> Parse<ExprKind> {
        let left = Box::new(left);
        if !self.at(NullSafeEquals) && matches!(self.peek(1), ALL | ANY | SOME) && self.parens_before_query(2) > 0 {
            return self.predicate(left);
        }
        let op = match self.kind {
            Equals => Some(ComparisonOp::Equal),
            NotEquals => Some(ComparisonOp::NotEqual),
            Less => Some(ComparisonOp::Less),
            LessOrEquals => Some(ComparisonOp::LessOrEqual),
            Greater => Some(ComparisonOp::Greater),
            GreaterOrEquals => Some(ComparisonOp::GreaterOrEqual),
            _ => None,
        };
        self.advance();
        let right = Box::new(self.dialect_expression(power + 1)?);
        Ok(match op {
            Some(op) => ExprKind::Comparison { op, left, right },
            None => ExprKind::IsDistinctFrom { negated: true, left, right },
        })
    }

    fn is_test(&mut self, start: u32, value: Expr) -> Parse<ExprKind> {
        const TESTS: [&str; 7] = ["json value", "json object", "json array", "json scalar", "json", "empty", "a set"];
        let (anchor, negated) = (self.start, self.peek(1) == NOT);
        let ahead = 1 + usize::from(negated);
        let Some((test, length)) = TESTS.iter().find_map(|test| Some((test, self.past_words(ahead, test)?))) else {
            return self.predicate(Box::new(value));
        };
        self.skip(length);
        let call = self.call_kind(&format!("is {test}"), self.since(anchor), vec![value]);
        self.negated_if(negated, start, call)
    }

    fn membership(&mut self, start: u32, value: Expr) -> Parse<ExprKind> {
        let (anchor, negated) = (self.start, self.at(NOT));
        let ahead = usize::from(negated);
        let is_quantified =
            |after: usize| matches!(self.peek(after), ALL | ANY | SOME) && self.peek(after + 1) == LeftParen;
        let quantified_like = (self.peek(ahead) == LIKE && is_quantified(ahead + 1)).then_some("like");
        let Some(phrase) = quantified_like.or_else(|| self.word_predicate(ahead)) else {
            return self.predicate(Box::new(value));
        };
        let length = ahead + phrase.split(' ').count();
        let has_list = phrase.ends_with("like") && is_quantified(length);
        self.skip(length);
        let span = self.since(anchor);
        let mut args = vec![value];
        if has_list {
            // NOT applies to each pattern, so NOT LIKE ALL is the opposite of LIKE ANY.
            let is_all = self.word().is("ALL") != negated;
            args.extend(self.list_in_parens(Self::expression)?);
            let call = self.call_kind(&format!("{phrase} {}", if is_all { "all" } else { "any" }), span, args);
            return self.negated_if(negated, start, call);
        }
        args.push(self.value()?);
        args.extend(self.after(&[ESCAPE], Self::value)?);
        let call = self.call_kind(phrase, span, args);
        self.negated_if(negated, start, call)
    }

    fn negated_if(&mut self, negated: bool, start: u32, kind: ExprKind) -> Parse<ExprKind> {
        if !negated {
            return Ok(kind);
        }
        self.wrap()?;
        Ok(ExprKind::Not(Box::new(self.node(start, kind))))
    }
}
