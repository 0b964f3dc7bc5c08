//! Identifiers, which Trino matches without regard to case even when they are quoted.

/// The text of an identifier. Up to 24 bytes need no allocation.
pub type Name = compact_str::CompactString;

/// The lower-case form under which a name is stored and looked up.
#[inline]
pub fn fold_case(name: &str) -> Name {
    if !name.is_ascii() {
        return name.to_lowercase().into();
    }
    let mut folded = Name::new(name);
    folded.make_ascii_lowercase();
    folded
}

/// Whether two identifiers name the same thing.
#[inline]
pub fn same_name(a: &str, b: &str) -> bool {
    a == b || a.eq_ignore_ascii_case(b) || (!(a.is_ascii() && b.is_ascii()) && a.to_lowercase() == b.to_lowercase())
}

/// The candidate that `typed` is most likely a slip for, if any is close enough.
pub fn nearest_name<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and nobody mistypes a name this long.
    const LONGEST: usize = 128;
    // Enough to compare a name of 24 letters with 100,000 others.
    const MOST_CELLS: usize = 64_000_000;
    if typed.len() > LONGEST {
        return None;
    }
    let typed = fold_case(typed);
    let allowed = (typed.chars().count() / 3).min(3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= allowed)
        .take(MOST_CELLS / (typed.len() + 1).pow(2))
        .map(|candidate| (strsim::osa_distance(&typed, &fold_case(candidate)), candidate))
        .filter(|&(distance, _)| (1..=allowed).contains(&distance))
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_is_ignored_beyond_ascii() {
        assert!(same_name("Größe", "GRÖßE"));
        assert_eq!(fold_case("ÉTÉ"), "été");
    }

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(nearest_name("totalprcie", ["orderkey", "totalprice"]), Some("totalprice"));
        assert_eq!(nearest_name("weight", ["orderkey", "totalprice"]), None);
    }
}
