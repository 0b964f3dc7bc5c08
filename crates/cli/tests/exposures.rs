//! What `plansight lineage` lists as exposed, given who ran each statement and what became of its tables.

use serde_json::{Value, json};

use crate::Folder;

const SCHEMA: &str = "
    USE c.s;
    CREATE TABLE people (id bigint, email varchar);
    CREATE TABLE sales (id bigint, region varchar);
    CREATE TABLE stage (v varchar);
    CREATE VIEW contacts SECURITY INVOKER AS SELECT id, email FROM people;";
const RULES: &str = r#"{"tables": [
    {"user": "ana|bo", "table": "people", "privileges": ["SELECT"], "columns": [{"name": "email", "mask": "'*'"}]},
    {"user": "ana|cy", "table": "sales|safe", "privileges": ["SELECT"], "filter": "region = 'north'"},
    {"user": "bo", "table": "sales|safe", "privileges": ["SELECT"], "filter": "region = 'south'"},
    {"user": "cy", "table": "stage", "privileges": ["SELECT", "DELETE"], "filter": "v = 'mine'"},
    {"privileges": ["SELECT", "INSERT", "DELETE", "OWNERSHIP"]}]}"#;

const RAW: &str = "admin: CREATE TABLE a AS SELECT email FROM people";
const MASKED: &str = "ana rewritten: CREATE TABLE a AS SELECT email FROM people";

