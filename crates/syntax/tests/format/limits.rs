//! The highest and the widest trees, on a small stack.

use plansight_base::{Code, Limits};
use plansight_syntax::{ParseOptions, format_script, format_statement, outline, parse_statement};

use crate::{formatted, parse};

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn the_highest_trees_print() {
    const SHAPES: &[[&str; 5]] = &[
        ["SELECT ", "f(", "1", ")", ""],
        ["SELECT ", "", "a", " + a", ""],
        ["SELECT ", "", "f()", ".a", ""],
        ["SELECT ", "NOT ", "a", "", ""],
        ["SELECT ", "CASE WHEN a THEN /* c */ ", "1", " END", ""],
        ["SELECT ", "(SELECT ", "1", ")", ""],
        ["SELECT CAST(a AS ", "ROW(a ", "int", ")", ")"],
        ["SELECT * FROM ", "", "t", " JOIN t ON a", ""],
        ["", "WITH w AS (", "TABLE t", ") TABLE w", ""],
        ["", "EXPLAIN ", "COMMIT", "", ""],
        ["SELECT m OVER (ROWS CURRENT ROW PATTERN (", "(", "a", ")*", "))"],
        ["CREATE FUNCTION f() RETURNS int ", "BEGIN ", "RETURN 1", "; END", ""],
    ];
    on_small_stack(|| {
        for [head, open, core, close, tail] in SHAPES {
            let nested = |height| format!("{head}{}{core}{}{tail}", open.repeat(height), close.repeat(height));
            let heights: Vec<usize> = (0..=1_000).collect();
            let too_high =
                heights.partition_point(|&height| parse_statement(&nested(height), &ParseOptions::default()).is_ok());
            assert!(too_high > 200, "{open}{close}");
            let sql = nested(too_high - 1);
            let text = formatted(&sql);
            assert!(text.len() < 50 * sql.len(), "{open}{close}");
            assert!(format_statement(&parse(&sql)).len() < text.len());
        }
    });
}

#[test]
fn a_hundred_thousand_items_print() {
    on_small_stack(|| {
        for (sql, most_lines) in [
            (format!("SELECT a IN (0{})", ", 1".repeat(100_000)), 4_000),
            (format!("VALUES 0{}", ", 1 -- c\n".repeat(100_000)), 100_002),
            (format!("TABLE t{}", " UNION TABLE t".repeat(10_000)), 20_001),
        ] {
            let text = formatted(&sql);
            assert!(text.lines().count() <= most_lines && text.lines().all(|line| line.len() <= 100));
            assert_eq!(text.matches("-- c").count(), sql.matches("-- c").count());
            assert_eq!(outline(&parse(&sql)).span.range(), 0..sql.trim_end_matches(" -- c\n").len());
        }
    });
}

#[test]
fn a_statement_that_would_outgrow_a_limit_stays_as_written() {
    let options = ParseOptions { limits: Limits { text_bytes: 12, ..Limits::default() }, ..ParseOptions::default() };
    let script = format_script("select 1+2+3; select 1+2", &options);
    assert_eq!(script.text, "select 1+2+3;\n\nSELECT 1 + 2;\n");
    assert_eq!(script.errors.iter().map(|error| error.code()).collect::<Vec<_>>(), [Code::QueryTextTooLarge]);
}
