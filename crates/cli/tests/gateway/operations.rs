use std::fs;
use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use super::mock::{Mock, QUERY_ID, Reply, SLUG};
use super::process::Process;
use super::{ANA, FILTERED, Gateway, RULES, SECRET, and, cluster, eventually, folder, serve};

const AUDIT_V1: &str = include_str!("samples/audit-v1.jsonl");
const CONFIG_V1: &str = include_str!("samples/plansight-v1.toml");

fn logged(gateway: &Gateway) {
    gateway.run(ANA, "INSERT INTO open SELECT k FROM people");
    gateway.run(ANA, "SELECT secret\nFROM people");
    gateway.run(&and(ANA, "X-Trino-Prepared-Statement", "p=TABLE+open,unused=VALUES+2"), "EXECUTE p");
}

/// Whether `now` is `then` with at most some further fields.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        (Value::Object(_), Value::Object(then)) => then.iter().all(|(name, then)| keeps(&now[name], then)),
        _ => now == then,
    }
}

#[test]
fn the_audit_log_keeps_every_field_of_its_first_version() {
    let (gateway, _mock) = Gateway::with_mock("");
    logged(&gateway);
    let (written, sample) =
        (gateway.audit(), AUDIT_V1.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert_eq!((written.len(), &written[0]["id"]), (7, &written[2]["id"]), "{}", gateway.folder.read("audit.jsonl"));
    for (record, sample) in written.iter().zip(sample) {
        let fields =
            sample.as_object().unwrap().iter().filter(|(name, _)| !["id", "time", "error"].contains(&name.as_str()));
        fields.for_each(|(name, value)| assert!(keeps(&record[name], value), "{name}: {}", record[name]));
        assert_eq!(record["error"]["name"], sample["error"]["name"]);
    }
    let everything = gateway.process.log() + &gateway.folder.read("audit.jsonl");
    assert!(!everything.contains(SLUG) && !everything.contains(SECRET) && everything.contains(QUERY_ID));
}

#[test]
fn check_reads_an_audit_log_as_a_query_log() {
    let run = folder("").with("old.jsonl", AUDIT_V1).run(&[
        "check",
        "--config",
        "plansight.toml",
        "--metadata",
        "ddl.sql",
        "--format",
        "jsonl",
        "old.jsonl",
    ]);
    let verdicts: Vec<_> =
        run.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["error"]["name"].clone()).collect();
    assert_eq!((run.status, verdicts), (1, vec![Value::Null, json!("PERMISSION_DENIED"), Value::Null]));
}

#[test]
fn the_password_of_a_new_catalog_is_not_logged() {
    let (gateway, _mock) = Gateway::with_mock("");
    let create = "create /* hunter2 */ catalog pg USING postgresql WITH (\"connection-password\" = 'hunter2')";
    for sql in [
        create,
        &create.replace("2')", "2"),
        &create.replace(" = ", " "),
        &format!("EXECUTE IMMEDIATE '{}'", create.replace('\'', "''")),
    ] {
        gateway.run(ANA, sql);
    }
    let log = gateway.folder.read("audit.jsonl");
    assert!(log.contains("connection-password") && !log.contains("hunter2"), "{log}");
    let lookalike = "SELECT 'kept' -- create catalog using";
    gateway.run(ANA, lookalike);
    assert!(gateway.folder.read("audit.jsonl").contains(lookalike));
}

