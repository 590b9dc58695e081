//! Beacons on the air: UDP broadcasts, signed so that only the network's own hosts are heard.

use std::io;
use std::net::SocketAddr;

use caravan_core::wire::{self, Beacon};
use ring::{digest, hmac};
use socket2::{Domain, Socket, Type};
use tokio::net::UdpSocket;
use tracing::{debug, warn};

const SIGNATURE_LEN: usize = digest::SHA256_OUTPUT_LEN;

pub(crate) struct Beacons {
    socket: UdpSocket,
    address: SocketAddr,
    key: hmac::Key,
    buffer: Vec<u8>,
    /// Of a foreign beacon. Once is enough to explain the silence, and strangers cannot fill the log.
    has_warned: bool,
}

impl Beacons {
    pub(crate) fn bind(address: SocketAddr, key: hmac::Key) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        // Several nodes may share a machine, as a server and its station do, and each gets every broadcast.
        socket.set_reuse_address(true)?;
        socket.set_broadcast(true)?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        let socket = UdpSocket::from_std(socket.into())?;
        Ok(Self { socket, address, key, buffer: vec![0; u16::MAX.into()], has_warned: false })
    }

    /// A beacon that cannot be sent is one more lost beacon.
    pub(crate) fn send(&self, beacon: &Beacon) {
        let mut bytes = wire::encode(beacon, Vec::new());
        bytes.extend_from_slice(hmac::sign(&self.key, &bytes).as_ref());
        if let Err(error) = self.socket.try_send_to(&bytes, self.address) {
            debug!(%error, "beacon not sent");
        }
    }

    /// The next genuine beacon. Cancel-safe.
    pub(crate) async fn receive(&mut self) -> io::Result<Beacon> {
        loop {
            let (len, from) = self.socket.recv_from(&mut self.buffer).await?;
            let (message, signature) = self.buffer[..len].split_at(len.saturating_sub(SIGNATURE_LEN));
            match hmac::verify(&self.key, message, signature).map(|()| wire::decode(message)) {
                Ok(Ok(beacon)) => return Ok(beacon),
                Ok(Err(error)) => debug!(%from, %error, "beacon ignored"),
                Err(_) if !std::mem::replace(&mut self.has_warned, true) => {
                    warn!(%from, "beacon ignored: not signed with this network's key; is it from another `init`?");
                }
                Err(_) => debug!(%from, "beacon ignored: not signed with this network's key"),
            }
        }
    }
}
