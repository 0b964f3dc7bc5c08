//! The answers are in the shapes that Presto 0.284 gives.

use plansight_catalog::{Security, TableName, View};
use plansight_client::{Client, ConnectOptions, Flavor, Reader};
use serde_json::json;

use crate::mock::{Reply, Server, failure, rows};

/// The view `near` was made in its own schema, `far` in another, and `open` is an invoker view.
fn presto(sql: &str) -> Reply {
    let has = |part| sql.contains(part);
    match sql {
        "SHOW CATALOGS" => rows(json!([["lake"]])),
        "SHOW FUNCTIONS" => rows(json!([["abs", "bigint", "bigint", "scalar", true, "Text", false, true, false, ""]])),
        _ if has("system.runtime.nodes") => rows(json!([["0.284-7d16178"]])),
        _ if has("EXPLAIN") => rows(json!([[if has(r#""far""#) { "other.t" } else { "sales.t" }]])),
        _ if has("view_owner") => rows(json!([[if has("'open'") { None } else { Some("owner") }]])),
        _ if has("information_schema") => {
            let name = sql.rsplit('\'').nth(1).unwrap();
            rows(match () {
                () if has(".tables") => json!([[name, "VIEW"]]),
                () if has(".columns") => json!([[name, 1, "at", "timestamp", "YES", null, null]]),
                () => json!([[name, "SELECT at FROM t"]]),
            })
        }
        _ => failure("SYNTAX_ERROR", "Presto has no such thing"),
    }
}

fn reader() -> (Server, Reader) {
    let server = Server::start(|request| presto(&request.body));
    let client = Client::new(&ConnectOptions { flavor: Flavor::Presto, ..server.options() }).unwrap();
    (server, Reader::new(client, false))
}

#[test]
fn the_release_comes_from_the_coordinator() {
    let (server, reader) = reader();
    assert_eq!(reader.version().unwrap().release(), Some(0));
    assert_eq!(reader.functions().unwrap().functions.len(), 1);
    assert_eq!(server.requests()[0].headers["x-presto-user"], "ann");
}

#[test]
fn a_view_has_an_owner_unless_it_is_an_invoker_view() {
    let (_server, reader) = reader();
    let view = |name| {
        let table = reader.table("", &TableName::new("lake", "sales", name)).unwrap().unwrap();
        let View { security, owner, schema, .. } = table.view().unwrap().clone();
        (security, owner, schema)
    };
    assert_eq!(view("near"), (Security::Definer, Some("owner".into()), Some("sales".into())));
    assert_eq!(view("far"), (Security::Definer, Some("owner".into()), None));
    assert_eq!(view("open"), (Security::Invoker, None, Some("sales".into())));
}

#[test]
fn nothing_is_asked_that_only_trino_has() {
    let (server, reader) = reader();
    assert_eq!(reader.catalogs().unwrap().len(), 1);
    assert!(reader.routines(&"lake".into(), &"sales".into()).unwrap().is_empty());
    reader.table("", &TableName::new("lake", "sales", "near")).unwrap();
    for request in server.requests() {
        assert!(!presto(&request.body).body.contains("SYNTAX_ERROR"), "{}", request.body);
    }
}
