//! The bounds that keep any input from exhausting the stack, the memory or the clock.

/// Past any of these a statement is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes in one statement.
    pub text_bytes: usize,
    /// Height of a syntax tree or a type. It also protects the derived `Drop` and `Clone`, which recurse.
    pub height: u32,
    /// Plan nodes, counted as if every CTE and view were written out at each use.
    pub plan_nodes: usize,
    /// Columns defined by all the nodes of one plan.
    pub plan_columns: usize,
    /// Grouping sets in one GROUP BY, as Trino's `max-grouping-sets`.
    pub grouping_sets: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            text_bytes: 8_000_000,
            height: 1_000,
            plan_nodes: 200_000,
            plan_columns: 2_000_000,
            grouping_sets: 2_048,
        }
    }
}

/// Runs one step of a recursive walk, on a new stack segment if the current one is nearly used up.
#[inline]
pub fn with_stack<R>(step: impl FnOnce() -> R) -> R {
    // The red zone must hold the deepest unguarded recursion: dropping or comparing a tree of full height.
    const RED_ZONE: usize = 1024 * 1024;
    const SEGMENT: usize = 16 * 1024 * 1024;
    stacker::maybe_grow(RED_ZONE, SEGMENT, step)
}
