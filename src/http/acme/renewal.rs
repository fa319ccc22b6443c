//! Gets a domain's certificate, and gets it again once two thirds of its life have passed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use instant_acme::{
    Account, AuthorizationStatus, ChallengeType, Identifier, NewAccount, NewOrder, Order, OrderStatus, Problem,
    RetryPolicy,
};
use yasna::tags::TAG_UTCTIME;
use yasna::{ASN1Result, BERReader};

use super::client::Client;
use super::feed::Feed;
use super::store::Store;
use crate::http::tls;

const ACCOUNT: &str = "account.json";
const RETRIES: RetryPolicy = RetryPolicy::new().backoff(1.5).timeout(Duration::from_secs(90));

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Prepares the state directory, and returns the path of a feed that has its certificates.
pub fn open(state: &Path, authority: &str, domains: &[String]) -> Result<PathBuf, String> {
    let store = Store::open(state, authority)?;
    let failure = |error| format!("Cannot hand certificates to the workers: {error}");
    let path = Feed::create().map_err(failure)?;
    let feed = Feed::open(&path).map_err(failure)?;
    for domain in domains {
        if let Some(pem) = store.read(&format!("{domain}.pem"))? {
            feed.add_certificate(domain, &pem).map_err(failure)?;
        }
    }
    Ok(path)
}

pub struct Renewal<'a> {
    pub state: &'a Path,
    /// The URL of its directory.
    pub authority: &'a str,
    pub email: Option<&'a str>,
    pub feed: &'a Path,
    pub domain: &'a str,
}

impl Renewal<'_> {
    /// Returns the Unix time at which the certificate is due again, and true if it is new.
    pub fn run(&self) -> Outcome<(i64, bool)> {
        let (store, feed) = (Store::open(self.state, self.authority)?, Feed::open(self.feed)?);
        let (_lock, name) = (store.lock()?, format!("{}.pem", self.domain));
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs() as i64;
        // A damaged file is replaced like one that is due.
        let stored = store.read(&name)?.and_then(|pem| Some((due(&pem).ok()?, pem)));
        if let Some((due, pem)) = stored.filter(|stored| stored.0 > now) {
            feed.add_certificate(self.domain, &pem)?;
            return Ok((due, false));
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        let pem = runtime.block_on(self.order(&store, &feed))?;
        let due = due(&pem)?;
        feed.add_certificate(self.domain, &pem)?;
        store.write(&name, &pem)?;
        Ok((due, true))
    }

    async fn order(&self, store: &Store, feed: &Feed) -> Outcome<String> {
        let names = [Identifier::Dns(self.domain.into())];
        let mut order = match self.account(store, store.read(ACCOUNT)?).await?.new_order(&NewOrder::new(&names)).await {
            Err(instant_acme::Error::Api(problem))
                if problem.r#type.as_ref().is_some_and(|it| it.ends_with(":accountDoesNotExist")) =>
            {
                self.account(store, None).await?.new_order(&NewOrder::new(&names)).await?
            }
            order => order?,
        };
        let mut authorizations = order.authorizations();
        while let Some(authorization) = authorizations.next().await {
            let mut authorization = authorization?;
            if authorization.status == AuthorizationStatus::Pending {
                let mut challenge =
                    authorization.challenge(ChallengeType::Http01).ok_or("it offers no http-01 challenge")?;
                feed.add_challenge(&challenge.token, challenge.key_authorization().as_str())?;
                match challenge.set_ready().await {
                    // An authority may have tried the challenge, and failed, before it answers.
                    Err(instant_acme::Error::Api(Problem { detail: Some(why), .. })) => return Err(with_hint(&why)),
                    other => other?,
                }
            }
        }
        if !order.poll_ready(&RETRIES).await.is_ok_and(|status| status == OrderStatus::Ready) {
            let why = why_refused(&mut order).await.unwrap_or_else(|| "it has not checked the domain in time".into());
            return Err(with_hint(&why));
        }
        let key = order.finalize().await?;
        Ok(key + &order.poll_certificate(&RETRIES).await?)
    }

    async fn account(&self, store: &Store, stored: Option<String>) -> Outcome<Account> {
        let builder = Account::builder_with_http(Box::new(Client::new()?));
        if let Some(credentials) = stored.and_then(|text| serde_json::from_str(&text).ok()) {
            return Ok(builder.from_credentials(credentials).await?);
        }
        let email = self.email.map(|email| format!("mailto:{email}"));
        let contact: Vec<&str> = email.iter().map(String::as_str).collect();
        let wanted = NewAccount { contact: &contact, terms_of_service_agreed: true, only_return_existing: false };
        let (account, credentials) = builder.create(&wanted, self.authority.into(), None).await?;
        store.write(ACCOUNT, &serde_json::to_string(&credentials)?)?;
        Ok(account)
    }
}

async fn why_refused(order: &mut Order) -> Option<String> {
    let mut authorizations = order.authorizations();
    let mut authorization = authorizations.next().await?.ok()?;
    authorization.refresh().await.ok()?.challenges.iter().find_map(|challenge| challenge.error.as_ref()?.detail.clone())
}

fn with_hint(why: &str) -> Box<dyn Error> {
    format!("{why}. Does the name lead to this server, and is port 80 open?").into()
}

fn due(pem: &str) -> Outcome<i64> {
    let pair = tls::of_pem(pem, "the certificate", pem, "the certificate's file")?;
    // The validity is the fifth field of the first.
    let validity = nth(&nth(&pair.cert[0], 0)?, 4)?;
    let (start, end) =
        yasna::parse_der(&validity, |it| it.read_sequence(|it| Ok((time(it.next())?, time(it.next())?))))?;
    Ok(start + (end - start) * 2 / 3)
}

fn nth(sequence: &[u8], index: usize) -> Outcome<Vec<u8>> {
    let fields = yasna::parse_der(sequence, |reader| reader.collect_sequence_of(|field| field.read_der()))?;
    Ok(fields.into_iter().nth(index).ok_or("the certificate lacks a field")?)
}

fn time(reader: BERReader) -> ASN1Result<i64> {
    Ok(if reader.lookahead_tag()? == TAG_UTCTIME {
        reader.read_utctime()?.datetime().unix_timestamp()
    } else {
        reader.read_generalized_time()?.datetime().unix_timestamp()
    })
}
