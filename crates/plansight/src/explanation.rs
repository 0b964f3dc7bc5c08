//! The answer of `explain`.

use plansight_render::{Tree, draw};
use serde::Serialize;

use crate::{Read, Warning};

/// How far [`Session::explain`](crate::Session::explain) compiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// The syntax tree, which needs no metadata.
    Ast,
    /// The typed plan, as the statement is written.
    Logical,
    /// The plan after the optimizer.
    #[default]
    Optimized,
}

/// A statement drawn as a tree.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The drawing, in whole lines. It is for people, and may change between releases.
    ///
    /// A statement without a plan, as most DDL is, has one node that names its kind.
    pub plan: String,
    /// As [`Inspection::reads`](crate::Inspection::reads). Empty at [`Stage::Ast`].
    pub reads: Vec<Read>,
    /// Empty at [`Stage::Ast`].
    pub warnings: Vec<Warning>,
    #[serde(skip)]
    tree: Tree,
}

impl Explanation {
    pub(crate) fn new(tree: Tree, reads: Vec<Read>, warnings: Vec<Warning>) -> Self {
        Self { plan: draw(&tree, false), reads, warnings, tree }
    }

    /// The drawing with ANSI colours, for a terminal.
    pub fn colored_plan(&self) -> String {
        draw(&self.tree, true)
    }
}
