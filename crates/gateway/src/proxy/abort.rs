//! Ends the transaction of a refused statement, as Trino does that of a failed one. A COMMIT must not store half of it.

use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::{HeaderMap, Method, Uri};
use serde_json::Value;

use crate::cluster::Cluster;
use crate::job::Job;
use crate::notice;
use crate::protocol::session::{Transaction, add};
use crate::protocol::ticket::STATEMENTS;

/// No cluster can analyze it.
const FAILING: &str = "SELECT refused_by_the_gateway";

pub(super) async fn abort_transaction(job: &Job) {
    let Transaction::Open(signed) = &job.client.transaction else { return };
    let Some((name, id)) = job.gateway.signer.open_transaction(&job.caller.principal, signed) else { return };
    let Some(cluster) = job.gateway.cluster(name) else { return };
    let mut headers = HeaderMap::new();
    add(&mut headers, cluster.flavor, "user", &job.caller.original);
    add(&mut headers, cluster.flavor, "transaction-id", id);
    let patience = job.gateway.limits.check_seconds.duration();
    if tokio::time::timeout(patience, fail(cluster, headers)).await != Ok(Some(())) {
        notice(&format!("error: cannot abort a transaction on cluster '{name}'"));
    }
}

async fn fail(cluster: &Cluster, headers: HeaderMap) -> Option<()> {
    let (mut method, mut path, mut body) = (Method::POST, "/v1/statement".to_owned(), Bytes::from(FAILING));
    loop {
        let response = cluster.send(method, &path, headers.clone(), body).await.ok()?;
        let page: Value =
            serde_json::from_slice(&Limited::new(response.into_body(), 1 << 20).collect().await.ok()?.to_bytes())
                .ok()?;
        let Some(next) = page["nextUri"].as_str() else { return page.get("error").map(drop) };
        let next = next.parse::<Uri>().ok()?.path_and_query()?.to_string();
        (method, path, body) = (Method::GET, Some(next).filter(|next| next.starts_with(STATEMENTS))?, Bytes::new());
    }
}
