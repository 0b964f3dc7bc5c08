//! Runs the compiler's stages on one statement.

use std::borrow::Cow;
use std::sync::Arc;

use plansight_analyzer::{Analysis, analyze};
use plansight_base::{Dialect, with_stack};
use plansight_policy::{Request, Result, Rewriting, Verdict};
use plansight_syntax::{Parsed, TokenKind, outline, parse_statement, tokenize};

use crate::dialect::{check_stage, only_for_clusters};
use crate::error::contain_panic;
use crate::inspect::warnings;
use crate::source::Source;
use crate::{Checked, Error, ExplainOptions, Explanation, Inspection, Rewritten, Session, Stage};

pub(crate) struct Compilation<'a> {
    pub(crate) source: Source<'a>,
    pub(crate) session: &'a Session,
}

impl Compilation<'_> {
    pub(crate) fn inspect(&self) -> Result<Inspection, Error> {
        self.run(|parsed| Ok(Inspection::of(&analyze(self.source.sql, parsed, &self.session.state)?, self.source)?))
    }

    pub(crate) fn check(&self) -> Result<Checked, Error> {
        self.run(|parsed| {
            let Some(policy) = &self.session.policy else {
                let Analysis { kind, facts, .. } = self.analyze_strictly(parsed)?;
                return Ok(Checked { kind: kind.name(), warnings: warnings(&facts.warnings, self.source) });
            };
            only_for_clusters(self.session.state.dialect, "A policy")?;
            let verdict = self.session.ask(self.source.sql, parsed, true, |request| policy.0.check(request))?;
            Ok(Checked { kind: verdict.analysis.kind.name(), warnings: warnings(&verdict.warnings, self.source) })
        })
    }

    pub(crate) fn rewrite(&self) -> Result<Rewritten, Error> {
        Ok(self.rewrite_and(|_| ())?.0)
    }

    /// Also gives what `look` finds in the policy's answer.
    pub(crate) fn rewrite_and<T>(&self, look: impl FnOnce(&Rewriting) -> T) -> Result<(Rewritten, T), Error> {
        self.run(|parsed| {
            let rewriting = self.apply_policy(parsed, true)?;
            let Rewriting { verdict, change, .. } = &rewriting;
            let (sql, rest) =
                (change.as_ref().map_or(self.source.sql, |change| &change.sql), self.after_semicolon(parsed));
            let (sql, warnings) = (sql[..sql.len() - rest].to_owned(), warnings(&verdict.warnings, self.source));
            Ok((Rewritten { sql, warnings }, look(&rewriting)))
        })
    }

    /// The length of what follows the statement, if a semicolon is in it.
    fn after_semicolon(&self, parsed: &Parsed) -> usize {
        let rest = &self.source.sql[parsed.statement.span.end as usize..];
        if tokenize(rest).any(|token| token.kind == TokenKind::Semicolon) { rest.len() } else { 0 }
    }

    pub(crate) fn explain(&self, options: &ExplainOptions) -> Result<Explanation, Error> {
        self.run(|parsed| {
            if options.stage == Stage::Ast {
                return Ok(Explanation::of_syntax(outline(&parsed.statement)));
            }
            let state = &self.session.state;
            check_stage(state.dialect, options.stage)?;
            if state.dialect == Dialect::Flink {
                if self.session.policy.is_some() {
                    only_for_clusters(state.dialect, "A policy")?;
                }
                let (analysis, span) = (self.analyze_strictly(parsed)?, parsed.statement.span);
                return Ok(Explanation::of_flink(analysis, span, options, state, self.source)?);
            }
            // A guard does not keep anyone from seeing the plan that it objects to.
            let Rewriting { verdict, change, .. } = self.apply_policy(parsed, false)?;
            let mut analysis = Arc::unwrap_or_clone(change.map_or(verdict.analysis, |change| change.analysis));
            analysis.facts.warnings = verdict.warnings;
            Ok(Explanation::of_analysis(analysis, options, self.session.state.limits, self.source)?)
        })
    }

    pub(crate) fn apply_policy(&self, parsed: &Parsed, applies_guards: bool) -> Result<Rewriting> {
        only_for_clusters(self.session.state.dialect, "Planning or rewriting")?;
        if let Some(policy) = &self.session.policy {
            return self.session.ask(self.source.sql, parsed, applies_guards, |request| policy.0.rewrite(request));
        }
        let analysis = self.analyze_strictly(parsed)?;
        let warnings = analysis.facts.warnings.clone();
        Ok(Rewriting::plain(Verdict { analysis: analysis.into(), warnings }))
    }

    pub(crate) fn run<T>(&self, after_parsing: impl FnOnce(&Parsed) -> Result<T>) -> Result<T, Error> {
        // Dropping a tree or a type of full height recurses with no guard of its own.
        let stages = || after_parsing(&parse_statement(self.source.sql, &self.session.parse_options())?);
        contain_panic(|| with_stack(stages)).map_err(|refusal| self.source.refusal(*refusal))
    }

    fn analyze_strictly(&self, parsed: &Parsed) -> Result<Analysis> {
        Ok(analyze(self.source.sql, parsed, &self.session.strict_state())?)
    }
}

impl Session {
    pub(crate) fn strict_state(&self) -> Cow<'_, plansight_analyzer::Session> {
        match &self.state {
            state if state.strict => Cow::Borrowed(state),
            state => Cow::Owned(plansight_analyzer::Session { strict: true, ..state.clone() }),
        }
    }

    /// Puts a statement before the policy.
    pub(crate) fn ask<T>(
        &self,
        sql: &str,
        parsed: &Parsed,
        applies_guards: bool,
        question: impl FnOnce(Request<'_>) -> T,
    ) -> T {
        let (session, source) = (&*self.strict_state(), self.source.as_deref());
        let estimate = &|analysis: &Analysis| self.scans(analysis);
        question(Request { sql, parsed, session, source, keeps_session: false, victim: None, applies_guards, estimate })
    }
}
