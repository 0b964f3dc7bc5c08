//! The audit log: its file, what it keeps out, and what it tells apart.

use std::fs;

use serde_json::{Value, json};

use super::identity::{basic, with_passwords};
use super::mock::{Mock, Reply};
use super::{ANA, DDL, Gateway, and, cluster, folder};

#[test]
fn a_log_that_was_deleted_or_moved_is_made_anew() {
    let (gateway, _mock) = Gateway::with_mock("");
    let (log, moved) = (gateway.folder.path("audit.jsonl"), gateway.folder.path("audit.1"));
    gateway.run(ANA, "VALUES 1");
    fs::remove_file(&log).unwrap();
    gateway.run(ANA, "VALUES 2");
    fs::rename(&log, &moved).unwrap();
    fs::write(&log, "").unwrap();
    gateway.run(ANA, "VALUES 3");
    let old = gateway.folder.read("audit.1");
    assert!(old.contains("VALUES 2") && !old.contains("VALUES 3"), "{old}");
    assert_eq!((gateway.audit().len(), &gateway.audit()[0]["sql"]), (3, &json!("VALUES 3")));
}

#[cfg(unix)]
#[test]
fn a_log_that_everyone_can_read_is_closed_to_them() {
    use std::os::unix::fs::PermissionsExt;
    let mock = Mock::start();
    let files = folder(&cluster("one", &mock)).with("audit.jsonl", "");
    let log = files.path("audit.jsonl");
    let set = |mode| fs::set_permissions(&log, fs::Permissions::from_mode(mode)).unwrap();
    let mode = || fs::metadata(&log).unwrap().permissions().mode() & 0o777;
    set(0o644);
    let gateway = Gateway::start(files, &[]);
    assert_eq!(mode(), 0o600);
    for (given, kept) in [(0o640, 0o640), (0o666, 0o600)] {
        set(given);
        gateway.run(ANA, "VALUES 1");
        assert_eq!(mode(), kept);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_gateway_whose_log_is_full_is_not_ready_until_there_is_room() {
    let mock = Mock::start();
    let files = folder(&cluster("one", &mock));
    let log = files.path("audit.jsonl");
    std::os::unix::fs::symlink("/dev/full", &log).unwrap();
    let gateway = Gateway::start(files, &[]);
    let state = || (gateway.get("/ready").status, gateway.get("/v1/info").json()["starting"].clone());
    assert_eq!(state(), (503, json!(true)));
    assert_eq!(gateway.post(ANA, "VALUES 1").verdict(), "GENERIC_INTERNAL_ERROR");
    assert!(gateway.get("/ready").text.contains("audit log") && mock.take().is_empty());
    fs::remove_file(&log).unwrap();
    assert_eq!(state(), (200, json!(false)));
}

#[test]
fn failed_logins_and_calls_are_logged_and_passed_over_by_the_readers() {
    let (gateway, _mock) = with_passwords();
    let send = |method, url: &str, pair, body| gateway.send(method, url, &[("Authorization", &basic(pair))], body);
    let link = send("POST", "/v1/statement", "ana:hunter2", "INSERT INTO c.s.open SELECT k FROM c.s.people").next();
    gateway.post(&[], "VALUES 1");
    send("POST", "/v1/statement", "ana:hunter3", "VALUES 1");
    send("GET", &link, "hunter2:ana", "");
    gateway.get("/api/v1/rules?token=hunter4");
    send("POST", "/api/v1/check", "ana:hunter2", r#"{"sql": "VALUES 1"}"#);
    send("DELETE", "/v1/query/q1", "metabase:password", "");

    let brief = |record: &Value| json!([record["outcome"], record["request"], record["status"], record["principal"]]);
    assert_eq!(
        gateway.audit()[2..].iter().map(brief).collect::<Value>(),
        json!([
            ["login_failed", "POST /v1/statement", 401, "ana"],
            ["login_failed", "GET /v1/statement/", 401, null],
            ["login_failed", "GET /api/v1/rules", 401, null],
            ["answered", "POST /api/v1/check", 200, "ana"],
            ["answered", "DELETE /v1/query/q1", 404, "metabase"],
        ])
    );
    assert!(gateway.audit()[2]["address"] == "127.0.0.1" && !gateway.folder.read("audit.jsonl").contains("hunter"));
    for command in ["check", "inspect", "lineage"] {
        let run = gateway.folder.run(&[command, "--metadata", "ddl.sql", "audit.jsonl"]);
        assert_eq!(run.status, 0, "{command}: {}", run.stderr);
    }
}

#[test]
fn metrics_need_a_login_where_statements_do() {
    let (gateway, _mock) = with_passwords();
    let logged_in = gateway.send("GET", "/metrics", &[("Authorization", &basic("ana:hunter2"))], "");
    assert_eq!([gateway.get("/metrics").status, logged_in.status, gateway.get("/ready").status], [401, 200, 200]);
}

#[test]
fn no_secret_is_logged_however_the_statement_is_mistyped() {
    let (gateway, _mock) = Gateway::with_mock("");
    let statements = [
        r#"CREATE CATALOG pg USING postgresql WITH (password="hunter2")"#,
        "CREATE CATALOG pg USING postgresql WITH (pw = hunter2, pin = 20242)",
        "CREATE CATALOG pg USING postgresql WITH (pw = `hunter2`)",
        "CREATE CATALOG pg USING postgresql WITH (pw = ‘hunter2’)",
        "CREATE CATALOG pg USING postgresql WITH (pw = 'a'hunter2')",
        "CREATE CATALOG pg USING postgresql WITH pw hunter2",
        "CREATE CATALOG pg WITH (pw = 'hunter2')",
        "CRAETE CATLOG pg USIGN postgresql WITH (pw = 'hunter2')",
        "CREATE OR REPLACE CATALOG pg USING postgresql WITH (pw = 'hunter2')",
        "ALTER CATALOG pg SET PROPERTIES pw = 'hunter2'",
        "SELECT 1; CREATE CATALOG pg USING postgresql WITH (pw = 'hunter2')",
        "EXPLAIN CREATE CATALOG pg USING postgresql WITH (pw = hunter2)",
        r#"EXECUTE IMMEDIATE 'CREATE CATALOG pg WITH (pw = "hunter2")'"#,
        "EXECUTE p USING 'hunter2'",
        "CREATE USER ana PASSWORD 'hunter2'",
        "connection-password=hunter2",
        "SET SESSION c.secret_key = 'hunter2'",
        "CREATE TABLE t (k int) WITH (api_token = 'hunter2')",
    ];
    let prepared = "p=CREATE+CATALOG+pg+USING+postgresql+WITH+(a%3D%3F%2Cb%3D%22hunter2%22)";
    for sql in statements {
        gateway.run(&and(ANA, "X-Trino-Prepared-Statement", prepared), sql);
        let log = gateway.folder.read("audit.jsonl");
        assert!(!log.contains("hunter2") && !log.contains("= 20242"), "{log}");
    }
    assert_eq!(gateway.audit().iter().filter(|record| record["event"] == "statement").count(), statements.len());
}

#[test]
fn a_read_says_what_was_used_masked_and_filtered() {
    let rules = r#"{"tables": [
        {"user": "ana", "table": "people", "privileges": ["SELECT"], "filter": "region = 'north'",
         "columns": [{"name": "secret", "mask": "'x'"}]},
        {"privileges": ["SELECT", "GRANT_SELECT"]}]}"#;
    let (mock, view) = (Mock::start(), "CREATE VIEW c.s.lent AS SELECT k, secret FROM c.s.people WHERE region > ''");
    let files = folder(&cluster("one", &mock)).with("rules.json", rules).with("ddl.sql", format!("{DDL}{view}"));
    let gateway = Gateway::start(files, &["--view-owner", "bo"]);
    let people = |sql| {
        assert_eq!(gateway.run(ANA, sql).verdict(), "ok");
        let record = gateway.audit().into_iter().rfind(|record| record["event"] == "statement").unwrap();
        let read = record["reads"].as_array().unwrap().iter().find(|read| read["table"] == "c.s.people").unwrap();
        json!([read["used"], read["masked"], read["filtered"], read["direct"]])
    };
    assert_eq!(people("SELECT count(*) FROM lent"), json!([["region"], [], false, false]));
    assert_eq!(gateway.audit()[0]["reads"][1]["columns"], json!(["k", "region", "secret"]));
    assert_eq!(people("SELECT secret FROM lent"), json!([["region", "secret"], [], false, false]));
    assert_eq!(people("SELECT secret FROM people"), json!([["secret"], ["secret"], true, true]));
    assert_eq!(people("TABLE through"), json!([["k"], [], true, false]));
    let both = "SELECT secret FROM people UNION ALL SELECT secret FROM lent";
    assert_eq!(people(both), json!([["region", "secret"], [], false, true]));
}

#[test]
fn a_clusters_own_denial_is_not_logged_as_allowed() {
    let mock = Mock::start();
    let gateway = Gateway::start(folder(&format!("{}enforces_rules = true", cluster("one", &mock))), &[]);
    gateway.run(ANA, "SELECT k FROM people");
    let denial = json!({"error": {"errorName": "PERMISSION_DENIED", "message": "Access Denied"}});
    mock.answer(move |request| request.path.starts_with("/v1/statement/").then(|| Reply::page(denial.clone())));
    gateway.run(ANA, "SELECT secret FROM people");
    let verdicts: Value = gateway.audit().iter().map(|record| record["verdict"].clone()).collect();
    assert_eq!(verdicts, json!(["delegated", null, null, "delegated", null, "denied"]));
}
