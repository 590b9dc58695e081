//! Holder lists and entry orders against answers that were computed independently.

mod common;

use caravan_ssme::{Effect, ProcessorId, lrv};
use common::{forwarded, ms, params, processor};
use serde::Deserialize;

#[derive(Deserialize)]
struct Vectors {
    graphs: Vec<Graph>,
}

#[derive(Deserialize)]
struct Graph {
    name: String,
    n: u16,
    edges: Vec<(ProcessorId, ProcessorId)>,
    rl_est: u32,
    max_ts: u64,
    max_tid: u64,
    lrv_holders: Vec<ProcessorId>,
    phases: Vec<Phase>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Phase {
    token_id: u64,
    predefined_path: Vec<ProcessorId>,
    holders: Vec<ProcessorId>,
    hops: u32,
    cs_order: Vec<ProcessorId>,
    routing_order: Vec<ProcessorId>,
    final_ts: Vec<u64>,
    tids_after: Vec<u64>,
}

impl Graph {
    fn next(&self, ts: &[u64], holder: ProcessorId) -> ProcessorId {
        let both_ways = self.edges.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        lrv::next(ts, both_ways.filter(|&(from, _)| from == holder).map(|(_, to)| to)).expect("a connected graph")
    }
}

fn graphs() -> Vec<Graph> {
    let vectors: Vectors = serde_json::from_str(include_str!("vectors/ssme.json")).expect("valid vectors");
    assert_eq!(vectors.graphs.len(), 8);
    vectors.graphs
}

#[test]
fn lrv_holder_lists() {
    for graph in graphs() {
        let (mut ts, mut holder) = (vec![0; graph.n.into()], ProcessorId::P0);
        for (step, &expected) in graph.lrv_holders.iter().enumerate() {
            assert_eq!(holder, expected, "{}, step {step}", graph.name);
            lrv::stamp(&mut ts, holder);
            holder = graph.next(&ts, holder);
        }
    }
}

#[test]
fn ssme_phases() {
    for graph in graphs() {
        let params = params(graph.n, graph.rl_est);
        assert_eq!((params.max_ts(), params.max_tid()), (graph.max_ts, graph.max_tid));
        let mut processors: Vec<_> = (0..graph.n).map(|id| processor(id, &params)).collect();
        let mut token = forwarded(processors[0].handle_timer(ms(0))).unwrap();

        for (count, expected) in (1..).zip(&graph.phases) {
            let now = ms(1000 * count);
            let (mut holders, mut cs_order) = (vec![ProcessorId::P0], vec![]);
            let phase = loop {
                let holder = graph.next(&token.ts, *holders.last().unwrap());
                holders.push(holder);
                let (arrived, tids_after) = (token.clone(), processors.iter().map(|p| p.tid()).collect());
                let mut effects = processors[holder.index()].handle_token(now, token);
                if effects.contains(&Effect::Enter) {
                    cs_order.push(holder);
                    effects = processors[holder.index()].handle_exit(now);
                }
                token = forwarded(effects).unwrap();
                if token.tag.id != arrived.tag.id {
                    break Phase {
                        token_id: arrived.tag.id,
                        predefined_path: arrived.predefined_path,
                        holders,
                        hops: arrived.tag.hops,
                        cs_order,
                        routing_order: arrived.routing_order,
                        final_ts: arrived.ts,
                        tids_after,
                    };
                }
            };
            assert_eq!(&phase, expected, "{}", graph.name);
        }
    }
}
