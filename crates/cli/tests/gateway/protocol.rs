use std::io::Write;

use base64::prelude::{BASE64_URL_SAFE, Engine};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::json;

use super::mock::{Mock, QUERY_ID, Reply, SLUG};
use super::{ANA, FILTERED, Gateway, and, cluster, folder};

fn on_get(mock: &Mock, reply: impl Fn() -> Reply + Send + Sync + 'static) {
    mock.answer(move |request| (request.method == "GET" && request.path.starts_with("/v1/statement")).then(&reply));
}

#[test]
fn a_statement_is_rewritten_and_its_pages_lead_through_the_gateway() {
    let (gateway, mock) = Gateway::with_mock("");
    let first = gateway.post(ANA, "SELECT k FROM people");
    assert_eq!(mock.statement().body, FILTERED);
    assert!(first.next().starts_with(&gateway.process.url) && !first.text.contains("coordinator.invalid"));
    assert_eq!(gateway.get(&format!("{}?targetResultSize=1MB&other=1", first.next())).json()["data"], json!([[1]]));
    assert_eq!(mock.take()[0].path, format!("/v1/statement/executing/{QUERY_ID}/{SLUG}/1?targetResultSize=1MB"));
}

#[test]
fn a_refusal_is_a_query_error_and_reaches_no_cluster() {
    let (gateway, mock) = Gateway::with_mock("");
    let denied = gateway.post(ANA, "SELECT secret FROM people");
    let error = &denied.json()["error"];
    assert_eq!(
        (denied.status, &error["errorName"], &error["errorCode"]),
        (200, &json!("PERMISSION_DENIED"), &json!(4))
    );
    assert!(error["message"].as_str().unwrap().starts_with("Access Denied"));
    let error = &gateway.post(ANA, "SELECT\n  nope FROM people").json()["error"];
    assert_eq!(error["message"], "line 2:3: Column 'nope' cannot be resolved");
    assert_eq!(error["failureInfo"]["errorLocation"], json!({"lineNumber": 2, "columnNumber": 3}));
    assert!(mock.take().is_empty());
}

