//! The history that checkers judge: numbered records, one JSON object a line.

use std::io::{self, Write};
use std::time::Duration;

use caravan_ssme::{Discard, Tag};
use serde::Serialize;

/// What a host records. `H` names other hosts: by id inside a state machine, and by name in a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event<H> {
    /// The first record of a node's life. `id` is tid_i, here and below.
    Boot {
        id: u64,
    },
    /// A fault has overwritten the protocol's variables.
    Corrupted {
        id: u64,
    },
    /// The last record of a node that was asked to stop.
    Stop,
    /// Its driver got to a timer this much too late.
    Starved {
        late_us: u64,
    },
    NeighbourUp {
        peer: H,
    },
    NeighbourDown {
        peer: H,
    },
    TokenCreated {
        #[serde(flatten)]
        token: Tag,
    },
    /// A garbage token that a fault has made.
    TokenForged {
        #[serde(flatten)]
        token: Tag,
    },
    TokenSent {
        to: H,
        /// The length of the encoded frame.
        bytes: usize,
        #[serde(flatten)]
        token: Tag,
    },
    TokenDiscarded {
        reason: Discard,
        #[serde(flatten)]
        token: Tag,
    },
    /// p0 has ended a phase. The next phase's tokens have this id.
    Phase {
        id: u64,
    },
    CsEnter {
        id: u64,
    },
    CsExit,
    #[serde(untagged)]
    Compacts(caravan_promotion::Record),
}

impl<H> Event<H> {
    /// The same event, with its hosts named another way.
    pub fn map<N>(self, name: impl Fn(H) -> N) -> Event<N> {
        match self {
            Self::Boot { id } => Event::Boot { id },
            Self::Corrupted { id } => Event::Corrupted { id },
            Self::Stop => Event::Stop,
            Self::Starved { late_us } => Event::Starved { late_us },
            Self::NeighbourUp { peer } => Event::NeighbourUp { peer: name(peer) },
            Self::NeighbourDown { peer } => Event::NeighbourDown { peer: name(peer) },
            Self::TokenCreated { token } => Event::TokenCreated { token },
            Self::TokenForged { token } => Event::TokenForged { token },
            Self::TokenSent { to, bytes, token } => Event::TokenSent { to: name(to), bytes, token },
            Self::TokenDiscarded { reason, token } => Event::TokenDiscarded { reason, token },
            Self::Phase { id } => Event::Phase { id },
            Self::CsEnter { id } => Event::CsEnter { id },
            Self::CsExit => Event::CsExit,
            Self::Compacts(record) => Event::Compacts(record),
        }
    }
}

/// One life of a host's node. Records without an author are by whoever runs the network.
#[derive(Clone, Debug, Serialize)]
struct Author {
    host: String,
    life: u32,
}

#[derive(Serialize)]
struct Record<'a, E> {
    t: f64,
    #[serde(flatten)]
    event: &'a E,
    #[serde(flatten)]
    author: Option<&'a Author>,
    n: u64,
}

/// Numbers one author's records from 0, so that a reader can tell when one is missing.
#[derive(Debug)]
pub struct Journal {
    author: Option<Author>,
    next: u64,
}

impl Journal {
    pub fn of_host(name: &str, life: u32) -> Self {
        Self { author: Some(Author { host: name.to_owned(), life }), next: 0 }
    }

    pub fn of_network() -> Self {
        Self { author: None, next: 0 }
    }

    /// Writes the next record, for an event at `t` from the start of the run.
    pub fn append(&mut self, mut out: impl Write, t: Duration, event: &impl Serialize) -> io::Result<()> {
        let record = Record { t: seconds(t), event, author: self.author.as_ref(), n: self.next };
        self.next += 1;
        serde_json::to_writer(&mut out, &record)?;
        out.write_all(b"\n")
    }
}

/// The float nearest to the exact time, which therefore prints with at most nine decimals.
pub fn seconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e9
}
