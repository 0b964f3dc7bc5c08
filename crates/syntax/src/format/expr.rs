//! Expressions, and the parentheses that they need.

use super::call::{arguments, first_argument};
use super::prelude::*;

/// How tightly an expression holds together, from the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Lambda,
    Logical,
    Not,
    Predicate,
    Concat,
    Sum,
    Product,
    Sign,
    Zone,
    /// A number cannot take a dot: `1.a` would be read as `1.` and `a`.
    Number,
    Primary,
}

/// AND and OR share a level, so that either gets parentheses inside the other.
fn level(expr: &Expr) -> Level {
    use ExprKind as K;
    match &expr.kind {
        K::Lambda { .. } => Level::Lambda,
        K::Logical { .. } => Level::Logical,
        K::Not(_) => Level::Not,
        K::Comparison { .. }
        | K::QuantifiedComparison { .. }
        | K::IsDistinctFrom { .. }
        | K::IsNull { .. }
        | K::IsTruth { .. }
        | K::Between { .. }
        | K::Like { .. }
        | K::InList { .. }
        | K::InSubquery { .. }
        | K::Match { .. } => Level::Predicate,
        K::Concat { .. } => Level::Concat,
        K::Arithmetic { op: ArithmeticOp::Add | ArithmeticOp::Subtract, .. } => Level::Sum,
        K::Arithmetic { .. } => Level::Product,
        K::Unary { .. } => Level::Sign,
        K::AtTimeZone { .. } | K::AtLocal(_) => Level::Zone,
        K::Integer { .. } | K::Decimal(_) | K::Double(_) => Level::Number,
        _ => Level::Primary,
    }
}

/// An expression in a place that takes nothing looser than the level.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a>(pub(super) &'a Expr, pub(super) Level);

impl Print for Operand<'_> {
    fn print(&self, out: &mut Document<'_>) {
        out.put(parens_if(level(self.0) < self.1, self.0));
    }
}

impl<'a> Operand<'a> {
    /// Where the grammar takes no predicate.
    pub(super) fn value(expr: &'a Expr) -> Self {
        Self(expr, Level::Concat)
    }

    /// Where one of `words` is a keyword if an expression can follow it, as ALL is in `SELECT all + 1`.
    pub(super) fn not_after(self, words: &[&str]) -> impl Print + use<'a> {
        let is_name = matches!(self.0.kind, ExprKind::Identifier(_) | ExprKind::Dereference { .. });
        parens_if((!is_name && starts_with(self.0, words)) || level(self.0) < self.1, self.0)
    }
}

/// An expression in a place where `word` alone is a keyword.
pub(super) fn other_than<'a>(word: &str, expr: &'a Expr) -> impl Print + use<'a> {
    parens_if(matches!(expr.kind, ExprKind::Identifier(_)) && starts_with(expr, &[word]), expr)
}

/// An expression after a keyword on the same line, whose AND or OR would otherwise line up with that keyword.
pub(super) fn continued(expr: &Expr) -> impl Print {
    printer(move |out| if level(expr) == Level::Logical { out.put(indent(expr)) } else { out.put(expr) })
}

/// The operand that is printed first.
fn leftmost(mut expr: &Expr) -> &Expr {
    use ExprKind as K;
    loop {
        expr = match &expr.kind {
            K::Dereference { base: first, .. }
            | K::Subscript { base: first, .. }
            | K::Arithmetic { left: first, .. }
            | K::Concat { left: first, .. }
            | K::AtTimeZone { value: first, .. }
            | K::AtLocal(first)
            | K::Comparison { left: first, .. }
            | K::QuantifiedComparison { value: first, .. }
            | K::IsDistinctFrom { left: first, .. }
            | K::IsNull { value: first, .. }
            | K::IsTruth { value: first, .. }
            | K::Between { value: first, .. }
            | K::Like { value: first, .. }
            | K::InList { value: first, .. }
            | K::InSubquery { value: first, .. }
            | K::Match { value: first, .. } => first,
            K::Logical { terms, .. } if !terms.is_empty() => &terms[0],
            K::MethodCall(call) if let Receiver::Value(first) = &call.receiver => first,
            _ => return expr,
        };
    }
}

pub(super) fn starts_with(expr: &Expr, words: &[&str]) -> bool {
    let first = match &leftmost(expr).kind {
        ExprKind::Identifier(name) => Some(name),
        ExprKind::Call(call) => call.name.unqualified(),
        ExprKind::TypedLiteral(literal) => Some(&literal.type_name),
        ExprKind::Measure { name, .. } => Some(&**name),
        _ => None,
    };
    first.is_some_and(|name| !name.quoted && words.iter().any(|word| name.is(word)))
}

