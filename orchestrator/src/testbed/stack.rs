//! The settings of a network stack. They belong to the calling thread's namespace, never to the machine.

use std::fs;

use nix::sched::{CloneFlags, unshare};

use super::error::{Attempt, Error};
use crate::scenario::Ip;

/// Those that a new namespace does not have already.
pub(super) struct Settings(Vec<(String, &'static str)>);

impl Settings {
    /// To be called in a namespace that is as yet unchanged. A new one copies IPv4's settings from the machine, so
    /// none that matters is left to chance.
    pub(super) fn for_stack(Ip { v6, forwarding }: Ip) -> Self {
        let flag = |on| if on { "1" } else { "0" };
        let mut wanted = vec![("ipv4/ip_forward", flag(forwarding))];
        wanted.extend([("ipv4/conf/all/rp_filter", "0"), ("ipv4/conf/default/rp_filter", "0")]);
        if forwarding {
            // A radio forwards on the interface that it heard on, to a host that the sender may not reach.
            wanted.extend([("ipv4/conf/all/send_redirects", "0"), ("ipv4/conf/default/send_redirects", "0")]);
        }
        wanted.push(("ipv6/conf/default/disable_ipv6", flag(!v6)));
        if v6 {
            // Addresses are then usable at once.
            wanted.extend([("ipv6/conf/all/accept_dad", "0"), ("ipv6/conf/default/accept_dad", "0")]);
            wanted.push(("ipv6/conf/default/router_solicitations", "0"));
            wanted.push(("ipv6/conf/all/forwarding", flag(forwarding)));
        }
        let paths = wanted.into_iter().map(|(name, value)| (format!("/proc/sys/net/{name}"), value));
        // A kernel without IPv6 has none of its settings, which matters only if it is asked for.
        Self(paths.filter(|(path, value)| fs::read_to_string(path).map_or(v6, |now| now.trim() != *value)).collect())
    }

    pub(super) fn apply(&self) -> Result<(), Error> {
        self.0.iter().try_for_each(|(path, value)| fs::write(path, value).attempt(format_args!("set a host's {path}")))
    }
}

/// To be called by a thread that can be thrown away, with how many namespaces' settings it has applied.
///
/// The kernel keeps every namespace's /proc/sys/net of one mount in one hash chain, so that 4,000 hosts would spend
/// half of their set-up searching it. Now and then this starts on a new mount. If it cannot, only time is lost.
pub(super) fn keep_lookups_short(applied: usize) {
    if applied % 100 == 99 && unshare(CloneFlags::CLONE_NEWNS).is_ok() {
        let _ = super::sandbox::mount_proc();
    }
}
