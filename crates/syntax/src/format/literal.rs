//! Names, literals and types.

use std::borrow::Cow;

use plansight_base::Span;

use super::prelude::*;
use crate::token::{TokenKind, classify_word};
use crate::{is_reserved, tokenize};

/// The name as SQL, in double quotes only if some release needs them.
pub fn quote_identifier(name: &str) -> Cow<'_, str> {
    if is_word(name) && !is_reserved(name) { Cow::Borrowed(name) } else { Cow::Owned(in_double_quotes(name)) }
}

/// The string as a literal on one line: control characters are written as the escapes of `U&'...'`.
pub fn quote_string(value: &str) -> String {
    let quoted = value.replace('\'', "''");
    if !value.contains(char::is_control) {
        return format!("'{quoted}'");
    }
    let mut literal = String::from("U&'");
    for character in quoted.chars() {
        match character {
            '\\' => literal.push_str("\\\\"),
            _ if character.is_control() => literal.push_str(&format!("\\{:04X}", u32::from(character))),
            _ => literal.push(character),
        }
    }
    literal + "'"
}

fn is_word(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The name as SQL that keeps its letter case.
pub fn in_double_quotes(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// As written. A name that could not have been written without quotes gets them whatever the tree says.
impl Print for Ident {
    fn print(&self, out: &mut Document<'_>) {
        let text = self.text.as_str();
        out.comes_from(self.span);
        if !self.quoted && text == "DOUBLE" {
            // The tree gives DOUBLE PRECISION this name too.
            out.as_written(self.span, || text.to_owned());
        } else if !self.quoted && is_word(text) && classify_word(text.as_bytes(), 0, text.len()).is_name() {
            out.token(text);
        } else {
            out.token(&in_double_quotes(text));
        }
    }
}

impl Print for QualifiedName {
    fn print(&self, out: &mut Document<'_>) {
        out.put(separated(&self.parts, "."));
    }
}

impl Print for Alias {
    fn print(&self, out: &mut Document<'_>) {
        out.put(("AS", &self.name, optional_tuple(&self.columns)));
    }
}

impl Print for StringLiteral {
    fn print(&self, out: &mut Document<'_>) {
        out.string(&self.value, self.span);
    }
}

impl Document<'_> {
    pub(super) fn string(&mut self, value: &str, span: Span) {
        self.as_written(span, || quote_string(value));
    }

    pub(super) fn binary(&mut self, bytes: &[u8], span: Span) {
        self.as_written(span, || format!("X'{}'", bytes.iter().map(|byte| format!("{byte:02X}")).collect::<String>()));
    }

    /// Adds a literal with the spelling that its author chose, if there is a source to take it from.
    fn as_written(&mut self, span: Span, otherwise: impl FnOnce() -> String) {
        self.comes_from(span);
        let Some(source) = self.source else { return self.token(&otherwise()) };
        let literal = &source[span.range()];
        for token in tokenize(literal).filter(|token| !token.kind.is_comment()) {
            self.token(if token.kind == TokenKind::UESCAPE { "UESCAPE" } else { &literal[token.span.range()] });
        }
    }

    pub(super) fn number(&mut self, text: &str, span: Span) {
        self.comes_from(span);
        if text.starts_with('-') {
            self.token("-");
            self.tighten();
        }
        self.token(text.strip_prefix('-').unwrap_or(text));
    }
}

impl Print for IntervalLiteral {
    fn print(&self, out: &mut Document<'_>) {
        out.put("INTERVAL");
        if self.negative {
            out.put("-");
            out.tighten();
        }
        out.put((&self.value, self.qualifier));
    }
}

impl Print for IntervalQualifier {
    fn print(&self, out: &mut Document<'_>) {
        let (leading, fraction) = (self.leading_precision, self.fractional_precision);
        match self.to {
            None => out.put((self.from, leading.map(|leading| suffix((leading, after(",", &fraction)))))),
            Some(to) => out.put((self.from, leading.map(suffix), "TO", to, fraction.map(suffix))),
        }
    }
}

impl Print for DataType {
    fn print(&self, out: &mut Document<'_>) {
        with_stack(|| match &self.kind {
            DataTypeKind::Generic { name, parameters } => {
                out.put((name, when(!parameters.is_empty(), suffix(separated(parameters, ",")))));
            }
            DataTypeKind::Row(fields) => out.put(call("ROW", list(fields))),
            DataTypeKind::DateTime { kind, precision, with_time_zone } => {
                out.put((kind, precision.as_ref().map(suffix), when(*with_time_zone, "WITH TIME ZONE")));
            }
            DataTypeKind::Interval(qualifier) => out.put(("INTERVAL", qualifier)),
        });
    }
}

impl Print for TypeParameter {
    fn print(&self, out: &mut Document<'_>) {
        match self {
            Self::Number { text, span } => out.number(text, *span),
            Self::Type(data_type) => out.put(data_type),
        }
    }
}

impl Print for RowField {
    fn print(&self, out: &mut Document<'_>) {
        out.put((&self.name, &self.data_type));
    }
}

keywords! {
    DateTimeKind { Time => "TIME", Timestamp => "TIMESTAMP" }
    IntervalField { Year => "YEAR", Month => "MONTH", Day => "DAY", Hour => "HOUR", Minute => "MINUTE", Second => "SECOND" }
}
