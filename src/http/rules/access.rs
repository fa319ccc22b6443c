//! Who may ask: `Require` and its sections, and the older `Order`, `Allow` and `Deny`.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Net};

use super::context::Context;

/// Those that `<Limit>` or `<LimitExcept>` names. The default is all.
#[derive(Clone, Default)]
pub struct Methods {
    names: Vec<String>,
    is_only: bool,
}

impl Methods {
    pub fn new(names: &[String], is_only: bool) -> Self {
        let names = names.iter().map(|name| name.to_ascii_uppercase());
        Self { names: names.map(|name| if name == "HEAD" { "GET".into() } else { name }).collect(), is_only }
    }

    fn include(&self, context: &Context) -> bool {
        let method = match context.request.head.method() {
            b"HEAD" => b"GET",
            method => method,
        };
        // Frameworks take `post` for `POST`.
        self.names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(method)) == self.is_only
    }
}

enum Test {
    Always(bool),
    Network(IpNet),
    Local,
    Secure,
    Variable(String, bool),
    Method(Methods),
}

impl Test {
    fn holds(&self, context: &Context) -> bool {
        let request = &context.request;
        match self {
            Self::Always(verdict) => *verdict,
            Self::Network(network) => request.ip().is_some_and(|ip| network.contains(&ip)),
            Self::Local => request.ip().is_some_and(|ip| ip.is_loopback() || request.client == request.origin.local.ip),
            Self::Secure => request.is_secure(),
            Self::Variable(name, is_set) => context.variable(name.as_bytes()).is_some() == *is_set,
            Self::Method(methods) => methods.include(context),
        }
    }
}

/// Reads `10.1.2.3`, `10.1`, `10.1.0.0/16`, `10.1.0.0/255.255.0.0` or the like in IPv6.
fn network(word: &str) -> Result<Test, String> {
    let masked = || {
        let (address, mask) = word.split_once('/')?;
        Ipv4Net::with_netmask(address.parse().ok()?, mask.parse().ok()?).ok()
    };
    let partial = || {
        let octets: Vec<u8> = word.trim_end_matches('.').split('.').map(str::parse).collect::<Result<_, _>>().ok()?;
        let mut address = [0; 4];
        address.get_mut(..octets.len())?.copy_from_slice(&octets);
        Ipv4Net::new(Ipv4Addr::from(address), 8 * octets.len() as u8).ok()
    };
    let whole = word.parse().ok().or_else(|| word.parse::<IpAddr>().ok().map(|ip| ip.to_canonical().into()));
    let network = whole.or_else(|| masked().or_else(partial).map(IpNet::V4));
    network.map(Test::Network).ok_or_else(|| format!("{word} is no IP address or network, and names are not looked up"))
}

fn without_comment(words: &[String]) -> &[String] {
    words.split(|word| word.starts_with('#')).next().unwrap_or_default()
}

pub struct Requirement {
    kind: Kind,
    is_negated: bool,
}

enum Kind {
    /// Any of the tests, for these methods.
    Line(Vec<Test>, Methods),
    All(Vec<Requirement>),
    Any(Vec<Requirement>),
}

impl Requirement {
    pub fn new(words: &[String], methods: &Methods) -> Result<Self, String> {
        let words = without_comment(words);
        let is_negated = words.first().is_some_and(|word| word.eq_ignore_ascii_case("not"));
        let (provider, rest) = words[usize::from(is_negated)..].split_first().ok_or("it names nobody")?;
        let tests = match (provider.to_ascii_lowercase().as_str(), rest) {
            ("all", [verdict]) if verdict.eq_ignore_ascii_case("granted") => vec![Test::Always(true)],
            ("all", [verdict]) if verdict.eq_ignore_ascii_case("denied") => vec![Test::Always(false)],
            ("all", _) => return Err("after all comes granted or denied".into()),
            ("ip", [_, ..]) => rest.iter().map(|word| network(word)).collect::<Result<_, _>>()?,
            ("env", [_, ..]) => rest.iter().map(|name| Test::Variable(name.clone(), true)).collect(),
            ("method", [_, ..]) => vec![Test::Method(Methods::new(rest, true))],
            ("local", _) => vec![Test::Local],
            ("ssl", _) => vec![Test::Secure],
            _ => return Err(format!("{provider} is not supported")),
        };
        Ok(Self { kind: Kind::Line(tests, methods.clone()), is_negated })
    }

