//! Calls, and the special forms that look like them.

use plansight_base::Span;

use super::expr::{continued, starts_with};
use super::prelude::*;
use crate::tokenize;

/// An item of a list that ALL or DISTINCT may open.
pub(super) fn first_argument(index: usize, item: &Expr) -> impl Print {
    Operand(item, Level::Lambda).not_after(if index == 0 { &["all"] } else { &[] })
}

pub(super) fn arguments(args: &[Expr], names: &[Option<Ident>]) -> impl Print {
    list(args.iter().enumerate().map(|(index, arg)| {
        (names.get(index).and_then(Option::as_ref).map(|name| (name, "=>")), first_argument(index, arg))
    }))
}

fn plain_call<'a>(name: &'static str, args: impl IntoIterator<Item = &'a Expr, IntoIter: Clone>) -> impl Print {
    call(name, list(args.into_iter().enumerate().map(|(index, arg)| first_argument(index, arg))))
}

/// A keyword and a value inside a special form: the `FOR length` of SUBSTRING.
fn part(keyword: &'static str, value: &Expr) -> impl Print {
    (Break::Line, keyword, Operand::value(value))
}

fn filter(condition: Option<&Expr>) -> impl Print {
    condition.map(|condition| ("FILTER", parens(("WHERE", continued(condition)))))
}

impl Document<'_> {
    pub(super) fn function_like(&mut self, expr: &Expr) {
        use ExprKind as K;
        let first = |value| Operand::value(value).not_after(&["all"]);
        match &expr.kind {
            K::Call(call) => self.put(call),
            K::If { condition, then, otherwise } => {
                self.put(plain_call("IF", [&**condition, then].into_iter().chain(otherwise.as_deref())));
            }
            K::NullIf { first, second } => self.put(plain_call("NULLIF", [&**first, second])),
            K::Coalesce(args) => self.put(plain_call("COALESCE", args)),
            K::Try(value) => self.put(plain_call("TRY", [&**value])),
            K::Format(args) => self.put(plain_call("FORMAT", args)),
            K::Cast { safe, value, target } => {
                self.put(call(if *safe { "TRY_CAST" } else { "CAST" }, (first_argument(0, value), "AS", target)));
            }
            K::Measure { name, window } => self.put((name, "OVER", window)),
            K::Listagg(listagg) => self.put(listagg),
            K::Grouping(columns) => self.put(("GROUPING", tight(tuple(columns)))),
            K::Current { kind, precision } => self.put((kind, precision.map(suffix))),
            K::Extract { field, value } => self.extract(*field, value, expr.span),
            K::Position { needle, haystack } => self.put(call("POSITION", (first(needle), part("IN", haystack)))),
            K::Substring { value, start, length } => {
                let length = length.as_ref().map(|length| part("FOR", length));
                self.put(call("SUBSTRING", (first(value), part("FROM", start), length)));
            }
            K::Trim { side, characters, source } => self.trim(*side, characters.as_deref(), source),
            K::Normalize { value, form } => self.put(call("NORMALIZE", (Operand::value(value), after(",", form)))),
            K::Overlay(overlay) => {
                let Overlay { value, replacement, start, length } = &**overlay;
                let length = length.as_ref().map(|length| part("FOR", length));
                // PLACING is not reserved, so even a lone `all` before it would be a quantifier.
                let value = parens_if(starts_with(value, &["all"]), Operand::value(value));
                self.put(call("OVERLAY", (value, part("PLACING", replacement), part("FROM", start), length)));
            }
            K::JsonExists(json) => self.put(json),
            K::JsonValue(json) => self.put(json),
            K::JsonQuery(json) => self.put(json),
            K::JsonObject(json) => self.put(json),
            K::JsonArray(json) => self.put(json),
            _ => unreachable!("operators and operands are printed before this"),
        }
    }

    fn extract(&mut self, field: ExtractField, value: &Expr, span: Span) {
        // The tree does not tell DOW from DAY_OF_WEEK, but a source does.
        let written = self.source.map(|source| &source[span.range()]).and_then(|text| {
            let name = tokenize(text).filter(|token| !token.kind.is_comment()).nth(2)?;
            Some(text[name.span.range()].to_ascii_uppercase())
        });
        let field = (when(written.is_none(), field), written.as_deref());
        self.put(call("EXTRACT", (field, "FROM", Operand::value(value))));
    }

    fn trim(&mut self, side: TrimSide, characters: Option<&Expr>, source: &Expr) {
        // Both orders make the same tree. Keeping the written one keeps the order of parameters.
        let source_first = characters.is_none_or(|characters| source.span.start < characters.span.start);
        let characters = characters.map(Operand::value);
        if side == TrimSide::Both && source_first {
            self.put(call("TRIM", (Operand::value(source), after((",", Break::Line), &characters))));
        } else {
            self.put(call("TRIM", (side, characters, part("FROM", source))));
        }
    }
}

