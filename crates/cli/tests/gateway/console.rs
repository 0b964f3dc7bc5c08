use serde_json::{Value, json};

use super::identity::{basic, with_passwords};
use super::{ANA, FILTERED, Gateway, Headers, folder};

fn ask(gateway: &Gateway, headers: Headers, user: Option<&str>, sql: &str) -> Value {
    let body = json!({"sql": sql, "user": user, "catalog": "c", "schema": "s"});
    gateway.send("POST", "/console", headers, &body.to_string()).json()
}

#[test]
fn a_guard_leaves_the_plan_and_a_rule_leaves_nothing() {
    let files = folder("[[guards]]\nname = 'pairs'\ntype = 'no_cross_join'");
    let gateway = Gateway::start(files, &["--metadata", "ddl.sql"]);
    let summary = |sql| {
        let answer = ask(&gateway, ANA, None, sql);
        json!([
            answer["verdict"],
            answer["sql"],
            answer["lineage"].is_object(),
            answer["stages"].as_array().unwrap().len()
        ])
    };
    assert_eq!(summary("TABLE open;"), json!(["allowed", null, true, 3]));
    assert_eq!(summary("SELECT k FROM people"), json!(["rewritten", null, true, 3]));
    assert_eq!(summary("SELECT 1 FROM open a, open b"), json!(["denied", null, true, 3]));
    assert_eq!(summary("SELECT secret FROM people"), json!(["denied", null, false, 0]));
    assert_eq!(summary("SELECT secrte FROM people"), json!(["invalid", null, false, 0]));
    for sql in ["SELECT secrte FROM people", "SELECT k FROM people", "TABLE through", "EXPLAIN TABLE through"] {
        assert!(!ask(&gateway, ANA, None, sql).to_string().contains("secret"), "{sql}");
    }
    let logical = json!({"sql": "SELECT k FROM c.s.people", "stage": "logical"}).to_string();
    assert_eq!(gateway.send("POST", "/api/v1/explain", ANA, &logical).json()["error"]["name"], "NOT_SUPPORTED");
    assert!(gateway.audit().iter().all(|record| record["outcome"] == "answered"));
}

#[test]
fn behind_a_login_people_ask_only_as_whom_they_may() {
    let (gateway, mock) = with_passwords();
    let (ana, metabase) = (basic("ana:hunter2"), basic("metabase:password"));
    let [ana, metabase] = [&ana, &metabase].map(|login| [("Authorization", login.as_str())]);
    assert_eq!(["/console", "/console/users"].map(|path| gateway.send("POST", path, ANA, "{}").status), [401; 2]);

    assert_eq!(ask(&gateway, &ana, None, "SELECT k FROM people")["verdict"], "rewritten");
    assert_eq!(ask(&gateway, &metabase, Some("ana"), "SELECT k FROM people")["sql"], FILTERED);
    let other = ask(&gateway, &ana, Some("bo"), "SELECT secret FROM people");
    assert_eq!((&other["error"]["denial"]["rule"], &other["lineage"]), (&json!("impersonation"), &Value::Null));

    std::fs::write(gateway.folder.path("groups.txt"), "europe:ana,bo,metabase").unwrap();
    let users = |login: Headers| gateway.send("POST", "/console/users", login, "").json();
    super::eventually(|| users(&metabase) == json!(["ana", "metabase"]));
    assert_eq!(users(&ana), json!(["ana"]));
    assert!(mock.take().is_empty());
}

#[test]
fn the_root_leads_to_a_page_that_no_other_site_can_frame() {
    let gateway = Gateway::start(folder(""), &[]);
    assert_eq!(gateway.get("/").headers["Location"], "console");
    assert_eq!(gateway.get("/console").headers["Content-Security-Policy"], "frame-ancestors 'none'");
}

#[test]
fn without_logins_only_pages_on_loopback_may_call() {
    let (gateway, mock) = Gateway::with_mock("");
    let status = |origin| gateway.post(&super::and(ANA, "Origin", origin), "VALUES 1").status;
    assert_eq!(["http://site.example:8081", "http://localhost.example", "null"].map(status), [403; 3]);
    assert!(mock.statements().is_empty());
    assert_eq!(["http://localhost:8888", "http://127.0.0.1:8081", "http://[::1]:8081"].map(status), [200; 3]);
}
