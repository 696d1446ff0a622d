//! Limits the certificate issuers that Zenoh trusts to those in the configured chain.
//!
//! Zenoh adds the public authorities of `webpki-roots` to its trust anchors, and has no setting
//! against that. It verifies chains with the algorithms of the process's default `CryptoProvider`,
//! so this installs one whose algorithms accept only signatures by a configured certificate's key.

use crate::{Guard, guard, lock};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm};
use std::sync::{LazyLock, Mutex};

/// The `SubjectPublicKeyInfo` of each configured certificate. It ends with the public key.
static ISSUER_KEYS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

static IS_PROVIDER_INSTALLED: LazyLock<bool> = LazyLock::new(|| {
    let mut provider = CryptoProvider::clone(&guard::provider());
    // Handshake signatures use `mapping`, which stays as it is.
    let chain_algorithms = &mut provider.signature_verification_algorithms.all;
    let restricted = chain_algorithms.iter().map(|&algorithm| {
        Box::leak(Box::new(RestrictedAlgorithm(algorithm))) as &dyn SignatureVerificationAlgorithm
    });
    *chain_algorithms = Vec::from_iter(restricted).leak();
    provider.install_default().is_ok()
});

#[derive(Debug)]
struct RestrictedAlgorithm(&'static dyn SignatureVerificationAlgorithm);

impl SignatureVerificationAlgorithm for RestrictedAlgorithm {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        if !lock(&ISSUER_KEYS).iter().any(|key_info| key_info.ends_with(public_key)) {
            return Err(InvalidSignature);
        }
        self.0.verify_signature(public_key, message, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0.signature_alg_id()
    }
}

/// Call it before Zenoh opens a TLS link, which would install an unrestricted provider.
pub(super) fn restrict_issuers(guard: &Guard) -> zenoh::Result<()> {
    let Some((chain_path, _)) = &guard.tls else { return Ok(()) };
    if !*IS_PROVIDER_INSTALLED {
        return Err("this process has already installed a default rustls CryptoProvider".into());
    }
    let mut anchors = rustls::RootCertStore::empty();
    anchors.add_parsable_certificates(guard::certificates(chain_path)?);
    let keys = anchors.roots.iter().map(|anchor| anchor.subject_public_key_info.to_vec());
    lock(&ISSUER_KEYS).extend(keys);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use rustls::client::{WebPkiServerVerifier, danger::ServerCertVerifier};
    use rustls::pki_types::UnixTime;
    use std::io::Write;

    #[test]
    fn trust_anchor_outside_the_configured_chain_is_not_trusted() {
        let directory = tempfile::tempdir().unwrap();
        let run_openssl = |arguments: String| {
            let common =
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1";
            let mut command = std::process::Command::new("openssl");
            command.args(common.split(' ')).args(arguments.split_whitespace());
            command.current_dir(&directory).output().is_ok_and(|output| output.status.success())
        };
        let create_chain = |name: &str| {
            run_openssl(format!("-subj /CN={name} -keyout {name}.key -out {name}.pem"))
                && run_openssl(format!(
                    "-subj /CN=host -CA {name}.pem -CAkey {name}.key -keyout host.key \
                     -addext basicConstraints=critical,CA:FALSE \
                     -addext subjectAltName=IP:127.0.0.1 -out {name}-host.pem"
                ))
        };
        if !create_chain("configured") || !create_chain("public") {
            let notice = "skipped the test of trust anchors: it needs OpenSSL 3";
            return writeln!(std::io::stderr(), "{notice}").unwrap();
        }
        let tls = Some((directory.path().join("configured.pem"), "unused".into()));
        restrict_issuers(&Guard { tls, ..Guard::default() }).unwrap();

        // As in Zenoh: the default provider, and built-in anchors beside the configured ones.
        let load =
            |name: &str| guard::certificates(&directory.path().join(name)).unwrap().remove(0);
        let mut anchors = rustls::RootCertStore::empty();
        anchors.add_parsable_certificates([load("configured.pem"), load("public.pem")]);
        #[allow(deprecated, reason = "Zenoh uses the default provider in this way")]
        let verifier = WebPkiServerVerifier::builder(anchors.into()).build().unwrap();
        let is_trusted = |name| {
            let server_name = "127.0.0.1".try_into().unwrap();
            verifier
                .verify_server_cert(&load(name), &[], &server_name, &[], UnixTime::now())
                .is_ok()
        };
        assert_eq!(["configured-host.pem", "public-host.pem"].map(is_trusted), [true, false]);
    }
}
