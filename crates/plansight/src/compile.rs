//! Runs the compiler's stages on one statement.

use plansight_analyzer::{Analysis, analyze};
use plansight_base::{Result, with_stack};
use plansight_syntax::{Parsed, outline, parse_statement};

use crate::error::contain_panic;
use crate::source::Source;
use crate::{Checked, Error, ExplainOptions, Explanation, Inspection, Session, Stage};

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

    pub(crate) fn explain(&self, options: &ExplainOptions) -> Result<Explanation, Error> {
        self.run(|parsed| match options.stage {
            Stage::Ast => Ok(Explanation::of_syntax(outline(&parsed.statement))),
            _ => Explanation::of_analysis(
                self.analyze_strictly(parsed)?,
                options,
                self.session.state.limits,
                self.source,
            ),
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