/// An audit log of version 1. A step is a user, any words that differ from a finished and allowed run, and the text.
fn audit_log(steps: &[&str], first_second: usize) -> String {
    let lines = steps.iter().zip(first_second..).flat_map(|(step, second)| {
        let (words, sql) = step.split_once(": ").unwrap();
        let words: Vec<_> = words.split(' ').collect();
        let among = |choices: &[&'static str]| choices.iter().copied().find(|choice| words.contains(choice));
        let (id, time) = (second.to_string(), format!("2024-01-01T00:00:{second:02}.000Z"));
        let statement = json!({
            "version": 1, "time": time, "id": id, "event": "statement", "user": words[0], "catalog": "c", "schema": "s",
            "sql": sql, "verdict": among(&["rewritten", "denied", "delegated"]).unwrap_or("allowed"),
            "enforced": !words.contains(&"observed"), "cluster": among(&["strict"]).unwrap_or("main"),
        });
        let outcome = among(&["failed", "lost"]).unwrap_or("finished");
        let outcome = json!({"version": 1, "time": time, "id": id, "event": "outcome", "outcome": outcome});
        [statement].into_iter().chain(among(&["abandoned"]).is_none().then_some(outcome))
    });
    lines.map(|line| format!("{line}\n")).collect()
}

fn graph(folder: Folder, arguments: &str) -> Value {
    let command = format!("lineage --format json --metadata schema.sql --rules rules.json --catalog c {arguments}");
    let run = folder.with("schema.sql", SCHEMA).with("rules.json", RULES).run(&command.split(' ').collect::<Vec<_>>());
    let graph: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"));
    let is_exposed = ["exposures", "row_exposures"].iter().any(|key| !graph[key][0].is_null());
    assert_eq!(run.status, i32::from(is_exposed), "{}", graph["unresolved"]);
    graph
}

fn targets(graph: &Value) -> String {
    let targets = graph["exposures"].as_array().unwrap().iter().map(|it| &it["target"].as_str().unwrap()[4..]);
    let mut targets: Vec<_> = targets.collect();
    targets.sort_unstable();
    targets.join(" ")
}

fn after(steps: &[&str]) -> Value {
    graph(Folder::new().with("audit.jsonl", audit_log(steps, 0)), "audit.jsonl")
}

#[track_caller]
fn assert_exposed(steps: &[&str], expected: &str) {
    assert_eq!(targets(&after(steps)), expected);
}

#[test]
fn a_copy_of_values_that_were_masked_for_its_writer_exposes_nothing() {
    assert_exposed(&[MASKED, "admin: CREATE TABLE b AS TABLE a"], "");
    assert_exposed(&["ana rewritten: INSERT INTO stage SELECT upper(email) FROM contacts"], "");
    assert_exposed(&[RAW], "a.email");
    // It was rewritten for a filter on another table.
    assert_exposed(&["cy rewritten: INSERT INTO stage SELECT email FROM contacts JOIN sales USING (id)"], "stage.v");
}

#[test]
fn a_statement_that_was_sent_as_it_is_copies_raw_values() {
    let copy = "CREATE TABLE a AS SELECT email FROM people";
    for how in ["ana rewritten observed", "ana denied observed", "ana"] {
        assert_exposed(&[&format!("{how}: {copy}")], "a.email");
    }
    for how in ["ana denied", "admin failed"] {
        assert_exposed(&[&format!("{how}: {copy}")], "");
    }
    assert_exposed(&["ana rewritten: ALTER TABLE people RENAME TO a"], "a.email");
}

#[test]
fn a_cluster_that_enforces_the_rules_masks_what_it_is_sent() {
    let config = "version = 1\n[[clusters]]\nname = 'strict'\nurl = 'http://localhost:1'\nenforces_rules = true";
    let log = audit_log(&["ana strict: INSERT INTO stage SELECT email FROM people", RAW], 0);
    let folder = Folder::new().with("audit.jsonl", log).with("plansight.toml", config);
    assert_eq!(targets(&graph(folder, "--config plansight.toml audit.jsonl")), "a.email");
    assert_exposed(&["ana delegated: INSERT INTO stage SELECT email FROM people"], "");
}

#[test]
fn a_mask_that_the_log_shows_to_be_younger_than_a_copy_has_not_hidden_it() {
    for (masked, expected) in [(json!([]), "a.email"), (json!(["email"]), "")] {
        let reads = json!([{"table": "c.s.people", "used": ["email"], "masked": masked, "direct": true}]);
        let log = audit_log(&[MASKED], 0).replacen('{', &format!(r#"{{"reads":{reads},"#), 1);
        assert_eq!(targets(&graph(Folder::new().with("audit.jsonl", log), "audit.jsonl")), expected);
    }
}

#[test]
fn each_user_of_one_statement_counts() {
    let insert = "INSERT INTO stage SELECT email FROM people";
    assert_exposed(&[&format!("ana rewritten: {insert}"), &format!("admin: {insert}")], "stage.v");
    assert_exposed(&[&format!("admin: {insert}"), &format!("ana rewritten: {insert}")], "stage.v");
    assert_exposed(&[RAW, "admin: DROP TABLE a", MASKED], "");
    assert_exposed(&[MASKED, "admin: DROP TABLE a", RAW], "a.email");
}

#[test]
fn what_has_been_removed_since_exposes_nothing() {
    for removal in [
        "DROP TABLE a",
        "DROP TABLE IF EXISTS c.s.a",
        "TRUNCATE TABLE a",
        "DELETE FROM a",
        "CREATE OR REPLACE TABLE a AS SELECT 'x' AS email",
        "EXECUTE IMMEDIATE 'DROP TABLE a'",
        "DROP SCHEMA s CASCADE",
    ] {
        assert_exposed(&[RAW, &format!("admin: {removal}")], "");
    }
    assert_exposed(&["admin: CREATE TABLE a AS TABLE people", "admin: ALTER TABLE a DROP COLUMN email"], "");
    assert_exposed(&["admin: CREATE VIEW v AS TABLE people", "admin: DROP VIEW v"], "");
    assert_exposed(&[RAW, "admin: CREATE VIEW v AS TABLE a", "admin: TRUNCATE TABLE a"], "");
}

#[test]
fn a_removal_that_may_have_left_rows_does_not_count() {
    for removal in [
        "admin failed: DROP TABLE a",
        "ana denied: DROP TABLE a",
        "admin lost: DROP TABLE a",
        "admin abandoned: DROP TABLE a",
        "admin: EXPLAIN DROP TABLE a",
        "admin: PREPARE later FROM DROP TABLE a",
        "admin: DELETE FROM a WHERE false",
        "admin: CREATE TABLE IF NOT EXISTS a (email varchar)",
    ] {
        assert_exposed(&[RAW, removal], "a.email");
    }
    assert_exposed(
        &["admin: INSERT INTO stage SELECT email FROM people", "cy rewritten: DELETE FROM stage"],
        "stage.v",
    );
    assert_exposed(&[RAW, "admin: DROP TABLE a", RAW], "a.email");
}

#[test]
fn a_copy_has_what_its_source_had_at_the_time() {
    let (copy, drop) = ("admin: CREATE TABLE b AS TABLE a", "admin: DROP TABLE a");
    assert_exposed(&[RAW, copy, drop], "b.email");
    assert_exposed(&[RAW, drop, MASKED, copy], "");
    assert_exposed(&[MASKED, copy, drop, RAW], "a.email");
}

#[test]
fn values_follow_a_rename() {
    let rename = "admin: ALTER TABLE a RENAME TO b";
    assert_exposed(&[RAW, rename], "b.email");
    assert_exposed(&[RAW, rename, "admin: DROP TABLE b"], "");
    assert_exposed(&[MASKED, rename], "");
    assert_exposed(&[RAW, "admin: ALTER TABLE a RENAME COLUMN email TO address"], "a.address");
    assert_exposed(&["admin: CREATE VIEW a SECURITY INVOKER AS TABLE people", "admin: ALTER VIEW a RENAME TO b"], "");
    let swap = [RAW, "admin: ALTER TABLE b RENAME TO old", rename, "admin: DROP TABLE old"];
    assert_exposed(&[swap, swap, swap].concat(), "b.email");
}

#[test]
fn rotated_logs_are_read_in_the_order_of_their_times() {
    let (older, newer) = (audit_log(&["admin: SELECT 1", RAW], 0), audit_log(&["admin: DROP TABLE a"], 9));
    let folder = Folder::new().with("logs/audit.jsonl", newer).with("logs/audit.old.jsonl", older);
    assert_eq!(targets(&graph(folder, "logs")), "");
}

#[test]
fn a_table_that_a_script_overwrites_twice_passes_on_only_what_it_holds() {
    let exposed = |first: &str, second: &str| {
        let script = format!(
            "INSERT OVERWRITE TABLE s.stage SELECT {first} FROM s.people;\nCREATE TABLE s.a AS SELECT v FROM s.stage;\n\
             INSERT OVERWRITE TABLE s.stage\nSELECT {second};\nCREATE TABLE s.b AS SELECT v FROM s.stage;"
        );
        let project = "version = 1\n[[inputs]]\npath = 'job.hql'\ndialect = 'hive'";
        targets(&graph(Folder::new().with("job.hql", script).with("lineage.toml", project), "lineage.toml"))
    };
    assert_eq!(exposed("email", "'x'"), "a.v");
    assert_eq!(exposed("'x'", "email FROM s.people"), "b.v stage.v");
    assert_eq!(exposed("email", "upper(v) FROM s.stage"), "a.v b.v stage.v");
}

#[test]
fn another_table_over_the_files_of_a_masked_one_exposes_it() {
    let script = "CREATE EXTERNAL TABLE t.people (email STRING) LOCATION 's3://lake/people';
        CREATE EXTERNAL TABLE t.peek (email STRING) LOCATION 's3://lake/people';";
    let project = "version = 1\n[[inputs]]\npath = 'job.hql'\ndialect = 'hive'";
    let folder = Folder::new().with("job.hql", script).with("lineage.toml", project);
    assert_eq!(targets(&graph(folder, "lineage.toml")), "peek.email");
}

#[test]
fn filtered_rows_are_exposed_to_those_who_would_not_have_got_them() {
    let rows = |steps: &[&str]| -> Value {
        let all = after(steps)["row_exposures"].as_array().unwrap().clone();
        all.iter().map(|it| json!([it["source"], it["target"], it["who"]])).collect()
    };
    let copy = "CREATE TABLE a AS TABLE sales";
    assert_eq!(rows(&[&format!("admin: {copy}")]), json!([["c.s.sales", "c.s.a", ["ana", "bo", "cy"]]]));
    assert_eq!(rows(&[&format!("ana rewritten: {copy}")]), json!([["c.s.sales", "c.s.a", ["bo"]]]));
    assert_eq!(rows(&[&format!("admin: {copy}"), "admin: DROP TABLE a"]), json!([]));
    assert_eq!(rows(&["admin: CREATE TABLE safe AS TABLE sales"]), json!([]));
    assert_eq!(rows(&["admin: CREATE TABLE a AS SELECT count(id) AS n FROM sales"]), json!([]));
}