#[cfg(unix)]
#[test]
fn a_statement_that_cannot_be_logged_is_not_run() {
    let (gateway, mock) = Gateway::with_mock("");
    let log = gateway.folder.path("audit.jsonl");
    fs::remove_file(&log).unwrap();
    fs::create_dir(&log).unwrap();
    gateway.signal("HUP");
    eventually(|| gateway.process.log().contains("reloaded the policy"));
    assert_eq!(gateway.post(ANA, "VALUES 1").verdict(), "GENERIC_INTERNAL_ERROR");
    assert!(mock.take().is_empty());

    fs::remove_dir(&log).unwrap();
    fs::write(&log, r#"{"cut":"short"}"#).unwrap();
    assert_eq!(
        (gateway.post(ANA, "VALUES 2").verdict().as_str(), &gateway.audit()[1]["sql"]),
        ("ok", &json!("VALUES 2"))
    );
}

#[test]
fn observing_logs_the_verdict_and_changes_nothing() {
    let (gateway, mock) = Gateway::with_mock("gateway.observe = true");
    for (sql, verdict) in
        [("SELECT k FROM people", "rewritten"), ("SELECT secret FROM people", "denied"), ("SELEKT", "invalid")]
    {
        gateway.post(ANA, sql);
        let record = gateway.audit().into_iter().rfind(|record| record["event"] == "statement").unwrap();
        assert_eq!(
            (mock.statement().body.as_str(), &record["verdict"], &record["enforced"]),
            (sql, &json!(verdict), &json!(false))
        );
    }
}

#[test]
fn a_broken_policy_keeps_the_last_good_one() {
    let (gateway, mock) = Gateway::with_mock("");
    let write = |name, text: &str| fs::write(gateway.folder.path(name), text).unwrap();
    let sent = || {
        gateway.post(ANA, "SELECT k FROM people");
        mock.statement().body
    };
    write("rules.json", &RULES[..100]);
    eventually(|| gateway.get("/metrics").text.contains("plansight_file_current{file=\"policy\"} 0"));
    assert_eq!(sent(), FILTERED);
    write("rules.json", &RULES.replace("north", "far south"));
    eventually(|| sent().contains("far south"));
    write("plansight.toml", &format!("{}[gateway]\nobserve = true", gateway.folder.read("plansight.toml")));
    eventually(|| gateway.process.log().contains("only at a restart"));
    write("plansight.toml", "version = 1");
    eventually(|| gateway.process.log().contains("names no access rules"));
    assert!(sent().contains("far south"));
}

#[test]
fn another_replica_goes_on_with_a_query_if_it_has_the_secret() {
    let (gateway, mock) = Gateway::with_mock("");
    let path = gateway.post(ANA, "VALUES 1").next().replace(&gateway.process.url, "");
    drop(gateway);
    let new = "gateway.secret = { file = 'new' }\n";
    for (keys, status) in
        [("", 200), (new, 404), (&format!("{new}gateway.previous_secret = {{ env = 'PLANSIGHT_SECRET' }}\n"), 200)]
    {
        let replica =
            Gateway::start(folder(&format!("{keys}{}", cluster("one", &mock))).with("new", SECRET.to_uppercase()), &[]);
        assert_eq!(replica.get(&path).status, status);
    }
}

#[cfg(unix)]
#[test]
fn a_shutdown_waits_for_open_requests() {
    let (mut gateway, mock) = Gateway::with_mock("");
    let (next, meeting) = (gateway.post(ANA, "VALUES 1").next(), Arc::new(Barrier::new(2)));
    let shared = meeting.clone();
    mock.answer(move |request| {
        request.path.contains(SLUG).then(|| {
            shared.wait();
            shared.wait();
            Reply::page(json!({"data": [[2]]}))
        })
    });
    std::thread::scope(|scope| {
        let page = scope.spawn(|| gateway.get(&next));
        meeting.wait();
        gateway.signal("TERM");
        eventually(|| gateway.process.log().contains("stopping"));
        meeting.wait();
        assert_eq!(page.join().unwrap().json()["data"], json!([[2]]));
    });
    assert!(gateway.process.child.wait().unwrap().success());
}

#[test]
fn limits_on_size_and_time_hold() {
    let (gateway, mock) =
        Gateway::with_mock("gateway.limits = { body_bytes = 100, header_bytes = 10_000, cluster_seconds = 1 }");
    assert_eq!(gateway.post(ANA, &format!("VALUES 1{:93}", "")).status, 413);
    assert_eq!(gateway.send("GET", "/health", &[("X-Trino-Client-Info", &"x".repeat(10_000))], "").status, 431);
    assert!(mock.take().is_empty());
    let (_open, never) = std::sync::mpsc::channel::<()>();
    let never = std::sync::Mutex::new(never);
    mock.answer(move |request| (request.method == "POST").then(|| never.lock().unwrap().recv().ok()).and(None));
    assert_eq!(gateway.post(ANA, "VALUES 1").verdict(), "REMOTE_HOST_GONE");
}

#[test]
fn many_clients_at_once_each_get_their_answer() {
    let (gateway, mock) = Gateway::with_mock("gateway.limits.compilations = 2");
    let client =
        || (0..4).for_each(|_| assert_eq!(gateway.run(ANA, "SELECT k FROM people").json()["data"], json!([[1]])));
    std::thread::scope(|scope| (0..50).for_each(|_| _ = scope.spawn(client)));
    assert_eq!((mock.statements().len(), gateway.audit().len()), (200, 600));
    assert!(
        gateway.get("/metrics").text.contains(r#"plansight_statements_total{verdict="rewritten",cluster="one"} 200"#)
    );
}

#[test]
fn a_configuration_of_the_first_version_starts() {
    let (mock, issued) = (Mock::start(), rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let config = format!("\u{feff}{}", CONFIG_V1.replace("CLUSTER_URL", &mock.url).replace('\n', "\r\n"));
    let files = folder("")
        .with("plansight.toml", config)
        .with("passwords", "")
        .with("secret", SECRET)
        .with("certificate.pem", issued.cert.pem());
    let files = files.with("key.pem", issued.signing_key.serialize_pem());
    assert!(Process::start(&mut serve(&files, &[])).unwrap().url.starts_with("https://"));
}

#[test]
fn a_wrong_configuration_is_refused_with_its_line() {
    let (one, two) =
        ("[[clusters]]\nname = 'a'\nurl = 'a.invalid:1'\n", "[[clusters]]\nname = 'b'\nurl = 'b.invalid:1'\n");
    let cases = [
        ("[gateway]\nobserv = true", "plansight.toml:4:1: unknown field `observ`"),
        ("[gateway.limits]\nconnections = 0", "plansight.toml:4:15:"),
        (&format!("{one}password = 'hunter2'"), "plansight.toml:6:12: a secret is"),
        (&format!("{one}password = {{ env = 'PLANSIGHT_UNSET' }}"), "PLANSIGHT_UNSET should hold a secret"),
        (&format!("{one}password = {{ env = 'PLANSIGHT_SECRET' }}"), "in the clear"),
        (&format!("{one}{one}"), "plansight.toml:6:1: another cluster has this name"),
        (&format!("{one}{two}"), "plansight.toml:6:1: several clusters need [[routes]]"),
        (&format!("{one}[[routes]]\nclusters = ['z']"), "plansight.toml:6:1: no cluster is named 'z'"),
        ("gateway.password_file = 'passwords'", "passwords:2: expected a bcrypt hash"),
    ];
    for (keys, expected) in cases {
        let message = Process::start(&mut serve(&folder(keys).with("passwords", "\nana:hunter2"), &[])).err().unwrap();
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
}
