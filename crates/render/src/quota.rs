//! Bounds the parts of a described plan. Each takes far more memory than its text, so a bound on text is not enough.

use crate::Tree;

/// Operators in a plan's trees. A `…` operator stands for each further branch.
pub const MAX_OPERATORS: usize = 50_000;

/// Columns and notes that all its operators list together.
pub const MAX_LISTED: usize = 300_000;

/// What a list keeps if there is no room for all of it.
const FIRST_FEW: usize = 5;

/// What is left of both.
pub struct Quota {
    operators: usize,
    listed: usize,
}

impl Default for Quota {
    fn default() -> Self {
        Self { operators: MAX_OPERATORS, listed: MAX_LISTED }
    }
}

impl Quota {
    /// Whether one more operator may be described.
    pub fn take_operator(&mut self) -> bool {
        self.operators.checked_sub(1).map(|left| self.operators = left).is_some()
    }

    /// How many items of a list may be given, and the words for the rest, if there are any.
    pub fn take_list(&mut self, count: usize) -> (usize, Option<String>) {
        let given = if count <= self.listed { count } else { count.min(FIRST_FEW) };
        self.listed = self.listed.saturating_sub(given);
        (given, (given < count).then(|| format!("… {} more", count - given)))
    }

    pub fn trim_notes(&mut self, tree: &mut Tree) {
        if let (given, Some(rest)) = self.take_list(tree.notes.len()) {
            tree.notes.truncate(given);
            tree.notes.push(rest);
            tree.notes.shrink_to_fit();
        }
    }
}
