//! What a host's programs have of their own besides the network: a name, /run and /sys.
//!
//! It is made when the first of them starts.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use nix::mount::{MsFlags, mount};
use nix::unistd::sethostname;

use super::error::{Attempt, Error};
use super::namespace::{Kind, Namespace};

const RUN: &str = "/run";
const LONGEST_HOSTNAME: usize = 64;

#[derive(Default)]
pub(super) struct Interior {
    name: Option<Namespace>,
    /// These last for one life.
    mounts: Option<Namespace>,
}

impl Interior {
    /// Moves this thread, which must be in the host's network namespace and is of no other use afterwards. What is
    /// `needed` stays in sight even if it is under the machine's /run.
    pub(super) fn enter(&mut self, name: &str, needed: &[PathBuf]) -> Result<(), Error> {
        if let Some(namespace) = &self.name {
            namespace.enter()?;
        } else {
            self.name = Some(Namespace::create(Kind::Uts)?);
            sethostname(&name[..name.floor_char_boundary(LONGEST_HOSTNAME)]).attempt("name a host")?;
        }
        if let Some(namespace) = &self.mounts {
            return namespace.enter();
        }
        let mounts = Namespace::create(Kind::Mount)?;
        // A container that hides part of /sys allows no new one, and most programs do without.
        if let Err(error) = mount(Some("sysfs"), "/sys", Some("sysfs"), MsFlags::empty(), None::<&str>) {
            tracing::warn!(host = name, %error, "the host's /sys/class/net will show the machine's interfaces");
        }
        mount_run(needed).attempt("give a host its own /run")?;
        self.mounts = Some(mounts);
        Ok(())
    }

    /// The UTS namespace of the host's programs, if it has ever had any.
    pub(super) fn mark(&self) -> Option<io::Result<u64>> {
        self.name.as_ref().map(Namespace::id)
    }

    pub(super) fn end_life(&mut self) {
        self.mounts = None;
    }
}

fn mount_run(needed: &[PathBuf]) -> io::Result<()> {
    let hidden = needed.iter().filter(|path| path.starts_with(RUN) && *path != Path::new(RUN));
    let hidden: Vec<_> = hidden.filter_map(|path| Some((path, File::open(path).ok()?))).collect();
    mount(Some("tmpfs"), RUN, Some("tmpfs"), MsFlags::MS_NOSUID | MsFlags::MS_NODEV, Some("mode=755"))?;
    fs::create_dir(Path::new(RUN).join("lock"))?;
    for (path, folder) in hidden {
        fs::create_dir_all(path)?;
        let source = format!("/proc/self/fd/{}", folder.as_raw_fd());
        mount(Some(&*source), path, None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)?;
    }
    Ok(())
}
