//! Scripts, whose statements each see what those before them did to the session.

use std::fmt;
use std::sync::Arc;

use plansight_analyzer::{analyze, changes_session};
use plansight_syntax::{TokenKind, parse_statement, tokenize};

use crate::compile::Compilation;
use crate::error::contain_panic;
use crate::source::Extent;
use crate::variables::Expansion;
use crate::{Checked, Error, ExplainOptions, Explanation, Inspection, Rewritten, Session};

/// The statements of a script, in order. Made by [`Session::script`].
///
/// Advancing it applies each valid `USE`, `CREATE`, `ALTER`, `DROP` and `PREPARE` to the script's own session.
#[derive(Clone)]
pub struct Script {
    text: Arc<String>,
    extents: std::vec::IntoIter<Extent>,
    session: Session,
}

impl Script {
    pub(crate) fn new(text: String, mut session: Session) -> Self {
        // Its metadata or its settings may have changed since an earlier script.
        session.state.checked_views = Default::default();
        let extents = Extent::split(&text, &session.parse_options()).into_iter();
        Self { text: Arc::new(text), extents, session }
    }

    /// The session as the statements taken so far have left it.
    pub fn session(&self) -> &Session {
        &self.session
    }
}

impl Iterator for Script {
    type Item = Statement;

    fn next(&mut self) -> Option<Statement> {
        let statement = Statement::within(self.text.clone(), self.extents.next()?, self.session.clone());
        // An invalid or denied statement changes nothing. Its error comes out when it is asked about.
        if let Ok(Some(changed)) = contain_panic(|| session_after(statement.compilation().source.sql, &self.session)) {
            self.session = changed;
        }
        Some(statement)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.extents.size_hint()
    }
}

impl ExactSizeIterator for Script {}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script").field("remaining", &self.len()).finish_non_exhaustive()
    }
}

/// `None` if the statement leaves the session as it is.
fn session_after(sql: &str, session: &Session) -> plansight_policy::Result<Option<Session>> {
    use TokenKind::{DELETE, INSERT, LeftParen, MERGE, SELECT, UPDATE, VALUES, WITH};
    // This runs on one thread for the whole script, so it spares the commonest statements a parse.
    let first = tokenize(sql).next().map(|token| token.kind);
    if matches!(first, Some(SELECT | WITH | VALUES | LeftParen | INSERT | UPDATE | DELETE | MERGE)) {
        return Ok(None);
    }
    let parsed = parse_statement(sql, &session.parse_options())?;
    if !changes_session(&parsed.statement) {
        return Ok(None);
    }
    let mut changed = session.clone();
    let analysis = match &session.policy {
        Some(_) if session.state.dialect.runs_jobs() => return Ok(None),
        Some(policy) => session.ask(sql, &parsed, true, |request| policy.0.check(request))?.analysis,
        None => analyze(sql, &parsed, &trusting_checked_views(session).state)?.into(),
    };
    changed.state.apply(&analysis);
    Ok(Some(changed))
}

/// For answers that do not tell what lies behind a view. A policy must look there every time.
fn trusting_checked_views(session: &Session) -> Session {
    let mut session = session.clone();
    session.state.checked_views.are_trusted = session.policy.is_none();
    session
}

/// One statement, with the session that it runs in.
///
/// It depends on no other statement any more, so statements may be asked about in any order and on any thread.
#[derive(Clone)]
pub struct Statement {
    text: Arc<String>,
    extent: Extent,
    expansion: Option<Arc<Expansion>>,
    session: Session,
}

impl Statement {
    pub(crate) fn new(text: String, mut session: Session) -> Self {
        session.state.checked_views = Default::default();
        let extent = Extent::whole(&text);
        Self::within(Arc::new(text), extent, session)
    }

    fn within(text: Arc<String>, extent: Extent, session: Session) -> Self {
        let expansion = Expansion::of(extent.of(&text).sql, &session.state).map(Arc::new);
        Self { text, extent, expansion, session }
    }

    /// The statement's own text, as it is written.
    pub fn sql(&self) -> &str {
        self.extent.of(&self.text).sql
    }

    /// The whole text that the statement is part of. Lines, columns and ranges refer to this.
    pub fn source(&self) -> &str {
        &self.text
    }

    /// The line on which the statement starts, from 1.
    pub fn line(&self) -> u32 {
        self.extent.position.line
    }

    /// As [`Session::inspect`].
    pub fn inspect(&self) -> Result<Inspection, Error> {
        self.compilation().inspect()
    }

    /// As [`Session::check`].
    pub fn check(&self) -> Result<Checked, Error> {
        Compilation { session: &trusting_checked_views(&self.session), ..self.compilation() }.check()
    }

    /// As [`Session::explain`].
    pub fn explain(&self, options: impl Into<ExplainOptions>) -> Result<Explanation, Error> {
        self.compilation().explain(&options.into())
    }

    /// As [`Session::optimized_sql`].
    pub fn optimized_sql(&self, options: &crate::OptimizerOptions) -> Result<crate::Rewritten, Error> {
        self.compilation().optimized_sql(options)
    }

    /// As [`Session::rewrite`].
    pub fn rewrite(&self) -> Result<Rewritten, Error> {
        self.compilation().rewrite()
    }

    /// The dialect that it is read in.
    pub fn dialect(&self) -> crate::Dialect {
        self.session.dialect()
    }

    /// The user who runs it.
    pub fn user(&self) -> Option<&str> {
        self.session.state.authorization.as_deref().or(self.session.state.user.as_deref())
    }

    fn compilation(&self) -> Compilation<'_> {
        Compilation { source: self.extent.of(&self.text).expanded(self.expansion.as_deref()), session: &self.session }
    }
}

impl fmt::Debug for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Statement").field("line", &self.line()).field("sql", &self.sql()).finish_non_exhaustive()
    }
}