impl Print for Expr {
    fn print(&self, out: &mut Document<'_>) {
        with_stack(|| match level(self) {
            Level::Predicate => out.predicate(self),
            Level::Concat | Level::Sum | Level::Product => out.chain(self),
            _ => out.expression(self),
        });
    }
}

impl Document<'_> {
    fn expression(&mut self, expr: &Expr) {
        use ExprKind as K;
        match &expr.kind {
            K::Null => self.constant("NULL", expr),
            K::Boolean(value) => self.constant(if *value { "TRUE" } else { "FALSE" }, expr),
            K::Parameter(_) => self.constant("?", expr),
            K::Integer { text, .. } | K::Decimal(text) | K::Double(text) => self.number(text, expr.span),
            K::String(value) => self.string(value, expr.span),
            K::Binary(bytes) => self.binary(bytes, expr.span),
            K::TypedLiteral(literal) => self.put((&literal.type_name, &literal.value)),
            K::Interval(literal) => self.put(literal),
            K::Identifier(name) => self.put(name),
            K::AllColumns(table) => self.put((table.as_ref().map(|table| (table, ".")), "*")),
            K::Dereference { base, field } => self.put((Operand(base, Level::Primary), ".", field)),
            K::Subscript { base, index } => {
                let base = parens_if(level(base) < Level::Primary, other_than("array", base));
                self.put((base, tight("["), Operand::value(index), "]"));
            }
            K::Unary { sign, operand } => {
                // A minus sign would become part of a number that followed it.
                let joins = *sign == Sign::Minus && level(leftmost(operand)) == Level::Number;
                self.put((sign, tight(parens_if(joins || level(operand) < Level::Zone, operand))));
            }
            K::AtTimeZone { value, zone } => self.put((Operand(value, Level::Zone), "AT TIME ZONE", zone)),
            K::AtLocal(value) => self.put((Operand(value, Level::Zone), "AT LOCAL")),
            K::Logical { op, terms } => {
                self.put(group(separated(terms.iter().map(|term| Operand(term, Level::Not)), (Break::Line, op))));
            }
            K::Not(operand) => {
                self.put(("NOT", parens_if(level(operand) != Level::Not && level(operand) < Level::Concat, operand)))
            }
            K::Exists(query) => self.put(("EXISTS", parens(query))),
            K::Unique(query) => self.put(("UNIQUE", parens(query))),
            K::Subquery(query) => self.put(parens(query)),
            K::Case(case) => self.put(case),
            K::CaseOperand => {}
            K::Row(row) => self.put(row),
            K::Array(items) if items.is_empty() => self.put(("ARRAY", tight("[ ]"))),
            K::Array(items) => self.put(("ARRAY", tight(enclosed("[", packed(items), "]")))),
            K::Lambda { parameters, body } => match parameters.as_slice() {
                [only] => self.put((only, "->", continued(body))),
                _ => self.put(("(", separated(parameters, ","), ") ->", continued(body))),
            },
            K::MethodCall(call) => {
                match &call.receiver {
                    // Without parentheses, names and dots would be the qualifier of a function.
                    Receiver::Value(value) if value.name_parts().is_some() => self.put(("(", value, ") .")),
                    Receiver::Value(value) => self.put((Operand(value, Level::Primary), ".")),
                    Receiver::Type(name) => self.put((name, "::")),
                }
                self.put(&call.method);
                if call.args.is_empty() {
                    self.put(tight("( )"));
                } else {
                    self.put(tight(parens(arguments(&call.args, &call.arg_names))));
                }
            }
            _ => self.function_like(expr),
        }
    }

    fn constant(&mut self, keyword: &str, expr: &Expr) {
        self.comes_from(expr.span);
        self.token(keyword);
    }

    /// Operators of one level, as one group: `a + b - c`.
    fn chain(&mut self, expr: &Expr) {
        let own = level(expr);
        let right_level = match own {
            Level::Concat => Level::Sum,
            Level::Sum => Level::Product,
            _ => Level::Sign,
        };
        let mut rest = Vec::new();
        let mut first = expr;
        while level(first) == own {
            let (left, symbol, right) = match &first.kind {
                ExprKind::Arithmetic { op, left, right } => (left, op.symbol(), right),
                ExprKind::Concat { left, right } => (left, "||", right),
                _ => break,
            };
            rest.push((symbol, Operand(right, right_level)));
            first = left;
        }
        rest.reverse();
        self.put(group((Operand(first, own), indent(lines(&rest, Break::Line)))));
    }

    fn predicate(&mut self, expr: &Expr) {
        use ExprKind as K;
        let not = |negated: &bool| when(*negated, "NOT");
        let side = Operand::value;
        match &expr.kind {
            K::Comparison { op, left, right } => {
                let is_query = |args: &[Expr]| matches!(args, [only] if matches!(only.kind, K::Subquery(_)));
                let like_quantifier = matches!(&leftmost(right).kind, K::Call(call) if is_query(&call.args));
                let quantifiers: &[&str] = if like_quantifier { &["all", "any", "some"] } else { &[] };
                self.put((side(left), op.symbol(), Break::Hang, side(right).not_after(quantifiers)));
            }
            K::QuantifiedComparison { op, quantifier, value, query } => {
                self.put((side(value), op.symbol(), quantifier, parens(query)));
            }
            K::IsDistinctFrom { negated, left, right } => {
                self.put((side(left), "IS", not(negated), "DISTINCT FROM", Break::Hang, side(right)));
            }
            K::IsNull { negated, value } => self.put((side(value), "IS", not(negated), "NULL")),
            K::IsTruth { negated, truth, value } => {
                let truth = truth.map_or("UNKNOWN", |truth| if truth { "TRUE" } else { "FALSE" });
                self.put((side(value), "IS", not(negated), truth));
            }
            K::Between { negated, symmetric, value, low, high } => {
                let low = side(low).not_after(&["symmetric", "asymmetric"]);
                let keywords = (not(negated), "BETWEEN", when(*symmetric, "SYMMETRIC"));
                self.put((side(value), group((keywords, indent((low, Break::Line, "AND", side(high)))))));
            }
            K::Like { negated, value, pattern, escape } => {
                let escape = escape.as_deref().map(|escape| ("ESCAPE", side(escape)));
                self.put((side(value), not(negated), "LIKE", Break::Hang, side(pattern), escape));
            }
            K::InList { negated, value, list } => self.put((side(value), not(negated), "IN", parens(packed(list)))),
            K::InSubquery { negated, value, query } => {
                self.put((side(value), not(negated), "IN", parens(without_parens(query))));
            }
            K::Match { unique, kind, value, query } => {
                // `final MATCH (...)` would be a call of a function named MATCH.
                let value = parens_if(starts_with(value, &["final", "running"]), side(value));
                self.put((value, "MATCH", when(*unique, "UNIQUE"), kind, parens(query)));
            }
            _ => unreachable!("only a predicate has this level"),
        }
    }
}