#[test]
fn rows_keep_their_bytes_plain_or_compressed() {
    let rows =
        r#"[9007199254740993,1.10E40,"\u00e9\"nextUri\":\\",{"nextUri":"http://a/v1/statement/x"}],"#.repeat(20_000);
    let links = ["", r#""nextUri":"/v1/statement/q/2","#];
    for (compresses, links) in [false, true].into_iter().flat_map(|compresses| links.map(|links| (compresses, links))) {
        let page = format!("{{\"id\":\"q\",{links} \"data\" : [{rows}[]],\n\"stats\":{{}}}}");
        let (mock, sent) = (Mock::start(), page.clone());
        let gateway = Gateway::start(folder(&format!("{}compress = {compresses}", cluster("one", &mock))), &[]);
        on_get(&mock, move || {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(sent.as_bytes()).unwrap();
            if compresses {
                Reply::new(200, encoder.finish().unwrap()).with("Content-Encoding", "gzip")
            } else {
                Reply::new(200, &*sent)
            }
        });
        for coding in ["gzip", "gzip;q=0"] {
            let answer = gateway.send("GET", &gateway.post(ANA, "VALUES 1").next(), &[("Accept-Encoding", coding)], "");
            let link =
                answer.json()["nextUri"].as_str().map_or(String::new(), |next| next.replace(&gateway.process.url, ""));
            assert!(answer.text.replace(&format!("{}{link}", gateway.process.url), "/v1/statement/q/2") == page);
            assert_eq!(link.is_empty(), links.is_empty());
        }
        assert_eq!(mock.take()[1].header("accept-encoding").is_some(), compresses);
    }
}

#[test]
fn a_page_that_is_cut_short_is_never_passed_off_as_whole() {
    let (gateway, mock) = Gateway::with_mock("");
    on_get(&mock, || Reply::new(200, r#"{"id":"q","data":[[1],"#));
    assert_eq!(gateway.get(&gateway.post(ANA, "VALUES 1").next()).status, 502);
}

#[test]
fn heartbeats_and_cancellations_reach_the_cluster() {
    let (gateway, mock) = Gateway::with_mock("");
    let next = gateway.post(ANA, "VALUES 1").next();
    assert_eq!(["HEAD", "DELETE"].map(|method| gateway.send(method, &next, ANA, "").status), [200, 204]);
    assert_eq!(
        mock.take().iter().map(|request| request.method.as_str()).collect::<Vec<_>>(),
        ["POST", "HEAD", "DELETE"]
    );
    assert_eq!(
        (&gateway.audit()[2]["outcome"], &gateway.audit()[2]["query_id"]),
        (&json!("canceled"), &json!(QUERY_ID))
    );
}

#[test]
fn only_links_that_the_gateway_gave_out_are_followed() {
    let (gateway, mock) = Gateway::with_mock("");
    let next = gateway.post(ANA, "VALUES 1").next();
    mock.take();
    let unsigned = format!("/v1/statement/executing/{QUERY_ID}/{SLUG}/1");
    for url in [
        &next.replace("/1/", "/2/"),
        &next[..next.len() - 2],
        &unsigned,
        "/v1/query",
        "/ui/",
        "/v1/node",
        "/v1/spooled/x",
    ] {
        assert_eq!(gateway.get(url).status, 404, "{url}");
    }
    assert_eq!(gateway.send("GET", &next, &[("X-Trino-User", "bo")], "").status, 403);
    assert!(mock.take().is_empty());
}

#[test]
fn a_link_to_another_host_is_followed_only_at_the_cluster() {
    let (gateway, mock) = Gateway::with_mock("");
    mock.answer(|request| {
        (request.method == "POST")
            .then(|| Reply::page(json!({"nextUri": "http://elsewhere.invalid/v1/statement/q/1?slug=s"})))
    });
    assert_eq!(gateway.run(ANA, "VALUES 1").verdict(), "ok");
    assert_eq!(mock.take()[1].path, "/v1/statement/q/1?slug=s");
}

#[test]
fn the_cluster_gets_the_session_and_no_other_header() {
    let (gateway, mock) = Gateway::with_mock("");
    let kept = [
        ("x-trino-session", "query_priority=2"),
        ("x-trino-client-capabilities", "PATH"),
        ("x-trino-path", "c.s"),
        ("x-trino-extra-credential", "a=b"),
    ];
    let dropped =
        [("authorization", "Basic eDp5"), ("x-forwarded-for", "a"), ("cookie", "a=b"), ("x-trino-unheard-of", "1")];
    gateway.post(&[ANA, &kept, &dropped, &[("x-trino-catalog", "far")]].concat(), "VALUES 1");
    let sent = mock.statement();
    assert!(kept.iter().all(|(name, value)| sent.header(name) == Some(value)), "{sent:?}");
    assert!(
        dropped.iter().all(|(name, _)| sent.header(name).is_none())
            && sent.headers.iter().all(|(_, value)| value != "far")
    );

    let with = |name, value| gateway.post(&and(ANA, name, value), "VALUES 1");
    assert_eq!(with("X-Trino-Session", "query_priority=2, query_max_memory=1TB").verdict(), "PERMISSION_DENIED");
    assert_eq!(with("X-Trino-Path", "a b c").verdict(), "SYNTAX_ERROR");
    assert_eq!([with("X-Trino-Session", "query_priority").status, with("X-Presto-User", "bo").status], [400, 400]);
    assert_eq!([gateway.post(&[], "VALUES 1").status, gateway.post(ANA, "").status], [401, 400]);
    assert!(mock.take().is_empty());
}

#[test]
fn a_prepared_statement_is_checked_at_each_execute() {
    let (gateway, mock) = Gateway::with_mock("");
    let execute = |header: &str| gateway.post(&and(ANA, "X-Trino-Prepared-Statement", header), "/* q */ EXECUTE p");
    let packed = |sql: &str| {
        format!(
            "p=%24zstd%3A{}",
            BASE64_URL_SAFE.encode(compress_to_vec(sql.as_bytes(), CompressionLevel::Fastest)).replace('=', "%3D")
        )
    };
    for header in ["other=SELECT+secret+FROM+people, p=SELECT+k+FROM+people", &packed("SELECT k FROM people")] {
        execute(header);
        let sent = mock.statement();
        let prepared: Vec<_> =
            form_urlencoded::parse(sent.header("x-trino-prepared-statement").unwrap().as_bytes()).collect();
        assert_eq!((sent.body.as_str(), prepared), ("/* q */ EXECUTE p", vec![("p".into(), FILTERED.into())]));
    }
    assert_eq!(execute("p=VALUES+1,p=SELECT+secret+FROM+people").verdict(), "PERMISSION_DENIED");
    assert_eq!(execute(&packed("SELECT secret FROM people")).verdict(), "PERMISSION_DENIED");
    for header in ["p=%24zstd%3AAAAA", "p=%FF", &packed(&" ".repeat(17 << 20))] {
        assert_eq!(execute(header).verdict(), "GENERIC_USER_ERROR");
    }
    assert!(mock.take().is_empty());
}

#[test]
fn an_error_of_the_cluster_is_placed_in_the_users_text() {
    let (gateway, mock) = Gateway::with_mock("");
    let sql = "SELECT k FROM people WHERE 'é' > ''\n AND k > (SELECT 1 FROM people WHERE k <> k + 7)";
    let next = gateway.post(ANA, sql).next();
    let sent = mock.statement().body;
    let place = |text: &str, word: &str| {
        let before = &text[..text.find(word).unwrap()];
        (before.lines().count(), before.lines().last().unwrap().chars().count() + 1)
    };
    for (word, meant) in [("k FROM", "k FROM"), ("> ''", "> ''"), ("AND", "AND"), ("+ 7", "+ 7"), ("'north'", "people")]
    {
        let error = move |(line, column)| {
            let cause = json!({"message": format!("line {line}:{column}: No"), "errorLocation": {"lineNumber": line, "columnNumber": column}});
            json!({"message": cause["message"], "errorLocation": cause["errorLocation"], "errorType": "USER_ERROR", "failureInfo": cause})
        };
        let at = place(&sent, word);
        on_get(&mock, move || Reply::page(json!({"error": error(at)})));
        let (given, expected) = (gateway.get(&next).json()["error"].take(), error(place(sql, meant)));
        for part in ["/errorLocation", "/failureInfo/errorLocation"] {
            assert_eq!(given.pointer(part), expected.pointer(part), "{word}");
        }
        // A message about the filter itself is withheld.
        assert_eq!(given["message"] == expected["message"], word == meant, "{word}");
    }
}

#[test]
fn the_warning_of_a_guard_is_on_the_last_page() {
    let (gateway, _mock) = Gateway::with_mock("[[guards]]\nname = 'stars'\ntype = 'no_select_star'\naction = 'warn'");
    assert_eq!(gateway.run(ANA, "SELECT * FROM open").json()["warnings"][0]["warningCode"]["name"], "QUERY_GUARD");
    assert_eq!(gateway.run(ANA, "SELECT k FROM open").json()["warnings"], json!([]));
}

#[test]
fn spooled_segments_at_the_coordinator_come_through_the_gateway() {
    let (gateway, mock) = Gateway::with_mock("");
    let (url, storage) = (mock.url.clone(), "https://storage.invalid/bucket/1?signature=abc");
    mock.answer(move |request| match request.path.as_str() {
        "/v1/spooled/download/2" => Some(Reply::new(200, r#"{"nextUri":1}"#)),
        "/v1/spooled/ack/1" => Some(Reply::new(200, "")),
        "/v1/statement" => Some(Reply::page(json!({"data": {"encoding": "json", "segments": [
            {"type": "spooled", "uri": storage, "ackUri": format!("{url}/v1/spooled/ack/1")},
            {"type": "spooled", "uri": format!("{url}/v1/spooled/download/2")},
            {"type": "inline", "data": "W1sxXV0="}]}}))),
        _ => None,
    });
    let page = gateway.post(&and(ANA, "X-Trino-Query-Data-Encoding", "json"), "VALUES 1");
    assert_eq!(mock.statement().header("x-trino-query-data-encoding"), Some("json"));
    let segments = &page.json()["data"]["segments"];
    assert!(segments[0]["uri"] == storage && segments[2]["data"] == "W1sxXV0=" && !page.text.contains(&mock.url));
    assert_eq!(gateway.get(segments[0]["ackUri"].as_str().unwrap()).status, 200);
    assert_eq!(
        gateway.send("GET", segments[1]["uri"].as_str().unwrap(), &[("x-amz-key", "k")], "").text,
        r#"{"nextUri":1}"#
    );
    assert_eq!(mock.take()[1].header("x-amz-key"), Some("k"));
}

#[test]
fn headers_are_translated_between_presto_and_trino() {
    for (client, server) in [("Presto", "trino"), ("Trino", "presto")] {
        let mock = Mock::start();
        let gateway = Gateway::start(folder(&format!("{}protocol = '{server}'", cluster("one", &mock))), &[]);
        let header = if server == "trino" { "X-Trino-Set-Session" } else { "X-Presto-Set-Session" };
        on_get(&mock, move || Reply::page(json!({})).with(header, "a=1").with(header, "b=2"));
        let last = gateway.run(&[(&format!("X-{client}-User"), "ana")], "VALUES 1");
        assert_eq!(mock.statement().header(&format!("x-{server}-user")), Some("ana"));
        assert_eq!(last.headers.get_all(format!("X-{client}-Set-Session")).iter().collect::<Vec<_>>(), ["a=1", "b=2"]);
    }
}

#[test]
fn a_view_over_a_protected_table_cannot_be_moved_under_another_name() {
    let (gateway, _mock) = Gateway::with_mock("");
    let verdict = |user, sql| gateway.post(&[("X-Trino-User", user)], sql).verdict();
    let rename = "ALTER VIEW c.s.through RENAME TO c.s.plain";
    assert_eq!([verdict("ana", rename), verdict("bo", rename)], ["NOT_SUPPORTED", "ok"]);
    let rename = "ALTER SCHEMA c.s RENAME TO t";
    assert_eq!([verdict("ana", rename), verdict("bo", rename)], ["NOT_SUPPORTED", "ok"]);
}
