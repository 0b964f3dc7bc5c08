//! No text of a rules file panics, whether it is being read or applied.

use plansight::{Policy, Session};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

const RULES: &str = r#"{
  "catalogs": [{"group": "staff", "catalog": "sh.*|system", "allow": "all"}],
  "schemas": [{"user": "ana", "schema": "work", "owner": true}],
  "tables": [
    {"table": "orders", "privileges": ["SELECT"], "filter": "id < 10", "filter_environment": {"user": "ana"},
     "columns": [{"name": "total", "mask": "0"}, {"name": "options", "allow": false}]},
    {"schema": "sales", "table": "[a-z]+", "privileges": ["SELECT"]}],
  "queries": [{"queryOwner": "e.*", "allow": ["view"]}, {"allow": ["execute"]}],
  "impersonation": [{"original_user": "(a)na", "new_user": "$1dmin"}]
}"#;
const STATEMENTS: [&str; 4] = [
    "SELECT id, total FROM orders",
    "SHOW CATALOGS",
    "TABLE information_schema.columns",
    "SET SESSION AUTHORIZATION admin",
];
/// Of patterns, templates and SQL, and then of JSON.
const PIECES: &str = r#"a é 😀 . * + ? | ( ) (?i) (?<= (?<n> [ [^ ] - && {2} {9999999999} ^ $ $1 ${n} \\ \\b \\Q \\E \\x{ \\p{L} \\u00 \n ' -- /* SELECT " , : { } null \ud800"#;

#[test]
fn mutated_rules_are_read_or_refused_with_a_line() {
    let session = Session::builder().ddl("shop", include_str!("../shop.sql")).catalog("shop").schema("sales");
    let session = session.user("ana").build().unwrap();
    // Every second part is the inside of a string.
    let parts: Vec<_> = RULES.split('"').collect();
    let pieces = prop::collection::vec(select(PIECES.split(' ').collect::<Vec<_>>()), 0..6);
    let changes = prop::collection::vec((any::<Index>(), pieces, any::<bool>()), 1..3);
    let (read, refused) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    let config = Config { cases: 2000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&changes, |changes| {
        let mut parts: Vec<_> = parts.iter().map(ToString::to_string).collect();
        for (at, pieces, keeps) in changes {
            let at = at.index(parts.len() / 2) * 2 + 1;
            parts[at] = if keeps { parts[at].clone() + &pieces.concat() } else { pieces.concat() };
        }
        let text = parts.join("\"");
        match Policy::builder().rules("rules", &text).groups("groups", "staff:ana").build() {
            Ok(policy) => {
                let mut session = session.clone();
                session.set_policy(policy);
                for error in STATEMENTS.iter().filter_map(|sql| session.rewrite(sql).err()) {
                    prop_assert!(!error.name.contains("INTERNAL"), "{error}\n{text}");
                }
                read.set(read.get() + 1);
            }
            Err(error) => {
                let line = error.faults[0].error.line.unwrap_or(0) as usize;
                prop_assert!((1..=text.lines().count()).contains(&line), "{error}\n{text}");
                refused.set(refused.get() + 1);
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(read.get() > 100 && refused.get() > 100, "{read:?} read, {refused:?} refused");
}
