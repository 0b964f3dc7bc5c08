//! Tokens and the places where lines may break between them. The form is flat, so nothing that reads it recurses.

use std::ops::Range;

use plansight_base::Span;

/// A place where a line may end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Break {
    /// Taken if the group around it does not fit on the line.
    Line,
    /// Taken only if the text up to the next break does not fit either.
    Fill,
    /// As `Fill`, and the new line is indented once more.
    Hang,
    /// Always taken, so no group around it fits.
    Hard,
    /// As `Hard`, and the new line is indented once more.
    HardHang,
}

#[derive(Clone, Debug)]
pub(super) enum Piece {
    Token(Token),
    Break(Break),
    Open,
    Close,
    Indent,
    Dedent,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    /// Where its text lies in [`Document::text`].
    pub(super) range: Range<usize>,
    /// Whether a space precedes it, unless it starts a line.
    pub(super) spaced: bool,
    /// Where it starts in the source, for a name or a literal that came from one.
    pub(super) origin: Option<u32>,
}

pub(crate) struct Document<'a> {
    /// All the tokens, spaced as on one line.
    pub(super) text: String,
    pub(super) pieces: Vec<Piece>,
    /// The text that the tree was parsed from, if literals are to keep their spelling.
    pub(super) source: Option<&'a str>,
    tight: bool,
    origin: Option<u32>,
}

/// Something that can add itself to a document.
pub(crate) trait Print {
    fn print(&self, out: &mut Document<'_>);
}

impl<'a> Document<'a> {
    pub(super) fn of(item: impl Print, source: Option<&'a str>) -> Self {
        let mut document = Self { text: String::new(), pieces: Vec::new(), source, tight: true, origin: None };
        document.put(item);
        document
    }

    pub(super) fn put(&mut self, item: impl Print) {
        item.print(self);
    }

    /// Adds what the lexer reads as exactly one token.
    pub(super) fn token(&mut self, text: &str) {
        let spaced = !self.tight && !matches!(text, "," | ")" | "]" | "." | ";" | ":" | "::");
        self.tight = matches!(text, "(" | "[" | "." | "::");
        if spaced {
            self.text.push(' ');
        }
        let range = self.append(text);
        self.pieces.push(Piece::Token(Token { range, spaced, origin: self.origin.take() }));
    }

    pub(super) fn append(&mut self, text: &str) -> Range<usize> {
        self.text.push_str(text);
        self.text.len() - text.len()..self.text.len()
    }

    pub(super) fn text_of(&self, token: &Token) -> &str {
        &self.text[token.range.clone()]
    }

    /// Leaves out the space before the next token.
    pub(super) fn tighten(&mut self) {
        self.tight = true;
    }

    /// Notes that the next token is the first of `span`.
    pub(super) fn comes_from(&mut self, span: Span) {
        self.origin = Some(span.start);
    }
}

/// Keywords and symbols, with a space between each two. Never a user's text.
impl Print for str {
    fn print(&self, out: &mut Document<'_>) {
        self.split_ascii_whitespace().for_each(|word| out.token(word));
    }
}

/// A break straight after another adds nothing, so each of a series of optional clauses may start with one.
impl Print for Break {
    fn print(&self, out: &mut Document<'_>) {
        if !matches!(out.pieces.last(), Some(Piece::Break(_))) {
            out.pieces.push(Piece::Break(*self));
        }
    }
}

impl Print for u32 {
    fn print(&self, out: &mut Document<'_>) {
        out.token(&self.to_string());
    }
}

impl Print for i64 {
    fn print(&self, out: &mut Document<'_>) {
        out.token(&self.to_string());
    }
}

impl<T: Print + ?Sized> Print for &T {
    fn print(&self, out: &mut Document<'_>) {
        (**self).print(out);
    }
}

impl<T: Print> Print for Box<T> {
    fn print(&self, out: &mut Document<'_>) {
        (**self).print(out);
    }
}

impl<T: Print> Print for Option<T> {
    fn print(&self, out: &mut Document<'_>) {
        if let Some(item) = self {
            item.print(out);
        }
    }
}

/// A tuple prints its parts in order.
macro_rules! print_tuples {
    ($last:ident) => {};
    ($first:ident $($rest:ident)+) => {
        impl<$first: Print, $($rest: Print),+> Print for ($first, $($rest),+) {
            #[allow(non_snake_case)]
            fn print(&self, out: &mut Document<'_>) {
                let ($first, $($rest),+) = self;
                $first.print(out);
                $($rest.print(out);)+
            }
        }
        print_tuples!($($rest)+);
    };
}

print_tuples!(A B C D E F G H);
