//! `caravan-node init` and `run`: nodes on real machines, with no testbed. docs/standalone.md is the reference.

mod compacts;
mod file;
mod values;

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use caravan_core::HostId;
use clap::Args;
use file::{Description, Terms};
use serde::{Deserialize, Serialize};

use crate::credentials::Authority;
use crate::life::Life;
use crate::store::Store;

/// The version of a host's folder. Its store has one of its own.
const FORMAT: u32 = 1;
const IDENTITY: &str = "host.yaml";
const STORE: &str = "store.sqlite";
const SOCKET: &str = "socket";

/// Whose a folder is, and of which network.
#[derive(Serialize, Deserialize)]
struct Identity {
    format: u32,
    name: String,
    terms: Terms,
}

#[derive(Args)]
pub(crate) struct Init {
    /// The network's description, in YAML
    network: PathBuf,
    /// A new folder, to hold the hosts' folders
    out: PathBuf,
}

#[derive(Args)]
pub(crate) struct Run {
    /// The network's description, in YAML
    network: PathBuf,
    /// The host's folder, from `init`. Applications find the node at FOLDER/socket
    folder: PathBuf,
    /// Record every event in this new file, as JSON lines
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Append TLS secrets to this file, for Wireshark
    #[arg(long, value_name = "FILE")]
    key_log: Option<PathBuf>,
}

impl Init {
    pub(crate) fn execute(self) -> Result<()> {
        let Description { network, terms } = Description::read(&self.network)?;
        let authority = Authority::new()?;
        make_private(&self.out)?;
        for (id, host) in HostId::all(network.hosts.len()).zip(&network.hosts) {
            let folder = self.out.join(&host.name);
            make_private(&folder)?;
            authority.admit(&folder, [id])?;
            // Only here: a node that made a new store in place of a lost one would spend its escrow twice.
            if let Some(compacts) = network.compacts.as_ref().filter(|compacts| compacts.includes(&host.name)) {
                Store::open(&folder.join(STORE), true, compacts.server == host.name)?;
            }
            let identity =
                serde_yaml::to_string(&Identity { format: FORMAT, name: host.name.clone(), terms: terms.clone() })?;
            let path = folder.join(IDENTITY);
            fs::write(&path, identity).with_context(|| format!("cannot write {}", path.display()))?;
            // The folders matter more than a reader that has gone.
            let _ = writeln!(io::stdout(), "{} is for {}", folder.display(), host.quic.ip());
        }
        Ok(())
    }
}

fn make_private(folder: &Path) -> Result<()> {
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            bail!("{} exists, and keys are never overwritten: name a new folder", folder.display())
        }
        made => made.with_context(|| format!("cannot create {}", folder.display())),
    }
}

impl Run {
    pub(crate) fn execute(self) -> Result<()> {
        let Self { network: path, folder, history, key_log } = self;
        let Description { network, terms } = Description::read(&path)?;
        let identity = folder.join(IDENTITY);
        let read = || anyhow::Ok(serde_yaml::from_slice::<Identity>(&fs::read(&identity)?)?);
        let Identity { format, name, terms: first } = read().with_context(|| {
            format!("{} is not one host's folder from `caravan-node init`: {}", folder.display(), identity.display())
        })?;
        ensure!(format <= FORMAT, "{} has format {format}, and this version reads up to {FORMAT}", identity.display());
        for (key, value) in &terms {
            ensure!(
                first.get(key) == Some(value),
                "{}: {key}: it has changed since `init`, and all hosts must agree on it; {} has what it was",
                path.display(),
                identity.display()
            );
        }
        let id = network.find(|host| host.name == name);
        let id = id.with_context(|| format!("{}: there is no host `{name}`", identity.display()))?;
        let (socket, store) = (folder.join(SOCKET), folder.join(STORE));
        Life { network, id, credentials: folder, socket, store, history, key_log, testbed: None }.run()
    }
}
