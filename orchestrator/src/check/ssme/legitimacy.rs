//! Finds, in the history after a fault, the moment from which the state is legitimate.
//!
//! A token that is lost on a link leaves no record. So a token counts as alive for as long as it still shows up
//! later, and a moment that looked legitimate is given up again if one does.

use std::collections::HashSet;

use caravan_core::HostId;
use caravan_ssme::Variant;

use super::Subject;
use crate::check::Span;
use crate::check::line::{Act, Step};

/// What the search needs to know of the hosts just after a record.
pub(super) struct State<'a> {
    /// Each host's tid, unless it is down.
    pub(super) tids: &'a [Option<u64>],
    pub(super) inside: usize,
}

pub(super) enum Search {
    /// Property SC: all the tids, and the ids of all tokens, are equal. Our critical sections take time, so nobody
    /// may be inside either.
    Paper(Option<Agreement>),
    /// p0's tickets match every nonce, and no garbage is about. It shows in a phase in which every member enters,
    /// alone, and no forged token is sent.
    Tickets(Phases),
}

/// A stretch, late in one phase, in which all the tids are `id`.
pub(super) struct Agreement {
    id: u64,
    /// When the last token with another id was seen, if that is later than the stretch's start.
    from: Span,
    /// The end of the phase, and the tokens made since.
    until: Option<(Span, HashSet<u32>)>,
}

#[derive(Default)]
pub(super) struct Phases {
    forged: HashSet<u32>,
    /// The start of this phase, unless something has spoilt it, and who has entered since.
    clean_since: Option<Span>,
    entered: HashSet<HostId>,
    found: Option<(Span, Span)>,
}

impl Search {
    pub(super) fn new(variant: Variant) -> Self {
        match variant {
            Variant::Paper => Self::Paper(None),
            Variant::Tickets => Self::Tickets(Phases::default()),
        }
    }

    /// Another fault: what has been seen so far no longer counts.
    pub(super) fn restart(&mut self) {
        match self {
            Self::Paper(agreement) => *agreement = None,
            Self::Tickets(phases) => (phases.clean_since, phases.found) = (None, None),
        }
    }

    /// The moment, and the later one that first bore it out.
    pub(super) fn found(&self) -> Option<(Span, Span)> {
        match self {
            Self::Paper(agreement) => agreement.as_ref().and_then(|a| Some((a.from, a.until.as_ref()?.0))),
            Self::Tickets(phases) => phases.found,
        }
    }

    pub(super) fn observe(&mut self, subject: &Subject<'_>, now: Span, host: HostId, act: Act, state: &State<'_>) {
        match self {
            Self::Paper(agreement) => *agreement = Agreement::after(agreement.take(), subject, now, act, state),
            Self::Tickets(phases) => phases.observe(subject, now, host, act, state),
        }
    }
}

impl Agreement {
    fn after(before: Option<Self>, subject: &Subject<'_>, now: Span, act: Act, state: &State<'_>) -> Option<Self> {
        let Some(mut agreement) = before else {
            let id = state.tids[subject.members[0].index()].filter(|_| act == Act::Exit && state.inside == 0)?;
            let agreed = subject.members.iter().all(|member| state.tids[member.index()] == Some(id));
            return agreed.then_some(Self { id, from: now, until: None });
        };
        match (act, &mut agreement.until) {
            (Act::Enter(_), None) => return None,
            (Act::EndPhase(_), until @ None) => *until = Some((now, HashSet::new())),
            (Act::Token(token, _), None) if token.id != agreement.id => agreement.from = now,
            (Act::Token(token, Step::Created), Some((_, newer))) => _ = newer.insert(token.serial),
            (Act::Token(token, _), Some((_, newer))) if token.id != agreement.id && !newer.contains(&token.serial) => {
                return None;
            }
            _ => {}
        }
        Some(agreement)
    }
}

impl Phases {
    fn observe(&mut self, subject: &Subject<'_>, now: Span, host: HostId, act: Act, state: &State<'_>) {
        match act {
            Act::Token(token, Step::Forged) => _ = self.forged.insert(token.serial),
            Act::Token(token, Step::Created) => _ = self.forged.remove(&token.serial),
            Act::Token(token, Step::Sent { .. }) if self.forged.contains(&token.serial) => self.clean_since = None,
            Act::Enter(_) if state.inside > 1 => (self.clean_since, self.found) = (None, None),
            Act::Enter(_) => _ = self.entered.insert(host),
            Act::EndPhase(_) => {
                let clean_since = self.clean_since.replace(now).filter(|_| self.entered.len() == subject.members.len());
                self.found = self.found.or(clean_since.map(|since| (since, now)));
                self.entered.clear();
            }
            _ => {}
        }
    }
}
