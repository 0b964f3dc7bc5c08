//! A view over a chain of views is checked without binding the chain again, and with the same verdict.

use plansight::{Dialect, Session};

/// `c.s.v0` is a table. Every view makes a long list, so that binding it again for each later one would not finish.
fn chain(length: usize, create: &str) -> String {
    let items = (0..300).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    let view = |at: usize| format!("{create} v{at} AS SELECT a + 1 AS a FROM v{} WHERE a IN ({items});\n", at - 1);
    (1..=length).map(view).collect()
}

fn session(dialect: Dialect, ddl: &str) -> Session {
    let builder = Session::builder().dialect(dialect).catalog("c").schema("s");
    builder.ddl("table", "CREATE TABLE v0 (a bigint)").ddl("views", ddl).build().unwrap()
}

/// The name of each statement's error, which must be the one that it gets by itself, with every view bound.
fn errors(script: &str) -> Vec<&'static str> {
    let (mut statements, mut errors) = (session(Dialect::Trino, "").script(script), Vec::new());
    loop {
        let before = statements.session().clone();
        let Some(statement) = statements.next() else { return errors };
        let [error, alone] = [statement.check(), before.check(statement.sql())].map(|it| it.err());
        assert_eq!(error.as_ref().map(|it| &it.message), alone.as_ref().map(|it| &it.message), "{}", statement.sql());
        errors.extend(error.map(|error| error.name));
    }
}

#[test]
fn a_long_chain_is_loaded_and_checked_in_linear_time() {
    let loaded = session(Dialect::Trino, &chain(900, "CREATE VIEW"));
    assert_eq!(loaded.inspect("TABLE v900").unwrap().reads.len(), 901);
    for (session, create) in
        [(loaded, "CREATE OR REPLACE VIEW"), (session(Dialect::Spark, ""), "CREATE TEMPORARY VIEW")]
    {
        assert_eq!(session.script(chain(900, create)).filter(|it| it.check().is_ok()).count(), 900);
    }
}

#[test]
fn a_change_at_the_bottom_of_a_chain_shows_at_its_top() {
    let (chain, top) = (chain(5, "CREATE VIEW"), "CREATE VIEW top AS TABLE v4");
    for change in ["DROP TABLE v0", "ALTER TABLE v0 RENAME COLUMN a TO b", "CREATE OR REPLACE VIEW v1 AS SELECT 1 b"] {
        assert_eq!(errors(&format!("{chain} {change}; {top}")), ["INVALID_VIEW"], "{change}");
    }
    assert_eq!(errors(&format!("{chain} CREATE OR REPLACE VIEW v2 AS TABLE v4; {top}")).len(), 1);
}

#[test]
fn a_chain_still_ends_at_the_limit_on_nesting() {
    let script: String = (1..=1003).map(|at| format!("CREATE VIEW v{at} AS TABLE v{};", at - 1)).collect();
    let mut errors = session(Dialect::Trino, "").script(script).filter_map(|it| it.check().err());
    assert_eq!(errors.next().map(|error| error.name), Some("QUERY_TEXT_TOO_LARGE"));
}
