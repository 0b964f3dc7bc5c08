//! Chooses the line breaks of a document, in two linear passes.

use super::document::{Break, Document, Piece};

const WIDTH: usize = 100;
const INDENT: usize = 2;
/// Deeper levels are not indented further, which keeps the output linear in the size of the tree.
const MAX_INDENT: usize = 60;

pub(super) fn render(document: &Document<'_>) -> String {
    let mut text = String::with_capacity(document.text.len() * 5 / 4);
    let (mut column, mut level) = (0, 0);
    // How many of the open groups are on one line. They are always the innermost.
    let mut flat_groups = 0;
    let mut at_line_start = true;
    for (piece, needed) in document.pieces.iter().zip(needed_widths(document)) {
        let fits = needed <= WIDTH.saturating_sub(column);
        match piece {
            Piece::Token(token) => {
                let spaces = if at_line_start { column } else { usize::from(token.spaced) };
                let token = document.text_of(token);
                text.extend(std::iter::repeat_n(' ', spaces));
                text.push_str(token);
                column = match token.rsplit_once('\n') {
                    Some((_, last_line)) => last_line.chars().count(),
                    None => spaces + token.chars().count() + if at_line_start { 0 } else { column },
                };
                at_line_start = false;
            }
            Piece::Break(_) if flat_groups > 0 => {}
            Piece::Break(Break::Fill | Break::Hang) if fits => {}
            Piece::Break(kind) => {
                if !at_line_start {
                    text.push('\n');
                }
                let hangs = matches!(kind, Break::Hang | Break::HardHang);
                column = ((level + usize::from(hangs)) * INDENT).min(MAX_INDENT);
                at_line_start = true;
            }
            // The width counts a space before the first token, which the start of a line does not get.
            Piece::Open if flat_groups > 0 || fits || (at_line_start && needed == WIDTH + 1 - column) => {
                flat_groups += 1
            }
            Piece::Open => {}
            Piece::Close => flat_groups -= usize::from(flat_groups > 0),
            Piece::Indent => level += 1,
            Piece::Dedent => level -= 1,
        }
    }
    text
}

/// For each group, its width on one line with what follows up to the next break. For each break, the width up to
/// the next.
fn needed_widths(document: &Document<'_>) -> Vec<usize> {
    #[derive(Clone, Copy, Default)]
    struct Rest {
        width: usize,
        width_to_break: usize,
        hard_breaks: usize,
    }

    let mut needed = vec![0; document.pieces.len()];
    let mut rest = Rest::default();
    let mut group_ends = Vec::new();
    let mut first_is_spaced = true;
    for (piece, needed) in document.pieces.iter().zip(&mut needed).rev() {
        match piece {
            Piece::Token(token) => {
                let text = document.text_of(token);
                // A long remark at the end of a line is no reason to break the code before it.
                let width = if text.starts_with("--") { 0 } else { text.chars().count() + usize::from(token.spaced) };
                rest.width += width;
                rest.width_to_break += width;
                first_is_spaced = token.spaced;
            }
            Piece::Break(kind) => {
                *needed = std::mem::take(&mut rest.width_to_break);
                rest.hard_breaks += usize::from(matches!(kind, Break::Hard | Break::HardHang));
            }
            Piece::Close => group_ends.push(rest),
            Piece::Open => {
                let end = group_ends.pop().unwrap_or_default();
                let width = rest.width - end.width + end.width_to_break + usize::from(!first_is_spaced);
                *needed = if rest.hard_breaks > end.hard_breaks { usize::MAX } else { width };
            }
            Piece::Indent | Piece::Dedent => {}
        }
    }
    needed
}
