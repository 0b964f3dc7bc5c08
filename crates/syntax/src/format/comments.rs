//! Puts a statement's comments back among its printed tokens.
//!
//! The tree holds no comments. The printed tokens are nearly those of the source, so the two are aligned, and each
//! comment goes into the gap that matches its own. There it keeps the line ends that were on either side of it.
//! Formatting the result again finds the same gaps and line ends, and so changes nothing.

use std::borrow::Cow;
use std::ops::Range;

use plansight_base::Span;

use super::document::{Break, Document, Piece, Token};
use crate::tokenize;

pub(super) struct Comment<'a> {
    pub(super) text: Cow<'a, str>,
    /// How many lines end in the white space on each side.
    pub(super) lines_before: usize,
    pub(super) lines_after: usize,
    /// How far the last of those lines is indented.
    indent_before: usize,
    indent_after: usize,
}

impl<'a> Comment<'a> {
    pub(super) fn at(source: &'a str, span: Span) -> Self {
        let text = &source[span.range()];
        let (before, after) = (&source[..span.start as usize], &source[span.end as usize..]);
        let (before, after) =
            (&before[before.trim_ascii_end().len()..], &after[..after.len() - after.trim_ascii_start().len()]);
        let indent = |space: &str| space.rsplit('\n').next().map_or(0, str::len);
        let lines_after = line_ends(after).max(usize::from(text.starts_with("--")));
        let text = if text.contains('\r') {
            text.split('\n').map(|line| line.trim_end_matches('\r')).collect::<Vec<_>>().join("\n").into()
        } else {
            text.into()
        };
        Self {
            text,
            lines_before: line_ends(before),
            lines_after,
            indent_before: indent(before),
            indent_after: indent(after),
        }
    }
}

/// How many lines end in the white space that `text` ends with.
pub(super) fn line_ends(text: &str) -> usize {
    text[text.trim_ascii_end().len()..].matches('\n').count()
}

