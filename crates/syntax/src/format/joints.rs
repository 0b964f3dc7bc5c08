//! Keeps together the words and literals that the source wrote with nothing between them.
//!
//! Trino reads `r'\d'` and `1.0BD` as two tokens each, and another engine as one. Parting them would change the text
//! for that engine without a word.

use std::collections::HashMap;

use plansight_base::Span;

use super::document::{Document, Piece};
use crate::{Token, TokenKind, tokenize};

/// Each pair of joined tokens. No engine takes a reserved word for a prefix or a suffix.
fn joints(text: &str) -> impl Iterator<Item = [Span; 2]> {
    let is_solid =
        |token: Token| token.kind >= TokenKind::Integer && (token.kind.is_name() || !token.kind.is_keyword());
    let mut previous: Option<Token> = None;
    tokenize(text).filter_map(move |right| {
        let left = previous.replace(right)?;
        (left.span.end == right.span.start && is_solid(left) && is_solid(right)).then_some([left.span, right.span])
    })
}

/// Takes out the space at each joint whose two tokens are printed side by side.
pub(super) fn keep_joints(document: &mut Document<'_>, source: &str) {
    let (mut by_left, mut by_right) = (HashMap::new(), HashMap::new());
    for joint @ [left, right] in joints(source) {
        by_left.insert(left.start, joint);
        by_right.insert(right.start, joint);
    }
    let Document { text, pieces, .. } = document;
    for at in 1..pieces.len() {
        let [Piece::Token(left), Piece::Token(right)] = &mut pieces[at - 1..=at] else { continue };
        let joint = left.origin.and_then(|it| by_left.get(&it)).or(right.origin.and_then(|it| by_right.get(&it)));
        let printed = [&text[left.range.clone()], &text[right.range.clone()]];
        if joint.is_some_and(|&joint| are_same(texts(source, joint), printed)) {
            right.spaced = false;
        }
    }
}

/// The first joint of `source` that `formatted` lacks.
pub(super) fn first_parted(source: &str, formatted: &str) -> Option<Span> {
    let mut kept = joints(formatted).map(|joint| texts(formatted, joint));
    let [left, right] =
        joints(source).find(|&joint| kept.next().is_none_or(|it| !are_same(it, texts(source, joint))))?;
    Some(left.to(right))
}

fn texts(text: &str, joint: [Span; 2]) -> [&str; 2] {
    joint.map(|span| &text[span.range()])
}

fn are_same(a: [&str; 2], b: [&str; 2]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.eq_ignore_ascii_case(b))
}
