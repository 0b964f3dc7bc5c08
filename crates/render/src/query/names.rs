//! Makes up the names of relations and of their columns.

use std::collections::{HashMap, HashSet};

use plansight_base::{Name, fold_case};
use plansight_syntax::is_reserved;

/// Names that differ from each other in more than letter case.
#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<Name>,
    last_numbers: HashMap<Name, u32>,
}

impl Names {
    /// A column's name: `wish` if that is a short word and still free.
    pub(super) fn column(&mut self, wish: &str) -> Name {
        self.fresh(word(wish).unwrap_or_else(|| "expr".into()), "_")
    }

    fn fresh(&mut self, stem: Name, joint: &str) -> Name {
        let (mut name, number) = (stem.clone(), self.last_numbers.entry(stem.clone()).or_insert(1));
        while is_reserved(&name) || !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{stem}{joint}{number}").into();
        }
        name
    }
}

/// The aliases of one statement.
///
/// None is also the name of a column or a variable, because `a.b` could then mean a field of `a`.
#[derive(Default)]
pub(super) struct Aliases(Names);

impl Aliases {
    pub(super) fn avoiding(taken: HashSet<Name>) -> Self {
        Self(Names { taken, ..Names::default() })
    }

    /// The initials of `name`. Having no underscore, they never meet a numbered column.
    pub(super) fn initials(&mut self, name: &str) -> Name {
        const MOST: usize = 3;
        let initials = name.split('_').filter_map(|part| part.chars().next()).filter(char::is_ascii_lowercase);
        let initials: String = initials.take(MOST).collect();
        self.0.fresh(if initials.is_empty() { "t".into() } else { initials.into() }, "")
    }

    /// The name of a query in WITH, which qualifies nothing.
    pub(super) fn query(&mut self, wish: &str) -> Name {
        self.0.fresh(word(wish).unwrap_or_else(|| "shared".into()), "_")
    }
}

fn word(name: &str) -> Option<Name> {
    const LONGEST: usize = 64;
    let is_word = name.len() <= LONGEST
        && name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_word.then(|| fold_case(name))
}
