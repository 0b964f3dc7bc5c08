//! Runs what `rewrite` makes of a restricted user's statements on a Trino that enforces nothing.

use plansight::{Policy, Session};
use serde_json::{Value, json};

use crate::{Scratch, client};

const TABLES: &str = r#"
CREATE TABLE people (id integer, pin varchar, region varchar, email varchar);
INSERT INTO people VALUES (1, '11', 'north', 'one@example.com'), (2, '22', 'south', 'hidden@example.com');
CREATE TABLE blocked AS SELECT 'south' AS region;
CREATE TABLE copied (id integer, email varchar);
CREATE TABLE inbox (region varchar, body varchar);
CREATE TABLE codes AS SELECT * FROM (VALUES ('north', '7'), ('south', 'classified')) AS t (region, code);
CREATE TABLE "secret_1" (id integer);
CREATE VIEW secret_2 AS SELECT 'classified' AS text"#;

const RULES: &str = r#"{
  "catalogs": [{"catalog": "memory", "allow": "all"}],
  "schemas": [],
  "tables": [
    {"user": "guest", "schema": "SCHEMA", "table": "people|inbox", "privileges": ["SELECT"]},
    {"user": "guest", "privileges": []},
    {"catalog": "system", "schema": "jdbc|runtime", "privileges": ["SELECT"]},
    {"schema": "SCHEMA", "table": "people", "privileges": ["SELECT"], "filter": "region = 'north'",
     "columns": [{"name": "email", "mask": "'***'"}, {"name": "pin", "allow": false}]},
    {"schema": "SCHEMA", "table": "codes", "privileges": ["SELECT"], "filter": "region NOT IN (TABLE blocked)"},
    {"schema": "SCHEMA", "table": "inbox", "privileges": ["SELECT", "INSERT"], "filter": "region = 'north'"},
    {"schema": "SCHEMA", "table": "secret_\\d+", "privileges": []},
    {"schema": "SCHEMA", "privileges": ["SELECT", "INSERT", "OWNERSHIP"]}],
  "queries": [{"allow": ["execute"]}]
}"#;

struct Gate {
    scratch: Scratch,
    session: Session,
}

impl Gate {
    fn new(schema: &'static str) -> Self {
        Self::of("analyst", schema)
    }

    fn of(user: &str, schema: &'static str) -> Self {
        let scratch = Scratch::new("memory", schema);
        TABLES.split(';').for_each(|statement| scratch.run("admin", statement));
        let snapshot = scratch.pull().to_string();
        let session = Session::builder().snapshot("pulled", &snapshot).catalog("memory").schema(schema).user(user);
        let (mut session, rules) = (session.build().unwrap(), RULES.replace("SCHEMA", schema));
        session.set_policy(Policy::builder().rules("rules", &rules).build().unwrap());
        Self { session, scratch }
    }

    /// The rows of a statement that goes past the gate, or Trino's error.
    fn direct(&self, sql: &str) -> Result<Value, String> {
        let output = client("analyst").run_in("memory", self.scratch.schema, sql);
        output.map(|output| output.rows.into()).map_err(|error| error.to_string())
    }

    fn run(&self, sql: &str) -> Result<Value, String> {
        self.direct(&self.session.rewrite(sql).unwrap().sql)
    }
}

#[test]
fn a_copy_of_a_protected_table_holds_only_filtered_and_masked_data() {
    let gate = Gate::new("plansight_policy_copies");
    gate.run("CREATE TABLE made AS SELECT id, email FROM people").unwrap();
    gate.run("INSERT INTO copied SELECT id, email FROM people").unwrap();
    assert_eq!(gate.direct("TABLE made"), Ok(json!([[1, "***"]])));
    assert_eq!(gate.direct("TABLE copied"), Ok(json!([[1, "***"]])));
}

#[test]
fn an_insert_of_a_row_outside_the_filter_fails() {
    let gate = Gate::new("plansight_policy_inserts");
    gate.run("INSERT INTO inbox VALUES ('north', 'kept')").unwrap();
    for sql in ["INSERT INTO inbox VALUES ('north', 'a'), ('south', 'b')", "INSERT INTO inbox VALUES (NULL, 'c')"] {
        let error = gate.run(sql).unwrap_err();
        assert!(error.contains("does not match a row filter"), "{error}");
    }
    assert_eq!(gate.direct("TABLE inbox"), Ok(json!([["north", "kept"]])));
}

#[test]
fn the_barrier_keeps_an_error_from_showing_a_hidden_value() {
    let gate = Gate::new("plansight_policy_barrier");
    let sql = "SELECT code FROM codes WHERE CAST(code AS integer) > 0";
    assert!(gate.direct(sql).unwrap_err().contains("classified"));
    assert_eq!(gate.run(sql), Ok(json!([["7"]])));
}

#[test]
fn listings_hide_what_the_rules_hide() {
    let gate = Gate::new("plansight_policy_listings");
    let (rows, schema) = (|sql: &str| gate.run(sql).unwrap(), gate.scratch.schema);
    assert_eq!(rows("SHOW CATALOGS"), json!([["memory"], ["system"]]));
    assert_eq!(rows("SHOW SCHEMAS"), json!([[schema]]));
    assert_eq!(rows("SHOW TABLES"), json!([["blocked"], ["codes"], ["copied"], ["inbox"], ["people"]]));
    assert_eq!(rows("SHOW COLUMNS FROM people LIKE '%n'"), json!([["region", "varchar", "", ""]]));
    assert_eq!(rows("SELECT DISTINCT user FROM system.runtime.queries"), json!([["analyst"]]));
    for (table, filter) in [("information_schema.columns", "true"), ("system.jdbc.columns", "table_cat = 'memory'")] {
        let columns = format!("SELECT column_name, ordinal_position FROM {table} WHERE table_name = 'people'");
        assert_eq!(
            rows(&format!("{columns} AND {filter} ORDER BY 2")),
            json!([["id", 1], ["region", 2], ["email", 3]])
        );
    }
    let failing = "SELECT 1 FROM information_schema.views WHERE CAST(view_definition AS integer) = 1";
    assert_eq!(rows(failing), json!([]));
}

#[test]
fn tables_that_a_rule_names_are_listed_once() {
    let gate = Gate::of("guest", "plansight_policy_names");
    assert_eq!(gate.run("SHOW TABLES"), Ok(json!([["inbox"], ["people"]])));
}
