//! Lays a tree out as text, with box characters.

use crate::Tree;
use crate::wrap::{counted, escape, wrap};

/// A drawing ends after the operator that reaches this many lines, with a count of the operators left out.
pub const MAX_LINES: usize = 50_000;

const PAGE_WIDTH: usize = 120;
/// Text keeps this width however far it is indented.
const MIN_TEXT_WIDTH: usize = 60;
const MAX_LINES_PER_TEXT: usize = 24;
const MAX_NOTES: usize = 60;
const MAX_COLUMNS: usize = 100;
/// After so many levels the indentation starts again, or a chain's drawing would grow with the square of its length.
const LEVELS_PER_BAND: usize = 40;

const BOLD_CYAN: &str = "\x1b[1;36m";
const DIM: &str = "\x1b[2m";
const RESET: &str = "\x1b[0m";

/// Draws a tree, with ANSI colours if `colour` is set. Every line ends in a newline.
///
/// Columns are shown at the root and at the leaves, where rows leave and enter.
pub fn draw(tree: &Tree, colour: bool) -> String {
    let mut page = Page { text: String::new(), lines: 0, colour, open: Vec::new() };
    let mut pending = vec![(tree, 0usize, false)];
    let mut left_out = 0;
    while let Some((tree, depth, has_sibling_below)) = pending.pop() {
        let children = tree.children.iter().rev().enumerate();
        pending.extend(children.map(|(from_last, child)| (child, depth + 1, from_last > 0)));
        if page.lines >= MAX_LINES {
            left_out += 1;
            continue;
        }
        page.open.truncate(depth.saturating_sub(1));
        page.open.extend((depth > 0).then_some(has_sibling_below));
        page.operator(tree);
    }
    if left_out > 0 {
        page.line(&[(DIM, &format!("… {}", counted(left_out, "more operator")))]);
    }
    page.text
}

struct Page {
    text: String,
    lines: usize,
    colour: bool,
    /// For each level down to the current operator, whether a sibling is still to come.
    open: Vec<bool>,
}

impl Page {
    fn operator(&mut self, tree: &Tree) {
        let (first, mut margin) = self.margins();
        margin.push_str(if tree.children.is_empty() { "   " } else { "│  " });
        let width = PAGE_WIDTH.saturating_sub(margin.chars().count() + 2).max(MIN_TEXT_WIDTH);

        let operator = escape(&tree.operator);
        // Trino writes an operator's properties right after its name.
        let gap = if tree.detail.is_empty() || tree.detail.starts_with('[') { "" } else { " " };
        let head = [&operator, gap, &escape(&tree.detail)].concat();
        let lines = wrap(&head, width, MAX_LINES_PER_TEXT);
        let top = lines.first().map_or("", String::as_str);
        let (name, detail) = top.split_at(operator.len().min(top.len()));
        self.line(&[(DIM, &first), (BOLD_CYAN, name), ("", detail)]);
        lines.iter().skip(1).for_each(|line| self.line(&[(DIM, &margin), ("", "  "), ("", line)]));

        for note in tree.notes.iter().take(MAX_NOTES) {
            self.paragraph(&margin, width, "", note);
        }
        if tree.notes.len() > MAX_NOTES {
            self.paragraph(&margin, width, DIM, &format!("… {} more", tree.notes.len() - MAX_NOTES));
        }
        if let Some(estimate) = tree.estimate {
            self.paragraph(&margin, width, DIM, &format!("{{{estimate}}}"));
        }
        if !tree.columns.is_empty() && (self.open.is_empty() || tree.children.is_empty()) {
            let mut columns: Vec<_> = tree
                .columns
                .iter()
                .take(MAX_COLUMNS)
                .map(|(name, ty)| [name.as_str(), if ty.is_empty() { "" } else { " " }, ty].concat())
                .collect();
            if tree.columns.len() > MAX_COLUMNS {
                columns.push(format!("… {} more", tree.columns.len() - MAX_COLUMNS));
            }
            self.paragraph(&margin, width, DIM, &format!("[{}]", columns.join(", ")));
        }
    }

    /// What stands before the current operator's first line, and before its other lines.
    fn margins(&self) -> (String, String) {
        let Some((&has_sibling_below, above)) = self.open.split_last() else { return Default::default() };
        let hidden = above.len() / LEVELS_PER_BAND * LEVELS_PER_BAND;
        let mut guides = if hidden == 0 { String::new() } else { format!("+{hidden} ") };
        guides.extend(above[hidden..].iter().map(|&open| if open { "│  " } else { "   " }));
        let (first, other) = if has_sibling_below { ("├─ ", "│  ") } else { ("└─ ", "   ") };
        (format!("{guides}{first}"), guides + other)
    }

    fn paragraph(&mut self, margin: &str, width: usize, style: &str, text: &str) {
        for (number, line) in wrap(&escape(text), width, MAX_LINES_PER_TEXT).iter().enumerate() {
            self.line(&[(DIM, margin), ("", if number == 0 { "" } else { "  " }), (style, line)]);
        }
    }

    fn line(&mut self, pieces: &[(&str, &str)]) {
        for &(style, piece) in pieces {
            if self.colour && !style.is_empty() && !piece.is_empty() {
                self.text.extend([style, piece, RESET]);
            } else {
                self.text.push_str(piece);
            }
        }
        self.text.push('\n');
        self.lines += 1;
    }
}
