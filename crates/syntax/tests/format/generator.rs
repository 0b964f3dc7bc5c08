//! Draws random statements from `grammar.txt`.

use std::collections::HashMap;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::TestRng;

static RULES: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let mut rules = HashMap::<_, Vec<_>>::new();
    let mut name = "";
    for mut line in include_str!("grammar.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if !line.starts_with(' ') {
            (name, line) = line.split_once(": ").unwrap();
        }
        rules.entry(name).or_default().extend(line.split(" ¦ "));
    }
    rules
});

/// The words of a statement. A string with spaces in it is one word.
pub(crate) fn statement() -> impl Strategy<Value = Vec<String>> {
    (3..60usize).prop_perturb(|fuel, random| {
        let mut derivation = Derivation { random, words: Vec::new() };
        derivation.expand("statement", fuel * 20);
        let text = derivation.words.join(" ");
        plansight_syntax::tokenize(&text).map(|token| text[token.span.range()].to_owned()).collect()
    })
}

struct Derivation {
    random: TestRng,
    words: Vec<&'static str>,
}

impl Derivation {
    fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    /// With no fuel left, it takes the first choice and leaves out all that is optional.
    fn expand(&mut self, rule: &str, fuel: usize) {
        let choices = &RULES[rule];
        let choice = choices[if fuel == 0 { 0 } else { self.below(choices.len()) }];
        let fuel_each = fuel * 9 / 10 / choice.matches('<').count().clamp(1, 3);
        let mut skipped_brackets = 0;
        for word in choice.split_whitespace() {
            let reference =
                word.strip_prefix('<').and_then(|word| word.strip_suffix('>')).filter(|name| !name.is_empty());
            match (word, reference) {
                ("⟨", _) if skipped_brackets > 0 || fuel == 0 || self.below(2) == 0 => skipped_brackets += 1,
                ("⟩", _) if skipped_brackets > 0 => skipped_brackets -= 1,
                ("⟨" | "⟩", _) => {}
                _ if skipped_brackets > 0 => {}
                (_, Some(name)) => {
                    let count = if name.ends_with(',') && fuel > 0 { 1 + self.below(3) } else { 1 };
                    for index in 0..count {
                        self.words.extend((index > 0).then_some(","));
                        self.expand(name.trim_end_matches(','), fuel_each / count);
                    }
                }
                _ => self.words.push(word),
            }
        }
    }
}
