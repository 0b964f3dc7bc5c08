use serde_json::json;

use super::mock::{Mock, Reply};
use super::{ANA, Answer, Gateway, RULES, and, cluster, eventually, folder};

fn gateway<const N: usize>(routes: &str) -> (Gateway, [Mock; N]) {
    let mocks = [(); N].map(|()| Mock::start());
    let clusters: String = mocks.iter().zip(["a", "b", "c"]).map(|(mock, name)| cluster(name, mock)).collect();
    (Gateway::start(folder(&format!("routes = [{routes}]\n{clusters}")), &[]), mocks)
}

/// The cluster that got the statement, or the name of the error.
fn route(gateway: &Gateway, mocks: &[Mock], headers: &[(&str, &str)], sql: &str) -> String {
    let verdict = gateway.post(headers, sql).verdict();
    let takers: String = mocks
        .iter()
        .zip(["a", "b", "c"])
        .filter(|(mock, _)| !mock.statements().is_empty())
        .map(|(_, name)| name)
        .collect();
    if takers.is_empty() { verdict } else { takers }
}

#[test]
fn the_first_route_that_matches_decides() {
    let (gateway, mocks) = gateway::<3>(
        "{ sources = ['dbt-*'], clusters = ['b'] }, { catalogs = ['FAR'], clusters = ['c'] },
         { groups = ['europe'], min_rows = 1_000_000, clusters = ['b'] },
         { groups = ['europe'], clusters = ['a'] }, { users = ['svc-*'], clusters = ['c'] }",
    );
    let route = |headers: &[(&str, &str)], sql| route(&gateway, &mocks, headers, sql);
    assert_eq!(route(ANA, "TABLE open"), "a");
    assert_eq!(route(&and(ANA, "X-Trino-Source", "DBT-trino-1.9"), "TABLE open"), "b");
    assert_eq!(route(ANA, "EXECUTE IMMEDIATE 'SELECT (SELECT k FROM far.s.open)'"), "c");
    assert_eq!([route(ANA, "SHOW SCHEMAS FROM far"), route(ANA, "SELECT 1 FROM open, far.s.open")], ["c", "a"]);
    let ask =
        |sql: &str| gateway.send("POST", "/api/v1/check", ANA, &json!({"sql": sql, "cluster": "c"}).to_string()).json();
    assert_eq!(
        [&ask("TABLE far.s.open")["kind"], &ask("TABLE c.s.open")["error"]["name"]],
        ["query", "QUERY_REJECTED"]
    );
    assert_eq!(route(&[("X-Trino-User", "ana"), ("X-Trino-Catalog", "far")], "VALUES 1"), "c");
    assert_eq!([route(ANA, "TABLE tpch.sf1.orders"), route(ANA, "TABLE tpch.tiny.orders")], ["b", "a"]);
    let twice = "WITH p AS (TABLE tpch.sf1.partsupp) SELECT 1 FROM p a JOIN p b USING (partkey)";
    assert_eq!([route(ANA, twice), route(ANA, "TABLE tpch.sf1.orders LIMIT 10")], ["b", "a"]);
    assert_eq!(route(&[("X-Trino-User", "svc-etl")], "VALUES 1"), "c");
    assert_eq!(route(&[("X-Trino-User", "bo")], "VALUES 1"), "QUERY_REJECTED");
}

#[test]
fn failover_stays_inside_the_route() {
    let (gateway, mut mocks) = gateway::<3>("{ groups = ['europe'], clusters = ['a', 'b'] }, { clusters = ['c'] }");
    let running = gateway.post(ANA, "VALUES 1").next();
    mocks[0].take();
    mocks[0].stop();
    eventually(|| gateway.get("/metrics").text.contains("plansight_cluster_up{cluster=\"a\"} 0"));
    assert_eq!(route(&gateway, &mocks, ANA, "VALUES 1"), "b");
    assert_eq!(gateway.get(&running).verdict(), "REMOTE_HOST_GONE");
    mocks[1].stop();
    eventually(|| route(&gateway, &mocks, ANA, "VALUES 1") == "NO_NODES_AVAILABLE");
    assert_eq!(gateway.get("/ready").status, 200);
    mocks[2].stop();
    eventually(|| gateway.get("/ready").status == 503);
    assert!(mocks[2].take().is_empty() && gateway.get("/health").status == 200);
}

