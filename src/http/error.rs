//! Why the server answers a request with an error, or cuts its reply. The access log shows the name.

use super::disk::Fault;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Error {
    InvalidRequestLine,
    InvalidHeader,
    InvalidTarget,
    /// Host is missing, or is no name or address.
    InvalidHost,
    /// A header that frames the body or names the host has come twice.
    DuplicateHeader,
    InvalidContentLength,
    /// Transfer-Encoding has come with Content-Length, or over HTTP/1.0.
    AmbiguousLength,
    InvalidChunk,
    ChunkMetadataTooLarge,
    IncompleteBody,
    InvalidWebSocketHandshake,
    FileForbidden,
    FileNotFound,
    HeadTimeout,
    BodyTimeout,
    BodyTooLarge,
    TargetTooLong,
    UnsupportedExpectation,
    WebSocketRequired,
    HeadTooLarge,
    TooManyHeaders,
    /// The host has released the request before its reply was complete.
    UnfinishedReply,
    WrongReplyLength,
    FileReadFailed,
    UnsupportedMethod,
    UnsupportedTransferEncoding,
    FileUnavailable,
    QueueFull,
    QueueTimeout,
    TooManyLongLived,
    HandlerTimeout,
    /// The host has chosen this status, and logs the reason itself.
    FromHost(u16),
}

impl Error {
    pub fn status(self) -> u16 {
        match self {
            Self::InvalidRequestLine
            | Self::InvalidHeader
            | Self::InvalidTarget
            | Self::InvalidHost
            | Self::DuplicateHeader
            | Self::InvalidContentLength
            | Self::AmbiguousLength
            | Self::InvalidChunk
            | Self::ChunkMetadataTooLarge
            | Self::IncompleteBody
            | Self::InvalidWebSocketHandshake => 400,
            Self::FileForbidden => 403,
            Self::FileNotFound => 404,
            Self::HeadTimeout | Self::BodyTimeout => 408,
            Self::BodyTooLarge => 413,
            Self::TargetTooLong => 414,
            Self::UnsupportedExpectation => 417,
            Self::WebSocketRequired => 426,
            Self::HeadTooLarge | Self::TooManyHeaders => 431,
            Self::UnfinishedReply | Self::WrongReplyLength | Self::FileReadFailed => 500,
            Self::UnsupportedMethod | Self::UnsupportedTransferEncoding => 501,
            Self::FileUnavailable | Self::QueueFull | Self::QueueTimeout | Self::TooManyLongLived => 503,
            Self::HandlerTimeout => 504,
            Self::FromHost(status) => status,
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Missing => Self::FileNotFound,
            Fault::Forbidden => Self::FileForbidden,
            Fault::Unavailable => Self::FileUnavailable,
        }
    }
}
