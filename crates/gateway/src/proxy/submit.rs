//! `POST /v1/statement`: route, judge, log, send.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, Method, StatusCode};
use plansight::{Error, Session, internal};
use plansight_base::Code;
use plansight_client::Flavor;

use super::abort::abort_transaction;
use super::relay::{Receiver, ask_for_gzip, relay, untouched};
use crate::admission::{Admission, admit};
use crate::audit::{Event, Outcome, Submission, Verdict, holds_secrets, without_strings};
use crate::cluster::Cluster;
use crate::gateway::Gateway;
use crate::http::{self, Head, Rejection, Response};
use crate::job::{Job, Stop};
use crate::notice;
use crate::protocol::session::{self, ClientSession, Transaction, add, joined};
use crate::protocol::ticket::Ticket;
use crate::protocol::{failure, prepared};
use crate::routing::{Destination, destination};

// Warnings travel in every link of the query.
const MOST_WARNINGS: usize = 3;
const LONGEST_WARNING: usize = 400;

struct Submitting {
    job: Job,
    id: String,
    receiver: Receiver,
    user_agent: Option<HeaderValue>,
    session: Session,
}

pub(crate) async fn submit(gateway: Arc<Gateway>, head: &Head, body: &mut Incoming) -> Result<Response, Rejection> {
    let flavor = session::flavor(&head.headers)?;
    let caller = gateway.authentication.caller(&head.headers, flavor).await?;
    let (client, receiver) = (ClientSession::read(&head.headers, flavor)?, Receiver::new(&gateway, head)?);
    let sql = http::read_text(body, &gateway.limits).await?;
    if sql.is_empty() {
        return Err(Rejection::bad_request("SQL statement is empty"));
    }
    let (id, user_agent) = (gateway.next_id(), head.headers.get(header::USER_AGENT).cloned());
    let job = Job::new(gateway, caller, client, sql);
    let mut submitting = Submitting { job, id, receiver, user_agent, session: Session::default() };
    // A task of its own, so that a client which hangs up cannot part a statement from its record.
    let task = tokio::spawn(async move {
        let sent = submitting.run().await;
        // A statement that does not parse never joins its transaction.
        if sent.as_ref().is_err_and(|error| error.name != Code::SyntaxError.name()) {
            abort_transaction(&submitting.job).await;
        }
        sent.unwrap_or_else(|error| http::json(&failure::page(&submitting.id, &submitting.receiver.base, &error)))
    });
    task.await.map_err(|_| Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, "Internal error in the gateway"))
}

impl Submitting {
    async fn run(&mut self) -> Result<Response, Error> {
        let destination = match self.locate().await {
            Ok(destination) => destination,
            Err(error) => return self.refuse(None, error).await,
        };
        for cluster in destination.clusters.iter().filter(|cluster| cluster.is_up()) {
            let verdict = match admit(&self.job, &self.session, cluster, destination.victim.clone()).await {
                Ok(admission) => Ok(admission),
                Err(Stop::Refused(error)) if self.job.gateway.observes => Err(*error),
                Err(Stop::Refused(error)) => return self.refuse(Some(cluster), *error).await,
                Err(Stop::Unreachable(cause)) => {
                    cluster.mark_down(&cause);
                    continue;
                }
            };
            self.log(Some(cluster), verdict.as_ref(), !self.job.gateway.observes).await?;
            if let Some(response) = self.send(cluster, &destination, verdict.unwrap_or_default()).await? {
                return Ok(response);
            }
        }
        self.refuse(None, destination.all_down()).await
    }

    /// Who the user is and where they may go are enforced even while the gateway only observes.
    async fn locate(&mut self) -> Result<Destination, Error> {
        self.job.caller.check(&self.job.policies)?;
        self.session = self.job.session().await?;
        destination(&self.job, &self.session).await
    }

    async fn refuse(&self, cluster: Option<&Cluster>, error: Error) -> Result<Response, Error> {
        self.log(cluster, Err(&error), true).await?;
        Err(error)
    }

    async fn log(
        &self,
        cluster: Option<&Cluster>,
        answer: Result<&Admission, &Error>,
        enforced: bool,
    ) -> Result<(), Error> {
        let Job { gateway, caller, client, sql, .. } = &self.job;
        let (verdict, cluster) = (verdict_of(answer), cluster.map(|cluster| cluster.name.as_str()));
        gateway.metrics.statement(verdict, cluster.unwrap_or(""), self.job.started.elapsed());
        if gateway.audit.is_none() {
            return Ok(());
        }
        let (admission, error) = (answer.ok(), answer.err());
        // Of a refused statement it is not known which were used. One whose name is not in the text was not.
        let is_used = |name: &str| {
            admission.map_or_else(|| sql.contains(name), |it| it.prepared.iter().any(|(used, _)| used == name))
        };
        let prepared: Vec<_> =
            internal::state(&self.session).prepared.iter().filter(|(name, _)| is_used(name)).collect();
        let may_be_secret = admission.is_none_or(|it| ["create_catalog", "prepare", "explain"].contains(&it.kind));
        let is_secret = may_be_secret && (holds_secrets(sql) || prepared.iter().any(|(_, text)| holds_secrets(text)));
        let shown = |text| if is_secret { Cow::Owned(without_strings(text)) } else { Cow::Borrowed(text) };
        let submission = Submission {
            user: &caller.user,
            principal: &caller.principal,
            source: client.source.as_deref(),
            catalog: client.catalog.as_deref(),
            schema: client.schema.as_deref(),
            sql: shown(&**sql),
            prepared: prepared.iter().map(|(name, text)| (name.as_str(), shown(&***text))).collect(),
            kind: admission.map(|admission| admission.kind),
            reads: admission.map_or(&[], |admission| &admission.reads),
            writes: admission.map_or(&[], |admission| &admission.writes),
            verdict,
            enforced,
            rule: error.and_then(|error| error.denial.as_ref()).map(|denial| denial.rule.as_str()),
            error: error
                .map(|error| if is_secret { Cow::Owned(Error::new(error.name, "")) } else { Cow::Borrowed(error) }),
            warnings: admission.map_or(&[], |admission| &admission.warnings),
            cluster,
        };
        let logged = gateway.log(&self.id, &Event::Statement(Box::new(submission))).await;
        logged.map_err(|_| {
            Error::new(
                Code::GenericInternalError.name(),
                "The statement was not run, because the gateway cannot write its audit log",
            )
        })
    }

