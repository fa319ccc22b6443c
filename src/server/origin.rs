//! `phasync\ext\Origin`: where a request has come from. The library's `Request` and `$_SERVER` both read it.

use std::cell::Cell;

use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::flags::{DataType, MethodFlags};
use ext_php_rs::types::Zval;

use crate::engine::data::string;
use crate::engine::exception::{Kind, throw};
use crate::engine::{Call, Native, Object, Php, Result, handler, module};
use crate::http::{Address, RequestView, ip_text};

/// The default is that of a request over a Unix socket.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub peer: Address,
    pub local: Address,
    /// The IP address of the peer, or of the client that a trusted proxy names.
    pub client: [u8; 16],
    pub is_proxied: bool,
    /// True if the client speaks TLS, to the server or to a trusted proxy.
    pub is_secure: bool,
}

type Wrapped = Native<Cell<Origin>>;

impl Origin {
    fn of(request: RequestView) -> Self {
        let (origin, client, is_secure) = (request.origin, request.client, request.is_secure());
        Self { peer: origin.peer, local: origin.local, client, is_proxied: origin.proxied, is_secure }
    }

    /// Returns the default unless the argument is an `Origin`.
    pub fn argument(call: Call, number: u32) -> Self {
        Self::inside(call.object(number))
    }

    fn inside(object: Option<Object>) -> Self {
        object.and_then(Wrapped::new).map_or_else(Self::default, |it| it.state().get())
    }
}

/// Makes the objects for a server's requests, and uses again those that no request holds any more.
pub struct Origins {
    sample: Wrapped,
    /// The last two, since the library still holds a request while it asks for the next.
    recent: [Option<Object>; 2],
}

impl Origins {
    pub fn new(sample: Object) -> Option<Self> {
        Some(Self { sample: Wrapped::new(sample)?, recent: [None, None] })
    }

    #[inline]
    pub fn make(&mut self, request: RequestView) -> Zval {
        self.recent.swap(0, 1);
        let unused = self.recent[0].take().and_then(Object::release_if_shared).and_then(Wrapped::new);
        let wrapped = unused.unwrap_or_else(|| self.sample.sibling(Cell::default()));
        wrapped.state().set(Origin::of(request));
        self.recent[0].insert(wrapped.into_object()).to_zval()
    }
}

pub fn declare() -> ext_php_rs::error::Result<()> {
    let method = |name, handler, returns| FunctionBuilder::new(name, handler).returns(returns, false, false);
    let methods = [
        FunctionBuilder::constructor(handler!(construct)),
        method("client", handler!(client), DataType::Mixed),
        method("peer", handler!(peer), DataType::Mixed),
        method("local", handler!(local), DataType::Mixed),
        method("isProxied", handler!(is_proxied), DataType::Bool),
        method("isSecure", handler!(is_secure), DataType::Bool),
    ];
    let class = ClassBuilder::new("phasync\\ext\\Origin");
    module::declare_native(methods.into_iter().fold(class, |class, method| class.method(method, MethodFlags::Public)))
}

fn construct(php: &mut Php, call: Call) -> Result {
    let this = call.this().filter(|this| Wrapped::new(this.clone()).is_none());
    let this = this.ok_or_else(|| throw(php, Kind::Error, "An Origin's __construct() cannot be called twice"))?;
    Wrapped::attach(&this, Cell::default(), []);
    Ok(())
}

fn client(php: &mut Php, call: Call) -> Result<Zval> {
    Ok(ip_text(Origin::inside(call.this()).client).map_or_else(Zval::new, |text| string(php, [&text])))
}

fn peer(php: &mut Php, call: Call) -> Result<Zval> {
    Ok(text_of(php, Origin::inside(call.this()).peer))
}

fn local(php: &mut Php, call: Call) -> Result<Zval> {
    Ok(text_of(php, Origin::inside(call.this()).local))
}

fn text_of(php: &Php, address: Address) -> Zval {
    let Some(ip) = ip_text(address.ip) else { return Zval::new() };
    let (open, close): (&[u8], &[u8]) = if ip.contains(&b':') { (b"[", b"]:") } else { (b"", b":") };
    string(php, [open, &ip, close, itoa::Buffer::new().format(address.port).as_bytes()])
}

fn is_proxied(_: &mut Php, call: Call) -> Result<bool> {
    Ok(Origin::inside(call.this()).is_proxied)
}

fn is_secure(_: &mut Php, call: Call) -> Result<bool> {
    Ok(Origin::inside(call.this()).is_secure)
}
