//! The shapes that the grammar is laid out in.

use super::document::{Break, Document, Piece, Print};

struct Printer<F>(F);

impl<F: Fn(&mut Document<'_>)> Print for Printer<F> {
    fn print(&self, out: &mut Document<'_>) {
        self.0(out);
    }
}

pub(super) fn printer(print: impl Fn(&mut Document<'_>)) -> impl Print {
    Printer(print)
}

fn between(first: Piece, item: impl Print, last: Piece) -> impl Print {
    printer(move |out| {
        out.pieces.push(first.clone());
        out.put(&item);
        out.pieces.push(last.clone());
    })
}

/// Stays on one line if it fits. Otherwise all its own line breaks are taken.
pub(super) fn group(item: impl Print) -> impl Print {
    between(Piece::Open, item, Piece::Close)
}

pub(super) fn indent(item: impl Print) -> impl Print {
    between(Piece::Indent, item, Piece::Dedent)
}

/// With no space before it.
pub(super) fn tight(item: impl Print) -> impl Print {
    printer(move |out| {
        out.tighten();
        out.put(&item);
    })
}

pub(super) fn when<T: Print>(condition: bool, item: T) -> Option<T> {
    condition.then_some(item)
}

/// Both, or nothing if there is no item.
pub(crate) fn after<T: Print>(prefix: impl Print, item: &Option<T>) -> impl Print {
    item.as_ref().map(|item| (prefix, item))
}

pub(super) fn separated(items: impl IntoIterator<Item: Print> + Clone, separator: impl Print) -> impl Print {
    printer(move |out| {
        for (index, item) in items.clone().into_iter().enumerate() {
            out.put((when(index > 0, &separator), item));
        }
    })
}

/// `a, b`
pub(super) fn list(items: impl IntoIterator<Item: Print> + Clone) -> impl Print {
    separated(items, (",", Break::Line))
}

/// Each item after a break.
pub(super) fn lines(items: &[impl Print], line: Break) -> impl Print {
    printer(move |out| items.iter().for_each(|item| out.put((line, item))))
}

/// What does not fit goes on indented lines between the two.
pub(super) fn enclosed(open: &'static str, item: impl Print, close: &'static str) -> impl Print {
    group((open, indent((Break::Line, item)), Break::Line, close))
}

pub(super) fn parens(item: impl Print) -> impl Print {
    enclosed("(", item, ")")
}

/// As [`parens`], but on several lines even if it would fit on one.
pub(super) fn block(item: impl Print) -> impl Print {
    ("(", indent((Break::Hard, item)), Break::Hard, ")")
}

pub(super) fn parens_if(condition: bool, item: impl Print) -> impl Print {
    printer(move |out| if condition { out.put(parens(&item)) } else { out.put(&item) })
}

/// `(a, b)` or `()`
pub(super) fn tuple(items: &[impl Print]) -> impl Print {
    printer(move |out| if items.is_empty() { out.put("( )") } else { out.put(parens(list(items))) })
}

/// `(a, b)` or nothing.
pub(super) fn optional_tuple(items: &[impl Print]) -> impl Print {
    when(!items.is_empty(), tuple(items))
}

/// `name(inside)`
pub(super) fn call(name: impl Print, inside: impl Print) -> impl Print {
    (name, tight(parens(inside)))
}

/// `(item)`, straight after a name and never broken.
pub(super) fn suffix(item: impl Print) -> impl Print {
    tight(("(", item, ")"))
}

/// The body follows the keywords if it fits, and is otherwise indented below them.
pub(super) fn headed(keywords: impl Print, body: impl Print) -> impl Print {
    group((keywords, indent((Break::Line, body))))
}

/// A list with its keywords after a break, or nothing if it is empty.
pub(super) fn clause(keywords: &'static str, items: &[impl Print]) -> impl Print {
    when(!items.is_empty(), (Break::Line, headed(keywords, list(items))))
}

/// Prints each variant of an enum as its keywords.
macro_rules! keywords {
    ($($kind:ident { $($variant:ident => $words:literal),+ $(,)? })+) => {$(
        impl Print for $kind {
            fn print(&self, out: &mut Document<'_>) {
                out.put(match self { $(Self::$variant => $words),+ });
            }
        }
    )+};
}

pub(super) use keywords;