#[test]
fn a_statement_that_may_have_arrived_is_not_sent_again() {
    let (gateway, mocks) = gateway::<2>("{ clusters = ['a', 'b'] }");
    for (status, takers) in [(503, "ab"), (502, "a"), (0, "a")] {
        mocks[0].answer(move |request| (request.method == "POST").then(|| Reply::new(status, "")));
        assert_eq!(route(&gateway, &mocks, ANA, "INSERT INTO open VALUES 1"), takers);
    }
    assert_eq!(gateway.post(ANA, "INSERT INTO open VALUES 1").verdict(), "REMOTE_HOST_GONE");
}

#[test]
fn a_503_from_the_last_cluster_is_passed_on_and_spares_the_transaction() {
    let (gateway, [mock]) = gateway::<1>("{ clusters = ['a'] }");
    mock.answer(|request| {
        (request.method == "POST").then(|| Reply::page(json!({})).with("X-Trino-Started-Transaction-Id", "t-1"))
    });
    let started = gateway.post(&and(ANA, "X-Trino-Transaction-Id", "NONE"), "START TRANSACTION");
    let inside =
        and(ANA, "X-Trino-Transaction-Id", started.headers["X-Trino-Started-Transaction-Id"].to_str().unwrap());
    mock.take();
    mock.answer(|request| (request.method == "POST").then(|| Reply::new(503, "").with("Retry-After", "1")));
    let busy = gateway.post(&inside, "INSERT INTO open VALUES 1");
    assert_eq!((busy.status, busy.headers["Retry-After"].to_str().unwrap()), (503, "1"));
    assert_eq!(mock.statement().body, "INSERT INTO open VALUES 1");
    assert_eq!(gateway.audit().pop().unwrap()["outcome"], "not_run");
    mock.answer(|_| None);
    assert_eq!(gateway.run(&inside, "INSERT INTO open VALUES 1").verdict(), "ok");
}

#[test]
fn the_client_and_the_log_agree_on_whether_a_statement_may_have_run() {
    let (gateway, [mut mock]) = gateway::<1>("{ clusters = ['a'] }");
    let told = |answer: Answer| {
        let message = answer.json()["error"]["message"].as_str().unwrap().to_owned();
        assert_ne!(message.contains("may have run"), message.contains("did not take"), "{message}");
        (message.contains("may have run"), gateway.audit().pop().unwrap()["outcome"].clone())
    };
    let (lost, not_run) = ((true, json!("lost")), (false, json!("not_run")));
    for (method, status, expected) in
        [("POST", 502, &lost), ("POST", 0, &lost), ("POST", 200, &lost), ("POST", 403, &not_run), ("GET", 404, &lost)]
    {
        mock.answer(move |request| {
            (request.method == method && request.path.starts_with("/v1/statement")).then(|| Reply::new(status, ""))
        });
        assert_eq!(&told(gateway.run(ANA, "INSERT INTO open VALUES 1")), expected, "{method} {status}");
    }
    let next = gateway.post(ANA, "INSERT INTO open VALUES 1").next();
    mock.stop();
    eventually(|| gateway.get("/ready").status == 503);
    assert_eq!(told(gateway.get(&next)), lost);
}

