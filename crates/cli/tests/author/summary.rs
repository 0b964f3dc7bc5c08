//! What `check` counts under a policy.

use serde_json::{Value, json};

use super::policy;
use crate::Folder;

const RULES: &str = r#""tables": [
    {"group": "analysts", "table": "customers", "privileges": ["SELECT"], "columns": [{"name": "tax_id", "allow": false}]}]"#;

/// Long enough for several threads.
fn with_log() -> Folder {
    let statements = [("north", "tax_id"), ("north", "*"), ("south", "id"), ("south", "idd"), ("visitor\u{1b}", "id")];
    let line = |(user, items)| json!({"user": user, "sql": format!("SELECT {items} FROM shop.sales.customers")});
    policy(RULES).with("log.jsonl", statements.map(|it| format!("{}\n", line(it))).concat().repeat(100))
}

#[test]
fn the_text_ends_with_denials_by_user_and_by_rule() {
    let (folder, expected) = (
        with_log(),
        "\
Denied
by user  200  north          tables[0] (200)
         100  visitor\\u{1b}  tables (100)
by rule  200  tables[0], line 2  first at log.jsonl:1
         100  tables             first at log.jsonl:5

Checked 500 statements: 100 invalid, 300 denied
",
    );
    let run = folder.ask("check --summary -j 3 log.jsonl");
    assert_eq!((run.status, &*run.stdout), (1, expected));
    assert!(folder.ask("check log.jsonl").stdout.ends_with(&format!("\n\n{expected}")));
}

#[test]
fn the_summary_is_one_json_object_and_records_stay_one_to_a_statement() {
    let folder = with_log();
    assert_eq!(folder.ask("check --format jsonl log.jsonl").stdout.lines().count(), 500);
    for format in ["json", "jsonl"] {
        let run = folder.ask(&format!("check --summary --format {format} log.jsonl"));
        let summary: Value = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!(
            ["statements", "allowed", "invalid", "denied"].map(|key| summary[key].clone()),
            [500, 100, 100, 300]
        );
        assert_eq!(
            summary["denials"]["by_user"][0],
            json!({"user": "north", "count": 200, "rules": {"tables[0]": 200}})
        );
        let by_rule = json!({"rule": "tables", "rule_line": null, "count": 100, "first": "log.jsonl:5"});
        assert_eq!(summary["denials"]["by_rule"][1], by_rule);
    }
}

#[test]
fn one_statement_gets_only_the_last_line() {
    let run = policy(RULES).ask("check --user north -e 'TABLE shop.sales.customers'");
    assert!(run.stdout.ends_with("Checked 1 statement: 0 invalid, 1 denied\n") && !run.stdout.contains("by user"));
    assert_eq!(run.status, 1);
}
