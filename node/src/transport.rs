//! One QUIC connection to each neighbour, carrying length-prefixed frames on one stream each way.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::net::UdpSocket;
use std::sync::Arc;
use std::time::Duration;

use caravan_core::wire::{self, Frame};
use caravan_core::{HostId, Input};
use quinn::{ClientConfig, Connection, Endpoint, EndpointConfig, Incoming, ServerConfig, TokioRuntime};
use tokio::io::AsyncReadExt;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tracing::debug;

use crate::credentials::server_name;
use crate::{Network, tls};

/// How many frames may wait for one neighbour, and how many reports for the host.
const QUEUE: usize = 64;

/// Connections have no idle timeout, so a handshake that a departed host left half done needs its own.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(30);

pub(crate) struct Transport {
    network: Arc<Network>,
    endpoint: Endpoint,
    links: HashMap<HostId, Link>,
    opened: u64,
    reporter: mpsc::Sender<Report>,
    reports: mpsc::Receiver<Report>,
}

/// A connection, or an attempt at one. Dropping it closes it.
struct Link {
    /// Tells this link's reports from those of earlier links to the same host.
    number: u64,
    outbox: mpsc::Sender<Frame>,
    task: JoinHandle<()>,
}

impl Drop for Link {
    fn drop(&mut self) {
        self.task.abort();
    }
}

enum Report {
    Accepted(HostId, Connection),
    Link { peer: HostId, number: u64, input: Input<'static> },
}

#[derive(Debug, thiserror::Error)]
enum LinkError {
    #[error(transparent)]
    Dial(#[from] quinn::ConnectError),
    #[error(transparent)]
    Connection(#[from] quinn::ConnectionError),
    #[error(transparent)]
    Stream(#[from] io::Error),
    #[error(transparent)]
    Malformed(#[from] wire::DecodeError),
    #[error("a frame of {0} bytes is too long")]
    TooLong(usize),
    #[error("the certificate is another host's")]
    Impostor,
}

impl Transport {
    pub(crate) fn bind(
        network: Arc<Network>,
        id: HostId,
        (client, server): (ClientConfig, ServerConfig),
    ) -> io::Result<Self> {
        let mut config = EndpointConfig::default();
        // Wireshark recognises QUIC by the bit that this would randomise.
        config.grease_quic_bit(false);
        let socket = UdpSocket::bind(network.hosts[id.index()].quic)?;
        let mut endpoint = Endpoint::new(config, Some(server), socket, Arc::new(TokioRuntime))?;
        endpoint.set_default_client_config(client);
        let (reporter, reports) = mpsc::channel(QUEUE);
        tokio::spawn(listen(endpoint.clone(), network.clone(), reporter.clone()));
        Ok(Self { network, endpoint, links: HashMap::new(), opened: 0, reporter, reports })
    }

    pub(crate) fn connect(&mut self, peer: HostId) {
        let connecting = self.endpoint.connect(self.network.hosts[peer.index()].quic, &server_name(peer));
        self.open(peer, async { Ok(connecting?.await?) });
    }

    pub(crate) fn disconnect(&mut self, peer: HostId) {
        self.links.remove(&peer);
    }

    pub(crate) fn send(&self, peer: HostId, frame: Frame) {
        if self.links.get(&peer).is_none_or(|link| link.outbox.try_send(frame).is_err()) {
            debug!(%peer, "frame lost: the connection is closed or jammed");
        }
    }

    /// The next thing that the host should know. Cancel-safe.
    pub(crate) async fn next(&mut self) -> Input<'static> {
        loop {
            match self.reports.recv().await.expect("self holds a sender") {
                Report::Accepted(peer, connection) => self.open(peer, async { Ok(connection) }),
                Report::Link { peer, number, input } => {
                    if self.links.get(&peer).is_some_and(|link| link.number == number) {
                        return input;
                    }
                }
            }
        }
    }

    fn open(&mut self, peer: HostId, connection: impl Future<Output = Result<Connection, LinkError>> + Send + 'static) {
        self.opened += 1;
        let reporter = LinkReporter { peer, number: self.opened, reports: self.reporter.clone() };
        let (outbox, frames) = mpsc::channel(QUEUE);
        let task = tokio::spawn(async move {
            let Err(error) = carry(connection, frames, &reporter).await;
            debug!(%peer, %error, "connection ended");
            reporter.report(Input::Closed(peer)).await;
        });
        self.links.insert(peer, Link { number: self.opened, outbox, task });
    }
}

struct LinkReporter {
    peer: HostId,
    number: u64,
    reports: mpsc::Sender<Report>,
}

impl LinkReporter {
    async fn report(&self, input: Input<'static>) {
        // This fails only once the node is stopping.
        let _ = self.reports.send(Report::Link { peer: self.peer, number: self.number, input }).await;
    }
}

async fn listen(endpoint: Endpoint, network: Arc<Network>, reports: mpsc::Sender<Report>) {
    while let Some(incoming) = endpoint.accept().await {
        let Some(peer) = network.find(|host| host.quic.ip() == incoming.remote_address().ip()) else {
            debug!(from = %incoming.remote_address(), "connection ignored: no host has this address");
            incoming.ignore();
            continue;
        };
        let reports = reports.clone();
        tokio::spawn(tokio::time::timeout(HANDSHAKE_LIMIT, async move {
            match authenticate(incoming, peer).await {
                Ok(connection) => drop(reports.send(Report::Accepted(peer, connection)).await),
                Err(error) => debug!(%peer, %error, "connection refused"),
            }
        }));
    }
}

async fn authenticate(incoming: Incoming, peer: HostId) -> Result<Connection, LinkError> {
    let connection = incoming.await?;
    if tls::is_host(&connection, peer) { Ok(connection) } else { Err(LinkError::Impostor) }
}

/// Moves frames both ways until something fails.
async fn carry(
    connection: impl Future<Output = Result<Connection, LinkError>>,
    frames: mpsc::Receiver<Frame>,
    reporter: &LinkReporter,
) -> Result<Infallible, LinkError> {
    let connection = connection.await?;
    reporter.report(Input::Connected(reporter.peer)).await;
    tokio::select! {
        biased;
        ended = write_frames(&connection, frames) => ended,
        ended = read_frames(&connection, reporter) => ended,
    }
}

async fn write_frames(connection: &Connection, mut frames: mpsc::Receiver<Frame>) -> Result<Infallible, LinkError> {
    let mut stream = connection.open_uni().await?;
    loop {
        let frame = frames.recv().await.ok_or(quinn::ConnectionError::LocallyClosed)?;
        let mut bytes = wire::encode(&frame, vec![0; 4]);
        let len = bytes.len() as u32 - 4;
        bytes[..4].copy_from_slice(&len.to_be_bytes());
        stream.write_chunk(bytes.into()).await.map_err(io::Error::from)?;
    }
}

async fn read_frames(connection: &Connection, reporter: &LinkReporter) -> Result<Infallible, LinkError> {
    let mut stream = connection.accept_uni().await?;
    let mut bytes = Vec::new();
    loop {
        let len = stream.read_u32().await? as usize;
        if len > wire::MAX_LEN {
            return Err(LinkError::TooLong(len));
        }
        bytes.resize(len, 0);
        AsyncReadExt::read_exact(&mut stream, &mut bytes).await?;
        reporter.report(Input::Frame(reporter.peer, wire::decode(&bytes)?)).await;
    }
}
