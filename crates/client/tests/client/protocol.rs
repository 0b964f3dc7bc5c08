use std::time::Duration;

use plansight_client::{Client, ConnectOptions, Credentials, Error};
use serde_json::json;

use crate::mock::{Reply, Server, failure, page, rows, status};

fn with(credentials: Credentials, options: ConnectOptions) -> Client {
    Client::new(&ConnectOptions { credentials: Some(credentials), ..options }).unwrap()
}

#[test]
fn pages_are_followed_to_the_end() {
    let server = Server::start(|request| match request.path.as_str() {
        "/v1/statement" => page(json!({"nextUri": request.url("/1")})),
        "/1" => {
            page(json!({"nextUri": request.url("/2"), "columns": [{"name": "n", "type": "bigint"}], "data": [[1]]}))
        }
        "/2" => page(json!({"nextUri": request.url("/3"), "stats": {"state": "FINISHED"}})),
        _ => rows(json!([[i64::MAX]])),
    });
    let output = server.client().run("SELECT 'é'").unwrap();
    assert_eq!((output.columns[0].ty.as_str(), output.rows), ("bigint", vec![json!([1]), json!([i64::MAX])]));
    let post = &server.requests()[0];
    assert_eq!((&*post.method, &*post.body, &*post.headers["x-trino-user"]), ("POST", "SELECT 'é'", "ann"));
}

#[test]
fn an_error_on_a_later_page_discards_the_rows() {
    let server = Server::start(|request| match request.method.as_str() {
        "POST" => page(json!({"nextUri": request.url("/1"), "data": [[1]]})),
        _ => failure("DIVISION_BY_ZERO", "Division by zero"),
    });
    assert_eq!(server.client().run("x").unwrap_err().to_string(), "DIVISION_BY_ZERO: Division by zero");
}

#[test]
fn passing_failures_are_retried() {
    let mut statuses = [429, 502, 503, 504, 0].into_iter();
    let server = Server::start(move |_| match statuses.next() {
        Some(code) => Reply { headers: "Retry-After: 0\r\n".into(), ..status(code, "") },
        None => rows(json!([[1]])),
    });
    assert_eq!(server.client().rows::<(u8,)>("x"), Ok(vec![(1,)]));
}

#[test]
fn retries_end_and_other_statuses_get_none() {
    for (code, requests) in [(503, 7), (500, 1), (401, 1)] {
        let server = Server::start(move |_| status(code, "No.\nStack trace"));
        assert_eq!(server.client().run("x"), Err(Error::Status { status: code, detail: ": No.".into() }));
        assert_eq!(server.requests().len(), requests);
    }
}

#[test]
fn a_slow_statement_is_cancelled() {
    let server = Server::start(|request| page(json!({"nextUri": request.url("/again")})));
    let client = Client::new(&ConnectOptions { timeout: Duration::ZERO, ..server.options() }).unwrap();
    assert_eq!(client.run("x"), Err(Error::Timeout(Duration::ZERO)));
    let last = server.requests().pop().unwrap();
    assert_eq!((&*last.method, &*last.path), ("DELETE", "/again"));
}

#[test]
fn no_other_origin_is_contacted() {
    let other = Server::start(|_| rows(json!([])));
    let (next, location) = (format!("{}/secret-slug", other.url), format!("Location: {}\r\n", other.url));
    let pointing = Server::start(move |_| page(json!({"nextUri": next})));
    let redirecting = Server::start(move |_| Reply { headers: location.clone(), ..status(302, "") });

    let message = pointing.client().run("x").unwrap_err().to_string();
    assert!(message.contains("is not followed") && !message.contains("secret-slug"), "{message}");
    assert!(matches!(redirecting.client().run("x"), Err(Error::Status { status: 302, .. })));
    assert!(other.requests().is_empty());
}

#[test]
fn a_server_that_is_not_trino_is_named_as_such() {
    for body in ["<html>Sign in</html>", "{}"] {
        let server = Server::start(move |_| status(200, body));
        assert!(server.client().run("x").unwrap_err().to_string().contains("does not answer as Trino does"));
    }
}

#[test]
fn credentials_are_sent_and_never_shown() {
    let server = Server::start(|request| status(401, &format!("{} (s3cret)", request.headers["authorization"])));
    let cases = [
        (Credentials::Password("s3cret".into()), "Basic YW5uOnMzY3JldA==", "Basic *** (***)"),
        (Credentials::Token("s3cret".into()), "Bearer s3cret", "Bearer *** (***)"),
    ];
    for (credentials, sent, shown) in cases {
        assert!(!format!("{credentials:?}").contains("s3cret"));
        let error = with(credentials, server.options()).run("x").unwrap_err();
        assert_eq!(error.to_string(), format!("the server answered HTTP 401: {shown}"));
        assert_eq!(server.requests().pop().unwrap().headers["authorization"], sent);
    }
}

#[test]
fn a_line_break_cannot_add_a_header() {
    let server = Server::start(|_| rows(json!([])));
    let user = Some("ann\r\nX-Trino-Role: admin".to_owned());
    assert!(matches!(Client::new(&ConnectOptions { user, ..server.options() }), Err(Error::Options(_))));
    assert!(matches!(server.client().run_in("c", "s\nx", "x"), Err(Error::Options(_))));
    assert!(server.requests().is_empty());
}
