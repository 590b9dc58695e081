//! What a kind of compact has to provide: its part on a mobile host, and its part at the server.

use std::fmt::Debug;
use std::time::Duration;

use caravan_localization::Number;

use crate::api::Standing;
use crate::board::Sheet;
use crate::message::{Offer, Plea, Step};
use crate::{Action, Config, Need, Sides};

/// The common interface of section 3. The agent runs one transaction at a time: any number of `dispatch`es, and then
/// `commit` or `abort`.
pub(crate) trait Compact: Debug + Send {
    fn inquire(&self, now: Duration) -> Standing;

    /// The sides of a box that its rule comes to, if it does.
    fn sides(&self) -> Sides {
        Sides::new()
    }

    /// Performs the operation on a draft, and returns what it reads.
    fn dispatch(&mut self, now: Duration, action: &Action) -> Result<Option<String>, Hindrance>;

    /// Whether the server might yet refuse the draft.
    fn is_tentative(&self) -> bool {
        false
    }

    /// All that a later life needs, as JSON.
    fn checkpoint(&self) -> String;

    /// Whether the host may forget it, and later start afresh from the configuration.
    fn is_blank(&self) -> bool {
        false
    }

    /// Makes the draft permanent here, and returns what the server has to do, if anything.
    fn commit(&mut self, commit: &Commit<'_>) -> Option<Step>;

    fn abort(&mut self);

    fn notify(&mut self, news: News<'_>, context: &mut Context<'_>);
}

pub(crate) enum Hindrance {
    /// The paper's AskSrvr().
    Lacks(Need),
    Refused(String),
}

pub(crate) struct Commit<'a> {
    pub(crate) tx: &'a str,
    pub(crate) version: &'a str,
    /// Whether the transaction as a whole is.
    pub(crate) tentative: bool,
}

pub(crate) enum News<'a> {
    Offer(Offer),
    Settled {
        tx: &'a str,
        confirmed: bool,
    },
    /// Something has changed, or time has passed, and the waiting transactions have had their turn.
    Review {
        /// One of them should keep what it has while it waits for another item.
        pinned: bool,
        /// One of them uses it at all.
        used: bool,
        /// What the application hoards, as in [`Action::Request`].
        hoard: Option<Option<Need>>,
    },
    /// The application is done with it, and nothing is outstanding.
    Return,
    /// The host's turn in its team: what the token says of this item, what a waiting transaction lacks, and where to
    /// put what the token is to say.
    Turn {
        seen: &'a Sheet,
        lacks: Option<&'a Number>,
        post: &'a mut Sheet,
    },
}

/// What a compact may know and ask for while it is notified.
pub(crate) struct Context<'a> {
    pub(crate) now: Duration,
    pub(crate) host: &'a str,
    pub(crate) life: u64,
    pub(crate) config: &'a Config,
    pub(crate) pleas: Vec<Plea>,
    /// After a review: what it lacks for its hoard, and when to review it again.
    pub(crate) wish: Option<Need>,
    pub(crate) wake: Option<Duration>,
}

/// One item at the server: its value, and its entries in the compact store.
pub(crate) trait Keeper: Debug + Send {
    /// In the database, which has no rules.
    fn value(&self) -> Option<String>;

    fn checkpoint(&self) -> String;

    /// Whether the host was entitled to the step, and it still fits.
    fn judge(&self, host: &str, step: &Step) -> Result<(), Objection>;

    /// Only after `judge`.
    fn apply(&mut self, host: &str, version: &str, step: &Step);

    fn negotiate(&mut self, host: &str, plea: Plea, desk: &mut Desk<'_>) -> Result<(), Objection>;

    /// Serves the hosts that wait, as far as it can, and says when to try again.
    fn advance(&mut self, _: &mut Desk<'_>) -> Option<Duration> {
        None
    }
}

pub(crate) struct Desk<'a> {
    pub(crate) now: Duration,
    pub(crate) config: &'a Config,
    pub(crate) offers: Vec<(String, Offer)>,
}

impl Desk<'_> {
    pub(crate) fn offer(&mut self, host: &str, offer: Offer) {
        self.offers.push((host.to_owned(), offer));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Objection {
    /// It spends a peer's transfer, and has to wait until that peer's own updates have reached the transfer.
    Early,
    Breach(&'static str),
}

/// A keeper's answer to what belongs to another kind.
pub(crate) const FOREIGN: Objection = Objection::Breach("this kind of item has no such operation");
