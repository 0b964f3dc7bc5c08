//! Writes trees in Graphviz's DOT language.

use std::fmt::Write;

use crate::wrap::{escape, wrap};
use crate::{Tree, row_count};

const WIDTH: usize = 60;
const MAX_LINES_PER_TEXT: usize = 4;
const MAX_NOTES: usize = 8;

/// Opens the graph of a plan, in which rows flow upward.
pub const DOT_HEAD: &str =
    "digraph plan {\n  rankdir=BT;\n  node [shape=box, style=rounded, fontname=\"monospace\"];\n";

/// One graph, in which rows flow upward. A tree with a title gets a box, and its id is its place in `trees`.
pub fn dot(trees: &[(Option<String>, &Tree)]) -> String {
    let mut text = DOT_HEAD.to_owned();
    let mut edges = String::new();
    for (part, (title, root)) in trees.iter().enumerate() {
        if let Some(title) = title {
            let _ = writeln!(text, "  subgraph cluster_{part} {{\n  label=\"{}\";", dot_text(title));
        }
        let (mut pending, mut count) = (vec![(*root, 0)], 0);
        while let Some((tree, id)) = pending.pop() {
            let _ = writeln!(text, "  n{part}_{id} [label=\"{}\"];", label(tree));
            for child in &tree.children {
                count += 1;
                let rows = child.estimate.map(|estimate| format!(" [label=\" {}\"]", row_count(estimate.rows)));
                let _ = writeln!(edges, "  n{part}_{count} -> n{part}_{id}{};", rows.unwrap_or_default());
                pending.push((child, count));
            }
            for source in &tree.fragments {
                let _ = writeln!(edges, "  n{source}_0 -> n{part}_{id} [style=dashed];");
            }
        }
        if title.is_some() {
            text.push_str("  }\n");
        }
    }
    text + &edges + "}\n"
}

fn label(tree: &Tree) -> String {
    let notes =
        tree.notes.iter().take(MAX_NOTES).map(String::as_str).chain((tree.notes.len() > MAX_NOTES).then_some("…"));
    let texts = [tree.operator.as_str(), &tree.detail].into_iter().chain(notes).filter(|text| !text.is_empty());
    texts.flat_map(|text| wrap(&escape(text), WIDTH, MAX_LINES_PER_TEXT)).map(|line| quoted(&line) + "\\l").collect()
}

/// Any text as the inside of a quoted string, on one line.
pub fn dot_text(text: &str) -> String {
    quoted(&escape(text))
}

/// Graphviz reads escapes and HTML entities inside a quoted string.
fn quoted(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_a_label() {
        let graph = dot(&[(None, &Tree::new("Filter", r#"a = '"]; x [\N &lt;'"#))]);
        assert!(graph.contains(r#"n0_0 [label="Filter\la = '\"]; x [\\N &amp;lt;'\l"];"#), "{graph}");
    }
}
