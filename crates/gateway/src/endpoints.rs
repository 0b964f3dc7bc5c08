//! Every route that the gateway has. Any other request gets a 404, and never reaches a cluster.

use std::sync::Arc;

use hyper::header::{self, HeaderValue};
use hyper::{Method, StatusCode};
use ring::digest::{SHA256, digest};
use serde_json::json;

use crate::api::{self, Question};
use crate::gateway::Gateway;
use crate::http::{JSON, Rejection, Request, Response, TEXT, credentials, json, respond};
use crate::metrics;
use crate::protocol::session::flavor;
use crate::protocol::ticket::{SEGMENTS, STATEMENTS};
use crate::proxy::follow::follow;
use crate::proxy::submit::submit;

pub(crate) async fn serve(gateway: Arc<Gateway>, request: Request) -> Response {
    let mut response = route(gateway.clone(), request).await.unwrap_or_else(Rejection::into_response);
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    gateway.metrics.response(response.status());
    response
}

async fn route(gateway: Arc<Gateway>, request: Request) -> Result<Response, Rejection> {
    let text = |text: &'static str| Ok(respond(StatusCode::OK, TEXT, text));
    let is_link = [STATEMENTS, SEGMENTS].iter().any(|prefix| request.uri().path().starts_with(prefix));
    match (request.method(), request.uri().path()) {
        (&Method::POST, "/v1/statement" | "/v1/statement/") => submit(gateway, request).await,
        // The JDBC driver tests a connection with this.
        (&Method::HEAD, "/v1/statement") => {
            gateway.authentication.caller(request.headers(), flavor(request.headers())?, None).await?;
            text("")
        }
        (&Method::GET | &Method::HEAD | &Method::DELETE, _) if is_link => follow(gateway, request).await,

        (&Method::POST, "/api/v1/inspect") => api::answer(gateway, request, Question::Inspect).await,
        (&Method::POST, "/api/v1/check") => api::answer(gateway, request, Question::Check).await,
        (&Method::POST, "/api/v1/explain") => api::answer(gateway, request, Question::Explain).await,
        (&Method::POST, "/api/v1/rewrite") => api::answer(gateway, request, Question::Rewrite).await,
        (&Method::GET, "/api/v1/openapi.json") => Ok(respond(StatusCode::OK, JSON, api::OPENAPI)),
        (&Method::GET, "/api/v1/rules") => rules(&gateway, &request),

        (&Method::GET | &Method::HEAD, "/health") => text("ok\n"),
        (&Method::GET | &Method::HEAD, "/ready") if is_ready(&gateway) => text("ready\n"),
        (&Method::GET | &Method::HEAD, "/ready") => {
            Err(Rejection::new(StatusCode::SERVICE_UNAVAILABLE, "No cluster is up"))
        }
        (&Method::GET, "/v1/info") => {
            let version = json!({"version": concat!("plansight-", env!("CARGO_PKG_VERSION"))});
            Ok(json(
                &json!({"nodeVersion": version, "environment": "plansight", "coordinator": true, "starting": !is_ready(&gateway)}),
            ))
        }
        (&Method::GET, "/metrics") => {
            gateway.clusters.iter().for_each(|cluster| gateway.metrics.cluster(&cluster.name, cluster.is_up()));
            Ok(respond(StatusCode::OK, metrics::CONTENT_TYPE, gateway.metrics.text()))
        }
        (_, path) if path.starts_with("/ui") || path.starts_with("/v1/query") => Err(Rejection::new(
            StatusCode::NOT_FOUND,
            "The gateway does not pass on Trino's web interface, which would show the policy",
        )),
        _ => Err(Rejection::new(StatusCode::NOT_FOUND, "The gateway has no such route")),
    }
}

fn is_ready(gateway: &Gateway) -> bool {
    gateway.clusters.is_empty() || gateway.clusters.iter().any(|cluster| cluster.is_up())
}

/// For clusters that enforce the rules themselves. Trino sends no header with this request, so its token is in the URL.
fn rules(gateway: &Gateway, request: &Request) -> Result<Response, Rejection> {
    let in_query =
        form_urlencoded::parse(request.uri().query().unwrap_or("").as_bytes()).find(|(name, _)| name == "token");
    let given = credentials(request.headers(), "Bearer").or(in_query.as_ref().map(|(_, token)| &**token));
    // Digests are compared, so that the time taken says nothing of a token.
    let digest = |token: &str| digest(&SHA256, token.as_bytes()).as_ref().to_vec();
    let mut tokens = gateway.clusters.iter().filter_map(|cluster| cluster.rules_token.as_deref());
    if !given.is_some_and(|given| tokens.any(|token| digest(token) == digest(given))) {
        return Err(Rejection::unauthorized("A cluster's rules_token is needed", vec!["Bearer"]));
    }
    let text = gateway.policies.get().rules_text.clone();
    Ok(respond(
        StatusCode::OK,
        JSON,
        text.ok_or_else(|| Rejection::new(StatusCode::NOT_FOUND, "The gateway has no access rules"))?,
    ))
}
