//! Session properties in the header.

use serde_json::json;

use super::mock::{Mock, Reply};
use super::{ANA, Gateway, and, cluster, folder};

const RULES: &str = r#"{
    "tables": [
        {"user": "ana", "table": "people", "privileges": ["SELECT", "INSERT"], "filter": "region = 'north'"},
        {"user": "loader", "privileges": ["INSERT"]},
        {"privileges": ["SELECT", "INSERT"]}],
    "catalog_session_properties": [
        {"catalog": "eu\\.ice", "property": "closed", "allow": false},
        {"catalog": "us", "allow": false},
        {"allow": true}]}"#;
const INSERT: &str = "INSERT INTO c.s.people VALUES (1, 'north', 'x')";
const BEHAVIOR: &str = "c.insert_existing_partitions_behavior";

fn start(keys: &str) -> (Gateway, Mock) {
    let mock = Mock::start();
    (Gateway::start(folder(&format!("{}{keys}", cluster("one", &mock))).with("rules.json", RULES), &[]), mock)
}

fn set_default(mock: &Mock, value: &'static str) {
    let rows =
        json!([["far.insert_existing_partitions_behavior", "OVERWRITE"], [BEHAVIOR, value, value, "varchar", ""]]);
    mock.answer_checks(move |check| check.body.contains("SHOW SESSION").then(|| Reply::page(json!({"data": rows}))));
}

#[test]
fn a_catalogs_name_ends_at_the_last_dot() {
    let (gateway, _mock) = start("");
    let verdict = |property| gateway.post(&and(ANA, "X-Trino-Session", property), "VALUES 1").verdict();
    assert_eq!(["eu.ice.closed=x", "us.open=x"].map(verdict), ["PERMISSION_DENIED"; 2]);
    assert_eq!(["eu.ice.open=x", "us.ice.open=x", "eu.closed=x"].map(verdict), ["ok"; 3]);
}

#[test]
fn nobody_overwrites_partitions_that_hold_rows_hidden_from_them() {
    for keys in ["", "enforces_rules = true"] {
        let (gateway, mock) = start(keys);
        let verdict = |user, property: &str, sql: &str| {
            gateway.post(&[("X-Trino-User", user), ("X-Trino-Session", property)], sql).verdict()
        };
        let overwrite = format!("{BEHAVIOR}=OVERWRITE");
        for property in [
            &overwrite,
            &format!("{BEHAVIOR}=%6Fverwrite"),
            &format!("{BEHAVIOR} = APPEND, {overwrite}"),
            &overwrite.to_uppercase(),
            &overwrite.replace('_', "%5F"),
            &format!("eu.{overwrite}"),
        ] {
            assert_eq!(verdict("ana", property, INSERT), "PERMISSION_DENIED", "{property}");
        }
        let wrapped =
            [format!("EXPLAIN ANALYZE {INSERT}"), format!("EXECUTE IMMEDIATE '{}'", INSERT.replace('\'', "''"))];
        assert!(wrapped.iter().all(|sql| verdict("ana", &overwrite, sql) != "ok"));
        assert_eq!(verdict("loader", &overwrite, INSERT), "PERMISSION_DENIED");
        assert!(mock.take().is_empty());
        assert_eq!(verdict("ana", "", &format!("SET SESSION {BEHAVIOR} = 'OVERWRITE'")), "ok");
        assert_eq!([verdict("bo", &overwrite, INSERT), verdict("ana", &overwrite, "TABLE c.s.people")], ["ok"; 2]);
        assert_eq!(verdict("ana", &overwrite, "INSERT INTO c.s.open VALUES 1"), "ok");
    }
}

#[test]
fn a_catalogs_default_cannot_overwrite_either() {
    let (gateway, mock) = start("");
    set_default(&mock, "OVERWRITE");
    let message = gateway.post(ANA, INSERT).json()["error"]["message"].clone();
    assert!(message.as_str().unwrap().ends_with(&format!("(set {BEHAVIOR} to APPEND)")), "{message}");
    assert!(mock.take().is_empty());

    let append = format!("{BEHAVIOR}=append");
    gateway.post(&and(ANA, "X-Trino-Session", &append), INSERT);
    assert_eq!(mock.statement().header("x-trino-session"), Some(&*append));
    set_default(&mock, "ERROR");
    gateway.post(ANA, INSERT);
    assert_eq!(mock.statement().header("x-trino-session"), Some(&*format!("{BEHAVIOR}=ERROR")));

    mock.answer_checks(|check| check.body.contains("SHOW SESSION").then(|| Reply::new(500, "")));
    assert_eq!((gateway.post(ANA, INSERT).verdict().as_str(), mock.take().len()), ("CATALOG_NOT_AVAILABLE", 0));
}
