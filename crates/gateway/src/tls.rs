//! TLS toward clients.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plansight_client::tls::crypto;
use plansight_config::File;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::watched::Watched;

pub(crate) fn acceptor(certificate: PathBuf, key: PathBuf) -> Result<Watched<TlsAcceptor>, String> {
    Watched::new("certificate", move || {
        let chain = certificates(&certificate)?;
        let private = PrivateKeyDer::from_pem_slice(read(&key)?.as_bytes());
        let private = private.map_err(|_| at(&key, "no private key in PEM, or an encrypted one"))?;
        let builder = ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
        let config = builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private));
        let config = config.map_err(|error| at(&key, error))?;
        Ok((Arc::new(config).into(), vec![certificate.clone(), key.clone()]))
    })
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(read(path)?.as_bytes()).collect();
    all.ok().filter(|all| !all.is_empty()).ok_or_else(|| at(path, "no certificate in PEM"))
}

fn read(path: &Path) -> Result<String, String> {
    File::read(path.to_owned()).map(|file| file.text).map_err(|error| error.to_string())
}

fn at(path: &Path, problem: impl Display) -> String {
    format!("{}: {problem}", path.display())
}
