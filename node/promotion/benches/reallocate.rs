//! The server's work to move the slack of a linear constraint over 1,000 hosts, up to the batch that it would write.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use caravan_localization::{Constraint, Number};
use caravan_promotion::message::{Ask, Message, Notice, Offer, Parcel, Plea, Stamp, Update};
use caravan_promotion::{Config, Effect, Input, Item, Named, Need, Policy, Stored, Tier, localize};

const HOSTS: usize = 1000;

fn main() {
    let host = |at: usize| format!("h{at:04}");
    let variable = |at| Item::Variable { host: host(at), value: Number::ZERO, swing: 1.0, rules: Vec::new() };
    let mut items: BTreeMap<_, _> = (0..HOSTS).map(|at| (format!("x{at:04}"), variable(at))).collect();
    let terms = (0..HOSTS).map(|at| (vec![at], Number::from(-1 - at as i64 % 7))).chain([(Vec::new(), 50_000.into())]);
    let constraint = Constraint { polynomial: terms.collect(), strict: false };
    let start = Instant::now();
    localize(&mut items, &[Named { name: "total".into(), text: String::new(), constraint }], Policy::Proactive, None);
    println!("first split of a linear constraint over 1,000 hosts {:8.3} ms", start.elapsed().as_secs_f64() * 1e3);

    let (stations, mobiles, second) =
        (["station".into()].into(), (0..HOSTS).map(host).collect(), Duration::from_secs(1));
    let config = Config {
        server: "server".into(),
        stations,
        mobiles,
        team: Default::default(),
        items,
        policy: Policy::Proactive,
        drift: 0.0,
        storage: 0,
        retry: second,
        patience: second,
        flaw: None,
    };
    let mut server =
        Tier::recover("server", Arc::new(config), &Stored::default(), Duration::ZERO, 0).expect("nothing is stored");
    let (mut numbers, mut totals) = ([0; HOSTS], vec![Number::ZERO; HOSTS]);
    // Returns what the server offers in turn, and to whom.
    let mut hear = |at: usize, plea| -> Vec<(usize, Offer)> {
        numbers[at] += 1;
        let items = vec![Update::Plea { item: "the slack of total".into(), plea }];
        let message = Message::Up { host: host(at), parcel: Parcel { ack: 0, first: numbers[at], items } };
        let effects =
            [server.handle(second, Input::Message("station", message)), server.handle(second, Input::Written)];
        let batches = effects
            .into_iter()
            .flatten()
            .filter_map(|effect| if let Effect::Write(batch) = effect { Some(batch) } else { None });
        let offer = |(key, json): (String, Option<String>)| {
            let to = key.strip_prefix("outbox/h")?[..4].parse().ok()?;
            if let Notice::Offer { offer, .. } = serde_json::from_str(&json?).ok()? { Some((to, offer)) } else { None }
        };
        batches.flat_map(|batch| batch.state).filter_map(offer).collect()
    };

    // A host asks for more than the pool has, others give up what they are asked to, and it is granted.
    let reallocate = |asker: usize| {
        let (start, stamp) = (Instant::now(), Stamp { life: 0, at: second });
        let mut offers = hear(asker, Plea::Ask(Ask { need: Need::Units(75.into()), polite: false, has: None, stamp }));
        let (mut givers, mut granted) = (0, false);
        while let Some((to, offer)) = offers.pop() {
            granted |= to == asker && matches!(offer, Offer::Units { asked: true, .. });
            if let Offer::Shrink { units, .. } = offer {
                totals[to] += &units.min(25.into());
                offers.extend(hear(to, Plea::Gave { to: "server".into(), total: totals[to].clone() }));
                givers += 1;
            }
        }
        assert!(granted && givers >= 3);
        start.elapsed()
    };
    let mut times: Vec<_> = (HOSTS - 21..HOSTS).map(reallocate).collect();
    times.sort();
    println!("{:<52}{:8.3} ms", "move some of its slack to a host that asks", times[10].as_secs_f64() * 1e3);
}
