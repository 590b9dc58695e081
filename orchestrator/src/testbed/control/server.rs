//! The orchestrator's end of the control socket: a thread for each client, which passes its requests on.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use nix::sys::socket::{getsockopt, sockopt};
use nix::unistd::geteuid;

use super::{Reply, Request, SOCKET};
use crate::folder::Exit;
use crate::testbed::replay::{Ask, Inbox};
use crate::testbed::supervisor::{Message, Visit};

/// Room for a partition of the most hosts, with the longest names.
const LONGEST_LINE: usize = 2 << 20;

/// Dropping it removes the socket.
pub(in crate::testbed) struct Server(PathBuf);

struct Client {
    replay: Inbox,
    supervisor: Sender<Message>,
    visit: Option<Visit>,
}

impl Server {
    pub(in crate::testbed) fn start(folder: &Path, replay: Inbox, supervisor: Sender<Message>) -> io::Result<Self> {
        let listener = super::with_path(folder, |path| UnixListener::bind(path))?;
        let server = Self(folder.join(SOCKET));
        fs::set_permissions(&server.0, Permissions::from_mode(0o600))?;
        // The file's mode is set a moment after it appears, and some file systems keep none.
        let is_owner = |stream: &UnixStream| {
            getsockopt(stream, sockopt::PeerCredentials).is_ok_and(|peer| peer.uid() == geteuid().as_raw())
        };
        let listen = move || {
            for stream in listener.incoming() {
                let mut client = Client { replay: replay.clone(), supervisor: supervisor.clone(), visit: None };
                let mut converse = move |stream: UnixStream| {
                    if is_owner(&stream) {
                        // An error here means that the client has gone.
                        let _ = client.converse(&stream);
                        client.leave(None);
                    }
                };
                let started = stream
                    .and_then(|stream| thread::Builder::new().name("client".into()).spawn(move || converse(stream)));
                if let Err(error) = started {
                    tracing::warn!(%error, "cannot accept a client of the control socket");
                    thread::sleep(Duration::from_millis(50));
                }
            }
        };
        thread::Builder::new().name("control".into()).spawn(listen).map(|_| server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // One that is left refuses connections, which clients take for the same.
        let _ = fs::remove_file(&self.0);
    }
}

impl Client {
    fn converse(&mut self, mut stream: &UnixStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        loop {
            let mut line = Vec::new();
            let len = (&mut reader).take(LONGEST_LINE as u64).read_until(b'\n', &mut line)?;
            let reply = match len {
                0 => return Ok(()),
                LONGEST_LINE => Reply::refusal("a line must be under 2 MiB"),
                _ if line.trim_ascii().is_empty() => continue,
                _ => serde_json::from_slice(&line).map_or_else(Reply::refusal, |request| self.answer(request)),
            };
            stream.write_all((serde_json::to_string(&reply)? + "\n").as_bytes())?;
            if len == LONGEST_LINE {
                return Ok(());
            }
        }
    }

    /// What is sent to a run that has ended is dropped, and the channel for its reply with it.
    fn answer(&mut self, request: Request) -> Reply {
        let (reply, replied) = mpsc::channel();
        match request {
            Request::Event { event, unsaved } => self.replay.send(Ask::Event { given: event, unsaved }, reply),
            Request::State {} => self.replay.send(Ask::State, reply),
            Request::Stop {} => {
                let _ = self.supervisor.send(Message::Interrupted);
                return Reply::Stopping;
            }
            Request::Enter { .. } if self.visit.is_some() => {
                return Reply::refusal("this connection is on a host already");
            }
            Request::Enter { host, argv } => {
                let (admit, admitted) = mpsc::channel();
                let _ = self.supervisor.send(Message::Enter { host, argv, admit });
                return match admitted.recv() {
                    Ok(Ok((visit, entrance))) => {
                        self.visit = Some(visit);
                        Reply::Entered(entrance)
                    }
                    Ok(Err(reason)) => Reply::refusal(reason),
                    Err(_) => Reply::ended(),
                };
            }
            Request::Leave { .. } if self.visit.is_none() => return Reply::refusal("this connection is on no host"),
            Request::Leave { exit } => {
                self.leave(Some(exit));
                return Reply::Left;
            }
        }
        replied.recv().unwrap_or_else(|_| Reply::ended())
    }

    fn leave(&mut self, exit: Option<Exit>) {
        let _ = self.visit.take().map(|visit| self.supervisor.send(Message::Leave(visit, exit)));
    }
}
