//! What plansight's own programs need beyond the public API. Any release may change or remove any of it.

use crate::{Policy, Session};

pub fn policy(policy: &Policy) -> &plansight_policy::Policy {
    &policy.0
}

pub fn state(session: &Session) -> &plansight_analyzer::Session {
    &session.state
}

pub fn state_mut(session: &mut Session) -> &mut plansight_analyzer::Session {
    &mut session.state
}

/// What the guards on cost judge. Pass the analysis of the rewritten statement, if there is one.
pub fn scans(
    session: &Session,
    analysis: &plansight_analyzer::Analysis,
) -> plansight_base::Result<Vec<plansight_policy::Scan>> {
    session.scans(analysis)
}
