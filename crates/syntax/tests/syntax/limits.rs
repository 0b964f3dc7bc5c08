//! Deep and wide inputs, on a stack as small as a spawned thread's.

use plansight_base::{Code, Limits, Result};
use plansight_syntax::{ParseOptions, parse_statement, split_script};

/// Parses, clones, compares and drops the statement.
fn parse_on_small_stack(sql: String) -> Result<()> {
    let work = move || parse_statement(&sql, &ParseOptions::default()).map(|parsed| assert!(parsed.clone() == parsed));
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap()
}

/// The start, what repeats before the middle, the middle, what repeats after it, and the end.
const DEEP: &[[&str; 5]] = &[
    ["SELECT ", "(", "1", ")", ""],
    ["", "(", "SELECT 1", ")", ""],
    ["SELECT ", "(", "SELECT 1", ")", ""],
    ["SELECT ", "(SELECT ", "1", ")", ""],
    ["SELECT * FROM ", "(", "t", ")", ""],
    ["SELECT * FROM ", "(", "SELECT 1", ")", ""],
    ["SELECT * FROM ", "(SELECT * FROM ", "t", ") t", ""],
    ["SELECT ", "NOT ", "a", "", ""],
    ["SELECT ", "- ", "a", "", ""],
    ["SELECT ", "x -> ", "a", "", ""],
    ["SELECT ", "f(", "a", ")", ""],
    ["SELECT ", "f() OVER (ROWS ", "1", " PRECEDING)", ""],
    ["SELECT ", "CASE WHEN a THEN ", "a", " END", ""],
    ["SELECT ", "json_value(a, 'p' DEFAULT ", "a", " ON ERROR)", ""],
    ["SELECT ", "", "a", " + a", ""],
    ["SELECT ", "", "a", " || a", ""],
    ["SELECT ", "", "a", "[1]", ""],
    ["SELECT ", "", "a", ".b", ""],
    ["SELECT grouping(", "", "a", ".b", ")"],
    ["SELECT * FROM ", "", "t", " CROSS JOIN t", ""],
    ["SELECT * FROM ", "t JOIN ", "t", " ON a", ""],
    ["SELECT CAST(a AS ", "array(", "int", ")", ")"],
    ["SELECT CAST(a AS ", "", "int", " ARRAY", ")"],
    ["SELECT * FROM t MATCH_RECOGNIZE (PATTERN (", "(", "a", ")+", ") DEFINE a AS b)"],
    ["", "EXPLAIN ", "SELECT 1", "", ""],
    ["CREATE FUNCTION f() RETURNS int ", "BEGIN ", "RETURN 1", "; END", ""],
];

#[test]
fn every_way_of_nesting_works_up_to_the_limit_and_is_refused_past_it() {
    for [start, open, middle, close, end] in DEEP {
        let nest =
            |count| parse_on_small_stack(format!("{start}{}{middle}{}{end}", open.repeat(count), close.repeat(count)));
        assert_eq!(nest(300), Ok(()), "{open}{middle}{close}");
        for count in [490, 990] {
            assert!(nest(count).err().is_none_or(|error| error.code() == Code::StackOverflow), "{open}{middle}{close}");
        }
        let error = nest(20_000).unwrap_err();
        assert_eq!(error.code(), Code::StackOverflow, "{open}{middle}{close}");
        assert!(error.message().contains("1000"));
    }
}

#[test]
fn parentheses_that_never_close_are_refused() {
    assert_eq!(
        parse_on_small_stack(format!("SELECT {}", "(".repeat(100_000))).unwrap_err().code(),
        Code::StackOverflow
    );
}

#[test]
fn chains_in_parentheses_add_up() {
    let chain = " + a".repeat(600);
    assert_eq!(parse_on_small_stack(format!("SELECT (a{chain}) * (a{chain})")), Ok(()));
    assert_eq!(parse_on_small_stack(format!("SELECT (a{chain}){chain}")).unwrap_err().code(), Code::StackOverflow);
}

#[test]
fn lists_add_no_height() {
    let wide = [
        ("SELECT a", " OR a + 1 = 2", ""),
        ("SELECT a IN (1", ", 1 + 1", ")"),
        ("VALUES (1, 2)", ", (1, 2)", ""),
        ("SELECT 1", " UNION ALL SELECT 1 INTERSECT SELECT 2", ""),
        ("SELECT * FROM t", ", t u JOIN v ON a", ""),
        ("SELECT * FROM t MATCH_RECOGNIZE (PATTERN (a", " b+ | c", ") DEFINE a AS b)"),
    ];
    for (start, item, end) in wide {
        assert_eq!(parse_on_small_stack(format!("{start}{}{end}", item.repeat(10_000))), Ok(()), "{item}");
    }
}

#[test]
fn nested_ambiguity_is_refused_before_it_takes_exponential_time() {
    let nest = |count| parse_on_small_stack(format!("SELECT {}a{}", "trim(both(".repeat(count), "))".repeat(count)));
    assert_eq!(nest(2), Ok(()));
    assert!(nest(100).unwrap_err().message().contains("two ways"));
}

#[test]
fn text_past_the_limit_is_refused() {
    let options = ParseOptions { limits: Limits { text_bytes: 8, ..Limits::default() }, ..ParseOptions::default() };
    assert!(parse_statement("SELECT 1", &options).is_ok());
    assert_eq!(parse_statement("SELECT 12", &options).unwrap_err().code(), Code::QueryTextTooLarge);
}

#[test]
fn many_broken_statements_each_get_a_span() {
    for broken in ["CREATE FUNCTION f() RETURNS int BEGIN RETURN 1;", "SELECT /* 1;"] {
        assert_eq!(split_script(&broken.repeat(20_000), &ParseOptions::default()).count(), 20_000);
    }
}
