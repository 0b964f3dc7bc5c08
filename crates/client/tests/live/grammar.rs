//! Writes random queries from `queries.grammar`, whose head explains the notation.

use std::collections::HashMap;

use fastrand::Rng;

pub(crate) struct Query {
    pub(crate) sql: String,
    /// The rows are sorted by this many of the first columns.
    pub(crate) sort_keys: usize,
}

/// Each rule's choices, repeated by their weights.
pub(crate) struct Grammar(HashMap<&'static str, Vec<&'static str>>);

impl Grammar {
    pub(crate) fn new() -> Self {
        let (mut rules, mut name) = (HashMap::from([("empty", vec![""])]), "");
        for line in include_str!("queries.grammar").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let Some(choice) = line.strip_prefix("    ") else {
                name = line;
                continue;
            };
            let weighted = choice.split_once("* ").and_then(|(weight, rest)| Some((weight.parse().ok()?, rest)));
            let (weight, choice) = weighted.unwrap_or((1, choice));
            rules.entry(name).or_default().extend(std::iter::repeat_n(choice, weight));
        }
        Self(rules)
    }

    pub(crate) fn query(&self, seed: u64) -> Query {
        // Most are shallow, because each further operator is a chance to hide a wrong row.
        let queries = [1, 2, 1, 2, 3][(seed % 5) as usize];
        let text = Writer { grammar: self, rng: Rng::with_seed(seed), queries }.expand("statement", "");
        let (sort_keys, sql) = text.split_once(' ').unwrap();
        Query { sql: sql.into(), sort_keys: sort_keys.parse().unwrap() }
    }
}

struct Writer<'a> {
    grammar: &'a Grammar,
    rng: Rng,
    /// How many more times `{query}` may be expanded. No other rule leads back to itself.
    queries: u32,
}

impl Writer<'_> {
    fn expand(&mut self, rule: &str, aliases: &str) -> String {
        if rule == "alias" {
            return self.rng.choice(aliases.bytes()).map(char::from).expect("no table is in scope").into();
        }
        self.queries -= u32::from(rule == "query");
        let choices = self.grammar.0.get(rule).unwrap_or_else(|| panic!("there is no rule {rule}"));
        let affordable: Vec<_> =
            choices.iter().filter(|choice| self.queries > 0 || !choice.contains("{query}")).collect();
        let mut rest = *self.rng.choice(affordable).unwrap();
        // The nested query is written first, before another can use up its turn.
        let mut written = HashMap::new();
        if rest.contains("{query}") {
            written.insert("query", self.expand("query", ""));
        }
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('{') {
            let (hole, after) = after.split_once('}').unwrap();
            let filling = written.get(hole).cloned().unwrap_or_else(|| {
                let untagged = hole.split_once('#').map_or(hole, |(untagged, _)| untagged);
                let (rule, aliases) = untagged.split_once('@').unwrap_or((untagged, aliases));
                self.expand(rule, aliases)
            });
            text.extend([before, &filling]);
            if hole.contains('#') {
                written.insert(hole, filling);
            }
            rest = after;
        }
        text + rest
    }
}
