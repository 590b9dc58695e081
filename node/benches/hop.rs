//! The floor under a token's hop: a message that goes round a ring of hosts over quinn, and nothing else.
//! scripts/bench runs it as a command on each host.
//!
//!   hop issue FOLDER HOSTS
//!   hop ring FOLDER HOSTS BYTES LAPS

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use caravan_core::HostId;
use caravan_node::credentials::{self, Credentials, server_name};
use caravan_node::tls;
use quinn::Endpoint;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["issue", folder, hosts] => Ok(credentials::issue(Path::new(folder), hosts.parse()?)?),
        ["ring", folder, hosts, bytes, laps] => ring(Path::new(folder), hosts.parse()?, bytes.parse()?, laps.parse()?),
        // As `cargo bench` starts it.
        ["--bench"] | [] => Ok(()),
        _ => bail!("unknown arguments"),
    }
}

/// The first host prints the median of the laps' times, in microseconds a hop. The others never return.
#[tokio::main(flavor = "current_thread")]
async fn ring(folder: &Path, hosts: u16, bytes: usize, laps: usize) -> Result<()> {
    let own: Ipv4Addr = std::env::var("CARAVAN_ADDR")?.parse()?;
    let (first, id) = (own.to_bits() & !0xffff | 1, HostId(own.to_bits() as u16 - 1));
    let next = HostId((id.0 + 1) % hosts);
    let (client, server) = tls::configure(&Credentials::load(folder, id)?, Duration::from_millis(2), None)?;
    let endpoint = Endpoint::server(server, (own, 7700).into())?;
    let address = SocketAddr::from((Ipv4Addr::from_bits(first + u32::from(next.0)), 7700));
    let accept = async { anyhow::Ok(endpoint.accept().await.context("closed")?.await?) };
    let dial = async { Ok(endpoint.connect_with(client, address, &server_name(next))?.await?) };
    let (incoming, outgoing) = tokio::try_join!(accept, dial)?;

    let (mut message, mut sending) = (vec![0; bytes], outgoing.open_uni().await?);
    if id.0 == 0 {
        sending.write_all(&message).await?;
    }
    let (mut receiving, mut arrivals) = (incoming.accept_uni().await?, Vec::new());
    while id.0 != 0 || arrivals.len() <= laps {
        receiving.read_exact(&mut message).await?;
        arrivals.extend((id.0 == 0).then(Instant::now));
        sending.write_all(&message).await?;
    }
    let mut times: Vec<Duration> = arrivals.array_windows().map(|[one, next]| *next - *one).collect();
    times.sort();
    println!("{}", times[laps / 2].as_secs_f64() * 1e6 / f64::from(hosts));
    Ok(())
}
