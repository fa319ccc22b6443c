//! Where a request comes from: the ends of its connection, and the client that trusted proxies name.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use ipnet::IpNet;
use smallvec::SmallVec;

use super::fields::{Fields, is};

/// An IPv4 address is mapped into IPv6. All zeroes stand for an end of a Unix socket.
#[derive(Clone, Copy, Default)]
pub struct Address {
    pub ip: [u8; 16],
    pub port: u16,
}

impl Address {
    pub fn of(address: Option<SocketAddr>) -> Self {
        address.map_or_else(Self::default, |address| Self { ip: mapped(address.ip()), port: address.port() })
    }
}

fn mapped(ip: IpAddr) -> [u8; 16] {
    match ip {
        IpAddr::V4(ip) => ip.to_ipv6_mapped().octets(),
        IpAddr::V6(ip) => ip.octets(),
    }
}

pub fn ip(octets: [u8; 16]) -> Option<IpAddr> {
    (octets != [0; 16]).then(|| Ipv6Addr::from(octets).to_canonical())
}

/// Returns the usual text of an address, or None for an end of a Unix socket.
pub fn ip_text(octets: [u8; 16]) -> Option<SmallVec<[u8; 16]>> {
    match ip(octets)? {
        // `Display` takes several times as long.
        IpAddr::V4(ip) => {
            let mut text = SmallVec::new();
            for octet in ip.octets() {
                text.extend_from_slice(itoa::Buffer::new().format(octet).as_bytes());
                text.push(b'.');
            }
            text.pop();
            Some(text)
        }
        ip => Some(ip.to_string().into_bytes().into()),
    }
}

#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub peer: Address,
    pub local: Address,
    pub tls: bool,
    /// True if the peer is a trusted proxy.
    pub proxied: bool,
}

impl Origin {
    /// Returns true if the client speaks TLS, to the server or to a trusted proxy.
    pub fn is_secure(&self, request: Fields) -> bool {
        match self.proxied.then(|| request.items("x-forwarded-proto").last()).flatten() {
            Some(scheme) if is(scheme, "https") || is(scheme, "wss") => true,
            Some(scheme) if is(scheme, "http") || is(scheme, "ws") => false,
            _ => self.tls,
        }
    }
}

#[derive(Default)]
pub struct Proxies {
    networks: Vec<IpNet>,
    unix: bool,
}

impl Proxies {
    /// Takes an address, a network such as `10.0.0.0/8`, or `unix`. Returns false for anything else.
    pub fn add(&mut self, text: &str) -> bool {
        let network =
            text.parse::<IpNet>().ok().or_else(|| text.parse::<IpAddr>().ok().map(|ip| ip.to_canonical().into()));
        self.networks.extend(network);
        self.unix |= text == "unix";
        network.is_some() || text == "unix"
    }

    pub fn trust(&self, octets: [u8; 16]) -> bool {
        ip(octets).map_or(self.unix, |ip| self.networks.iter().any(|network| network.contains(&ip)))
    }

    /// Returns the client's address: the last hop that is no trusted proxy. The client wrote the hops before it.
    pub fn client(&self, origin: &Origin, request: Fields) -> [u8; 16] {
        let mut client = origin.peer.ip;
        if origin.proxied {
            for hop in request.items("x-forwarded-for").collect::<Vec<_>>().into_iter().rev() {
                let hop = str::from_utf8(hop).unwrap_or_default();
                let hop = hop.strip_prefix('[').and_then(|hop| hop.strip_suffix(']')).unwrap_or(hop);
                let Ok(ip) = hop.parse().or_else(|_| hop.parse::<SocketAddr>().map(|address| address.ip())) else {
                    break;
                };
                client = mapped(ip);
                if ip.to_canonical().is_unspecified() || !self.trust(client) {
                    break;
                }
            }
        }
        client
    }
}
