//! The answer to a request that should open a WebSocket.

use tungstenite::handshake::derive_accept_key;

use crate::http::error::Error;
use crate::http::head::{Head, Version};
use crate::http::reply::Reply;

/// Makes `reply` the 101, unless the request is to be refused.
pub fn accept(request: &Head, reply: &mut Reply) -> Result<(), Error> {
    let fields = request.fields();
    if request.version != Version::Http11
        || !fields.has_item("upgrade", "websocket")
        || !fields.has_item("connection", "upgrade")
        || fields.get("sec-websocket-version") != Some(b"13")
    {
        return Err(Error::WebSocketRequired);
    }
    // Sixteen bytes in Base64.
    let key = fields.get("sec-websocket-key").filter(|key| key.len() == 24 && key.ends_with(b"=="));
    let key = key.filter(|_| request.method() == b"GET").ok_or(Error::InvalidWebSocketHandshake)?;
    reply.set_status(101);
    reply.length = None;
    reply.put_default("Upgrade", "websocket");
    reply.put("Sec-WebSocket-Accept", derive_accept_key(key));
    Ok(())
}