/// `IN ((query))` would be a list of one scalar subquery.
fn without_parens(mut query: &Query) -> &Query {
    while let Query {
        with: None,
        body: QueryBody::Nested { query: inner, .. },
        order_by: None,
        offset: None,
        limit: None,
        ..
    } = query
    {
        query = inner;
    }
    query
}

/// A list that fills its lines if it is all numbers and strings, and otherwise has an item on each.
fn packed(items: &[Expr]) -> impl Print {
    let is_plain = |item: &Expr| {
        level(item) == Level::Number
            || matches!(item.kind, ExprKind::String(_) | ExprKind::Null | ExprKind::Parameter(_))
    };
    separated(items, (",", if items.iter().all(is_plain) { Break::Fill } else { Break::Line }))
}

impl Print for Case {
    fn print(&self, out: &mut Document<'_>) {
        let otherwise = self.otherwise.as_ref().map(|value| (Break::Line, "ELSE", continued(value)));
        let body = indent((lines(&self.branches, Break::Line), otherwise));
        out.put(group(("CASE", self.operand.as_ref().map(continued), body, Break::Line, "END")));
    }
}

impl Print for When {
    fn print(&self, out: &mut Document<'_>) {
        out.put(group(("WHEN", continued(&self.condition), indent((Break::Line, "THEN", continued(&self.result))))));
    }
}

impl Print for RowConstructor {
    fn print(&self, out: &mut Document<'_>) {
        if !self.keyword && self.names.is_empty() && self.items.len() > 1 {
            return out.put(tuple(&self.items));
        }
        let fields =
            self.items.iter().enumerate().map(|(index, item)| {
                (first_argument(index, item), self.names.get(index).map(|name| after("AS", name)))
            });
        out.put(call("ROW", list(fields)));
    }
}

keywords! {
    Sign { Plus => "+", Minus => "-" }
    LogicalOp { And => "AND", Or => "OR" }
    Quantifier { All => "ALL", Any => "ANY", Some => "SOME" }
    MatchKind { Simple => "SIMPLE", Partial => "PARTIAL", Full => "FULL" }
}
