//! The audit log's file, and the records that are not of statements.

use std::fs;

use serde_json::{Value, json};

use super::identity::{basic, with_passwords};
use super::mock::Mock;
use super::{ANA, Gateway, cluster, folder};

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
