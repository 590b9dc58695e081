//! A server, two stations and three mobile hosts, whose links, disks and clock a test works by hand.
#![allow(dead_code, reason = "each test program uses its own part of this")]

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use caravan_localization::{Polynomial, parse_constraints};
use caravan_promotion::api::{Client, Inquiry, Listing, Reply, Request, Status};
use caravan_promotion::message::{Message, Notice, Offer};
use caravan_promotion::{
    Batch, Board, Config, Effect, Input, Item, Named, Policy, Record, Row, Stored, Tier, localize,
};

pub(crate) type Name = &'static str;
pub(crate) type Letter = (Name, Name, Message);

const HOSTS: [Name; 6] = ["server", "east", "west", "a", "b", "c"];

pub(crate) struct Net {
    config: Arc<Config>,
    pub(crate) now: Duration,
    nodes: BTreeMap<Name, Node>,
    links: BTreeSet<(Name, Name)>,
    flight: VecDeque<Letter>,
    /// The ways on which messages are set aside, in `held`, and the hosts whose disks never finish.
    pub(crate) blocked: BTreeSet<(Name, Name)>,
    pub(crate) held: Vec<Letter>,
    pub(crate) stuck: BTreeSet<Name>,
    pub(crate) sent: Vec<Letter>,
    pub(crate) replies: Vec<Reply>,
    pub(crate) records: Vec<(Name, Record)>,
    /// Each of the server's writes.
    pub(crate) writes: Vec<Batch>,
    /// What the token carries.
    pub(crate) board: Board,
    transactions: u32,
}

#[derive(Default)]
struct Node {
    tier: Option<Tier>,
    stored: Stored,
    unsynced: Option<Batch>,
    lives: u64,
    syncs: usize,
}

