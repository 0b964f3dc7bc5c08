//! Remembers how calls resolved, for each thread.

use std::cell::RefCell;
use std::hash::BuildHasher;

use hashbrown::HashTable;
use plansight_base::Result;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Argument, Resolved};

/// A full cache is emptied. The bound also caps what crafted hash collisions can cost.
const CAPACITY: usize = 1_024;
const MAX_ARGUMENTS: usize = 8;
/// Larger types are slow to hash, and would stay in memory after their statement.
const MAX_TYPE_NODES: usize = 3;

struct Entry {
    overloads: u64,
    arguments: SmallVec<[Argument; 3]>,
    resolved: Resolved,
}

thread_local! {
    static CACHE: RefCell<HashTable<Entry>> = const { RefCell::new(HashTable::new()) };
}

#[inline]
pub(super) fn get_or_resolve(
    overloads: u64,
    arguments: &[Argument],
    resolve: impl FnOnce() -> Result<Resolved>,
) -> Result<Resolved> {
    let is_small = |argument: &Argument| matches!(argument, Argument::Value(ty) if ty.weight().0 <= MAX_TYPE_NODES);
    if arguments.len() > MAX_ARGUMENTS || !arguments.iter().all(is_small) {
        return resolve();
    }
    let key = hash(overloads, arguments);
    let found = CACHE.with_borrow(|cache| {
        let entry = cache.find(key, |entry| entry.overloads == overloads && *entry.arguments == *arguments)?;
        Some(entry.resolved.clone())
    });
    if let Some(resolved) = found {
        return Ok(resolved);
    }
    let resolved = resolve()?;
    CACHE.with_borrow_mut(|cache| {
        if cache.len() >= CAPACITY {
            cache.clear();
        }
        let entry = Entry { overloads, arguments: arguments.into(), resolved: resolved.clone() };
        cache.insert_unique(key, entry, |entry| hash(entry.overloads, &entry.arguments));
    });
    Ok(resolved)
}

#[inline]
fn hash(overloads: u64, arguments: &[Argument]) -> u64 {
    FxBuildHasher.hash_one((overloads, arguments))
}
