//! The socket for applications: JSON lines, for the node's own user.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream as StdStream;
use std::path::Path;
use std::time::Duration;

use caravan_promotion::api::{self, Client, Reply};
use nix::unistd::geteuid;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tracing::warn;

use crate::lock;

/// The environment variable that names a host's socket.
pub const SOCKET_VARIABLE: &str = "CARAVAN_SOCKET";
/// How often a client tries a node that is down.
pub(crate) const RETRY: Duration = Duration::from_millis(50);

const LONGEST_LINE: usize = 16 << 10;
/// A client with more replies unread than this is not listened to until it has read some.
const UNREAD: usize = 1024;
/// More replies than it can be owed, so that none is dropped.
const OWED: usize = 1 << 24;

pub(crate) enum Request {
    Lock(lock::Request),
    Compacts(api::Request),
}

#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) id: Client,
    lines: mpsc::Sender<String>,
}

pub(crate) struct Socket {
    /// A request of `None` says that the client will make no more.
    requests: mpsc::Receiver<(Connection, Option<Request>)>,
    listeners: HashMap<Client, Listener>,
}

/// A client that has closed only its own half, as `echo … | socat` does, still gets the answers that it is owed.
struct Listener {
    connection: Connection,
    unanswered: usize,
    closed: bool,
}

impl Connection {
    /// A client that has gone does without.
    pub(crate) fn send(&self, reply: &impl Serialize) {
        let _ = self.lines.try_send(line(reply));
    }
}

impl Socket {
    pub(crate) fn bind(path: &Path) -> io::Result<Self> {
        let is_dead = |metadata: fs::Metadata| metadata.file_type().is_socket() && StdStream::connect(path).is_err();
        if !fs::symlink_metadata(path).map_or(true, is_dead) {
            return Err(io::ErrorKind::AddrInUse.into());
        }
        // Moved into place, so that a client that is waiting out a restart never finds the socket missing.
        let fresh = path.with_added_extension(std::process::id().to_string());
        let listener = UnixListener::bind(&fresh)?;
        fs::set_permissions(&fresh, Permissions::from_mode(0o600))?;
        fs::rename(fresh, path)?;
        let (sender, requests) = mpsc::channel(64);
        tokio::spawn(accept(listener, sender));
        Ok(Self { requests, listeners: HashMap::new() })
    }

    /// Cancel-safe.
    pub(crate) async fn next(&mut self) -> (Connection, Option<Request>) {
        let (connection, request) = self.requests.recv().await.expect("the listener never ends");
        let fresh = || Listener { connection: connection.clone(), unanswered: 0, closed: false };
        let listener = self.listeners.entry(connection.id).or_insert_with(fresh);
        listener.unanswered += usize::from(matches!(request, Some(Request::Compacts(_))));
        listener.closed = request.is_none();
        self.forget_if_done(connection.id);
        (connection, request)
    }

    pub(crate) fn tell(&mut self, client: Client, reply: &Reply) {
        let Some(listener) = self.listeners.get_mut(&client) else { return };
        listener.connection.send(reply);
        let is_answer = !matches!(reply, Reply::Waiting { .. } | Reply::Confirmed { .. } | Reply::Redo { .. });
        listener.unanswered = listener.unanswered.saturating_sub(is_answer.into());
        self.forget_if_done(client);
    }

    /// Whether there is one application, and no further request from it.
    pub(crate) fn is_lone(&self) -> bool {
        self.listeners.len() == 1 && self.requests.is_empty()
    }

    pub(crate) fn tell_all(&self, reply: &Reply) {
        self.listeners.values().for_each(|listener| listener.connection.send(reply));
    }

    fn forget_if_done(&mut self, client: Client) {
        if self.listeners.get(&client).is_some_and(|listener| listener.closed && listener.unanswered == 0) {
            self.listeners.remove(&client);
        }
    }
}

pub(crate) fn line(message: &impl Serialize) -> String {
    serde_json::to_string(message).expect("messages are plain data") + "\n"
}

/// Whether a client's error is what a node that has crashed, and may come back, would cause.
pub(crate) fn is_restarting(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, UnexpectedEof, WouldBlock};
    matches!(error.kind(), BrokenPipe | ConnectionRefused | ConnectionReset | UnexpectedEof | WouldBlock)
}

async fn accept(listener: UnixListener, requests: mpsc::Sender<(Connection, Option<Request>)>) {
    for id in (1..).map(Client) {
        match listener.accept().await {
            // The file's mode is set a moment after it appears, so the peer is checked as well.
            Ok((stream, _)) if stream.peer_cred().is_ok_and(|peer| [0, geteuid().as_raw()].contains(&peer.uid())) => {
                tokio::spawn(converse(id, stream, requests.clone()));
            }
            Ok(_) => {}
            Err(error) => {
                warn!(%error, "cannot accept an application");
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}

async fn converse(id: Client, stream: UnixStream, requests: mpsc::Sender<(Connection, Option<Request>)>) {
    let (reader, mut writer) = stream.into_split();
    let (lines, mut replies) = mpsc::channel::<String>(OWED);
    tokio::spawn(async move {
        let mut lines = Vec::new();
        while replies.recv_many(&mut lines, 256).await > 0 && writer.write_all(lines.concat().as_bytes()).await.is_ok()
        {
            lines.clear();
        }
    });

    let (connection, mut reader) = (Connection { id, lines }, BufReader::new(reader));
    let refuse = |reason| connection.send(&Reply::Error { id: None, reason });
    loop {
        while OWED - connection.lines.capacity() > UNREAD && !connection.lines.is_closed() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let mut bytes = Vec::new();
        match (&mut reader).take(LONGEST_LINE as u64).read_until(b'\n', &mut bytes).await {
            Ok(0) | Err(_) => break,
            Ok(LONGEST_LINE) => break refuse(format!("a line must be under {LONGEST_LINE} bytes")),
            Ok(_) if bytes.trim_ascii().is_empty() => {}
            Ok(_) => match parse(&bytes) {
                Ok(request) => drop(requests.send((connection.clone(), Some(request))).await),
                Err(error) => refuse(error.to_string()),
            },
        }
    }
    let _ = requests.send((connection, None)).await;
}

fn parse(bytes: &[u8]) -> serde_json::Result<Request> {
    #[derive(Deserialize)]
    struct Head {
        op: String,
    }
    match serde_json::from_slice::<Head>(bytes)?.op.as_str() {
        "lock" | "unlock" => serde_json::from_slice(bytes).map(Request::Lock),
        _ => serde_json::from_slice(bytes).map(Request::Compacts),
    }
}