    pub fn all(parts: Vec<Self>) -> Self {
        Self { kind: Kind::All(parts), is_negated: false }
    }

    pub fn any(parts: Vec<Self>) -> Self {
        Self { kind: Kind::Any(parts), is_negated: false }
    }

    pub fn none(parts: Vec<Self>) -> Self {
        Self { kind: Kind::Any(parts), is_negated: true }
    }

    pub fn is_negated(&self) -> bool {
        self.is_negated
    }

    fn applies(&self, context: &Context) -> bool {
        match &self.kind {
            Kind::Line(_, methods) => methods.include(context),
            Kind::All(parts) | Kind::Any(parts) => parts.iter().any(|part| part.applies(context)),
        }
    }

    /// None is neutral: a negated requirement can refuse, but never grant.
    fn verdict(&self, context: &Context) -> Option<bool> {
        let verdict = match &self.kind {
            Kind::Line(tests, _) => Some(tests.iter().any(|test| test.holds(context))),
            Kind::All(parts) => {
                let verdict = |part: &Self| if part.applies(context) { part.verdict(context) } else { Some(true) };
                parts.iter().filter_map(verdict).min()
            }
            Kind::Any(parts) => Self::best(parts, context),
        };
        if self.is_negated { verdict.filter(|&is_granted| is_granted).map(|_| false) } else { verdict }
    }

    fn best(parts: &[Self], context: &Context) -> Option<bool> {
        parts.iter().filter(|part| part.applies(context)).filter_map(|part| part.verdict(context)).max()
    }

    /// Returns true if any of a section's requirements grants the request, or none is for its method.
    pub fn grant(all: &[Self], context: &Context) -> bool {
        !all.iter().any(|part| part.applies(context)) || Self::best(all, context) == Some(true)
    }
}

/// The directives of Apache 2.2.
#[derive(Default)]
pub struct Hosts {
    /// True for `Allow,Deny`.
    orders: Vec<(bool, Methods)>,
    allowed: Vec<(Test, Methods)>,
    denied: Vec<(Test, Methods)>,
    /// `Satisfy Any`: either these or the requirements are enough.
    pub is_enough: bool,
}

impl Hosts {
    pub fn add(&mut self, name: &str, words: &[String], methods: &Methods) -> Result<(), String> {
        let words = without_comment(words);
        match (name, words.concat().to_ascii_lowercase().as_str()) {
            ("order", "deny,allow") => self.orders.push((false, methods.clone())),
            ("order", "allow,deny" | "mutual-failure") => self.orders.push((true, methods.clone())),
            ("order", _) => return Err("it takes Allow,Deny or Deny,Allow".into()),
            ("satisfy", how @ ("any" | "all")) => self.is_enough = how == "any",
            ("satisfy", _) => return Err("it takes Any or All".into()),
            _ if words.len() < 2 || !words[0].eq_ignore_ascii_case("from") => {
                return Err("it takes from, and then all or addresses".into());
            }
            _ => {
                let list = if name == "allow" { &mut self.allowed } else { &mut self.denied };
                for word in &words[1..] {
                    list.push((Self::host(word)?, methods.clone()));
                }
            }
        }
        Ok(())
    }

    fn host(word: &str) -> Result<Test, String> {
        let word = word.trim_end_matches(',').to_ascii_lowercase();
        match (word.as_str(), word.strip_prefix("env=")) {
            ("all", _) => Ok(Test::Always(true)),
            // An idiom that works under Apache since no host has that name.
            ("none", _) => Ok(Test::Always(false)),
            ("localhost", _) => Ok(Test::Local),
            (_, Some(name)) => Ok(Test::Variable(name.trim_start_matches('!').into(), !name.starts_with('!'))),
            _ => network(&word),
        }
    }

    pub fn grant(&self, context: &Context) -> bool {
        let lists = |list: &[(Test, Methods)]| list.iter().any(|it| it.1.include(context) && it.0.holds(context));
        match self.orders.iter().rfind(|order| order.1.include(context)) {
            Some((true, _)) => lists(&self.allowed) && !lists(&self.denied),
            _ => lists(&self.allowed) || !lists(&self.denied),
        }
    }

    pub fn has_allowed(&self) -> bool {
        !self.allowed.is_empty()
    }
}
