//! The pattern itself, and the labels that it declares.

use std::collections::HashSet;

use plansight_base::{Name, Result, bail, with_stack};
use plansight_syntax::ast::{Ident, Repetition, RowPattern, RowPatternKind, Subset, VariableDefinition};
use plansight_syntax::{in_double_quotes, quote_identifier};

use crate::names::canonical;

/// The canonical names of the primary variables and of their unions.
pub(super) struct Labels(HashSet<Name>);

impl Labels {
    pub(super) fn declare(pattern: &RowPattern, subsets: &[Subset], defined: &[VariableDefinition]) -> Result<Self> {
        let variable = |part: &RowPattern| match &part.kind {
            RowPatternKind::Variable(name) => Some(canonical(name)),
            _ => None,
        };
        let primary: HashSet<Name> = parts(pattern).filter_map(variable).collect();
        let mut unions = HashSet::new();
        for Subset { name, span, .. } in subsets {
            if primary.contains(&canonical(name)) {
                bail!(
                    InvalidLabel,
                    *span,
                    "union pattern variable name: {name} is a duplicate of primary pattern variable name"
                );
            }
            if !unions.insert(canonical(name)) {
                bail!(InvalidLabel, *span, "union pattern variable name: {name} is declared twice");
            }
        }
        let mut elements = subsets.iter().flat_map(|subset| &subset.labels);
        if let Some(element) = elements.find(|element| !primary.contains(&canonical(element))) {
            bail!(InvalidLabel, element.span, "subset element: {element} is not a primary pattern variable");
        }
        let mut seen = HashSet::new();
        for VariableDefinition { name, span, .. } in defined {
            if !primary.contains(&canonical(name)) {
                bail!(InvalidLabel, *span, "defined variable: {name} is not a primary pattern variable");
            }
            if !seen.insert(canonical(name)) {
                bail!(InvalidLabel, *span, "pattern variable with name: {name} is defined twice");
            }
        }
        unions.extend(primary);
        Ok(Self(unions))
    }

    pub(super) fn contains(&self, name: &Ident) -> bool {
        self.0.contains(&canonical(name))
    }
}

/// The pattern and all inside it, each before its parts.
pub(super) fn parts(pattern: &RowPattern) -> impl Iterator<Item = &RowPattern> {
    use RowPatternKind as K;
    let mut pending = vec![pattern];
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        match &next.kind {
            K::Variable(_) | K::Empty | K::PartitionStart | K::PartitionEnd => {}
            K::Concatenation(list) | K::Alternation(list) | K::Permutation(list) => pending.extend(list.iter().rev()),
            K::Excluded(pattern) | K::Quantified { pattern, .. } => pending.push(pattern),
        }
        Some(next)
    })
}

pub(super) fn check_quantifiers(pattern: &RowPattern) -> Result<()> {
    const MOST: i64 = i32::MAX as i64;
    let quantifiers = parts(pattern).filter_map(|part| match part.kind {
        RowPatternKind::Quantified { quantifier, .. } => Some(quantifier),
        _ => None,
    });
    let mut quantifiers: Vec<_> = quantifiers.collect();
    quantifiers.sort_unstable_by_key(|quantifier| quantifier.span);
    for quantifier in quantifiers {
        let (least, most) = match quantifier.repetition {
            Repetition::Exactly(count) => (count, count),
            Repetition::Range { at_least, at_most } => (at_least.unwrap_or(0), at_most.unwrap_or(MOST)),
            Repetition::ZeroOrMore | Repetition::OneOrMore | Repetition::ZeroOrOne => continue,
        };
        let span = quantifier.span;
        if !(0..=MOST).contains(&least) {
            bail!(NumericValueOutOfRange, span, "Pattern quantifier lower bound must be from 0 to {MOST}");
        }
        if !(1..=MOST).contains(&most) {
            bail!(NumericValueOutOfRange, span, "Pattern quantifier upper bound must be from 1 to {MOST}");
        }
        if least > most {
            bail!(InvalidRange, span, "Pattern quantifier lower bound must not exceed upper bound");
        }
    }
    Ok(())
}

/// SQL for a name whose case matters when it is quoted.
pub(super) fn spell(name: &Ident) -> String {
    let name = canonical(name);
    // Before a parenthesis, a bare PERMUTE would be the keyword.
    if name == name.to_uppercase() && name != "PERMUTE" {
        quote_identifier(&name).into_owned()
    } else {
        in_double_quotes(&name)
    }
}

pub(super) fn spell_pattern(pattern: &RowPattern) -> String {
    let mut text = String::new();
    write_pattern(pattern, &mut text);
    text
}

fn write_pattern(pattern: &RowPattern, text: &mut String) {
    use RowPatternKind as K;
    let list = |text: &mut String, parts: &[RowPattern], separator: &str, is_enclosed: fn(&K) -> bool| {
        for (at, part) in parts.iter().enumerate() {
            let (open, close) = if is_enclosed(&part.kind) { ("(", ")") } else { ("", "") };
            text.extend([if at == 0 { "" } else { separator }, open]);
            with_stack(|| write_pattern(part, text));
            text.push_str(close);
        }
    };
    match &pattern.kind {
        K::Variable(name) => text.push_str(&spell(name)),
        K::Empty => text.push_str("()"),
        K::PartitionStart => text.push('^'),
        K::PartitionEnd => text.push('$'),
        K::Concatenation(parts) => list(text, parts, " ", |kind| matches!(kind, K::Alternation(_))),
        K::Alternation(parts) => list(text, parts, " | ", |_| false),
        K::Permutation(parts) => {
            text.push_str("PERMUTE(");
            list(text, parts, ", ", |_| false);
            text.push(')');
        }
        K::Excluded(inner) => {
            text.push_str("{- ");
            list(text, std::slice::from_ref(inner), "", |_| false);
            text.push_str(" -}");
        }
        K::Quantified { pattern, quantifier } => {
            list(text, std::slice::from_ref(pattern), "", |kind| {
                matches!(kind, K::Alternation(_) | K::Concatenation(_) | K::Quantified { .. })
            });
            let bound = |bound: Option<i64>| bound.map(|count| count.to_string()).unwrap_or_default();
            text.push_str(&match quantifier.repetition {
                Repetition::ZeroOrMore => "*".to_owned(),
                Repetition::OneOrMore => "+".to_owned(),
                Repetition::ZeroOrOne => "?".to_owned(),
                Repetition::Exactly(count) => format!("{{{count}}}"),
                Repetition::Range { at_least, at_most } => format!("{{{},{}}}", bound(at_least), bound(at_most)),
            });
            text.push_str(if quantifier.reluctant { "?" } else { "" });
        }
    }
}
