//! Seeded properties: formatting keeps the tree and the comments, and changes nothing the second time.

use plansight_syntax::{
    Outline, ParseOptions, format_script, format_statement, format_statement_line, outline, quote_identifier,
    quote_string, tokenize,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::generator::statement;
use crate::{formatted, parse};

/// White space around a comment, whose number goes in place of `#`.
const COMMENTS: &[&str] = &[
    " /* # */ ",
    " /*#*/\n",
    "\n/* # */ ",
    " -- #\n",
    " --#; 'x /* \n",
    "\n  -- #\n",
    "\n\n-- #\n\n",
    " /* # --\n   more */ ",
    " /* # is a remark that takes up a good half of the line */ ",
];

/// The whole tree, without spans and ids.
fn tree(sql: &str) -> String {
    let debug = format!("{:?}", parse(sql));
    let mut rest = debug.as_str();
    let mut kept = String::new();
    while let Some(next) = rest.chars().next() {
        match ["AstId(", "anchor_start: ", "@"].iter().find_map(|marker| rest.strip_prefix(marker)) {
            Some(place) => rest = place.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.'),
            None => {
                kept.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    kept
}

fn comments(sql: &str) -> Vec<&str> {
    tokenize(sql).filter(|token| token.kind.is_comment()).map(|token| &sql[token.span.range()]).collect()
}

/// The words with comments before, between and after them.
fn commented(words: impl Strategy<Value = Vec<String>>) -> impl Strategy<Value = String> {
    let most = select(&[2, 6, 40][..]);
    let comments = most.prop_flat_map(|most| prop::collection::vec((any::<Index>(), select(COMMENTS)), 1..most));
    (words, comments).prop_map(|(words, comments)| {
        let mut gaps = vec![String::from(" "); words.len() + 1];
        for (number, (place, comment)) in comments.into_iter().enumerate() {
            gaps[place.index(words.len() + 1)] += &comment.replace('#', &number.to_string());
        }
        gaps.into_iter().zip(words.into_iter().chain([String::new()])).map(|(gap, word)| gap + &word).collect()
    })
}

/// Statements, some of them cut short, with one semicolon or two between them.
fn script() -> impl Strategy<Value = Vec<String>> {
    let part =
        (statement(), prop::option::weighted(0.2, any::<Index>()), 1..3usize).prop_map(|(mut words, cut, ends)| {
            words.truncate(cut.map_or(usize::MAX, |cut| cut.index(words.len())));
            words.extend(vec![";".to_owned(); ends]);
            words
        });
    prop::collection::vec(part, 0..4).prop_map(|parts| parts.concat())
}

fn assert_spans_nest(node: &Outline) {
    for child in &node.children {
        assert!(node.span.start <= child.span.start && child.span.end <= node.span.end, "{node:#?}");
        assert_spans_nest(child);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(434),
        failure_persistence: None,
        cases: std::env::var("PROPTEST_CASES").map_or(600, |cases| cases.parse().unwrap()),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_printed_tree_parses_to_itself(sql in statement().prop_map(|words| words.join(" "))) {
        let statement = parse(&sql);
        let (lines, line) = (format_statement(&statement), format_statement_line(&statement));
        let expected = tree(&sql);
        prop_assert!(tree(&lines) == expected, "{}", lines);
        prop_assert!(tree(&line) == expected && !line.contains('\n'), "{}", line);
        prop_assert!(lines.lines().all(|line| !line.is_empty() && !line.ends_with(' ')), "{}", lines);
        prop_assert_eq!(format_statement(&parse(&lines)), lines);
        assert_spans_nest(&outline(&statement));
    }

    #[test]
    fn comments_anywhere_are_kept_and_settle(sql in commented(statement())) {
        let once = formatted(&sql);
        prop_assert!(tree(&once) == tree(&sql), "{}", once);
        prop_assert_eq!(comments(&once), comments(&sql));
        prop_assert_eq!(&formatted(&once), &once);
        prop_assert_eq!(formatted(&format!("\u{feff}{}", sql.replace('\n', "\r\n"))), once);
    }

    #[test]
    fn a_script_with_broken_statements_keeps_its_comments_and_settles(sql in commented(script())) {
        let once = format_script(&sql, &ParseOptions::default());
        let twice = format_script(&once.text, &ParseOptions::default());
        prop_assert_eq!(comments(&once.text), comments(&sql));
        prop_assert_eq!(twice.errors.len(), once.errors.len());
        prop_assert_eq!(twice.text, once.text);
        prop_assert!(once.errors.iter().all(|error| sql.get(error.span().unwrap().range()).is_some()));
    }

    #[test]
    fn any_text_can_be_a_name_or_a_string(
        parts in prop::collection::vec(select(&["a", "B", "1", "_", "'", "\"", "\\", "\n", "\0", "é", " ", "--", "select", "auto"][..]), 1..4),
    ) {
        use plansight_syntax::ast::ExprKind;
        let text = parts.concat();
        let read = |sql: &str| plansight_syntax::parse_expression(sql, &ParseOptions::default()).unwrap().expression.kind;
        prop_assert!(matches!(read(&quote_identifier(&text)), ExprKind::Identifier(name) if name.text == text));
        prop_assert!(matches!(read(&quote_string(&text)), ExprKind::String(value) if value == text));
    }
}
