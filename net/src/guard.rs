//! What keeps strangers off a port: the same for the server and for the link between hosts.

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use std::fmt::Display;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Any address but loopback needs `tls` and `password`, or `trusts_network`. On loopback without a
/// `password`, only this process's user and the members of `group` can connect.
#[derive(Clone, Default)]
pub struct Guard {
    /// The PEM files with the certificate chain and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// What others must know to connect.
    pub password: Option<String>,
    /// Whether everybody who can reach a port beyond loopback may read and change its federations.
    pub trusts_network: bool,
    /// The Unix group whose members need no password on loopback.
    pub group: Option<u32>,
}

/// Why a server or a link cannot start.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant is")]
pub enum StartError {
    #[error(
        "{0} can be reached from other machines: give a certificate, a key and a password file, or say that the network is trusted"
    )]
    Exposed(SocketAddr),
    #[error("cannot use {} for TLS: {}", .0.display(), .1)]
    Tls(PathBuf, String),
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
}

impl Guard {
    /// Whether it is enough for `address`.
    pub fn covers(&self, address: SocketAddr) -> Result<(), StartError> {
        let is_guarded = self.tls.is_some()
            && self.password.as_ref().is_some_and(|password| !password.is_empty());
        match address.ip().to_canonical().is_loopback() || is_guarded || self.trusts_network {
            true => Ok(()),
            false => Err(StartError::Exposed(address)),
        }
    }

    /// Whether a peer at a port on `address` is authorized by its user, and not by a password.
    pub(crate) fn requires_local_user(&self, address: SocketAddr) -> bool {
        self.password.is_none() && address.ip().to_canonical().is_loopback()
    }

    /// Whether hosts that trust the certificates in the chain would accept it from `address`.
    pub fn identifies(&self, address: SocketAddr) -> Result<(), StartError> {
        use rustls::client::{WebPkiServerVerifier, danger::ServerCertVerifier};
        self.load_tls()?;
        let Some((path, _)) = &self.tls else { return Ok(()) };
        let chain = certificates(path)?;
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(chain.iter().cloned());
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider());
        let verifier = verifier.build().map_err(|cause| unusable(path, cause))?;
        let (name, now) = (address.ip().into(), rustls::pki_types::UnixTime::now());
        verifier.verify_server_cert(&chain[0], &chain[1..], &name, &[], now).map(drop).map_err(|cause| {
            let ip = address.ip();
            let needs = "it must be current, say CA:FALSE, and be self-signed or have its authority in the file";
            unusable(path, format_args!("{cause}; with the subjectAltName IP:{ip}, {needs}"))
        })
    }

    pub(crate) fn load_tls(&self) -> Result<Option<Arc<rustls::ServerConfig>>, StartError> {
        let Some((chain, key)) = &self.tls else { return Ok(None) };
        let certificates = certificates(chain)?;
        let private = PrivateKeyDer::from_pem_file(key).map_err(|cause| unusable(key, cause))?;
        let builder = rustls::ServerConfig::builder_with_provider(provider());
        let config = builder.with_safe_default_protocol_versions().and_then(|builder| {
            builder.with_no_client_auth().with_single_cert(certificates, private)
        });
        config.map(|config| Some(Arc::new(config))).map_err(|cause| unusable(chain, cause))
    }
}

#[allow(deprecated, reason = "the post-quantum provider takes minutes of C to build")]
pub(crate) fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, StartError> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    all.map_err(|cause| unusable(path, cause))
}

fn unusable(path: &Path, cause: impl Display) -> StartError {
    StartError::Tls(path.into(), cause.to_string())
}
