//! A certificate with its chain and its key, or a sentence that says what is wrong with them.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

pub type Pair = Arc<CertifiedKey>;

/// The identifier of a prime field, with which a curve's explicit parameters start.
const PRIME_FIELD: &[u8] = b"\x06\x07\x2a\x86\x48\xce\x3d\x01\x01";

/// Both files are PEM, and may be the same.
pub fn read(certificate: &Path, key: &Path) -> Result<Pair, String> {
    let read = |path: &Path| {
        let text = fs::read(path).map_err(|error| format!("Cannot read {}: {error}", path.display()))?;
        // Without its zeroes, UTF-16 is ASCII.
        Ok::<String, String>(text.into_iter().filter(|byte| (1..128).contains(byte)).map(char::from).collect())
    };
    of_pem(&read(certificate)?, &certificate.display().to_string(), &read(key)?, &key.display().to_string())
}

/// `certificate` and `key` name the two texts in a message.
pub fn of_pem(chain_text: &str, certificate: &str, key_text: &str, key: &str) -> Result<Pair, String> {
    let chain = CertificateDer::pem_slice_iter(tidy(chain_text).as_bytes()).collect::<Result<Vec<_>, _>>();
    let begun = chain_text.matches("BEGIN CERTIFICATE-").count().max(chain_text.matches("END CERTIFICATE-").count());
    let chain = chain.ok().filter(|chain| chain.len() == begun);
    let chain = chain.ok_or_else(|| format!("A certificate in {certificate} is damaged or cut short"))?;
    let first = chain.first().ok_or_else(|| format!("{certificate} holds no certificate in PEM form"))?;
    if ["BEGIN ENCRYPTED", "4,ENCRYPTED"].iter().any(|marker| key_text.contains(marker)) {
        return Err(format!("The key in {key} has a passphrase. Remove it with `openssl pkey`"));
    }
    let secret = PrivateKeyDer::from_pem_slice(tidy(key_text).as_bytes());
    let secret = secret.map_err(|_| format!("{key} holds no key in PEM form"))?;
    let holds = |whole: &[u8], part: &[u8]| memchr::memmem::find(whole, part).is_some();
    if holds(secret.secret_der(), PRIME_FIELD) {
        return Err(format!(
            "The key in {key} spells out its curve, which clients refuse. Convert it with \
             `openssl ec -param_enc named_curve -in {key} -out new.key`, and get a certificate for the new file"
        ));
    }
    let signer = any_supported_type(&secret).map_err(|_| {
        format!("The key in {key} is not RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519")
    })?;
    // By its bytes, since the library's own comparison cannot read a certificate of X.509 version 1.
    if signer.public_key().is_some_and(|public| !holds(first, &public)) {
        return Err(format!("The key in {key} does not match the first certificate in {certificate}"));
    }
    Ok(Arc::new(CertifiedKey::new(chain, signer)))
}

/// Puts each marker on a line of its own and drops the spaces in between, however the blocks were joined or indented.
fn tidy(text: &str) -> String {
    let mut pem = String::new();
    for block in text.split("-----BEGIN ").skip(1) {
        if let Some((label, (body, _))) =
            block.split_once("-----").and_then(|it| Some((it.0, it.1.split_once("-----END ")?)))
        {
            let body: String = body.split_whitespace().collect();
            pem += &format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n");
        }
    }
    pem
}
