//! The TLS configuration for a certificate and its key, or a sentence that says what is wrong with them.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{Error, InconsistentKeys, NamedGroup, ServerConfig};

/// Both files are PEM, and may be the same.
pub fn configure(certificate: &Path, key: &Path) -> Result<Arc<ServerConfig>, String> {
    let read = |path: &Path| {
        let text = fs::read(path).map_err(|error| format!("Cannot read {}: {error}", path.display()))?;
        Ok::<_, String>(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).to_vec())
    };
    let (chain_text, key_text) = (read(certificate)?, read(key)?);
    let (certificate, key) = (certificate.display(), key.display());

    let chain = CertificateDer::pem_slice_iter(&chain_text).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    if chain.is_empty() {
        return Err(format!("{certificate} holds no certificate in PEM form"));
    }
    let markers = ["BEGIN ENCRYPTED", "4,ENCRYPTED"];
    if markers.iter().any(|marker| memchr::memmem::find(&key_text, marker.as_bytes()).is_some()) {
        return Err(format!("The key in {key} has a passphrase. Remove it with `openssl pkey`"));
    }
    let secret = PrivateKeyDer::from_pem_slice(&key_text).map_err(|_| format!("{key} holds no key in PEM form"))?;

    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone")]
    let mut provider = rustls::crypto::ring::default_provider();
    // rustls would prefer it, at the price of a round trip and four times the CPU. Every client has P-256.
    provider.kx_groups.retain(|group| group.name() != NamedGroup::secp384r1);
    let builder = ServerConfig::builder_with_provider(Arc::new(provider));
    let builder = builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    let mut config = builder.with_no_client_auth().with_single_cert(chain, secret).map_err(|error| match error {
        Error::InconsistentKeys(InconsistentKeys::KeyMismatch) => {
            format!("The key in {key} does not match the first certificate in {certificate}")
        }
        Error::InvalidCertificate(why) => format!("The certificate in {certificate} cannot be used: {why}"),
        _ => format!("The key in {key} is not RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519"),
    })?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec(), b"http/1.0".to_vec()];
    Ok(Arc::new(config))
}
