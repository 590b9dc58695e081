//! The one module that speaks netlink: rtnetlink's messages, sent in batches over a blocking socket.

mod interfaces;
mod tc;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

pub(super) use interfaces::Interface;
use rtnetlink::packet_core::{
    ErrorMessage, NLM_F_ACK, NLM_F_CREATE, NLM_F_EXCL, NLM_F_REQUEST, NetlinkHeader, NetlinkMessage, NetlinkPayload,
    NlasIterator,
};
use rtnetlink::packet_route::RouteNetlinkMessage;
use rtnetlink::sys::Socket;
use rtnetlink::sys::protocols::NETLINK_ROUTE;
pub(super) use tc::{Filter, Handle, Qdisc, Rule};

/// Small enough that a batch's errors, were every request to fail, could be read back.
const BATCH_BYTES: usize = 32 << 10;
const NEW: u16 = NLM_F_CREATE | NLM_F_EXCL;

#[derive(Debug, thiserror::Error)]
#[error("cannot {action}: {cause}{}", detail.as_ref().map(|detail| format!(" ({detail})")).unwrap_or_default())]
pub struct Error {
    action: &'static str,
    cause: io::Error,
    /// The kernel's own words.
    detail: Option<String>,
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self { action: "talk to the kernel over netlink", cause, detail: None }
    }
}

/// Requests to the network namespace in which it was opened. They take effect, in order, at [`Self::flush`].
pub(super) struct Netlink {
    socket: Socket,
    batches: Vec<Vec<u8>>,
    /// What each waiting request is for. Its index is the request's sequence number.
    actions: Vec<&'static str>,
}

impl Netlink {
    pub(super) fn open() -> Result<Self, Error> {
        let socket = Socket::new(NETLINK_ROUTE)?;
        socket.set_cap_ack(true)?;
        socket.set_ext_ack(true)?;
        Ok(Self { socket, batches: Vec::new(), actions: Vec::new() })
    }

    /// Sends the waiting requests, and returns the first failure.
    pub(super) fn flush(&mut self) -> Result<(), Error> {
        self.exchange().map(drop)
    }

    fn request(&mut self, action: &'static str, flags: u16, message: RouteNetlinkMessage) {
        if self.batches.last().is_none_or(|batch| batch.len() >= BATCH_BYTES) {
            self.batches.push(Vec::new());
        }
        let batch = self.batches.last_mut().expect("just made sure of one");
        append(batch, self.actions.len() as u32, flags, message.into());
        self.actions.push(action);
    }

    /// As [`Self::flush`], and returns the last answer to a query.
    fn exchange(&mut self) -> Result<Option<RouteNetlinkMessage>, Error> {
        let actions = std::mem::take(&mut self.actions);
        let (mut answer, mut failure) = (None, None);
        let mut reply = Vec::with_capacity(8 << 10);
        for mut batch in std::mem::take(&mut self.batches) {
            // Failures are always reported, so one acknowledgement at the end stands for the whole batch.
            append(&mut batch, u32::MAX, NLM_F_ACK, NetlinkPayload::Noop);
            self.socket.send(&batch, 0)?;
            loop {
                reply.clear();
                self.socket.recv(&mut reply, 0)?;
                let message = NetlinkMessage::deserialize(&reply).map_err(io::Error::other)?;
                match (actions.get(message.header.sequence_number as usize), message.payload) {
                    (None, _) => break,
                    (Some(action), NetlinkPayload::Error(error)) if error.code.is_some() => {
                        failure.get_or_insert_with(|| Error { action, cause: error.to_io(), detail: detail(&error) });
                    }
                    (Some(_), NetlinkPayload::InnerMessage(inner)) => answer = Some(inner),
                    _ => {}
                }
            }
            if let Some(failure) = failure {
                return Err(failure);
            }
        }
        Ok(answer)
    }
}

impl AsFd for Netlink {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

fn append(batch: &mut Vec<u8>, sequence_number: u32, flags: u16, payload: NetlinkPayload<RouteNetlinkMessage>) {
    let mut header = NetlinkHeader::default();
    (header.flags, header.sequence_number) = (NLM_F_REQUEST | flags, sequence_number);
    let mut message = NetlinkMessage::new(header, payload);
    message.finalize();
    let start = batch.len();
    batch.resize(start + (message.header.length as usize).next_multiple_of(4), 0);
    message.serialize(&mut batch[start..]);
}

/// The text of an extended acknowledgement, which follows the failed request's header.
fn detail(error: &ErrorMessage) -> Option<String> {
    const HEADER_LEN: usize = 16;
    const NLMSGERR_ATTR_MSG: u16 = 1;
    let text =
        NlasIterator::new(error.header.get(HEADER_LEN..)?).flatten().find(|nla| nla.kind() == NLMSGERR_ATTR_MSG)?;
    Some(String::from_utf8_lossy(text.value()).trim_end_matches('\0').to_owned())
}
