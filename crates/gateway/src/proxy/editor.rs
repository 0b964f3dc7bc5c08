//! What changes in a page: its links, the position of its error, and its warnings.

use std::io;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::audit::Outcome;
use crate::gateway::Gateway;
use crate::protocol::failure::info_uri;
use crate::protocol::page::Editor;
use crate::protocol::ticket::Ticket;

/// Clients tell warnings apart by their number. Trino's own are small.
const FIRST_WARNING_NUMBER: usize = 0x7000_0000;

pub(super) struct PageEditor {
    pub(super) gateway: Arc<Gateway>,
    ticket: Ticket,
    base: String,
    ui_url: Option<String>,
    query_id: Option<String>,
    has_next: bool,
    has_warned: bool,
    error_name: Option<String>,
}

impl PageEditor {
    pub(super) fn new(gateway: Arc<Gateway>, ticket: Ticket, base: String, ui_url: Option<String>) -> Self {
        Self { gateway, ticket, base, ui_url, query_id: None, has_next: false, has_warned: false, error_name: None }
    }

    /// To be called once the whole page has gone by.
    pub(super) async fn conclude(&self) {
        let outcome = match self.error_name.as_deref() {
            None if self.has_next => return,
            None => Outcome::Finished,
            Some("USER_CANCELED") => Outcome::Canceled,
            Some(_) => Outcome::Failed,
        };
        self.gateway.conclude(&self.ticket, self.query_id.as_deref(), outcome, self.error_name.as_deref()).await;
    }

    fn link(&self, ticket: &Ticket, url: &Value) -> Option<Value> {
        Some(format!("{}{}", self.base, self.gateway.signer.link(ticket, url.as_str()?)?).into())
    }

    /// A link straight to storage is signed by the storage, and stays as it is.
    fn relink_segments(&self, data: &mut Value) {
        let ticket = Ticket { cluster: self.ticket.cluster.clone(), ..Ticket::default() };
        let segments = data.get_mut("segments").and_then(Value::as_array_mut).into_iter().flatten();
        for (name, url) in segments.filter_map(Value::as_object_mut).flatten() {
            if (name == "uri" || name == "ackUri")
                && let Some(link) = self.link(&ticket, url)
            {
                *url = link;
            }
        }
    }

    fn warnings(&self) -> impl Iterator<Item = Value> {
        let warning =
            |((name, message), number)| json!({"warningCode": {"code": number, "name": name}, "message": message});
        self.ticket.warnings.iter().map(|(name, message)| (name, message)).zip(FIRST_WARNING_NUMBER..).map(warning)
    }
}

impl Editor for PageEditor {
    fn wants(&self, name: &[u8], first: u8) -> bool {
        match name {
            b"id" | b"infoUri" | b"nextUri" | b"partialCancelUri" => first == b'"',
            // Rows are an array. An object lists spooled segments.
            b"data" | b"error" => first == b'{',
            b"warnings" => !self.ticket.warnings.is_empty(),
            _ => false,
        }
    }

    fn edit(&mut self, name: &[u8], text: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
        let mut value: Value = serde_json::from_slice(text)?;
        match name {
            b"id" => self.query_id = value.as_str().map(str::to_owned),
            b"infoUri" => {
                let id = self.query_id.as_ref().unwrap_or(&self.ticket.id);
                value = info_uri(self.ui_url.as_ref().unwrap_or(&self.base), id).into();
            }
            b"nextUri" => {
                self.has_next = true;
                value = self
                    .link(&self.ticket, &value)
                    .ok_or_else(|| io::Error::other("the page has a link of an unknown kind"))?;
            }
            b"partialCancelUri" => value = self.link(&self.ticket, &value).unwrap_or_default(),
            b"data" => self.relink_segments(&mut value),
            b"error" => {
                self.error_name = Some(value["errorName"].as_str().unwrap_or_default().to_owned());
                self.ticket.positions.correct(&mut value);
            }
            _ => {
                self.has_warned = true;
                value = value.as_array().into_iter().flatten().cloned().chain(self.warnings()).collect();
            }
        }
        Ok(serde_json::to_writer(output, &value)?)
    }

    fn finish(&mut self, output: &mut Vec<u8>) -> io::Result<()> {
        if self.has_warned || self.ticket.warnings.is_empty() {
            return Ok(());
        }
        output.extend_from_slice(br#","warnings":"#);
        Ok(serde_json::to_writer(output, &self.warnings().collect::<Value>())?)
    }
}
