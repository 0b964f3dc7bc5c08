//! The last page of a statement that did not end by itself. It says what the audit log does: the statement may have run.

use plansight::Error;
use plansight_base::Code;

use super::relay::Receiver;
use crate::audit::Outcome;
use crate::cluster::Cluster;
use crate::gateway::Gateway;
use crate::http::{self, Response};
use crate::protocol::failure;
use crate::protocol::ticket::Ticket;

pub(super) const MAY_HAVE_RUN: &str = "The statement may have run";

/// For a statement that the gateway ends. `link` is the cluster's own, if the statement has come as far as one.
pub(super) async fn cut_off(
    gateway: &Gateway,
    cluster: &Cluster,
    ticket: &Ticket,
    link: Option<&str>,
    receiver: &Receiver,
    error: Error,
) -> Response {
    if let Some(link) = link {
        cluster.cancel(link).await;
    }
    let message = format!("{}. It was canceled, but may have run", error.message);
    end(gateway, ticket, link, receiver, Outcome::Canceled, Error::new(error.name, message)).await
}

/// For a statement whose cluster has gone away or has forgotten it.
pub(super) async fn lost(
    gateway: &Gateway,
    ticket: &Ticket,
    link: &str,
    receiver: &Receiver,
    problem: String,
) -> Response {
    let error = Error::new(Code::RemoteHostGone.name(), format!("{problem}. {MAY_HAVE_RUN}"));
    end(gateway, ticket, Some(link), receiver, Outcome::Lost, error).await
}

async fn end(
    gateway: &Gateway,
    ticket: &Ticket,
    link: Option<&str>,
    receiver: &Receiver,
    outcome: Outcome,
    error: Error,
) -> Response {
    let query_id = link.and_then(query_id);
    gateway.conclude(ticket, query_id, outcome, Some(error.name)).await;
    http::json(&failure::page(query_id.unwrap_or(&ticket.id), &receiver.base, &error))
}

/// From `/v1/statement/executing/ID/...`.
pub(super) fn query_id(link: &str) -> Option<&str> {
    link.split('/').nth(4).filter(|id| id.starts_with(|first: char| first.is_ascii_digit()) && id.contains('_'))
}
