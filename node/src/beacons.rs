//! Beacons on the air: UDP broadcasts, signed so that only the network's own hosts are heard.

use std::io;
use std::net::SocketAddr;

use caravan_core::wire::{self, Beacon};
use ring::{digest, hmac};
use tokio::net::UdpSocket;
use tracing::debug;

const SIGNATURE_LEN: usize = digest::SHA256_OUTPUT_LEN;

pub(crate) struct Beacons {
    socket: UdpSocket,
    address: SocketAddr,
    key: hmac::Key,
    buffer: Vec<u8>,
}

impl Beacons {
    pub(crate) async fn bind(address: SocketAddr, key: hmac::Key) -> io::Result<Self> {
        let socket = UdpSocket::bind(address).await?;
        socket.set_broadcast(true)?;
        Ok(Self { socket, address, key, buffer: vec![0; u16::MAX.into()] })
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
                Err(_) => debug!(%from, "beacon ignored: not signed with this network's key"),
            }
        }
    }
}
