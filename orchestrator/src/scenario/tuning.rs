//! The keys `ssme` and `node`. What they leave out is derived from the links, so that the paper's assumptions hold;
//! docs/ssme.md gives the same formulas.

use std::time::Duration;

use caravan_core::{Config, HostId, Ssme, Timing};
use caravan_ssme::{Params, Path, Routing, Variant};

use super::Tiers;
use super::file::{self, File};
use super::problem::{Place, Problem};
use super::units::Time;
use crate::hosts::Hosts;
use crate::link::Shape;

/// What a hop costs on an ideal link, with room for a busy machine.
const PROCESSING: Duration = Duration::from_millis(1);
const BEACON_BYTES: usize = 150;

#[derive(Clone, Debug)]
pub struct Protocols {
    pub config: Config,
    pub compacts: Option<Tiers>,
    /// A round trip on the slowest link.
    pub round_trip: Duration,
    /// The longest that an application may hold the lock.
    pub hold_limit: Duration,
}

/// The extremes among a scenario's links.
struct Links {
    /// The longest and shortest that a token takes to cross one.
    slowest: Duration,
    fastest: Duration,
    /// The longest that one is busy with a beacon.
    beacon: Duration,
    /// The worst loss of a link that works at all.
    loss: f64,
}

impl Links {
    fn of(shapes: &[Shape], token_bytes: usize) -> Self {
        let longest = |time: &dyn Fn(&Shape) -> Duration| shapes.iter().map(time).max().unwrap_or_default();
        Self {
            slowest: longest(&|shape| shape.delay + shape.jitter + shape.transmission(token_bytes)),
            fastest: shapes.iter().map(|shape| shape.delay - shape.jitter).min().unwrap_or_default(),
            beacon: longest(&|shape| shape.transmission(BEACON_BYTES)),
            loss: shapes.iter().map(|shape| shape.loss).filter(|&loss| loss < 1.0).fold(0.0, f64::max),
        }
    }
}

/// Also fills what it derives into `file`.
pub(super) fn resolve(
    file: &mut File,
    hosts: &Hosts,
    shapes: &[Shape],
    duration: Duration,
) -> Result<Option<Protocols>, Problem> {
    if file.ssme.is_none() && file.compacts.is_none() {
        let cause = "no node starts without `ssme` or `compacts`";
        return Place::of("node").require(file.node.is_none(), cause).map(|()| None);
    }
    let members = file.ssme.as_mut().map(|ssme| members(ssme, hosts)).transpose()?.unwrap_or_default();
    let is_papers =
        |ssme: &mut file::Ssme| strategy(ssme) == (Routing::Lrv, Path::Paper) && ssme.variant == Variant::Paper;
    // A ticket is 8 bytes, and a host's share of a map about 10.
    let bytes_per_member = if file.ssme.as_mut().is_some_and(is_papers) { 6 } else { 24 };
    let links = Links::of(shapes, 150 + bytes_per_member * members.len());
    let timing = timing(file.node.get_or_insert_default(), hosts.count() as u32, &links)?;
    // Beacons both ways, a handshake, and the processor time of everyone's handshakes at once.
    let n = hosts.count() as u32;
    let meeting = 4 * timing.beacon + 6 * links.slowest + ms(10 * n).min(ms(1000 + 2 * n));

    let mut hold_limit = Duration::from_secs(10);
    let ssme = file.ssme.as_mut().map(|ssme| {
        let params = params(ssme, members.len() as u32, meeting, &links, timing)?;
        hold_limit = fill(&mut ssme.hold_limit, hold_limit);
        Place::of("ssme.hold_limit").require(!hold_limit.is_zero(), "must be more than 0")?;
        Ok::<_, Problem>(Ssme { members: members.clone(), params, hold: ssme.hold.0 })
    });
    let config = Config { hosts: hosts.count() as u16, timing, ssme: ssme.transpose()? };
    // Two links there and back, and a write at each end.
    let (retry, patience) = (2 * timing.ack + ms(100), meeting + timing.expiry);
    let compacts = file
        .compacts
        .as_mut()
        .map(|compacts| compacts.resolve((hosts, &members), retry, patience, (file.seed, duration)));
    Ok(Some(Protocols {
        config,
        compacts: compacts.transpose()?,
        round_trip: 2 * (links.slowest + PROCESSING),
        hold_limit,
    }))
}

