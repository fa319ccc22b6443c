//! Which certificate a client gets: the one for the name that it asks for (SNI), or else the first.

use std::fmt;
use std::sync::Arc;

use rustls::client::verify_server_name;
use rustls::pki_types::ServerName;
use rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use rustls::{NamedGroup, ServerConfig};

use super::pair::Pair;

/// Gives the certificates that may change while the server runs.
type Current = Box<dyn Fn() -> Vec<Pair> + Send + Sync>;

struct Choice {
    fixed: Vec<Pair>,
    current: Current,
}

impl fmt::Debug for Choice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Choice")
    }
}

fn is_for(pair: &Pair, name: &ServerName) -> bool {
    let certificate = pair.cert.first().and_then(|first| ParsedCertificate::try_from(first).ok());
    certificate.is_some_and(|certificate| verify_server_name(&certificate, name).is_ok())
}

impl ResolvesServerCert for Choice {
    fn resolve(&self, hello: ClientHello) -> Option<Pair> {
        let current = (self.current)();
        let all = self.fixed.iter().chain(&current);
        let mut usable = all.filter(|pair| pair.key.choose_scheme(hello.signature_schemes()).is_some());
        let name = hello.server_name().filter(|_| self.fixed.len() + current.len() > 1);
        let name = name.and_then(|name| ServerName::try_from(name).ok());
        name.and_then(|name| usable.clone().find(|pair| is_for(pair, &name))).or_else(|| usable.next()).cloned()
    }
}

pub fn configure(fixed: Vec<Pair>, current: Current) -> Result<Arc<ServerConfig>, String> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone")]
    let mut provider = rustls::crypto::ring::default_provider();
    // rustls would prefer it, at the price of a round trip and four times the CPU. Every client has P-256.
    provider.kx_groups.retain(|group| group.name() != NamedGroup::secp384r1);
    let builder = ServerConfig::builder_with_provider(Arc::new(provider));
    let builder = builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    let mut config = builder.with_no_client_auth().with_cert_resolver(Arc::new(Choice { fixed, current }));
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec(), b"http/1.0".to_vec()];
    Ok(Arc::new(config))
}
