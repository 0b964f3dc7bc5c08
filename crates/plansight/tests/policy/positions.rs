//! Puts a protected table into every position of the grammar, at random, and looks for a scan without its filter.
//!
//! The proof is the plan of the rewritten text under no policy, so it does not rest on the gate's own verification.

use plansight::{Policy, Session, Stage};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const DDL: &str = "
    CREATE TABLE c.s.people (k integer, secret varchar, region varchar);
    CREATE TABLE c.s.open (k integer, secret varchar, region varchar);
    CREATE TABLE c.s.sink (k integer);
    CREATE VIEW c.s.theirs SECURITY INVOKER AS SELECT * FROM c.s.people;
    CREATE VIEW c.s.owned AS WITH people AS (TABLE c.s.theirs) SELECT people.* FROM people;";

const RULES: &str = r#"{"tables": [
    {"table": "people", "privileges": ["SELECT", "GRANT_SELECT"], "filter": "region = 'north'",
     "columns": [{"name": "secret", "mask": "'masked'"}]},
    {"privileges": ["SELECT", "GRANT_SELECT", "INSERT", "UPDATE", "DELETE", "OWNERSHIP"]}]}"#;

const NAMES: &[&str] = &["people", "s.people", "C.\"s\".PEOPLE", "c /* */ . s . \"people\"", "theirs", "s.owned"];

/// `<t>` is a protected name, and `<q>` a query that gives one integer column `k`.
const LEAVES: &[&str] = &[
    "SELECT k FROM <t>",
    "SELECT length(secret) + 0 * k AS k FROM <t> AS x",
    "SELECT x.a AS k FROM <t> x (a, b, c)",
    "SELECT s.people.k FROM s.people, open",
    "SELECT k FROM (SELECT c.s.people.* FROM c.s.people)",
    "SELECT k FROM (TABLE <t>)",
    "SELECT k FROM (TABLE open UNION ALL TABLE <t> ORDER BY k LIMIT 3)",
    "SELECT k FROM (<t>)",
    "SELECT k FROM <t> TABLESAMPLE BERNOULLI (50)",
    "SELECT k FROM open JOIN <t> USING (k)",
    "SELECT j.k FROM (sink CROSS JOIN <t> x) j (n, k, b, c)",
    "SELECT k FROM TABLE(exclude_columns(TABLE(<t>), DESCRIPTOR(region)))",
    "SELECT k FROM TABLE(exclude_columns(input => TABLE(<t>) AS x, columns => DESCRIPTOR(secret)))",
    "SELECT k FROM <t> MATCH_RECOGNIZE (ORDER BY secret MEASURES A.k AS k PATTERN (A) DEFINE A AS k > 0)",
];

const QUERIES: &[&str] = &[
    "SELECT k FROM (<q>)",
    "(<q>) UNION (<q>)",
    "(<q>) INTERSECT (<q>)",
    "SELECT k FROM open EXCEPT (<q>)",
    "WITH w AS (<q>) SELECT a.k FROM w a, w b",
    "WITH w (k) AS (<q>), region AS (VALUES 1) SELECT k FROM w",
    "SELECT a.k FROM (<q>) a LEFT JOIN (<q>) b ON a.k = b.k",
    "SELECT a.k FROM open a JOIN sink b ON a.k IN (<q>)",
    "SELECT b.k FROM open a, LATERAL (<q>) b",
    "SELECT (<q>) AS k",
    "SELECT k FROM open WHERE EXISTS (<q>)",
    "SELECT k FROM open WHERE k > ALL (<q>)",
    "SELECT k FROM open WHERE k BETWEEN (<q>) AND 9",
    "SELECT k FROM open GROUP BY k HAVING k NOT IN (<q>)",
    "SELECT k FROM open ORDER BY (<q>) LIMIT 1",
    "SELECT max(k) FILTER (WHERE k = (<q>)) AS k FROM open",
    "SELECT max(k) OVER (PARTITION BY (<q>)) AS k FROM open",
    "SELECT max(k) OVER w AS k FROM open WINDOW w AS (ORDER BY (<q>))",
    "SELECT CASE (<q>) WHEN 1 THEN coalesce((<q>), 1) END AS k",
    "SELECT CAST(ARRAY[(<q>)][1] AS integer) AS k",
    "SELECT k FROM UNNEST(ARRAY[(<q>)]) u (k)",
    "SELECT k FROM (VALUES (<q>)) v (k)",
    "SELECT k FROM TABLE(exclude_columns(TABLE(SELECT k, 1 AS n FROM (<q>)), DESCRIPTOR(n)))",
    "SELECT k FROM open MATCH_RECOGNIZE (MEASURES A.k AS k PATTERN (A) DEFINE A AS A.k IN (<q>))",
];