fn members(ssme: &mut file::Ssme, hosts: &Hosts) -> Result<Vec<HostId>, Problem> {
    let place = Place::of(if ssme.members.is_some() { "ssme.members" } else { "ssme" });
    let names = ssme.members.get_or_insert_with(|| hosts.names().iter().cloned().map(file::Name).collect());
    let members = super::some_hosts(hosts, names, &place)?;
    place.require(members.len() >= 2, "a token needs at least two hosts").map(|()| members)
}

fn strategy(ssme: &mut file::Ssme) -> (Routing, Path) {
    let (routing, path) = match ssme.variant {
        Variant::Paper => (Routing::Lrv, Path::Paper),
        Variant::Tickets => (Routing::Map, Path::Tour),
    };
    (*ssme.routing.get_or_insert(routing), *ssme.path.get_or_insert(path))
}

fn timing(node: &mut file::Node, n: u32, links: &Links) -> Result<Timing, Problem> {
    let place = Place::of("node");
    // Beacons take at most a twentieth of a link, and a large network sends a thousand a second in all.
    let beacon = fill(&mut node.beacon, ms(100).max(20 * links.beacon).max(ms(n)));
    // Enough misses in a row that loss alone explains them once in ten thousand times.
    let misses = (1e-4_f64.ln() / links.loss.ln()).ceil().clamp(3.0, 20.0) as u32;
    let expiry = fill(&mut node.expiry, beacon * (misses + 1) + 3 * links.slowest);
    // Long enough for QUIC to repeat a lost packet once.
    let ack = fill(&mut node.ack, 4 * links.slowest + ms(50));
    place.at("beacon").require(beacon >= ms(1), "must be at least 1ms")?;
    place.at("expiry").require(expiry >= 2 * beacon, format_args!("must be at least two beacons, {:?}", 2 * beacon))?;
    place.at("ack").require(ack >= ms(1), "must be at least 1ms")?;
    Ok(Timing { beacon, expiry, ack })
}

fn params(ssme: &mut file::Ssme, n: u32, meeting: Duration, links: &Links, timing: Timing) -> Result<Params, Problem> {
    let (place, hold) = (Place::of("ssme"), ssme.hold.0);
    place.at("hold").require(hold <= Duration::from_secs(3600), "may be at most an hour")?;

    let rl_est = *ssme.rl_est.get_or_insert(4 * n);
    let cause = format_args!("a round visits every host, so this must be from {n} to a million");
    place.at("rl_est").require((n..=1_000_000).contains(&rl_est), cause)?;

    // The hold, a few tries, and time to find a neighbour again.
    let d = fill(&mut ssme.d, hold + 4 * timing.ack + timing.expiry);
    // A token's expiry is reckoned from a beacon, which takes as long to cross a link as the token does.
    let least = hold + 2 * links.slowest;
    let cause = format_args!("every hop would expire: it must exceed the hold and a round trip, {least:?}");
    place.at("d").require(d > least, cause)?;

    // The least that does not slow the quickest phase, since Max_tid, and so the time to converge, grows with g.
    let quickest_phase = (n * (hold + links.fastest)).max(ms(10));
    let g = *ssme.g.get_or_insert(quickest_phase.as_secs_f64().recip().ceil());
    place.at("g").require((1e-3..=1e6).contains(&g), "must be from 0.001 to a million tokens a second")?;

    // A live token passes p0 once in each round.
    let hop = links.slowest + PROCESSING + timing.ack.mul_f64(links.loss);
    let round = hop * rl_est + hold * n + 4 * timing.ack;
    let timeout = fill(&mut ssme.timeout, round);
    place.at("timeout").require(!timeout.is_zero(), "must be more than 0")?;

    let warmup = fill(&mut ssme.warmup, meeting);
    let guard = *ssme.guard.get_or_insert(true);
    let (variant, (routing, path)) = (ssme.variant, strategy(ssme));
    Ok(Params {
        variant,
        routing,
        path,
        n: n as u16,
        rl_est,
        d,
        g,
        warmup,
        timeout,
        max_timeout: timeout.max(2 * round),
        guard,
    })
}

/// The given time, or else the derived one, rounded up to a millisecond.
pub(super) fn fill(given: &mut Option<Time>, derived: Duration) -> Duration {
    given.get_or_insert(Time(Duration::from_millis(derived.as_nanos().div_ceil(1_000_000) as u64))).0
}

fn ms(count: u32) -> Duration {
    Duration::from_millis(count.into())
}
