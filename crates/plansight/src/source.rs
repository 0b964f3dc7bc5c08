//! A statement's text within a longer one, and the way from its spans to lines and columns.

use plansight_base::{Position, Span};
use plansight_policy::Refusal;
use plansight_syntax::{ParseOptions, split_script};

use crate::variables::Expansion;
use crate::{Denial, Error};

/// Where a statement lies in the text that was passed in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    start: usize,
    end: usize,
    pub(crate) position: Position,
}

impl Extent {
    /// All of the text but a byte order mark, which takes up no column.
    pub(crate) fn whole(text: &str) -> Self {
        let start = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
        Self { start, end: text.len(), position: Position::START }
    }

    /// The statements of a script. Each position continues from the last, so the text is counted once.
    pub(crate) fn split(text: &str, options: &ParseOptions) -> Vec<Self> {
        let mut last = Self::whole(text);
        if u32::try_from(text.len()).is_err() {
            // Spans cannot reach its end. As a single statement it is refused for its length, and not cut short.
            return vec![last];
        }
        let extents = split_script(text, options).map(|span| {
            let (start, end) = (span.start as usize, span.end as usize);
            last = Self { start, end, position: last.position.after(&text[last.start..start]) };
            last
        });
        extents.collect()
    }

    pub(crate) fn of(self, text: &str) -> Source<'_> {
        let sql = &text[self.start..self.end];
        Source { sql, written: sql, expansion: None, offset: self.start, position: self.position }
    }
}

/// One statement. Spans count from the start of `sql`.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    /// With the values of its variables.
    pub(crate) sql: &'a str,
    pub(crate) written: &'a str,
    expansion: Option<&'a Expansion>,
    offset: usize,
    position: Position,
}

impl<'a> Source<'a> {
    pub(crate) fn whole(text: &'a str) -> Self {
        Extent::whole(text).of(text)
    }

    /// `expansion` must be of this very text.
    pub(crate) fn expanded(self, expansion: Option<&'a Expansion>) -> Self {
        Self { sql: expansion.map_or(self.written, |expansion| &expansion.text), expansion, ..self }
    }

    fn written_at(&self, offset: u32, back: fn(&Expansion, usize) -> usize) -> usize {
        self.written.floor_char_boundary(self.expansion.map_or(offset as usize, |it| back(it, offset as usize)))
    }

    /// Where each span starts, found in one pass over the text.
    pub(crate) fn positions(&self, spans: impl IntoIterator<Item = Span>) -> Vec<Position> {
        let starts = spans.into_iter().map(|span| self.written_at(span.start, Expansion::start_of));
        let mut starts: Vec<_> = starts.zip(0..).collect();
        starts.sort_unstable();
        let mut positions = vec![self.position; starts.len()];
        let (mut reached, mut position) = (0, self.position);
        for (start, index) in starts {
            position = position.after(&self.written[reached..start]);
            reached = start;
            positions[index] = position;
        }
        positions
    }

    pub(crate) fn range(&self, span: Span) -> std::ops::Range<usize> {
        let start = self.written_at(span.start, Expansion::start_of);
        self.offset + start..self.offset + self.written_at(span.end, Expansion::end_of).max(start)
    }

    pub(crate) fn error(&self, error: &plansight_base::Error) -> Error {
        self.error_at(error, self.positions(error.span()).pop())
    }

    pub(crate) fn refusal(&self, refusal: Refusal) -> Error {
        Error { denial: refusal.denial.map(|denial| Box::new(Denial::of(denial))), ..self.error(&refusal.error) }
    }

    pub(crate) fn errors(&self, errors: &[plansight_base::Error]) -> Vec<Error> {
        let mut positions = self.positions(errors.iter().filter_map(|error| error.span())).into_iter();
        errors.iter().map(|error| self.error_at(error, error.span().and_then(|_| positions.next()))).collect()
    }

    fn error_at(&self, error: &plansight_base::Error, position: Option<Position>) -> Error {
        Error {
            name: error.code().name(),
            line: position.map(|position| position.line),
            column: position.map(|position| position.column),
            message: error.message().to_owned(),
            hint: error.hint().map(str::to_owned),
            denial: None,
            range: error.span().map(|span| self.range(span)),
        }
    }
}
