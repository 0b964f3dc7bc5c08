//! The policy's text and the statistics of hidden data reach only administrators.

use serde_json::{Value, json};

use super::mock::{Mock, Reply};
use super::{ANA, Gateway, Headers, folder};

const SNAPSHOT: &str = r#"{
    "format": "plansight-snapshot", "version": 1, "catalogs": [{"name": "c"}], "schemas": [{"catalog": "c", "name": "s"}],
    "tables": [{"catalog": "c", "schema": "s", "name": "pay", "rows": 1234, "columns": [
        {"name": "region", "type": "varchar"}, {"name": "email", "type": "varchar"},
        {"name": "salary", "type": "bigint", "distinct_values": 777, "null_fraction": 0, "low": "5", "high": "987654"}]}]}"#;

const RULES: &str = r#"{"tables": [
    {"user": "admin", "privileges": ["SELECT", "OWNERSHIP"]},
    {"user": "ana", "table": "pay", "privileges": ["SELECT"], "filter": "region = 'north'",
     "columns": [{"name": "email", "mask": "to_hex(sha256(to_utf8('SALT' || email)))"}]},
    {"user": "bo", "table": "pay", "privileges": ["SELECT"], "columns": [{"name": "salary", "mask": "1000 / salary"}]},
    {"user": "cy", "table": "nation", "privileges": ["SELECT"], "columns": [{"name": "name", "mask": "SALT"}]},
    {"privileges": ["SELECT"]}]}"#;

fn start() -> (Gateway, Mock) {
    let mock = Mock::start();
    let cluster = format!("[[clusters]]\nname = 'one'\nurl = '{}'\nmetadata = ['pay.json']", mock.url);
    (Gateway::start(folder(&cluster).with("pay.json", SNAPSHOT).with("rules.json", RULES), &[]), mock)
}

fn user(name: &str) -> [(&str, &str); 3] {
    [("X-Trino-User", name), ANA[1], ANA[2]]
}

fn tells_a_secret(text: &str) -> bool {
    ["salt", "north", "987654", "777.0", "1234.0"].iter().any(|secret| text.to_lowercase().contains(secret))
}

#[test]
fn explain_is_answered_with_a_plan_of_the_users_own_text() {
    let (gateway, mock) = start();
    for form in ["", "(TYPE LOGICAL)", "(FORMAT JSON)", "(FORMAT GRAPHVIZ)", "(TYPE IO, FORMAT JSON)"] {
        gateway.run(ANA, &format!("EXECUTE IMMEDIATE 'EXPLAIN {form} SELECT email FROM pay WHERE salary > 7'"));
        let sent = mock.statements().pop().unwrap().body;
        assert!(sent.ends_with(r#"AS "Query Plan""#) && sent.contains("salary") && !tells_a_secret(&sent), "{sent}");
    }
    for sql in ["EXPLAIN ANALYZE SELECT 1 FROM pay", "SHOW STATS FOR pay"] {
        assert_eq!(gateway.run(ANA, sql).verdict(), "PERMISSION_DENIED");
        gateway.run(&user("admin"), sql);
        assert_eq!(mock.statement().body, sql);
    }
}

#[test]
fn the_api_and_the_console_show_the_policy_only_to_an_administrator() {
    let (gateway, _mock) = start();
    let ask = |asker: Headers, path: &str, mut body: Value| {
        (body["user"], body["catalog"], body["schema"], body["costs"], body["io"]) =
            ("ana".into(), "c".into(), "s".into(), true.into(), true.into());
        gateway.send("POST", path, asker, &body.to_string()).text
    };
    let query = json!({"sql": "SELECT email FROM pay"});
    for path in ["/api/v1/rewrite", "/api/v1/explain", "/console"] {
        assert!(!tells_a_secret(&ask(ANA, path, query.clone())), "{path}");
        assert!(ask(&user("admin"), path, query.clone()).contains("SALT"), "{path}");
    }
    let statistics = ask(ANA, "/api/v1/explain", json!({"sql": "SHOW STATS FOR pay"}));
    assert!(!tells_a_secret(&statistics) && statistics.contains(r#""rows":1000.0"#), "{statistics}");
    // An estimate that depended on the greatest value would give it away.
    let [within, beyond] = ["900000", "990000"].map(|bound| {
        ask(ANA, "/api/v1/explain", json!({"sql": format!("SELECT 1 FROM pay WHERE salary > {bound}")}))
            .replace(bound, "")
    });
    assert_eq!(within, beyond);
}

#[test]
fn an_invalid_mask_is_not_quoted() {
    let (gateway, _mock) = start();
    // The table is not in the files of metadata, so loading did not find the mistake.
    let answer = gateway.run(&user("cy"), "SELECT name FROM tpch.tiny.nation");
    assert!(answer.verdict() == "COLUMN_NOT_FOUND" && !tells_a_secret(&answer.text), "{}", answer.text);
}

#[test]
fn errors_warnings_and_counters_are_withheld_where_they_could_tell() {
    let (gateway, mock) = start();
    let last_page = |name: &str, error: &str, kind: &str| {
        let cause = json!({"message": "CAUSE", "cause": {"message": "CAUSE"}});
        let error = json!({"message": "VALUE", "errorName": error, "errorType": kind, "failureInfo": cause});
        let stats = json!({"state": "FAILED", "totalSplits": 3, "processedRows": 31337, "rootStage": {"rows": 31337}});
        let warnings = json!([{"warningCode": {"name": "DEPRECATED_FUNCTION"}, "message": "WARNED"}]);
        let page = json!({"error": error, "stats": stats, "warnings": warnings});
        mock.answer(move |seen| seen.path.starts_with("/v1/statement/").then(|| Reply::page(page.clone())));
        gateway.run(&user(name), "SELECT salary, email FROM pay")
    };
    for (name, error, kind, is_shown) in [
        ("ana", "GENERIC_INTERNAL_ERROR", "INTERNAL_ERROR", false),
        ("ana", "HIVE_CURSOR_ERROR", "EXTERNAL", false),
        ("ana", "GENERIC_USER_ERROR", "USER_ERROR", true),
        ("bo", "GENERIC_USER_ERROR", "USER_ERROR", false),
        ("bo", "INVALID_CAST_ARGUMENT", "USER_ERROR", true),
        ("bo", "EXCEEDED_TIME_LIMIT", "INSUFFICIENT_RESOURCES", true),
    ] {
        let answer = last_page(name, error, kind);
        assert_eq!((answer.verdict().as_str(), answer.text.contains("VALUE")), (error, is_shown), "{name}");
        assert!(["CAUSE", "WARNED", "31337"].iter().all(|it| !answer.text.contains(it)), "{}", answer.text);
    }
    let unrestricted = last_page("zed", "GENERIC_INTERNAL_ERROR", "INTERNAL_ERROR").text;
    assert!(["VALUE", "CAUSE", "WARNED", "31337"].iter().all(|it| unrestricted.contains(it)));
}
