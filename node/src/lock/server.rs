//! The node's side of the socket: queues applications, and tells the host when the one that has the lock is done.

use std::collections::VecDeque;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream as StdStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use caravan_core::Input;
use nix::unistd::geteuid;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tracing::warn;

use super::hold::{Group, Hold};
use super::{Reply, Request, line};

const LONGEST_LINE: usize = 4096;
/// How often a process group is looked for. Nothing announces the end of one.
const POLL: Duration = Duration::from_millis(2);

/// A connection, by the channel for its replies.
type Client = mpsc::Sender<Reply>;

pub(crate) struct Server {
    /// `None` if the host is no member of ssME.
    limit: Option<Duration>,
    hold_file: PathBuf,
    /// A request of `None` says that the client has gone.
    requests: mpsc::Receiver<(Client, Option<Request>)>,
    waiters: VecDeque<(Client, Option<Group>)>,
    /// What the host was last told about there being waiters.
    wanted: bool,
    holder: Option<(Hold, Claim)>,
}

/// Who still lays claim to a hold.
enum Claim {
    Client(Client),
    /// A client of the node's last life, which named no group. It may rely on the lock until the limit.
    Orphan,
    Nobody,
}

impl Server {
    pub(crate) fn bind(socket: &Path, limit: Option<Duration>) -> io::Result<Self> {
        let is_dead = |metadata: fs::Metadata| metadata.file_type().is_socket() && StdStream::connect(socket).is_err();
        if !fs::symlink_metadata(socket).map_or(true, is_dead) {
            return Err(io::ErrorKind::AddrInUse.into());
        }
        // Moved into place, so that a client that is waiting out a restart never finds the socket missing.
        let fresh = socket.with_added_extension(std::process::id().to_string());
        let listener = UnixListener::bind(&fresh)?;
        fs::set_permissions(&fresh, Permissions::from_mode(0o600))?;
        fs::rename(fresh, socket)?;
        let (sender, requests) = mpsc::channel(64);
        tokio::spawn(accept(listener, sender));

        let hold_file = socket.with_added_extension("hold");
        let holder = limit.map_or(Ok(None), |limit| Hold::recover(&hold_file, limit))?.map(|hold| {
            let claim = if hold.has_group() { Claim::Nobody } else { Claim::Orphan };
            (hold, claim)
        });
        let mut server = Self { limit, hold_file, requests, waiters: VecDeque::new(), wanted: false, holder };
        server.settle()?;
        Ok(server)
    }

    pub(crate) fn is_held(&self) -> bool {
        self.holder.is_some()
    }

    /// The next thing that the host should know. Cancel-safe.
    pub(crate) async fn next(&mut self) -> io::Result<Input<'static>> {
        loop {
            if self.wanted == self.waiters.is_empty() {
                self.wanted = !self.wanted;
                return Ok(Input::Want(self.wanted));
            }
            if self.settle()? {
                return Ok(Input::Release);
            }
            let request = match &self.holder {
                None => self.requests.recv().await,
                Some((hold, claim)) => {
                    let patience = if let Claim::Nobody = claim { POLL } else { hold.time_left() };
                    let Ok(request) = tokio::time::timeout(patience, self.requests.recv()).await else { continue };
                    request
                }
            };
            let (client, request) = request.expect("the listener never ends");
            self.handle(client, request);
        }
    }

    /// Gives the lock to the application that has waited longest.
    pub(crate) fn grant(&mut self) -> io::Result<()> {
        let limit = self.limit.expect("only a member's turn comes");
        let (client, group) = self.waiters.pop_front().expect("the host is told at once when the last waiter leaves");
        let hold = Hold::begin(&self.hold_file, limit, group)?;
        reply(&client, Reply::Granted { limit_s: limit.as_secs_f64() });
        self.holder = Some((hold, Claim::Client(client)));
        Ok(())
    }

    /// Ends the hold if it is over, and says whether it did.
    fn settle(&mut self) -> io::Result<bool> {
        let Some((hold, claim)) = &mut self.holder else { return Ok(false) };
        if hold.time_left().is_zero()
            && let Claim::Client(client) = std::mem::replace(claim, Claim::Nobody)
        {
            reply(&client, Reply::Expired);
        }
        let over = matches!(claim, Claim::Nobody) && hold.has_vacated();
        if over {
            fs::remove_file(&self.hold_file)?;
            self.holder = None;
        }
        Ok(over)
    }

    fn handle(&mut self, client: Client, request: Option<Request>) {
        let claim = self.holder.as_mut().map(|(_, claim)| claim);
        let claim = claim.filter(|claim| matches!(claim, Claim::Client(holder) if holder.same_channel(&client)));
        let waiting = self.waiters.iter().position(|(waiter, _)| waiter.same_channel(&client));
        let refuse = |reason: &str| reply(&client, Reply::Error { reason: reason.to_owned() });
        match request {
            Some(Request::Lock { .. }) if self.limit.is_none() => refuse("this host is not one of `ssme.members`"),
            Some(Request::Lock { .. }) if claim.is_some() || waiting.is_some() => {
                refuse("this connection has asked already")
            }
            Some(Request::Lock { group }) => match group.map(Group::new).transpose() {
                Ok(group) => self.waiters.push_back((client, group)),
                Err(reason) => refuse(&reason),
            },
            Some(Request::Unlock {}) | None => {
                claim.into_iter().for_each(|claim| *claim = Claim::Nobody);
                waiting.and_then(|at| self.waiters.remove(at));
                reply(&client, Reply::Unlocked);
            }
        }
    }
}

/// A client that has gone, or that does not read its replies, does without.
fn reply(client: &Client, reply: Reply) {
    let _ = client.try_send(reply);
}

async fn accept(listener: UnixListener, requests: mpsc::Sender<(Client, Option<Request>)>) {
    loop {
        match listener.accept().await {
            // The file's mode is set a moment after it appears, so the peer is checked as well.
            Ok((stream, _)) if stream.peer_cred().is_ok_and(|peer| [0, geteuid().as_raw()].contains(&peer.uid())) => {
                tokio::spawn(converse(stream, requests.clone()));
            }
            Ok(_) => {}
            Err(error) => {
                warn!(%error, "cannot accept an application");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn converse(stream: UnixStream, requests: mpsc::Sender<(Client, Option<Request>)>) {
    let (reader, mut writer) = stream.into_split();
    let (client, mut replies) = mpsc::channel(16);
    tokio::spawn(async move {
        while let Some(reply) = replies.recv().await
            && writer.write_all(line(&reply).as_bytes()).await.is_ok()
        {}
    });

    let mut reader = BufReader::new(reader);
    loop {
        let mut bytes = Vec::new();
        match (&mut reader).take(LONGEST_LINE as u64).read_until(b'\n', &mut bytes).await {
            Ok(0) | Err(_) => break,
            Ok(LONGEST_LINE) => {
                break reply(&client, Reply::Error { reason: format!("a line must be under {LONGEST_LINE} bytes") });
            }
            Ok(_) if bytes.trim_ascii().is_empty() => {}
            Ok(_) => match serde_json::from_slice(&bytes) {
                Ok(request) => drop(requests.send((client.clone(), Some(request))).await),
                Err(error) => reply(&client, Reply::Error { reason: error.to_string() }),
            },
        }
    }
    let _ = requests.send((client, None)).await;
}
