//! The HTTP client of the ACME library. It blocks, and trusts the system's authorities or those of `SSL_CERT_FILE`.

use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use instant_acme::{BodyWrapper, BytesResponse, Error, HttpClient};
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Client(Agent);

impl Client {
    pub fn new() -> Result<Self, String> {
        let found = rustls_native_certs::load_native_certs().certs;
        if found.is_empty() {
            return Err("this system trusts no authority. Install ca-certificates, or set SSL_CERT_FILE".into());
        }
        let roots: Vec<_> = found.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().root_certs(RootCerts::from(roots)).unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder().tls_config(tls.build()).https_only(true).http_status_as_error(false);
        Ok(Self(config.timeout_global(Some(PATIENCE)).build().into()))
    }
}

impl HttpClient for Client {
    fn request(
        &self,
        request: http::Request<BodyWrapper<Bytes>>,
    ) -> Pin<Box<dyn Future<Output = Result<BytesResponse, Error>> + Send>> {
        let agent = self.0.clone();
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let body = body.collect().await.map_err(|error| Error::Other(error.into()))?.to_bytes();
            let reply = match &body[..] {
                [] => agent.run(http::Request::from_parts(head, ())),
                body => agent.run(http::Request::from_parts(head, body)),
            };
            let (parts, mut body) = reply.map_err(|error| Error::Other(error.into()))?.into_parts();
            let body = body.read_to_vec().map_err(|error| Error::Other(error.into()))?;
            Ok(BytesResponse { parts, body: Box::new(Bytes::from(body)) })
        })
    }
}
