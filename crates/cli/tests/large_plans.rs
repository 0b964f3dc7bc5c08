//! Short statements whose plans list millions of columns or operators.

use serde_json::Value;

use crate::Folder;

fn numbered(count: usize, item: &str) -> String {
    let items = (0..count).map(|at| item.replace('#', &at.to_string()).replace('@', &(at + 1).to_string()));
    items.collect::<Vec<_>>().join(", ")
}

fn windows(count: usize) -> String {
    let calls = numbered(count, "sum(nationkey) OVER (PARTITION BY regionkey + #) AS w#");
    format!("SELECT {calls} FROM tpch.tiny.nation")
}

fn explain(sql: &str, stage: &str, format: &str) -> String {
    let run = Folder::new().with("q.sql", sql).run(&["explain", "--stage", stage, "--format", format, "q.sql"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.stdout
}

#[test]
fn a_thousand_windows_list_a_bounded_count_of_columns_and_keep_every_operator() {
    let record = explain(&windows(1_000), "distributed", "jsonl");
    assert!(record.matches(r#""type":"#).count() < 330_000);
    assert!(record.contains(r#" more","type":"""#));
    assert_eq!(record.matches(r#""name":"Window""#).count(), 1_000);
}

#[test]
fn a_page_lists_only_the_first_columns_of_many_wide_operators() {
    let page = explain(&windows(300), "distributed", "html");
    assert!(page.len() < 3_000_000, "{}", page.len());
    assert!(page.contains("Fragment 300 "));
}

#[test]
fn rows_that_every_use_of_a_cte_repeats_are_bounded() {
    let (rows, steps) = (numbered(1_000, "#"), numbered(9, "c@ AS (TABLE c# UNION ALL TABLE c#)"));
    let sql = format!("WITH c0 AS (SELECT a + rand() FROM (VALUES {rows}) t (a)), {steps} TABLE c9");
    let record: Value = serde_json::from_str(&explain(&sql, "optimized", "jsonl")).unwrap();
    let notes = record["operators"].as_array().unwrap().iter().map(|it| it["notes"].as_array().unwrap().len());
    assert!((250_000..330_000).contains(&notes.sum::<usize>()));
}
