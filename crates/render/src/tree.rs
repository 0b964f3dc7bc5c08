//! The plain data between a plan, or a syntax tree, and its text or JSON.

/// One operator and those below it.
///
/// The derived traits and `Drop` recurse, so whoever builds a tree bounds its depth.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree {
    /// What it is: `Filter`, `Left Join`.
    pub operator: String,
    /// The rest of its first line: a table, a condition, sort keys.
    pub detail: String,
    /// Further lines: one for each computed column, row or clause.
    pub notes: Vec<String>,
    /// Names and types. Empty for an operator that only hands on its inputs' columns.
    pub columns: Vec<(String, String)>,
    pub children: Vec<Tree>,
}

impl Tree {
    /// A tree with no notes, columns or children yet.
    pub fn new(operator: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { operator: operator.into(), detail: detail.into(), ..Self::default() }
    }
}
