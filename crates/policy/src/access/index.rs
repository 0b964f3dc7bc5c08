//! Narrows a section to the rules that might match, by the literal text with which their patterns start.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use plansight_base::Name;
use smallvec::SmallVec;

use super::pattern::Pattern;
use super::section::Entry;
use crate::Identity;

/// Positions of rules, each list in ascending order.
type Lists<'a> = SmallVec<[&'a [usize]; 3]>;

#[derive(Debug, Default)]
pub(super) struct Index {
    user: Field,
    group: Field,
    object: [Field; 3],
}

/// The rules by one of their patterns. Keys are in ASCII lower case, so that `(?i)` can be indexed too.
#[derive(Debug, Default)]
struct Field {
    absent: Vec<usize>,
    whole: HashMap<Name, Vec<usize>>,
    prefixes: HashMap<Name, Vec<usize>>,
    prefix_lengths: BTreeSet<usize>,
}

impl Index {
    pub(super) fn new<T>(entries: &[Entry<T>]) -> Self {
        let mut index = Self::default();
        for (at, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.role.is_none()) {
            index.user.add(at, &entry.user);
            index.group.add(at, &entry.group);
            index.object.iter_mut().zip(&entry.object).for_each(|(field, pattern)| field.add(at, pattern));
        }
        index
    }

    /// In ascending order. Each field in turn skips ahead to its next rule, until all stand on the same one.
    pub(super) fn candidates<'a>(
        &'a self,
        identity: &Identity,
        names: &[&str],
    ) -> impl Iterator<Item = usize> + use<'a> {
        let mut fields: SmallVec<[Lists<'a>; 5]> = SmallVec::new();
        fields.push(self.user.lists([identity.user.as_str()]));
        fields.push(self.group.lists(identity.groups.iter().map(String::as_str)));
        fields.extend(self.object.iter().zip(names).map(|(field, &name)| field.lists([name])));
        let mut next = 0;
        std::iter::from_fn(move || {
            loop {
                let start = next;
                for lists in &fields {
                    next = *lists.iter().filter_map(|list| list.get(list.partition_point(|&at| at < next))).min()?;
                }
                if next == start {
                    next += 1;
                    return Some(start);
                }
            }
        })
    }
}

impl Field {
    fn add(&mut self, at: usize, pattern: &Option<Arc<Pattern>>) {
        let Some(pattern) = pattern else { return self.absent.push(at) };
        let heads = pattern.heads();
        for text in &heads.texts {
            let lists = if heads.are_whole { &mut self.whole } else { &mut self.prefixes };
            lists.entry(text.to_ascii_lowercase()).or_default().push(at);
        }
        if !heads.are_whole {
            self.prefix_lengths.extend(heads.texts.iter().map(Name::len));
        }
    }

    fn lists<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Lists<'_> {
        let mut lists = Lists::from_slice(&[&self.absent]);
        if self.whole.is_empty() && self.prefixes.is_empty() {
            return lists;
        }
        for name in names {
            let name = Name::new(name).to_ascii_lowercase();
            let starts = self.prefix_lengths.range(..=name.len()).filter_map(|&length| name.get(..length));
            lists.extend(
                starts.filter_map(|start| self.prefixes.get(start)).chain(self.whole.get(&name)).map(Vec::as_slice),
            );
        }
        lists
    }
}
