//! Aliases that no text of a statement holds, and no column of its tables has.

use std::hash::{DefaultHasher, Hash, Hasher};

use plansight_analyzer::Analysis;

/// No letter outside ASCII equals one of these when case is ignored, as `ſ` does `s`.
const STEM: &str = "_gate";

pub(crate) struct Aliases {
    stem: String,
    count: usize,
}

impl Aliases {
    pub(crate) fn apart_from<'a>(analyses: impl Iterator<Item = &'a Analysis> + Clone) -> Self {
        let words = || {
            analyses.clone().flat_map(|Analysis { facts, .. }| {
                let tables = facts.references.iter().map(|reference| &reference.table);
                let written = facts.texts.iter().filter_map(|text| Some(&text.insert.as_ref()?.table));
                let columns = tables.chain(written).flat_map(|table| &table.columns).map(|column| column.name.as_str());
                facts.texts.iter().map(|text| &*text.sql).chain(columns)
            })
        };
        let mut stem = STEM.to_owned();
        while words().any(|text| holds(text, &stem)) {
            // A text cannot hold a digest of itself.
            let mut digest = DefaultHasher::new();
            stem.hash(&mut digest);
            words().for_each(|text| text.hash(&mut digest));
            stem = format!("{STEM}{}_", digest.finish());
        }
        Self { stem, count: 0 }
    }

    pub(super) fn next(&mut self) -> String {
        self.count += 1;
        format!("{}{}", self.stem, self.count)
    }
}

/// `stem` starts with an underscore.
fn holds(text: &str, stem: &str) -> bool {
    let starts_at =
        |at: usize| text.as_bytes().get(at..at + stem.len()).is_some_and(|it| it.eq_ignore_ascii_case(stem.as_bytes()));
    text.bytes().enumerate().any(|(at, byte)| byte == b'_' && starts_at(at))
}
