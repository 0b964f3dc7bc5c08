//! Who can read a table or one of its columns, and what they see of it, directly and through views.
//!
//! Start at [`who`]. The answers come from the checks that a query gets, so the two cannot disagree.

mod routes;
mod sight;
mod subjects;

use std::collections::HashMap;

use plansight_analyzer::Session;
use plansight_base::Result;
use serde::Serialize;

use self::routes::{Route, Routes, Target};
pub use self::sight::{Access, Limit, Sight};
pub use self::subjects::{Peers, Subject, peers};
use crate::Policy;

#[derive(Debug, Serialize)]
pub struct Audience {
    pub table: String,
    pub column: Option<String>,
    /// Everyone is in one of them, the denied included.
    pub direct: Vec<Readers>,
    /// Each view that shows something of it.
    pub views: Vec<Through>,
    /// Why the answer may miss someone.
    pub gaps: Vec<String>,
}

/// Those who see the same.
#[derive(Debug, Serialize)]
pub struct Readers {
    pub who: Vec<Subject>,
    #[serde(flatten)]
    pub sight: Sight,
}

#[derive(Debug, Serialize)]
pub struct Through {
    pub view: String,
    /// Those whose values are computed from it.
    pub columns: Vec<String>,
    /// The user whose rights apply inside, unless they are the reader's own.
    pub owner: Option<String>,
    /// Without the denied.
    pub readers: Vec<Readers>,
}

/// `name` is that of a table or a column, as far as the session does not qualify it.
pub fn who(policy: &Policy, session: &Session, name: &str) -> Result<Audience> {
    let target = Target::resolve(name, session)?;
    let mut gaps = Vec::new();
    let routes = Routes::to(&target, session, &mut gaps)?;
    let tables: Vec<_> = routes.all().map(|route| &route.table.name).collect();
    let subjects = subjects::named_by(policy, Some(&tables), &mut gaps);
    let sights = |route: &Route| -> Vec<Sight> {
        subjects.iter().map(|(_, identity)| sight::of(policy, session, &routes, route, identity)).collect()
    };
    let direct = sights(&routes.direct);
    let mut views = Vec::new();
    for route in routes.views.values().filter(|route| target.column.is_none() || !route.columns.is_empty()) {
        let mut seen = sights(route);
        for (sight, direct) in seen.iter_mut().zip(&direct) {
            sight.exceeds_direct = sight.exceeds(route, direct);
        }
        let owner = route.owner(policy, session);
        if owner == Some(None) && policy.rules.is_some() {
            gaps.push(format!("{} runs with its owner's rights, and its owner is not known", route.table.name));
        }
        let everyone = subjects.iter().map(|(subject, _)| subject).zip(seen);
        views.push(Through {
            view: route.table.name.to_string(),
            columns: route.columns.iter().map(ToString::to_string).collect(),
            owner: owner.flatten().map(Into::into),
            readers: gather(everyone.filter(|(_, sight)| sight.access != Access::Denied)),
        });
    }
    Ok(Audience {
        table: target.table.name.to_string(),
        column: target.column.as_ref().map(ToString::to_string),
        direct: gather(subjects.iter().map(|(subject, _)| subject).zip(direct)),
        views,
        gaps,
    })
}

/// Those who see most come first.
fn gather<'a>(sights: impl Iterator<Item = (&'a Subject, Sight)>) -> Vec<Readers> {
    let mut alike: HashMap<Sight, Vec<Subject>> = HashMap::new();
    sights.for_each(|(subject, sight)| alike.entry(sight).or_default().push(subject.clone()));
    let mut readers: Vec<_> = alike.into_iter().map(|(sight, who)| Readers { who, sight }).collect();
    let order = |it: &Readers| (it.sight.access, it.sight.rule_line.unwrap_or(u32::MAX), it.who[0].clone());
    readers.sort_by_cached_key(order);
    readers
}
