//! One host's part in PRO-MOTION, as its driver sees it.

use std::sync::Arc;
use std::time::Duration;

use crate::agent::Agent;
use crate::api::{Client, Reply, Request};
use crate::gate::Gate;
use crate::manager::Manager;
use crate::message::Message;
use crate::station::Station;
use crate::stored::json;
use crate::{Batch, Board, Config, Damaged, Flaw, Record, Stored};

#[derive(Clone, Debug)]
pub enum Input<'a> {
    /// [`Tier::deadline`] has come. An early or spare one does no harm.
    Timer,
    /// Messages can now reach this host, or no longer can.
    Neighbour(&'a str, bool),
    /// From a neighbour that has proved its name. Messages may be lost, repeated and reordered.
    Message(&'a str, Message),
    Request(Client, Request),
    /// The last [`Effect::Write`] is on disk.
    Written,
    /// The host, which is one of the team, has entered its critical section. It answers with [`Effect::Post`].
    Turn(&'a Board),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Record(Record),
    Send(String, Message),
    Reply(Client, Reply),
    /// Write all of it or none, and then answer with [`Input::Written`]. If that fails, the host must stop.
    Write(Batch),
    /// Switch the radio on or off.
    Radio(bool),
    /// What the token is to carry on.
    Post(Board),
}

#[derive(Debug)]
pub struct Tier {
    gate: Gate,
    role: Role,
}

#[derive(Debug)]
enum Role {
    Manager(Manager),
    Station(Station),
    Agent(Box<Agent>),
}

impl Tier {
    /// Starts a life of `host` from what earlier ones stored. Its first effects come with the first input. `life` must
    /// differ from theirs, and the clock must go on while the machine is suspended.
    pub fn recover(
        host: &str,
        config: Arc<Config>,
        stored: &Stored,
        now: Duration,
        life: u64,
    ) -> Result<Self, Damaged> {
        let mut gate = Gate::new(config.flaw == Some(Flaw::AckBeforeSync));
        const OWNER: &str = "owner";
        match stored.get::<String>(OWNER)? {
            None => gate.store(OWNER.to_owned(), Some(json(&host))),
            Some(owner) if owner == host => {}
            Some(owner) => return Err(Damaged { key: OWNER.to_owned(), cause: format!("the store is {owner}'s") }),
        }
        let role = if config.server == host {
            Role::Manager(Manager::recover(config, stored, now, &mut gate)?)
        } else if config.stations.contains(host) {
            Role::Station(Station::recover(config, stored)?)
        } else {
            Role::Agent(Box::new(Agent::recover(host, config, stored, now, life, &mut gate)?))
        };
        Ok(Self { gate, role })
    }

    /// When to pass in [`Input::Timer`]. Any input may move it.
    pub fn deadline(&self) -> Option<Duration> {
        match &self.role {
            Role::Manager(manager) => manager.deadline(),
            Role::Station(station) => station.deadline(),
            Role::Agent(agent) => agent.deadline(),
        }
    }

    pub fn handle(&mut self, now: Duration, input: Input<'_>) -> Vec<Effect> {
        let gate = &mut self.gate;
        match (&mut self.role, input) {
            (_, Input::Written) => gate.handle_written(),
            (Role::Agent(agent), input) => agent.handle(now, input, gate),
            (_, Input::Request(client, _)) => {
                let reason = "only a mobile host runs transactions, and this is a station or the server".to_owned();
                gate.at_once(Effect::Reply(client, Reply::Error { id: None, reason }));
            }
            (Role::Manager(manager), input) => manager.handle(now, input, gate),
            (Role::Station(station), input) => station.handle(now, input, gate),
        }
        gate.drain()
    }
}
