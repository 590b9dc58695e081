//! Requests about queueing disciplines and filters. The options of `prio`, `pfifo` and `netem` are laid out by hand,
//! after linux/pkt_sched.h; the conformance test reads them back with `tc`.

use nix::libc::ETH_P_ALL;
use rtnetlink::packet_core::{DefaultNla, Emitable, NLM_F_CREATE, NLM_F_REPLACE};
use rtnetlink::packet_route::RouteNetlinkMessage as Message;
pub(in crate::testbed) use rtnetlink::packet_route::tc::TcHandle as Handle;
use rtnetlink::packet_route::tc::{
    TcAction, TcActionAttribute, TcActionMirror, TcActionMirrorOption, TcActionOption, TcActionType, TcAttribute,
    TcFilterU32, TcFilterU32Option, TcMessage, TcMirror, TcMirrorActionType, TcOption, TcU32Key, TcU32Selector,
    TcU32SelectorFlags,
};

use super::{NEW, Netlink};
use crate::link::Shape;

const TCA_OPTIONS: u16 = 2;
const TCA_NETEM_RATE: u16 = 6;
const TCA_NETEM_RATE64: u16 = 8;
const TCA_NETEM_LATENCY64: u16 = 10;
const TCA_NETEM_JITTER64: u16 = 11;

/// Bytes a second that stand in for no limit. netem keeps frames in order only if it has a rate.
const UNLIMITED: u64 = 1 << 50;

#[derive(Clone, Copy, Debug)]
pub(in crate::testbed) enum Qdisc {
    Ingress,
    /// Sixteen bands. What no filter claims goes to the first.
    Prio,
    /// Drops everything, and counts it.
    Drain,
    Netem(Shape),
}

/// One of a qdisc's u32 filters, which are tried in order of `number`, from 1 to 4095.
#[derive(Clone, Copy, Debug)]
pub(in crate::testbed) struct Filter {
    pub(in crate::testbed) interface: u32,
    pub(in crate::testbed) qdisc: Handle,
    pub(in crate::testbed) number: u16,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::testbed) enum Rule<'a> {
    /// Does nothing. It spares the kernel from tearing down the classifier with its last filter, which can sleep.
    Anchor,
    /// Sends frames for this MAC address out of the interface `to`.
    Redirect { mac: [u8; 6], to: u32 },
    /// Sends a copy of broadcast and multicast frames out of the interface `to`, and goes on to the next filter.
    MirrorMulticast { to: u32 },
    /// Puts frames that came in by the named interface into a class.
    Classify { from: &'a str, class: Handle },
}

impl Netlink {
    pub(in crate::testbed) fn add_qdisc(&mut self, interface: u32, parent: Handle, handle: Handle, qdisc: Qdisc) {
        let (action, message) = qdisc.message(interface, parent, handle);
        self.request(action, NLM_F_CREATE | NLM_F_REPLACE, message);
    }

    /// Changes a netem in place, keeping the frames that wait in it.
    pub(in crate::testbed) fn change_netem(&mut self, interface: u32, parent: Handle, handle: Handle, shape: Shape) {
        self.request("reshape a netem", 0, Qdisc::Netem(shape).message(interface, parent, handle).1);
    }

    /// Also drops the frames that wait in it.
    pub(in crate::testbed) fn delete_qdisc(&mut self, interface: u32, parent: Handle, handle: Handle) {
        self.request("delete a qdisc", 0, Message::DelQueueDiscipline(message(interface, parent, handle)));
    }

    pub(in crate::testbed) fn add_filter(&mut self, filter: Filter, rule: Rule<'_>) {
        let mut message = filter.message();
        message.attributes.push(TcAttribute::Options(rule.options().into_iter().map(TcOption::U32).collect()));
        let action = match rule {
            Rule::Anchor | Rule::Classify { .. } => "add a u32 filter",
            Rule::Redirect { .. } | Rule::MirrorMulticast { .. } => "add a u32 filter with a mirred action",
        };
        self.request(action, NEW, Message::NewTrafficFilter(message));
    }

    pub(in crate::testbed) fn delete_filter(&mut self, filter: Filter) {
        self.request("delete a filter", 0, Message::DelTrafficFilter(filter.message()));
    }
}

fn message(interface: u32, parent: Handle, handle: Handle) -> TcMessage {
    let mut message = TcMessage::with_index(interface as i32);
    (message.header.parent, message.header.handle) = (parent, handle);
    message
}

