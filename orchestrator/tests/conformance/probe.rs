//! The programs that the conformance test runs on hosts, to send traffic and to log what arrives.

use std::fs;
use std::io::{self, IoSliceMut, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;
use serde::{Deserialize, Serialize};

const PORT: u16 = 9000;

/// Times are in seconds since the Unix epoch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Packet {
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) seq: u32,
    pub(crate) sent: f64,
    /// By the kernel's own stamp, so that a slow listener does not add to it.
    pub(crate) arrived: f64,
}

/// Logs each packet as a line of JSON, for ever.
pub(crate) fn listen() -> Result<()> {
    let socket = UdpSocket::bind(("0.0.0.0", PORT))?;
    setsockopt(&socket, sockopt::ReceiveTimestampns, &true)?;
    setsockopt(&socket, sockopt::RcvBuf, &(4 << 20))?;
    fs::write(format!("{}.ready", std::env::var("CARAVAN_HOST")?), "")?;
    let (mut bytes, mut control) = ([0; 2000], nix::cmsg_space!(TimeSpec));
    loop {
        let mut buffers = [IoSliceMut::new(&mut bytes)];
        let message = recvmsg::<()>(socket.as_raw_fd(), &mut buffers, Some(&mut control), MsgFlags::empty())?;
        let Some(ControlMessageOwned::ScmTimestampns(stamp)) = message.cmsgs()?.next() else { bail!("no timestamp") };
        let len = message.bytes;
        let packet = Packet { arrived: Duration::from(stamp).as_secs_f64(), ..serde_json::from_slice(&bytes[..len])? };
        println!("{}", serde_json::to_string(&packet)?);
    }
}

/// `COUNT GAP_MS BYTES ADDRESS...`: once every host in the file `listeners` is ready, sends to each address in turn.
pub(crate) fn send(arguments: &[String]) -> Result<()> {
    let [count, gap, size, addresses @ ..] = arguments else { bail!("too few arguments") };
    for listener in fs::read_to_string("listeners")?.lines() {
        while !Path::new(&format!("{listener}.ready")).exists() {
            sleep(Duration::from_millis(50));
        }
    }
    let socket = UdpSocket::bind("0.0.0.0:0")?;
    socket.set_broadcast(true)?;
    let (from, size) = (std::env::var("CARAVAN_HOST")?, size.parse::<usize>()?);
    for seq in 0..count.parse()? {
        for to in addresses {
            let sent = SystemTime::UNIX_EPOCH.elapsed()?.as_secs_f64();
            let packet =
                serde_json::to_string(&Packet { from: from.clone(), to: to.clone(), seq, sent, arrived: 0.0 })?;
            socket.send_to(format!("{packet:size$}").as_bytes(), (to.as_str(), PORT)).context("send")?;
            sleep(Duration::from_millis(gap.parse()?));
        }
    }
    Ok(())
}

/// Sends a megabyte over TCP.
pub(crate) fn upload(address: &str) -> Result<()> {
    let mut stream = loop {
        match TcpStream::connect((address, PORT)) {
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => sleep(Duration::from_millis(50)),
            stream => break stream?,
        }
    };
    Ok(stream.write_all(&vec![7; 1_000_000])?)
}

pub(crate) fn download() -> Result<()> {
    let (mut stream, _) = TcpListener::bind(("0.0.0.0", PORT))?.accept()?;
    println!("{} bytes", io::copy(&mut stream, &mut io::sink())?);
    Ok(())
}
