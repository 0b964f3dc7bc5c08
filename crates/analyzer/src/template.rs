//! Builds the expressions that hold syntax as words with operands between them.

use std::fmt::{Display, Write};

use plansight_catalog::Type;
use plansight_plan::{ExprId, Plan};

pub(crate) struct Template {
    /// One more than `args`.
    words: Vec<String>,
    args: Vec<ExprId>,
}

impl Template {
    pub(crate) fn new(start: impl Display) -> Self {
        Self { words: vec![start.to_string()], args: Vec::new() }
    }

    /// Any text of the user's must be quoted already.
    pub(crate) fn put(&mut self, words: impl Display) -> &mut Self {
        let last = self.args.len();
        write!(self.words[last], "{words}").expect("a string takes any text");
        self
    }

    pub(crate) fn arg(&mut self, arg: ExprId) -> &mut Self {
        self.args.push(arg);
        self.words.push(String::new());
        self
    }

    /// Goes before the item at this index of a list.
    pub(crate) fn comma(&mut self, index: usize) -> &mut Self {
        self.put(if index == 0 { "" } else { ", " })
    }

    pub(crate) fn args(&self) -> &[ExprId] {
        &self.args
    }

    pub(crate) fn finish(&self, plan: &mut Plan, ty: Type) -> ExprId {
        plan.template(&self.words, &self.args, ty)
    }
}
