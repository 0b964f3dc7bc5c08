//! TLS toward clients and toward clusters.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plansight_config::File;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::watched::Watched;

pub(crate) fn crypto() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far smaller to build than aws-lc")]
    Arc::new(rustls::crypto::ring::default_provider())
}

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

/// Without a file of certificate authorities, it trusts Mozilla's list.
pub(crate) fn client(truststore: Option<&Path>) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    match truststore {
        Some(path) => {
            certificates(path)?.into_iter().try_for_each(|root| roots.add(root).map_err(|error| at(path, error)))?
        }
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
    }
    let builder = ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
    Ok(builder.map_err(|error| error.to_string())?.with_root_certificates(roots).with_no_client_auth())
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
