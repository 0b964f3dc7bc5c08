//! The file of Trino's file group provider: a line for each group, as `group:user,user`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use plansight_base::Position;

use crate::{Fault, Identity};

/// The default has no groups.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    by_user: HashMap<String, BTreeSet<String>>,
    /// The users of each group, be it empty.
    pub(crate) members: BTreeMap<String, BTreeSet<String>>,
}

impl Groups {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let (groups, faults) = Self::salvage(text);
        faults.into_iter().next().map_or(Ok(groups), Err)
    }

    /// Every fault, and the lines that have none.
    pub(crate) fn salvage(text: &str) -> (Self, Vec<Fault>) {
        let (mut groups, mut faults) = (Self::default(), Vec::new());
        // Java ends a line at a lone carriage return too.
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        for (line, number) in lines.map(str::trim).zip(1..) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let Some((group, users)) = line.split_once(':') else {
                faults.push(Fault {
                    position: Position { line: number, column: 1 },
                    message: "Expected a colon between the group and its users".into(),
                    hint: Some("write 'group:user,user'".into()),
                });
                continue;
            };
            let members = groups.members.entry(group.trim().into()).or_default();
            for user in users.split(',').map(str::trim).filter(|user| !user.is_empty()) {
                members.insert(user.into());
                groups.by_user.entry(user.into()).or_default().insert(group.trim().into());
            }
        }
        (groups, faults)
    }

    pub fn identity(&self, user: &str) -> Identity {
        Identity { user: user.into(), groups: self.by_user.get(user).into_iter().flatten().cloned().collect() }
    }

    /// Everyone who is in a group, in no order.
    pub fn users(&self) -> impl Iterator<Item = &str> {
        self.by_user.keys().map(String::as_str)
    }
}
