//! TLS for ureq under our own configuration, since its built-in connector takes no verifier.

use std::io::{Read, Write};
use std::sync::Arc;
use std::{fmt, io};

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport, TransportAdapter,
};

#[derive(Debug)]
pub(crate) struct TlsConnector(pub(crate) Arc<ClientConfig>);

impl<Plain: Transport> Connector<Plain> for TlsConnector {
    type Out = Either<Plain, Encrypted<Plain>>;

    fn connect(&self, details: &ConnectionDetails<'_>, plain: Option<Plain>) -> Result<Option<Self::Out>, Error> {
        let plain = match plain {
            Some(plain) if details.needs_tls() => plain,
            other => return Ok(other.map(Either::A)),
        };
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let server = ServerName::try_from(host).map_err(|_| Error::Tls("no certificate can name this host"))?;
        let mut session = ClientConnection::new(self.0.clone(), server).map_err(io::Error::other)?;
        let mut socket = TransportAdapter::new(plain, details.current_time.clone());
        socket.set_timeout(details.timeout);
        session.complete_io(&mut socket)?;
        let buffers = LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(Some(Either::B(Encrypted { stream: StreamOwned::new(session, socket), buffers })))
    }
}

pub(crate) struct Encrypted<Plain: Transport> {
    stream: StreamOwned<ClientConnection, TransportAdapter<Plain>>,
    buffers: LazyBuffers,
}

impl<Plain: Transport> Transport for Encrypted<Plain> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, length: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        self.stream.write_all(&self.buffers.output()[..length])?;
        Ok(self.stream.flush()?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let length = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(length);
        Ok(length != 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

impl<Plain: Transport> fmt::Debug for Encrypted<Plain> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encrypted").finish_non_exhaustive()
    }
}
