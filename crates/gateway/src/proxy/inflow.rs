//! The body of a cluster's answer, unpacked, in pieces of bounded size.

use std::io::{self, Write};
use std::time::Duration;

use bytes::{Buf, Bytes};
use flate2::write::GzDecoder;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header;

const LONGEST_PIECE: usize = 32 << 10;

pub(crate) struct Inflow {
    /// Of the whole, if the cluster tells it.
    pub(super) length: Option<u64>,
    body: Incoming,
    decoder: Option<GzDecoder<Vec<u8>>>,
    /// Unpacked, and to be given out again.
    returned: Bytes,
    /// Received, and not yet unpacked or given out.
    waiting: Bytes,
    patience: Duration,
}

impl Inflow {
    pub(super) fn new(response: hyper::Response<Incoming>, patience: Duration) -> io::Result<Self> {
        let decoder = match response.headers().get(header::CONTENT_ENCODING) {
            Some(encoding) if encoding != "gzip" => return Err(io::Error::other("the page has an unknown encoding")),
            encoding => encoding.map(|_| GzDecoder::new(Vec::new())),
        };
        let body = response.into_body();
        let length = body.size_hint().exact().filter(|_| decoder.is_none());
        Ok(Self { length, body, decoder, returned: Bytes::new(), waiting: Bytes::new(), patience })
    }

    /// `start` is all that has been taken so far.
    pub(crate) fn put_back(&mut self, start: Bytes) {
        self.returned = start;
    }

    /// `None` at the end.
    pub(crate) async fn next(&mut self) -> io::Result<Option<Bytes>> {
        if !self.returned.is_empty() {
            return Ok(Some(std::mem::take(&mut self.returned)));
        }
        loop {
            if self.waiting.is_empty() {
                let Some(frame) = tokio::time::timeout(self.patience, self.body.frame()).await? else {
                    return self.decoder.take().map(|decoder| decoder.finish().map(Bytes::from)).transpose();
                };
                self.waiting = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
                continue;
            }
            let Some(decoder) = &mut self.decoder else { return Ok(Some(std::mem::take(&mut self.waiting))) };
            // Rows can shrink a thousandfold. One write unpacks no more than the decoder's own buffer holds.
            while !self.waiting.is_empty() && decoder.get_ref().len() < LONGEST_PIECE {
                match decoder.write(&self.waiting)? {
                    0 => return Err(io::Error::other("the page goes on after its end")),
                    used => self.waiting.advance(used),
                }
            }
            if !decoder.get_ref().is_empty() {
                return Ok(Some(std::mem::take(decoder.get_mut()).into()));
            }
        }
    }
}
