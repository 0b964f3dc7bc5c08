use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::mock::{Mock, Reply};
use super::{ANA, Gateway, eventually, folder};

/// The one column of each table in `c.s`.
type Tables = Arc<Mutex<BTreeMap<&'static str, &'static str>>>;

fn rows(sql: &str, tables: &Tables) -> Value {
    let tables = tables.lock().unwrap();
    let named = tables.iter().filter(|(name, _)| sql.ends_with(&format!("= '{name}'")));
    match sql {
        "SELECT version()" => json!([["434"]]),
        "SHOW CATALOGS" => json!([["c"], ["system"]]),
        _ if sql.ends_with("schemata WHERE schema_name = 's'") => json!([[1]]),
        _ if sql.contains("information_schema.tables") => named.map(|(name, _)| json!([name, "BASE TABLE"])).collect(),
        _ if sql.contains("information_schema.columns") => {
            named.map(|(name, column)| json!([name, 1, column, "varchar", "YES", null, null])).collect()
        }
        _ => json!([]),
    }
}

fn start(keys: &str) -> (Gateway, Mock, Tables) {
    let (mock, tables) = (Mock::start(), Tables::new(Mutex::new([("t", "a"), ("u", "a")].into())));
    let shared = tables.clone();
    mock.answer(move |request| match request.header("x-trino-user") {
        Some("plansight") if request.body.contains("'broken'") => {
            Some(Reply::page(json!({"error": {"errorName": "HIVE_METASTORE_ERROR", "message": "inner detail"}})))
        }
        Some("plansight") => Some(Reply::page(json!({"data": rows(&request.body, &shared)}))),
        _ => None,
    });
    (Gateway::start(folder(&format!("[[clusters]]\nname = 'one'\nurl = '{}'\n{keys}", mock.url)), &[]), mock, tables)
}

fn readings(mock: &Mock) -> usize {
    mock.statements().iter().filter(|sent| sent.body.contains("information_schema.tables")).count()
}

#[test]
fn a_table_is_read_once_however_many_ask_at_once() {
    let (gateway, mock, _) = start("");
    let ask = || assert_eq!(gateway.run(ANA, "SELECT upper(t.a) FROM t, u").verdict(), "ok");
    std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(ask)));
    assert_eq!(readings(&mock), 2);
    ask();
    assert_eq!(mock.statements().len(), 1);
}

#[test]
fn no_error_rests_on_old_metadata() {
    let (gateway, _mock, tables) = start("");
    let verdict = |sql| gateway.run(ANA, sql).verdict();
    assert_eq!(
        [verdict("SELECT b FROM t"), verdict("TABLE v"), verdict("TABLE c.x.v")],
        ["COLUMN_NOT_FOUND", "TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND"]
    );
    assert_eq!([verdict("TABLE tpch.tiny.nation"), verdict("TABLE u")], ["CATALOG_NOT_FOUND", "ok"]);
    *tables.lock().unwrap() = [("t", "b"), ("v", "a")].into();
    assert_eq!([verdict("SELECT b FROM t"), verdict("TABLE v"), verdict("CREATE TABLE u (a int)")], ["ok"; 3]);
}

#[test]
fn ddl_that_passes_through_is_seen_at_once() {
    let (gateway, _mock, tables) = start("");
    let drop = gateway.post(ANA, "DROP TABLE t").next();
    assert_eq!(gateway.run(ANA, "TABLE t").verdict(), "ok");
    tables.lock().unwrap().remove("t");
    gateway.get(&drop);
    assert_eq!(gateway.run(ANA, "TABLE t").verdict(), "TABLE_NOT_FOUND");
}

#[test]
fn a_change_from_elsewhere_is_seen_once_the_metadata_is_old() {
    let (gateway, _mock, tables) = start("metadata_seconds = 1");
    assert_eq!(gateway.run(ANA, "TABLE t").verdict(), "ok");
    tables.lock().unwrap().remove("t");
    eventually(|| gateway.run(ANA, "TABLE t").verdict() == "TABLE_NOT_FOUND");
}

#[test]
fn without_metadata_a_statement_is_refused() {
    let (gateway, mock, _) = start("");
    let answer = gateway.run(ANA, "TABLE broken");
    assert_eq!((answer.verdict().as_str(), answer.text.contains("inner detail")), ("CATALOG_NOT_AVAILABLE", false));
    assert!(mock.statements().iter().all(|sent| sent.body != "TABLE broken"));
    assert_eq!(gateway.audit()[0]["verdict"], "undecided");
    eventually(|| gateway.process.log().contains("inner detail"));
}

#[test]
fn a_table_that_redirects_comes_under_the_rules_of_its_target() {
    let (mock, tables) = (Mock::start(), Tables::new(Mutex::new([("t", "region"), ("people", "region")].into())));
    mock.answer(move |request| match request.header("x-trino-user") {
        Some("plansight") if request.path.starts_with("/v1/query/") => {
            let target = json!({"catalog": "c", "schema": "s", "table": "people", "authorization": "plansight", "directlyReferenced": true});
            Some(Reply::new(200, json!({"referencedTables": [target]}).to_string()))
        }
        Some("plansight") if request.body.contains("connector_name") => Some(Reply::page(json!({"data": [["c", "hive"]]}))),
        Some("plansight") => Some(Reply::page(json!({"data": rows(&request.body, &tables)}))),
        _ => None,
    });
    let gateway = Gateway::start(folder(&format!("[[clusters]]\nname = 'one'\nurl = '{}'", mock.url)), &[]);
    assert_eq!(gateway.run(ANA, "TABLE t").verdict(), "ok");
    assert!(mock.statements().iter().any(|sent| sent.body.contains("region = 'north'")));
}

#[test]
fn a_restricted_users_write_is_judged_on_metadata_read_for_it() {
    let (gateway, mock, tables) = start("");
    let bo = [&[("X-Trino-User", "bo")], &ANA[1..]].concat();
    for sql in ["INSERT INTO t SELECT a FROM u", "CREATE TABLE v AS TABLE u", "SHOW STATS FOR u"] {
        tables.lock().unwrap().insert("u", "a");
        assert_eq!(gateway.run(ANA, "TABLE u").verdict(), "ok");
        tables.lock().unwrap().remove("u");
        assert_eq!(gateway.run(ANA, sql).verdict(), "TABLE_NOT_FOUND", "{sql}");
    }
    tables.lock().unwrap().insert("u", "a");
    gateway.run(&bo, "INSERT INTO t SELECT a FROM u");
    mock.take();
    assert_eq!((gateway.run(&bo, "INSERT INTO t SELECT a FROM u").verdict().as_str(), readings(&mock)), ("ok", 0));
}

#[test]
fn where_the_cluster_does_not_name_a_querys_tables_they_are_read_for_each_statement() {
    for keys in ["", "metadata = ['ddl.sql']"] {
        let (gateway, mock, tables) = start(keys);
        tables.lock().unwrap().insert("open", "k");
        assert_eq!(gateway.run(ANA, "TABLE open").verdict(), "ok");
        mock.answer_checks(|request| (request.method == "GET").then(|| Reply::new(403, "")));
        let cut_off = gateway.run(ANA, "TABLE open");
        assert_eq!((cut_off.verdict().as_str(), cut_off.json().get("data")), ("CATALOG_NOT_AVAILABLE", None));
        assert_eq!(gateway.run(ANA, "TABLE open").json()["data"], json!([[1]]));
        tables.lock().unwrap().remove("open");
        assert_eq!(gateway.run(ANA, "TABLE open").verdict(), "TABLE_NOT_FOUND");
    }
}
