//! Where a request comes from: the ends of its connection, and the client that trusted proxies name.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use ipnet::IpNet;

use super::fields::Fields;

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

#[derive(Clone, Copy)]
pub struct Origin {
    pub peer: Address,
    pub local: Address,
    pub tls: bool,
    /// Whether the peer is a trusted proxy.
    pub proxied: bool,
}

#[derive(Default)]
pub struct Proxies {
    networks: Vec<IpNet>,
    unix: bool,
}

impl Proxies {
    /// Takes an address, a network such as `10.0.0.0/8`, or `unix`. False for anything else.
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

    /// Each proxy appends its own peer, so the client is the last that is no proxy. It wrote what comes before.
    pub fn client(&self, origin: &Origin, request: Fields) -> [u8; 16] {
        let mut client = origin.peer.ip;
        if origin.proxied {
            for hop in request.items("x-forwarded-for").collect::<Vec<_>>().into_iter().rev() {
                let hop = str::from_utf8(hop).unwrap_or_default();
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