impl Print for Call {
    fn print(&self, out: &mut Document<'_>) {
        out.put((self.mode, &self.name));
        let order_by = after(Break::Line, &self.order_by);
        match (&self.star, self.args.as_slice()) {
            (Some(star), _) => out.put(suffix((star.label.as_ref().map(|label| (label, ".")), "*"))),
            (None, []) if self.order_by.is_none() => out.put(tight("( )")),
            (None, args) => {
                // Without ALL, these would be read as the special forms of the same names.
                let is = |word| {
                    self.mode.is_none() && self.name.unqualified().is_some_and(|name| !name.quoted && name.is(word))
                };
                let special = match args.first().map(|first| &first.kind) {
                    Some(ExprKind::InList { .. } | ExprKind::InSubquery { .. }) if is("position") => true,
                    Some(ExprKind::Subquery(_)) if is("unique") => true,
                    first => first.is_some() && is("row"),
                };
                let quantifier = if self.distinct { Some("DISTINCT") } else { when(special, "ALL") };
                out.put(tight(parens((quantifier, arguments(args, &self.arg_names), order_by))));
            }
        }
        out.put((filter(self.filter.as_deref()), self.null_treatment, after("OVER", &self.window)));
    }
}

impl Print for Listagg {
    fn print(&self, out: &mut Document<'_>) {
        let value = (when(self.distinct, "DISTINCT"), first_argument(0, &self.value));
        let overflow = after((Break::Line, "ON OVERFLOW"), &self.overflow);
        out.put(call("LISTAGG", (value, after((",", Break::Line), &self.separator), overflow)));
        out.put(("WITHIN GROUP", parens(&self.order_by), filter(self.filter.as_ref()), after("OVER", &self.window)));
    }
}

impl Print for ListaggOverflow {
    fn print(&self, out: &mut Document<'_>) {
        match self {
            Self::Error => out.put("ERROR"),
            Self::Truncate { filler, with_count } => {
                out.put(("TRUNCATE", filler, if *with_count { "WITH COUNT" } else { "WITHOUT COUNT" }));
            }
        }
    }
}

keywords! {
    ProcessingMode { Running => "RUNNING", Final => "FINAL" }
    NullTreatment { Ignore => "IGNORE NULLS", Respect => "RESPECT NULLS" }
    TrimSide { Both => "BOTH", Leading => "LEADING", Trailing => "TRAILING" }
    NormalForm { Nfc => "NFC", Nfd => "NFD", Nfkc => "NFKC", Nfkd => "NFKD" }
    CurrentKind {
        Date => "CURRENT_DATE", Time => "CURRENT_TIME", Timestamp => "CURRENT_TIMESTAMP", LocalTime => "LOCALTIME",
        LocalTimestamp => "LOCALTIMESTAMP", User => "CURRENT_USER", Catalog => "CURRENT_CATALOG",
        Schema => "CURRENT_SCHEMA", Path => "CURRENT_PATH",
    }
    ExtractField {
        Year => "YEAR", Quarter => "QUARTER", Month => "MONTH", Week => "WEEK", Day => "DAY",
        DayOfWeek => "DAY_OF_WEEK", DayOfYear => "DAY_OF_YEAR", YearOfWeek => "YEAR_OF_WEEK", Hour => "HOUR",
        Minute => "MINUTE", Second => "SECOND", TimezoneHour => "TIMEZONE_HOUR", TimezoneMinute => "TIMEZONE_MINUTE",
    }
}