#[test]
fn a_cluster_that_is_starting_gets_nothing_until_it_is_up() {
    let (gateway, mocks) = gateway::<2>("{ clusters = ['a', 'b'] }");
    mocks[0].answer(|request| (request.path == "/v1/info").then(|| Reply::new(200, r#"{"starting": true}"#)));
    eventually(|| route(&gateway, &mocks, ANA, "VALUES 1") == "b");
    mocks[0].answer(|_| None);
    eventually(|| route(&gateway, &mocks, ANA, "VALUES 1") == "a");
}

#[test]
fn a_transaction_stays_on_its_cluster_and_with_its_user() {
    let (gateway, mocks) = gateway::<3>("{ catalogs = ['far'], clusters = ['c'] }, { clusters = ['a', 'b'] }");
    mocks[0].answer(|request| (request.method == "POST").then(|| Reply::new(503, "")));
    mocks[1].answer(|request| {
        (request.body == "START TRANSACTION")
            .then(|| Reply::page(json!({})).with("X-Trino-Started-Transaction-Id", "t-1"))
    });
    let started = gateway.post(&and(ANA, "X-Trino-Transaction-Id", "NONE"), "START TRANSACTION");
    assert_eq!(mocks[1].statement().header("x-trino-transaction-id"), Some("NONE"));
    mocks[0].take();
    mocks[0].answer(|_| None);

    let id = started.headers["X-Trino-Started-Transaction-Id"].to_str().unwrap();
    let inside = and(ANA, "X-Trino-Transaction-Id", id);
    gateway.post(&inside, "TABLE open");
    assert_eq!(mocks[1].statement().header("x-trino-transaction-id"), Some("t-1"));
    assert_eq!(gateway.post(&inside, "TABLE far.s.open").verdict(), "QUERY_REJECTED");
    let aborting = mocks[1].statement();
    assert_eq!(
        (aborting.body.as_str(), aborting.header("x-trino-transaction-id")),
        ("SELECT refused_by_the_gateway", Some("t-1"))
    );
    assert_eq!(route(&gateway, &mocks, &inside, "COMMIT"), "b");
    assert_eq!(route(&gateway, &mocks, &and(ANA, "X-Trino-Transaction-Id", "t-1"), "COMMIT"), "UNKNOWN_TRANSACTION");
    assert_eq!(
        route(&gateway, &mocks, &[("X-Trino-User", "bo"), ("X-Trino-Transaction-Id", id)], "COMMIT"),
        "UNKNOWN_TRANSACTION"
    );
}

#[test]
fn kill_query_goes_to_the_cluster_that_has_the_query_if_it_is_ones_own() {
    let (gateway, mocks) = gateway::<2>("{ clusters = ['a', 'b'] }");
    for (mock, owners) in mocks.iter().zip([json!([]), json!([["ana"]])]) {
        mock.answer(move |request| {
            request.body.contains("runtime.queries").then(|| Reply::page(json!({"data": owners})))
        });
    }
    let kill = "CALL system.runtime.kill_query(message => 'stop', query_id => 'q1')";
    assert_eq!(gateway.post(&[("X-Trino-User", "bo")], kill).verdict(), "PERMISSION_DENIED");
    assert_eq!(gateway.post(ANA, kill).verdict(), "ok");
    assert_eq!(mocks.each_ref().map(|mock| mock.statements().iter().filter(|sent| sent.body == kill).count()), [0, 1]);
}

#[test]
fn a_cluster_that_enforces_the_rules_gets_them_and_the_users_own_text() {
    let mock = Mock::start();
    let guard = "[[guards]]\nname = 'reading'\ntype = 'read_only'\n";
    let keys = "enforces_rules = true\nrules_token = { file = 'token' }\ntoken = { file = 'credential' }";
    let files = folder(&format!("{guard}{}{keys}", cluster("one", &mock)))
        .with("token", "t0ken\r\n")
        .with("credential", "\u{feff}j.w.t\n");
    let gateway = Gateway::start(files, &[]);
    gateway.post(ANA, "SELECT secret FROM people");
    let sent = mock.statement();
    assert_eq!((sent.body.as_str(), sent.header("authorization")), ("SELECT secret FROM people", Some("Bearer j.w.t")));
    let verdicts = ["DROP TABLE open", "DROP TABLE people"].map(|sql| gateway.post(ANA, sql).verdict());
    assert_eq!(verdicts, ["QUERY_REJECTED", "PERMISSION_DENIED"]);

    assert_eq!(gateway.get("/api/v1/rules?token=t0ken").text, RULES);
    assert_eq!(gateway.send("GET", "/api/v1/rules", &[("Authorization", "Bearer t0ken")], "").text, RULES);
    assert_eq!(
        ["/api/v1/rules", "/api/v1/rules?token=", "/api/v1/rules?token=t0"].map(|url| gateway.get(url).status),
        [401; 3]
    );
}
