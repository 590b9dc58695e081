//! The node's side of the lock: queues applications, and tells the host when the one that has it is done.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use caravan_core::Input;

use super::hold::{Group, Hold};
use super::{Reply, Request};
use crate::socket::Connection;

/// How often a process group is looked for. Nothing announces the end of one.
const POLL: Duration = Duration::from_millis(2);

pub(crate) struct Server {
    /// `None` if the host is no member of ssME.
    limit: Option<Duration>,
    hold_file: PathBuf,
    waiters: VecDeque<(Connection, Option<Group>)>,
    /// What the host was last told about there being waiters.
    wanted: bool,
    holder: Option<(Hold, Claim)>,
}

/// Who still lays claim to a hold.
enum Claim {
    Client(Connection),
    /// A client of the node's last life, which named no group. It may rely on the lock until the limit.
    Orphan,
    Nobody,
}

impl Server {
    /// The holder is noted beside `socket`, for the node's next life.
    pub(crate) fn recover(socket: &Path, limit: Option<Duration>) -> io::Result<Self> {
        let hold_file = socket.with_added_extension("hold");
        let holder = limit.map_or(Ok(None), |limit| Hold::recover(&hold_file, limit))?.map(|hold| {
            let claim = if hold.has_group() { Claim::Nobody } else { Claim::Orphan };
            (hold, claim)
        });
        let mut server = Self { limit, hold_file, waiters: VecDeque::new(), wanted: false, holder };
        server.settle()?;
        Ok(server)
    }

    pub(crate) fn is_held(&self) -> bool {
        self.holder.is_some()
    }

    /// What the host must be told before any other input.
    pub(crate) fn news(&mut self) -> io::Result<Option<Input<'static>>> {
        if self.wanted == self.waiters.is_empty() {
            self.wanted = !self.wanted;
            return Ok(Some(Input::Want(self.wanted)));
        }
        Ok(self.settle()?.then_some(Input::Release))
    }

    /// Returns when there may be news that no request brings.
    pub(crate) async fn wait(&self) {
        match &self.holder {
            None => std::future::pending().await,
            Some((_, Claim::Nobody)) => tokio::time::sleep(POLL).await,
            Some((hold, _)) => tokio::time::sleep(hold.time_left()).await,
        }
    }

    /// Gives the lock to the application that has waited longest.
    pub(crate) fn grant(&mut self) -> io::Result<()> {
        let limit = self.limit.expect("only a member's turn comes");
        let (client, group) = self.waiters.pop_front().expect("the host is told at once when the last waiter leaves");
        let hold = Hold::begin(&self.hold_file, limit, group)?;
        client.send(&Reply::Granted { limit_s: limit.as_secs_f64() });
        self.holder = Some((hold, Claim::Client(client)));
        Ok(())
    }

    /// Ends the hold if it is over, and says whether it did.
    fn settle(&mut self) -> io::Result<bool> {
        let Some((hold, claim)) = &mut self.holder else { return Ok(false) };
        if hold.time_left().is_zero()
            && let Claim::Client(client) = std::mem::replace(claim, Claim::Nobody)
        {
            client.send(&Reply::Expired);
        }
        let over = matches!(claim, Claim::Nobody) && hold.has_vacated();
        if over {
            fs::remove_file(&self.hold_file)?;
            self.holder = None;
        }
        Ok(over)
    }

    /// A request of `None` says that the client has gone.
    pub(crate) fn handle(&mut self, client: Connection, request: Option<Request>) {
        let claim = self.holder.as_mut().map(|(_, claim)| claim);
        let claim = claim.filter(|claim| matches!(claim, Claim::Client(holder) if holder.id == client.id));
        let waiting = self.waiters.iter().position(|(waiter, _)| waiter.id == client.id);
        let refuse = |reason: &str| client.send(&Reply::Error { reason: reason.to_owned() });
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
                if request.is_some() {
                    client.send(&Reply::Unlocked);
                }
            }
        }
    }
}
