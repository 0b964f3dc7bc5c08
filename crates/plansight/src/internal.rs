//! What plansight's own programs need beyond the public API. Any release may change or remove any of it.

use std::sync::Arc;

use plansight_policy::{Refusal, Request, Rewriting, Secrecy};

use crate::inspect::warnings;
pub use crate::record::Record;
use crate::source::Source;
use crate::{Error, Policy, Rewritten, Session, Warning};

pub fn policy(policy: &Policy) -> &plansight_policy::Policy {
    &policy.0
}

pub fn state(session: &Session) -> &plansight_analyzer::Session {
    &session.state
}

pub fn state_mut(session: &mut Session) -> &mut plansight_analyzer::Session {
    &mut session.state
}

/// The guards and groups of a policy, for a cluster that enforces the access rules itself.
pub fn without_rules(policy: &Policy) -> Policy {
    Policy(Arc::new(policy.0.without_rules()))
}

pub fn error(refusal: Refusal) -> Error {
    Source::whole("").refusal(refusal)
}

/// As [`Session::rewrite`], for a caller that can replace a prepared statement's text. `then` has a guarded stack.
///
/// `victim` is who sent the query that the statement would kill.
pub fn admit<T>(
    session: &Session,
    sql: &str,
    victim: Option<&str>,
    then: impl FnOnce(Rewriting, Vec<Warning>) -> T,
) -> Result<T, Error> {
    let (compilation, policy) = (session.compilation(sql), session.policy.as_ref().expect("a gateway has a policy"));
    compilation.run(|parsed| {
        let rewriting = session
            .ask(sql, parsed, true, |request| policy.0.rewrite(Request { keeps_session: true, victim, ..request }))?;
        let warnings = warnings(&rewriting.verdict.warnings, compilation.source);
        Ok(then(rewriting, warnings))
    })
}

/// As [`Session::rewrite`], with what `look` finds in the policy's answer.
pub fn rewrite<T>(session: &Session, sql: &str, look: impl FnOnce(&Rewriting) -> T) -> Result<(Rewritten, T), Error> {
    session.compilation(sql).rewrite_and(look)
}

/// The answer to an EXPLAIN from which `secrecy` must be kept.
pub fn concealed_plan(session: &Session, sql: &str, secrecy: &Secrecy) -> Result<String, Error> {
    session.concealed_plan(sql, secrecy)
}

/// A session whose plans of the statement show nothing that its user may not see. It is refused as `explain` would.
pub fn concealed(session: &Session, sql: &str) -> Result<Session, Error> {
    let compilation = session.compilation(sql);
    compilation.run(|parsed| Ok(session.concealed(&compilation.apply_policy(parsed, false)?.secrecy)))
}

/// As [`Session::check`], without the guards.
pub fn check_rights(session: &Session, sql: &str) -> Result<(), Error> {
    let Some(policy) = &session.policy else { return Ok(()) };
    session.compilation(sql).run(|parsed| session.ask(sql, parsed, false, |request| policy.0.check(request).map(drop)))
}

/// What the statement would scan with its filters and masks, as the guards count it.
pub fn scans(session: &Session, sql: &str) -> Result<Vec<plansight_policy::Scan>, Error> {
    let compilation = session.compilation(sql);
    compilation.run(|parsed| {
        let Rewriting { verdict, change, .. } = compilation.apply_policy(parsed, false)?;
        Ok(session.scans(change.as_ref().map_or(&verdict.analysis, |change| &change.analysis))?)
    })
}
