//! A source and a sink of UDP frames, which scripts/bench runs as commands on two hosts.
//!
//!   frames send HOST FRAMES_A_SECOND SECONDS BYTES
//!   frames count
//!
//! Each prints one JSON object. A rate of `inf` is as fast as it can.

use std::net::UdpSocket;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};
use nix::sys::socket::{setsockopt, sockopt};
use serde_json::json;

const PORT: u16 = 9000;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["send", host, rate, seconds, bytes] => send(host, rate.parse()?, seconds.parse()?, bytes.parse()?),
        ["count"] => count(),
        // As `cargo bench` starts it.
        ["--bench"] | [] => Ok(()),
        _ => bail!("unknown arguments"),
    }
}

fn send(host: &str, rate: f64, seconds: f64, bytes: usize) -> Result<()> {
    let (socket, mut payload, mut sent) = (UdpSocket::bind("0.0.0.0:0")?, vec![0; bytes.max(16)], 0_u64);
    socket.connect((host, PORT))?;
    let start = Instant::now();
    while start.elapsed().as_secs_f64() < seconds {
        std::thread::sleep(Duration::from_secs_f64(sent as f64 / rate).saturating_sub(start.elapsed()));
        payload[..16].copy_from_slice(&nanoseconds().to_ne_bytes());
        socket.send(&payload)?;
        sent += 1;
    }
    println!("{}", json!({ "sent": sent }));
    Ok(())
}

/// Ends half a second after the last frame.
fn count() -> Result<()> {
    let (socket, mut payload, mut delays) = (UdpSocket::bind(("0.0.0.0", PORT))?, [0; 16], Vec::new());
    setsockopt(&socket, sockopt::RcvBufForce, &(64 << 20))
        .or_else(|_| setsockopt(&socket, sockopt::RcvBuf, &(64 << 20)))?;
    while socket.recv(&mut payload).is_ok() {
        delays.push(nanoseconds().saturating_sub(u128::from_ne_bytes(payload)) as u64);
        if delays.len() == 1 {
            socket.set_read_timeout(Some(Duration::from_millis(500)))?;
        }
    }
    delays.sort_unstable();
    let [p50, p99] = [50, 99].map(|percent| delays[delays.len() * percent / 100] as f64 / 1e6);
    println!("{}", json!({ "received": delays.len(), "p50_ms": p50, "p99_ms": p99 }));
    Ok(())
}

fn nanoseconds() -> u128 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()
}
