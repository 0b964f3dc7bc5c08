//! The file of Trino's file group provider: a line for each group, as `group:user,user`.

use std::collections::{BTreeSet, HashMap};

use plansight_base::Position;

use crate::{Fault, Identity};

/// The default has no groups.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    by_user: HashMap<String, BTreeSet<String>>,
}

impl Groups {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let mut groups = Self::default();
        // Java ends a line at a lone carriage return too.
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        for (line, number) in lines.map(str::trim).zip(1..) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let (group, users) = line.split_once(':').ok_or_else(|| Fault {
                position: Position { line: number, column: 1 },
                message: "Expected a colon between the group and its users".into(),
                hint: Some("write 'group:user,user'".into()),
            })?;
            for user in users.split(',').map(str::trim).filter(|user| !user.is_empty()) {
                groups.by_user.entry(user.into()).or_default().insert(group.trim().into());
            }
        }
        Ok(groups)
    }

    pub fn identity(&self, user: &str) -> Identity {
        Identity { user: user.into(), groups: self.by_user.get(user).into_iter().flatten().cloned().collect() }
    }

    /// Everyone who is in a group, in no order.
    pub fn users(&self) -> impl Iterator<Item = &str> {
        self.by_user.keys().map(String::as_str)
    }
}
