//! Runs the compiler's stages on one statement.

use plansight_analyzer::{Analysis, analyze};
use plansight_base::{Result, with_stack};
use plansight_optimizer::{Settings, optimize};
use plansight_render::{Tree, plan_tree};
use plansight_syntax::{Outline, Parsed, outline, parse_statement};

use crate::error::contain_panic;
use crate::inspection::{reads, warnings};
use crate::source::Source;
use crate::{Checked, Error, Explanation, Inspection, Session, Stage};

pub(crate) struct Compilation<'a> {
    pub(crate) source: Source<'a>,
    pub(crate) session: &'a Session,
}

impl Compilation<'_> {
    pub(crate) fn inspect(&self) -> Result<Inspection, Error> {
        self.run(|parsed| Inspection::of(&analyze(self.source.sql, parsed, &self.session.state)?, self.source))
    }

    pub(crate) fn check(&self) -> Result<Checked, Error> {
        self.run(|parsed| Ok(Checked::of(&self.analyze_strictly(parsed)?, self.source)))
    }

    pub(crate) fn explain(&self, stage: Stage) -> Result<Explanation, Error> {
        self.run(|parsed| {
            if stage == Stage::Ast {
                return Ok(Explanation::new(syntax_tree(outline(&parsed.statement)), Vec::new(), Vec::new()));
            }
            let Analysis { kind, mut plan, root, facts, .. } = self.analyze_strictly(parsed)?;
            let tree = match root {
                None => Tree::new(kind.name(), ""),
                Some(root) if stage == Stage::Logical => plan_tree(&plan, root),
                Some(root) => {
                    let settings = Settings { limits: self.session.state.limits, ..Settings::default() };
                    let root = optimize(&mut plan, root, &settings)?.root;
                    plan_tree(&plan, root)
                }
            };
            Ok(Explanation::new(tree, reads(&facts), warnings(&facts, self.source)))
        })
    }

    pub(crate) fn run<T>(&self, after_parsing: impl FnOnce(&Parsed) -> Result<T>) -> Result<T, Error> {
        // Dropping a tree or a type of full height recurses with no guard of its own.
        let stages = || after_parsing(&parse_statement(self.source.sql, &self.session.parse_options())?);
        contain_panic(|| with_stack(stages)).map_err(|error| self.source.error(&error))
    }

    pub(crate) fn analyze_strictly(&self, parsed: &Parsed) -> Result<Analysis> {
        match &self.session.state {
            state if state.strict => analyze(self.source.sql, parsed, state),
            state => analyze(self.source.sql, parsed, &plansight_analyzer::Session { strict: true, ..state.clone() }),
        }
    }
}

fn syntax_tree(outline: Outline) -> Tree {
    let (kind, detail) = outline.label.split_once(' ').unwrap_or((&outline.label, ""));
    let children = with_stack(|| outline.children.into_iter().map(syntax_tree).collect());
    Tree { children, ..Tree::new(kind, detail) }
}