impl Qdisc {
    fn message(self, interface: u32, parent: Handle, handle: Handle) -> (&'static str, Message) {
        let (action, kind, options) = match self {
            Self::Ingress => ("add an ingress qdisc", "ingress", Vec::new()),
            Self::Prio => ("add a prio qdisc", "prio", words(&[16, 0, 0, 0, 0])),
            Self::Drain => ("add a pfifo qdisc", "pfifo", words(&[0])),
            Self::Netem(shape) => ("add a netem qdisc", "netem", netem_options(shape)),
        };
        let mut message = message(interface, parent, handle);
        message.attributes =
            vec![TcAttribute::Kind(kind.into()), TcAttribute::Other(DefaultNla::new(TCA_OPTIONS, options))];
        (action, Message::NewQueueDiscipline(message))
    }
}

/// Gives every attribute, because a change keeps those that it leaves out.
fn netem_options(shape: Shape) -> Vec<u8> {
    let loss = (shape.loss * f64::from(u32::MAX)).round() as u32;
    let rate = shape.rate.map_or(UNLIMITED, |bits| bits / 8);
    let attributes = [
        (TCA_NETEM_LATENCY64, (shape.delay.as_nanos() as i64).to_ne_bytes().to_vec()),
        (TCA_NETEM_JITTER64, (shape.jitter.as_nanos() as i64).to_ne_bytes().to_vec()),
        (TCA_NETEM_RATE, words(&[u32::try_from(rate).unwrap_or(u32::MAX), 0, 0, 0])),
        (TCA_NETEM_RATE64, rate.to_ne_bytes().to_vec()),
    ]
    .map(|(kind, value)| DefaultNla::new(kind, value));

    // struct tc_netem_qopt: latency, limit, loss, gap, duplicate, jitter.
    let mut options = words(&[0, shape.limit(), loss, 0, 0, 0]);
    let start = options.len();
    options.resize(start + attributes.as_slice().buffer_len(), 0);
    attributes.as_slice().emit(&mut options[start..]);
    options
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_ne_bytes()).collect()
}

impl Filter {
    fn message(self) -> TcMessage {
        // The hash table that the kernel makes for a qdisc's first u32 classifier.
        const TABLE: u32 = 0x800 << 20;
        const PRIORITY: u32 = 1 << 16;
        let mut message = message(self.interface, self.qdisc, (TABLE | u32::from(self.number)).into());
        message.header.info = PRIORITY | u32::from((ETH_P_ALL as u16).to_be());
        message.attributes.push(TcAttribute::Kind(TcFilterU32::KIND.into()));
        message
    }
}

impl Rule<'_> {
    /// Offsets count from the network header, so the destination address is the six bytes from -14.
    fn options(self) -> Vec<TcFilterU32Option> {
        let terminal = TcU32SelectorFlags::Terminal;
        match self {
            Self::Anchor => vec![selector(TcU32SelectorFlags::empty(), &[])],
            Self::Redirect { mac: [a, b, c, d, e, f], to } => vec![
                selector(terminal, &[(-12, [c, d, e, f], [0xff; 4]), (-16, [0, 0, a, b], [0, 0, 0xff, 0xff])]),
                mirred(TcMirrorActionType::EgressRedir, to, TcActionType::Stolen),
            ],
            Self::MirrorMulticast { to } => vec![
                selector(terminal, &[(-16, [0, 0, 1, 0], [0, 0, 1, 0])]),
                mirred(TcMirrorActionType::EgressMirror, to, TcActionType::Unspec),
            ],
            Self::Classify { from, class } => vec![
                selector(terminal, &[]),
                TcFilterU32Option::Indev([from.as_bytes(), b"\0"].concat()),
                TcFilterU32Option::ClassId(class),
            ],
        }
    }
}

/// Each key is an offset, a value and a mask.
fn selector(flags: TcU32SelectorFlags, keys: &[(i32, [u8; 4], [u8; 4])]) -> TcFilterU32Option {
    let mut selector = TcU32Selector::default();
    (selector.flags, selector.nkeys) = (flags, keys.len() as u8);
    for &(offset, value, mask) in keys {
        let mut key = TcU32Key::default();
        (key.off, key.val, key.mask) = (offset, u32::from_be_bytes(value), u32::from_be_bytes(mask));
        selector.keys.push(key);
    }
    TcFilterU32Option::Selector(selector)
}

fn mirred(how: TcMirrorActionType, to: u32, then: TcActionType) -> TcFilterU32Option {
    let mut mirror = TcMirror::default();
    (mirror.eaction, mirror.ifindex, mirror.generic.action) = (how, to, then);
    let mut action = TcAction::default();
    action.attributes = vec![
        TcActionAttribute::Kind(TcActionMirror::KIND.into()),
        TcActionAttribute::Options(vec![TcActionOption::Mirror(TcActionMirrorOption::Parms(mirror))]),
    ];
    TcFilterU32Option::Action(vec![action])
}
