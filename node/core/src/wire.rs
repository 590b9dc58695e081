//! What hosts say to each other, in postcard encoding. The order of fields and variants is the format: a change here
//! needs a new [`PROTOCOL`] and the same change in the Wireshark dissector.

use caravan_promotion::Board;
use caravan_promotion::message::Message;
use caravan_ssme::Token;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::HostId;

/// The format's name and version, which is also the connections' ALPN.
pub const PROTOCOL: &[u8] = b"caravan/1";

/// The longest encoded message that a host accepts.
pub const MAX_LEN: usize = 1 << 20;

const ENCODABLE: &str = "messages hold only lists of known length";

/// Broadcast to whoever is in range.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Beacon {
    pub from: HostId,
    /// The sender's clock, in microseconds.
    pub clock: u64,
    /// The hosts that the sender hears, in order of id.
    pub hears: Vec<Heard>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Heard {
    pub host: HostId,
    pub connected: bool,
}

/// Sent to one neighbour, on its one ordered stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Frame {
    Token {
        /// Numbers the sender's hops, for the acknowledgement.
        seq: u32,
        /// After this time on the receiver's clock, in microseconds, the token is void.
        expires: Option<u64>,
        token: Box<Token>,
        board: Board,
    },
    Ack {
        seq: u32,
    },
    Compact(Box<Message>),
}

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("malformed message: {0}")]
    Malformed(#[from] postcard::Error),
    #[error("malformed message: {0} bytes are left over")]
    LeftOver(usize),
}

/// Appends the message to `buffer`.
pub fn encode(message: &impl Serialize, buffer: Vec<u8>) -> Vec<u8> {
    postcard::to_extend(message, buffer).expect(ENCODABLE)
}

pub fn encoded_len(message: &impl Serialize) -> usize {
    postcard::serialize_with_flavor(message, postcard::ser_flavors::Size::default()).expect(ENCODABLE)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    match postcard::take_from_bytes(bytes)? {
        (message, []) => Ok(message),
        (_, rest) => Err(DecodeError::LeftOver(rest.len())),
    }
}