    /// `None` if the cluster has certainly not taken the statement, so that another may.
    async fn send(
        &self,
        cluster: &Arc<Cluster>,
        destination: &Destination,
        admission: Admission,
    ) -> Result<Option<Response>, Error> {
        let Job { gateway, caller, client, sql, .. } = &self.job;

        let mut ticket = Ticket {
            cluster: cluster.name.clone(),
            id: self.id.clone(),
            principal: caller.principal.clone(),
            is_presto: client.flavor == Flavor::Presto,
            changes: admission.changes,
            ..Ticket::default()
        };
        let (sql, prepared) = if gateway.observes {
            (sql.to_string(), client.prepared.clone())
        } else {
            let brief = |warning: &plansight::Warning| {
                (warning.name.to_owned(), format!("{:.LONGEST_WARNING$}", warning.message))
            };
            ticket.warnings = admission.warnings.iter().take(MOST_WARNINGS).map(brief).collect();
            ticket.positions = admission.positions;
            ticket.redaction = admission.redaction;
            (
                admission.sql.unwrap_or_else(|| sql.to_string()),
                admission.prepared.iter().map(prepared::encode).collect(),
            )
        };
        cluster.metadata.forget(&ticket.changes);

        let headers = self.headers(cluster, destination, &prepared);
        let (outcome, problem) = match cluster.send(Method::POST, "/v1/statement", headers, Bytes::from(sql)).await {
            Ok(response) => match response.status() {
                StatusCode::OK => match relay(gateway.clone(), cluster, ticket.clone(), &self.receiver, response).await
                {
                    Ok(response) => return Ok(Some(response)),
                    Err(error) => (Outcome::Lost, Some(error.to_string())),
                },
                StatusCode::SERVICE_UNAVAILABLE => (Outcome::NotRun, None),
                // What is wrong with a header of the client's, such as its time zone.
                StatusCode::BAD_REQUEST
                | StatusCode::TOO_MANY_REQUESTS
                | StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE => {
                    gateway.conclude(&ticket, None, Outcome::NotRun, None).await;
                    return Ok(Some(untouched(response)));
                }
                status if status.is_server_error() => (Outcome::Lost, Some(format!("HTTP {status}"))),
                status => (Outcome::NotRun, Some(format!("HTTP {status}"))),
            },
            Err(error) if error.may_have_arrived => (Outcome::Lost, Some(error.cause)),
            Err(_) => (Outcome::NotRun, None),
        };
        gateway.conclude(&ticket, None, outcome, None).await;
        let Some(problem) = problem else { return Ok(None) };
        // As a query error, since clients send a statement again after a 502, and it may be a write.
        let message = format!("Cluster '{}' did not take the statement: {problem}", cluster.name);
        notice(&format!("error: {message}"));
        Err(Error::new(Code::RemoteHostGone.name(), message))
    }

    fn headers(&self, cluster: &Cluster, destination: &Destination, prepared: &[(String, String)]) -> HeaderMap {
        let (Job { caller, client, .. }, flavor, mut headers) = (&self.job, cluster.flavor, HeaderMap::new());
        client.write(&mut headers, flavor);
        add(&mut headers, flavor, "user", &caller.user);
        if cluster.enforces_rules && caller.original != caller.user {
            add(&mut headers, flavor, "original-user", &caller.original);
        }
        if client.transaction != Transaction::Unsupported {
            add(&mut headers, flavor, "transaction-id", destination.transaction.as_deref().unwrap_or("NONE"));
        }
        if !prepared.is_empty() {
            add(&mut headers, flavor, "prepared-statement", &joined(prepared));
        }
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(http::TEXT));
        headers.extend(self.user_agent.clone().map(|agent| (header::USER_AGENT, agent)));
        ask_for_gzip(cluster, &mut headers);
        headers
    }
}

fn verdict_of(answer: Result<&Admission, &Error>) -> Verdict {
    match answer {
        Ok(admission) if admission.is_rewritten => Verdict::Rewritten,
        Ok(_) => Verdict::Allowed,
        Err(error) => Verdict::of_error(error),
    }
}