const STATEMENTS: &[&str] = &[
    "<q>",
    "<q> -- last\n;",
    "WITH FUNCTION length(x integer) RETURNS integer RETURN x SELECT * FROM (<q>)",
    "WITH RECURSIVE r (k) AS (SELECT k FROM people UNION ALL SELECT k + 1 FROM r WHERE k < 3) TABLE r",
    "INSERT INTO sink <q>",
    "CREATE TABLE fresh AS <q>",
    "DELETE FROM sink WHERE k IN (<q>)",
    "UPDATE sink SET k = (<q>)",
    "MERGE INTO sink USING (<q>) x ON sink.k = x.k WHEN MATCHED THEN DELETE",
    "MERGE INTO sink USING people ON sink.k = people.k WHEN MATCHED AND sink.k IN (<q>) THEN DELETE",
    "EXECUTE IMMEDIATE 'INSERT INTO sink <q>'",
    "EXECUTE IMMEDIATE '<q>'",
    "EXECUTE IMMEDIATE U&'\\0020<q>'",
];

fn statements() -> impl Strategy<Value = String> {
    let pick = |templates: &'static [&'static str]| proptest::sample::select(templates);
    let leaf = (pick(LEAVES), pick(NAMES)).prop_map(|(leaf, name)| leaf.replace("<t>", name));
    let query = leaf.prop_recursive(3, 8, 2, move |inner| {
        (pick(QUERIES), inner.clone(), inner)
            .prop_map(|(outer, one, other)| outer.replacen("<q>", &one, 1).replace("<q>", &other))
    });
    (pick(STATEMENTS), query).prop_map(|(statement, query)| statement.replace("<q>", &query))
}

#[test]
fn no_scan_of_a_protected_table_is_left_unwrapped() {
    let open =
        Session::builder().catalog("c").schema("s").user("ana").view_owner("olga").ddl("ddl", DDL).build().unwrap();
    let mut gated = open.clone();
    gated.set_policy(Policy::builder().rules("rules", RULES).build().unwrap());
    let cases = std::env::var("QUERIES").map_or(600, |count| count.parse().unwrap());
    let config = Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&statements(), |sql| {
        prop_assume!(open.check(&sql).is_ok());
        let rewritten = gated.rewrite(&sql).map_err(|error| TestCaseError::fail(error.to_string()))?.sql;
        let operators = open.explain(&rewritten, Stage::Logical).unwrap().operators;
        let is_scan = |at: usize| operators[at].name == "Scan" && operators[at].detail == "c.s.people";
        let filters = operators.iter().filter(|it| it.name == "Filter" && it.detail.contains("'north'"));
        let scans = (0..operators.len()).filter(|&at| is_scan(at)).count();
        prop_assert!(scans > 0, "{rewritten}");
        prop_assert_eq!(filters.filter(|filter| is_scan(filter.inputs[0])).count(), scans, "{}", rewritten);
        let reads = open.inspect(&rewritten).unwrap().reads;
        prop_assert!(reads.iter().all(|read| read.table != "c.s.people" || !read.columns.contains(&"secret".into())));
        Ok(())
    });
    outcome.unwrap();
}
