//! Whose rights are asked about.

use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    /// Its letter case matters.
    pub user: String,
    /// Sorted, without repeats.
    pub groups: Vec<String>,
}

/// The identity under which one text is checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Actor {
    pub identity: Arc<Identity>,
    /// Inside a definer view that another user runs, where its owner needs the right to pass on what it reads.
    pub lends_rights: bool,
}
