//! A host's part in PRO-MOTION: its tier, joined to the neighbour table and to a script of requests.

use std::sync::Arc;
use std::time::Duration;

use caravan_promotion::api::{Client, Request};
use caravan_promotion::message::Message;
use caravan_promotion::{self as promotion, Board, Damaged, Stored, Tier};
use serde::{Deserialize, Serialize};

use crate::history::Event;
use crate::wire::Frame;
use crate::{Effect, HostId};

/// The script, which reads no replies. A driver numbers its applications from 1.
const SCRIPT: Client = Client(0);

/// A request that the host makes of itself, as an application would.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cue {
    pub at: Duration,
    pub request: Request,
}

#[derive(Debug)]
pub struct Compacts {
    tier: Tier,
    /// By id, and then the ids in order of name.
    names: Arc<[String]>,
    by_name: Vec<HostId>,
    script: Arc<[Cue]>,
    /// The cues that are still to come, the next last.
    cues: Vec<usize>,
    radio_on: bool,
    pub(crate) is_in_team: bool,
    /// What the tier has posted for the token, until that is collected.
    pub(crate) posted: Option<Board>,
    /// Whether the tier's first effects have been collected.
    started: bool,
}

impl Compacts {
    /// `life` must differ between a host's lives.
    pub fn recover(
        (id, names): (HostId, Arc<[String]>),
        config: Arc<promotion::Config>,
        stored: &Stored,
        now: Duration,
        life: u64,
    ) -> Result<Self, Damaged> {
        let is_in_team = config.team.contains(&names[id.index()]);
        let tier = Tier::recover(&names[id.index()], config, stored, now, life)?;
        let mut by_name: Vec<_> = HostId::all(names.len()).collect();
        by_name.sort_by_key(|id| &names[id.index()]);
        Ok(Self {
            tier,
            names,
            by_name,
            script: Arc::default(),
            cues: Vec::new(),
            radio_on: true,
            is_in_team,
            posted: None,
            started: false,
        })
    }

    /// The cues are in order of time. Of those before `since`, only the radio's last setting counts.
    pub fn with_script(self, script: Arc<[Cue]>, since: Duration) -> Self {
        let first = script.partition_point(|cue| cue.at < since);
        let radio = script[..first].iter().rposition(|cue| matches!(cue.request, Request::Radio { .. }));
        Self { cues: (first..script.len()).rev().chain(radio).collect(), script, ..self }
    }

    pub(crate) fn is_radio_on(&self) -> bool {
        self.radio_on
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        let cue = self.cues.last().map(|&cue| self.script[cue].at);
        [(!self.started).then_some(Duration::ZERO), cue, self.tier.deadline()].into_iter().flatten().min()
    }

    pub(crate) fn handle_timer(&mut self, now: Duration, effects: &mut Vec<Effect>) {
        while let Some(cue) = self.cues.pop_if(|cue| self.script[*cue].at <= now) {
            self.handle(now, promotion::Input::Request(SCRIPT, self.script[cue].request.clone()), effects);
        }
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.handle(now, promotion::Input::Timer, effects);
        }
    }

    pub(crate) fn handle_message(&mut self, now: Duration, from: HostId, message: Message, effects: &mut Vec<Effect>) {
        if let Some(name) = self.names.clone().get(from.index()) {
            self.handle(now, promotion::Input::Message(name, message), effects);
        }
    }

    /// Tells the tier of the neighbours that have come and gone in `effects[since..]`.
    pub(crate) fn follow_neighbours(&mut self, now: Duration, since: usize, effects: &mut Vec<Effect>) {
        for at in since..effects.len() {
            let (peer, up) = match effects[at] {
                Effect::Record(Event::NeighbourUp { peer }) => (peer, true),
                Effect::Record(Event::NeighbourDown { peer }) => (peer, false),
                _ => continue,
            };
            self.handle(now, promotion::Input::Neighbour(&self.names.clone()[peer.index()], up), effects);
        }
    }

    pub(crate) fn handle(&mut self, now: Duration, input: promotion::Input<'_>, effects: &mut Vec<Effect>) {
        self.started = true;
        for effect in self.tier.handle(now, input) {
            match effect {
                promotion::Effect::Record(record) => effects.push(Effect::Record(Event::Compacts(record))),
                promotion::Effect::Send(to, message) => {
                    if let Ok(at) = self.by_name.binary_search_by_key(&&to, |id| &self.names[id.index()]) {
                        effects.push(Effect::Send(self.by_name[at], Frame::Compact(Box::new(message))));
                    }
                }
                promotion::Effect::Reply(SCRIPT, _) => {}
                promotion::Effect::Reply(client, reply) => effects.push(Effect::Reply(client, reply)),
                promotion::Effect::Write(batch) => effects.push(Effect::Write(batch)),
                promotion::Effect::Radio(on) => self.radio_on = on,
                promotion::Effect::Post(board) => self.posted.get_or_insert_default().merge(board),
            }
        }
    }
}