/// The line ends before each comment of a run, and then those after the last.
pub(super) fn separators(run: &[Comment<'_>]) -> Vec<usize> {
    let before = run.iter().map(|comment| comment.lines_before).chain([0]);
    let after = [0].into_iter().chain(run.iter().map(|comment| comment.lines_after));
    before.zip(after).map(|(before, after)| before.max(after)).collect()
}

/// Adds the comments of `source` to its document. Returns those that belong after the last token.
pub(super) fn restore_comments<'a>(document: &mut Document<'_>, source: &'a str) -> Vec<Comment<'a>> {
    let (mut written, mut comments) = (Vec::new(), Vec::new());
    for token in tokenize(source) {
        if token.kind.is_comment() {
            comments.push((written.len(), Comment::at(source, token.span)));
        } else {
            written.push(token.span);
        }
    }
    if comments.is_empty() {
        return Vec::new();
    }

    let gaps = Gaps::of(document);
    let gap_after = align(source, &written, document, &gaps.tokens);
    let mut runs: Vec<Vec<Comment<'_>>> = std::iter::repeat_with(Vec::new).take(gaps.tokens.len() + 1).collect();
    for (tokens_before, comment) in comments {
        runs[gap_after[tokens_before].max(1)].push(comment);
    }
    follow_moved_separators(&mut runs, &gaps, document);

    let left_over = runs.pop().unwrap_or_default();
    let pieces = std::mem::take(&mut document.pieces);
    for (index, run) in runs.iter().enumerate() {
        let layout = &pieces[gaps.layout[index].clone()];
        let mut token = gaps.tokens[index].clone();
        if run.is_empty() {
            document.pieces.extend_from_slice(layout);
        } else {
            fill_gap(document, run, &gaps.tokens[index - 1], layout, &mut token);
        }
        document.pieces.push(Piece::Token(token));
    }
    document.pieces.extend_from_slice(&pieces[gaps.layout.last().map_or(0, |last| last.end + 1)..]);
    left_over
}

/// The printed tokens, and where the pieces between each and the one before it lie.
struct Gaps {
    tokens: Vec<Token>,
    layout: Vec<Range<usize>>,
}

impl Gaps {
    fn of(document: &Document<'_>) -> Self {
        let mut gaps = Self { tokens: Vec::new(), layout: Vec::new() };
        for (index, piece) in document.pieces.iter().enumerate() {
            if let Piece::Token(token) = piece {
                gaps.tokens.push(token.clone());
                gaps.layout.push(gaps.layout.last().map_or(0, |last| last.end + 1)..index);
            }
        }
        gaps
    }
}

/// For each count of written tokens, how many printed tokens stand for them.
fn align(source: &str, written: &[Span], document: &Document<'_>, printed: &[Token]) -> Vec<usize> {
    /// The most tokens that the formatter adds in a row, parentheses aside.
    const LOOKAHEAD: usize = 4;
    let same =
        |from: usize, to: usize| source[written[from].range()].eq_ignore_ascii_case(document.text_of(&printed[to]));

    // Names and literals know where they came from. Only the few keywords and symbols between them need matching.
    let known = printed
        .iter()
        .enumerate()
        .filter_map(|(to, token)| Some((written.binary_search_by_key(&token.origin?, |span| span.start).ok()?, to)));
    let mut pairs = Vec::new();
    let (mut from, mut to) = (0, 0);
    for (from_end, to_end) in known.chain([(written.len(), printed.len())]) {
        if from_end < from {
            continue;
        }
        while from < from_end && to < to_end && same(from, to) {
            pairs.push((from, to));
            (from, to) = (from + 1, to + 1);
        }
        let tail =
            (1..=(from_end - from).min(to_end - to)).take_while(|back| same(from_end - back, to_end - back)).count();
        for from in from..from_end - tail {
            if let Some(found) = (to..to_end - tail).take(LOOKAHEAD).find(|&to| same(from, to)) {
                pairs.push((from, found));
                to = found + 1;
            }
        }
        pairs.extend((0..=tail).rev().map(|back| (from_end - back, to_end - back)));
        (from, to) = (from_end + 1, to_end + 1);
    }

    let mut gap_after = Vec::with_capacity(written.len() + 1);
    let mut gap = 0;
    for (from, to) in pairs {
        // An added parenthesis closes before the comment does.
        gap += (gap..to).take_while(|&added| document.text_of(&printed[added]) == ")").count();
        gap_after.resize(from + 1, gap);
        gap = to + 1;
    }
    gap_after
}

/// Commas end lines and operators start them. Where the source had it otherwise, its comments stay with their lines.
fn follow_moved_separators(runs: &mut [Vec<Comment<'_>>], gaps: &Gaps, document: &Document<'_>) {
    let text = |index: usize| document.text_of(&gaps.tokens[index]);
    let may_break = |index: usize| last_break(&document.pieces[gaps.layout[index].clone()]).is_some();
    for index in 1..gaps.tokens.len() {
        if runs[index].iter().all(|comment| comment.lines_before + comment.lines_after == 0) {
            continue;
        }
        if matches!(text(index), "," | ";") {
            let later = std::mem::take(&mut runs[index + 1]);
            runs[index].extend(later);
            runs.swap(index, index + 1);
        } else if matches!(text(index - 1), "AND" | "OR" | "||" | "+") && may_break(index - 1) && !may_break(index) {
            let run = std::mem::take(&mut runs[index]);
            runs[index - 1].extend(run);
        }
    }
}

fn last_break(layout: &[Piece]) -> Option<usize> {
    layout.iter().rposition(|piece| matches!(piece, Piece::Break(_)))
}

/// Adds the pieces that lie between two tokens, with a run of comments among them.
fn fill_gap(document: &mut Document<'_>, run: &[Comment<'_>], previous: &Token, layout: &[Piece], next: &mut Token) {
    let opens = matches!(document.text_of(previous), "(" | "[");
    let starts_item = opens || document.text_of(previous) == ",";
    let closes = matches!(document.text_of(next), ")" | "]" | "END");
    let separators = separators(run);
    let last_line_end = separators.iter().rposition(|&lines| lines > 0);
    // The comments from this one on go after the gap's break, on the line of the next token.
    let leading = last_line_end.unwrap_or(if starts_item { 0 } else { run.len() });

    let ends =
        layout.iter().rposition(|piece| matches!(piece, Piece::Close | Piece::Dedent)).map_or(0, |last| last + 1);
    let (before, rest) = layout.split_at(last_break(layout).unwrap_or(ends));
    let (own_break, after) = match rest {
        [Piece::Break(kind), after @ ..] => (Some(*kind), after),
        _ => (None, rest),
    };
    let hangs = own_break.map_or(document.text_of(previous) != "WITH", |kind| kind == Break::Hang);
    // A comment that is indented past the next line belongs to what it follows, as a disabled last column does.
    let next_indent = run.get(leading).map_or(run[run.len() - 1].indent_after, |comment| comment.indent_before);
    let follows = |comment: &Comment<'_>| closes || (!starts_item && comment.indent_before > next_indent);
    let hard = |hangs| if hangs { Break::HardHang } else { Break::Hard };

    let add = |document: &mut Document<'_>, comment: &Comment<'_>, spaced| {
        let range = document.append(&comment.text);
        document.pieces.push(Piece::Token(Token { range, spaced, origin: None }));
    };
    document.pieces.extend_from_slice(before);
    for (comment, &lines) in run[..leading].iter().zip(&separators) {
        document.pieces.extend((lines > 0).then_some(Piece::Break(hard(hangs || follows(comment)))));
        add(document, comment, true);
    }
    document.pieces.extend(last_line_end.map(|_| hard(hangs)).or(own_break).map(Piece::Break));
    for (index, comment) in run[leading..].iter().enumerate() {
        add(document, comment, index > 0 || !opens);
    }
    document.pieces.extend_from_slice(after);
    next.spaced = !matches!(document.text_of(next), "," | ";" | ")" | "]");
}