pub(crate) fn secs(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

/// Leases last 100 s. `qty` has no extension and `kind` has one of 1 s. The stock is 10, given out only as needed.
pub(crate) fn config() -> Config {
    let lease = |extension| Item::Lease { value: "600".into(), term: secs(100.0), extension: secs(extension) };
    let items = [
        ("qty", lease(0.0)),
        ("kind", lease(1.0)),
        ("tariff", Item::Callback { value: "1".into() }),
        ("permit", Item::Checkout { value: "1".into() }),
        ("stock", Item::Escrow { value: 10, share: 0 }),
        ("bills", Item::Records),
    ];
    Config {
        server: "server".into(),
        stations: ["east", "west"].map(String::from).into(),
        mobiles: ["a", "b", "c"].map(String::from).into(),
        items: items.map(|(name, item)| (name.to_owned(), item)).into(),
        team: BTreeSet::new(),
        policy: Policy::OnDemand,
        drift: 0.01,
        storage: 1_000_000,
        retry: secs(1.0),
        patience: Duration::ZERO,
        flaw: None,
    }
}

/// With variables, such as `x@a=1.5`, in order of name, and constraints, which are named from 0. One whose name starts
/// with `q` has no swing.
pub(crate) fn localized(variables: &str, constraints: &[&str], policy: Policy) -> Config {
    let (mut config, mut names) = (Config { policy, ..config() }, Vec::new());
    for variable in variables.split(' ') {
        let [name, host, value] = variable.split(['@', '=']).collect::<Vec<_>>()[..] else { panic!("{variable}") };
        let (value, swing) = (value.parse().expect(value), if name.starts_with('q') { 0.0 } else { 1.0 });
        config.items.insert(name.into(), Item::Variable { host: host.into(), value, swing, rules: Vec::new() });
        names.push(name);
    }
    let named = constraints.iter().enumerate().map(|(number, text)| {
        let find = &mut |name: &str| Ok(Polynomial::variable(names.binary_search(&name).expect(name)));
        Named {
            name: number.to_string(),
            text: (*text).into(),
            constraint: parse_constraints(text, find).expect(text).remove(0),
        }
    });
    localize(&mut config.items, &named.collect::<Vec<_>>(), policy, None);
    config
}

impl Net {
    pub(crate) fn new() -> Self {
        Self::with(config())
    }

    /// Every mobile host starts at `east`.
    pub(crate) fn with(config: Config) -> Self {
        let mut net = Self {
            config: Arc::new(config),
            now: Duration::ZERO,
            nodes: HOSTS.map(|host| (host, Node::default())).into(),
            links: BTreeSet::new(),
            flight: VecDeque::new(),
            blocked: BTreeSet::new(),
            held: Vec::new(),
            stuck: BTreeSet::new(),
            sent: Vec::new(),
            replies: Vec::new(),
            records: Vec::new(),
            writes: Vec::new(),
            board: Board::default(),
            transactions: 0,
        };
        HOSTS.into_iter().for_each(|host| net.restart(host));
        net.link("west", "server", true);
        ["server", "a", "b", "c"].into_iter().for_each(|host| net.link("east", host, true));
        net
    }

    pub(crate) fn link(&mut self, one: Name, other: Name, up: bool) {
        for (host, peer) in [(one, other), (other, one)] {
            _ = if up { self.links.insert((host, peer)) } else { self.links.remove(&(host, peer)) };
            self.input(host, Input::Neighbour(peer, up));
        }
        self.settle();
    }

    pub(crate) fn leave(&mut self, host: Name) {
        self.link(host, "east", false);
    }

    pub(crate) fn come_back(&mut self, host: Name) {
        self.link(host, "east", true);
    }

    /// Kills the host, loses what it had not synced, and starts it again.
    pub(crate) fn restart(&mut self, host: Name) {
        let node = self.nodes.get_mut(host).expect(host);
        (node.unsynced, node.lives) = (None, node.lives + 1);
        node.tier = Some(Tier::recover(host, self.config.clone(), &node.stored, self.now, node.lives).expect(host));
        self.stuck.remove(host);
        self.input(host, Input::Timer);
        for (_, peer) in self.links.clone().into_iter().filter(|&(end, _)| end == host) {
            self.link(host, peer, false);
            self.link(host, peer, true);
        }
        self.settle();
    }

    pub(crate) fn input(&mut self, host: Name, input: Input<'_>) {
        let node = self.nodes.get_mut(host).expect(host);
        let Some(tier) = &mut node.tier else { return };
        for effect in tier.handle(self.now, input) {
            match effect {
                Effect::Record(record) => self.records.push((host, record)),
                Effect::Reply(_, reply) => self.replies.push(reply),
                Effect::Write(batch) => assert!(node.unsynced.replace(batch).is_none(), "two writes at once"),
                Effect::Radio(_) => {}
                Effect::Post(posted) => self.board.merge(posted),
                Effect::Send(to, message) => {
                    let letter = (host, HOSTS.into_iter().find(|name| *name == to).expect("a host"), message);
                    self.sent.push(letter.clone());
                    self.flight.push_back(letter);
                }
            }
        }
    }

    /// Hands a message over, whatever the links are.
    pub(crate) fn deliver(&mut self, (from, to, message): Letter) {
        self.input(to, Input::Message(from, message));
        self.settle();
    }

    /// Runs until nothing is left to happen at this moment.
    pub(crate) fn settle(&mut self) {
        loop {
            let is_syncing = |host: &Name| self.nodes[host].unsynced.is_some() && !self.stuck.contains(host);
            if let Some(host) = HOSTS.into_iter().find(is_syncing) {
                self.sync(host);
            } else if let Some((from, to, message)) = self.flight.pop_front() {
                if self.blocked.contains(&(from, to)) {
                    self.held.push((from, to, message));
                } else if self.links.contains(&(from, to)) {
                    self.input(to, Input::Message(from, message));
                }
            } else if let Some((_, host)) = self.deadline().filter(|&(at, _)| at <= self.now) {
                self.input(host, Input::Timer);
            } else {
                return;
            }
        }
    }

    fn sync(&mut self, host: Name) {
        let node = self.nodes.get_mut(host).expect(host);
        let batch = node.unsynced.take().expect("a write is under way");
        node.syncs += 1;
        for (key, value) in batch.state.clone() {
            _ = match value {
                Some(value) => node.stored.0.insert(key, value),
                None => node.stored.0.remove(&key),
            };
        }
        self.writes.extend((host == "server").then_some(batch));
        self.input(host, Input::Written);
    }

    fn deadline(&self) -> Option<(Duration, Name)> {
        self.nodes.iter().filter_map(|(&host, node)| Some((node.tier.as_ref()?.deadline()?, host))).min()
    }

    pub(crate) fn wait_until(&mut self, seconds: f64) {
        while self.now < secs(seconds) {
            self.now = self.deadline().map_or(Duration::MAX, |(at, _)| at).min(secs(seconds));
            self.settle();
        }
    }

    /// Returns the replies that come at once.
    pub(crate) fn ask(&mut self, host: Name, request: Request) -> Vec<Reply> {
        let before = self.replies.len();
        self.input(host, Input::Request(Client(1), request));
        self.settle();
        self.replies[before..].to_vec()
    }

    /// Runs operations that are separated by `;`, and returns [`Self::outcome`]. Ids count from `t1`.
    pub(crate) fn tx(&mut self, host: Name, operations: &str) -> String {
        self.patient_tx(host, operations, None)
    }

    pub(crate) fn patient_tx(&mut self, host: Name, operations: &str, wait_s: Option<f64>) -> String {
        self.transactions += 1;
        let id = format!("t{}", self.transactions);
        self.ask(host, Request::Tx { id: id.clone(), ops: ops(operations), wait_s });
        self.outcome(&id)
    }

    /// What has been said of a transaction so far, such as `tentative 650, confirmed`. Only a last wait is shown.
    pub(crate) fn outcome(&self, wanted: &str) -> String {
        let show = |word: &str, values: &[Option<String>]| {
            values.iter().flatten().fold(word.to_owned(), |text, value| format!("{text} {value}"))
        };
        let mut said: Vec<String> = Vec::new();
        for reply in &self.replies {
            let (id, text) = match reply {
                Reply::Final { id, values } => (id, show("final", values)),
                Reply::Tentative { id, values } => (id, show("tentative", values)),
                Reply::Open { id, values } => (id, show("open", values)),
                Reply::Confirmed { id } => (id, "confirmed".to_owned()),
                Reply::Redo { id } => (id, "redo".to_owned()),
                Reply::Waiting { id, .. } => (id, "waiting".to_owned()),
                Reply::Refused { id, reason } => (id, format!("refused: {reason}")),
                Reply::Error { id: Some(id), reason } => (id, format!("error: {reason}")),
                _ => continue,
            };
            if id == wanted {
                said.pop_if(|last| last == "waiting");
                said.push(text);
            }
        }
        said.join(", ")
    }

    /// Each host in turn enters its critical section.
    pub(crate) fn turns(&mut self, hosts: &str) {
        for name in hosts.split(' ') {
            let board = self.board.clone();
            self.input(HOSTS.into_iter().find(|host| *host == name).expect(name), Input::Turn(&board));
            self.settle();
        }
    }

    /// The host's consistency rule for the item.
    pub(crate) fn rule(&mut self, host: Name, item: &str) -> String {
        self.listing(host, item).and_then(|listing| listing.standing.rule).unwrap_or_default()
    }

    /// What the server has on disk as the host's share.
    pub(crate) fn share(&self, host: Name, item: &str) -> String {
        let stock: serde_json::Value =
            serde_json::from_str(self.stored("server", &format!("item/{item}"))).expect(item);
        stock["accounts"][host]["share"].as_str().unwrap_or_default().to_owned()
    }

    pub(crate) fn hoard(&mut self, host: Name, item: &str, need: &str) {
        assert_eq!(self.ask(host, Request::Hoard { item: item.into(), need: Some(need.into()) })[0], Reply::Done);
    }

    pub(crate) fn give_back(&mut self, host: Name, item: &str) {
        assert_eq!(self.ask(host, Request::Return { item: item.into() })[0], Reply::Done);
    }

    pub(crate) fn inquire(&mut self, host: Name) -> Inquiry {
        let Some(Reply::Inquiry(inquiry)) = self.ask(host, Request::Inquire {}).pop() else { panic!("no answer") };
        *inquiry
    }

    pub(crate) fn listing(&mut self, host: Name, item: &str) -> Option<Listing> {
        self.inquire(host).compacts.into_iter().find(|listing| listing.item == item)
    }

    pub(crate) fn status(&mut self, host: Name, item: &str) -> Status {
        self.listing(host, item).map_or(Status::NonResident, |listing| listing.standing.status)
    }

    /// The host's copy or share.
    pub(crate) fn value(&mut self, host: Name, item: &str) -> String {
        self.listing(host, item).and_then(|listing| listing.standing.value).unwrap_or_default()
    }

    /// Each value that the item has had in the database.
    pub(crate) fn database(&self, wanted: &str) -> Vec<&str> {
        let rows = self.writes.iter().flat_map(|batch| &batch.rows);
        rows.filter_map(|row| match row {
            Row::Item { name: item, value, .. } | Row::Change { item, value, .. } if item == wanted => Some(&**value),
            _ => None,
        })
        .collect()
    }

    pub(crate) fn stored(&self, host: Name, key: &str) -> &str {
        self.nodes[host].stored.0.get(key).map_or("", String::as_str)
    }

    pub(crate) fn syncs(&self, host: Name) -> usize {
        self.nodes[host].syncs
    }

    /// What the server has offered the host, with repeats.
    pub(crate) fn offers(&self, to: Name) -> Vec<Offer> {
        let notices = self.sent.iter().flat_map(|letter| match letter {
            ("server", _, Message::Down { host, parcel }) if host == to => &parcel.items[..],
            _ => &[],
        });
        notices
            .filter_map(|notice| if let Notice::Offer { offer, .. } = notice { Some(offer.clone()) } else { None })
            .collect()
    }

    pub(crate) fn breaches(&self) -> Vec<&str> {
        let reasons = self
            .records
            .iter()
            .map(|(_, record)| if let Record::Breach { reason, .. } = record { Some(&**reason) } else { None });
        reasons.flatten().collect()
    }
}

pub(crate) fn ops(text: &str) -> Vec<caravan_promotion::Op> {
    text.split(';').map(|op| op.parse().expect(op)).collect()
}

#[track_caller]
pub(crate) fn assert_refused(outcome: String, words: &str) {
    assert!(outcome.starts_with("refused") && outcome.contains(words), "{outcome}");
}
