#![allow(dead_code, reason = "each test program uses its own part of this")]

use std::time::Duration;

use caravan_ssme::{Effect, Params, Path, Processor, ProcessorId, Routing, Token, Variant};

pub(crate) const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// g · d = 1, with a timeout that no test reaches by accident.
pub(crate) fn params(n: u16, rl_est: u32) -> Params {
    let timeout = ms(100_000);
    Params {
        variant: Variant::Paper,
        routing: Routing::Lrv,
        path: Path::Paper,
        n,
        rl_est,
        d: ms(1000),
        g: 1.0,
        warmup: ms(0),
        timeout,
        max_timeout: timeout * 4,
        guard: true,
    }
}

pub(crate) fn processor(id: u16, params: &Params) -> Processor {
    Processor::new(ProcessorId(id), params.clone(), ms(0), 0)
}

pub(crate) fn forwarded(effects: Vec<Effect>) -> Option<Token> {
    effects.into_iter().find_map(|effect| match effect {
        Effect::Forward { token, .. } => Some(token),
        _ => None,
    })
}
