//! A record of what a compilation asked of the metadata, for a caller that loads it on demand.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use plansight_base::Name;

use super::TableName;

/// One question, whether or not the answer was yes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lookup {
    Catalog(Name),
    Schema(Name, Name),
    /// The functions of a schema.
    Routines(Name, Name),
    Table(TableName),
}

/// Clones share one record.
#[derive(Clone, Debug, Default)]
pub struct Lookups(Arc<Mutex<BTreeSet<Lookup>>>);

impl Lookups {
    pub(super) fn add(&self, lookup: Lookup) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(lookup);
    }

    pub fn take(&self) -> BTreeSet<Lookup> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
