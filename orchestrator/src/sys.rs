//! Every `unsafe` block in Caravan: the system calls for which nix has no safe form.
#![allow(unsafe_code)]

use std::io;
use std::num::NonZeroUsize;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::unistd::{ForkResult, Pid};

/// Forks, if this is the only thread.
pub(crate) fn fork() -> io::Result<ForkResult> {
    if std::fs::read_dir("/proc/self/task")?.count() > 1 {
        return Err(io::Error::other("the process already has threads"));
    }
    // SAFETY: with one thread, the child inherits no lock that another holds.
    Ok(unsafe { nix::unistd::fork() }?)
}

/// Lowers the priority of the calling thread, and so of the processes that it goes on to start.
pub(crate) fn be_nicer(by: i32) {
    // SAFETY: it takes no pointer. Anyone may become nicer, so it cannot fail.
    unsafe { libc::nice(by) };
}

/// The set of bits on the line of /proc/self/status that has this label.
pub(crate) fn own_mask(label: &str) -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix(label)?.trim(), 16).ok())
}

/// The process will be killed when the thread that starts it ends.
pub(crate) fn tie_to_parent(command: &mut Command) -> &mut Command {
    // SAFETY: prctl is one system call, which allocates nothing and takes no lock.
    unsafe { command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGKILL)?)) }
}

/// Waits for the child, or else takes any that has ended. nix's form loses one that a real-time signal has killed.
pub(crate) fn reap(child: Option<Pid>) -> io::Result<Option<(Pid, ExitStatus)>> {
    let ((id, flags), mut status) = (child.map_or((-1, libc::WNOHANG), |child| (child.as_raw(), 0)), 0);
    // SAFETY: the status outlives the call.
    let ended = Errno::result(unsafe { libc::waitpid(id, &mut status, flags) })?;
    Ok((ended > 0).then(|| (Pid::from_raw(ended), ExitStatus::from_raw(status))))
}

/// From now on a child leaves no zombie, and the handler of SIGCHLD is the only one to hear of its end.
pub(crate) fn leave_no_zombies() -> io::Result<()> {
    // SAFETY: all zeros is a valid action, and what is put back is the handler that was there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        Errno::result(libc::sigaction(libc::SIGCHLD, std::ptr::null(), &mut action))?;
        action.sa_flags |= libc::SA_NOCLDWAIT | libc::SA_NOCLDSTOP;
        Errno::result(libc::sigaction(libc::SIGCHLD, &action, std::ptr::null_mut()))?;
    }
    Ok(())
}

/// The end of a child, if that is what the signal tells of.
pub(crate) fn ending_in(signal: &libc::siginfo_t) -> Option<ExitStatus> {
    // SAFETY: a SIGCHLD has a status.
    let status = (signal.si_signo == libc::SIGCHLD).then(|| unsafe { signal.si_status() })?;
    match signal.si_code {
        libc::CLD_EXITED => Some(ExitStatus::from_raw(status << 8)),
        libc::CLD_KILLED | libc::CLD_DUMPED => Some(ExitStatus::from_raw(status)),
        _ => None,
    }
}

/// Makes an interface in the socket's namespace compute its own checksums, which also ends its segmentation offload.
/// Each frame that leaves it is then complete and no longer than its MTU.
pub(crate) fn disable_offloads(socket: BorrowedFd<'_>, interface: &str) -> io::Result<()> {
    const ETHTOOL_STXCSUM: u32 = 0x17;
    let mut command = [ETHTOOL_STXCSUM, 0];
    let mut request = libc::ifreq {
        ifr_name: [0; libc::IFNAMSIZ],
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_data: command.as_mut_ptr().cast() },
    };
    for (slot, byte) in request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut().zip(interface.bytes()) {
        *slot = byte as libc::c_char;
    }
    // SAFETY: the request points at a `struct ethtool_value`, and both outlive the call.
    Errno::result(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCETHTOOL as _, &mut request) })?;
    Ok(())
}

/// Which of the frames on a namespace's interfaces a [`Tap`] sees.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Direction {
    Incoming,
    Outgoing,
}

/// A frame in a [`Tap`]'s ring.
pub(crate) struct Tapped<'a> {
    pub(crate) interface: u32,
    /// Since the Unix epoch.
    pub(crate) time: Duration,
    /// The whole frame's length, which is that of `bytes` unless an MTU was raised.
    pub(crate) len: u32,
    pub(crate) bytes: &'a [u8],
}

/// A packet socket on all the interfaces of a namespace. It receives into a ring, because an ordinary user cannot
/// give a socket a buffer that would outlast a burst.
pub(crate) struct Tap {
    socket: OwnedFd,
    ring: NonNull<u8>,
    next: usize,
}

// SAFETY: the mapping belongs to this value alone, and is not tied to a thread.
unsafe impl Send for Tap {}

impl Tap {
    const SLOT: usize = 2048;
    pub(crate) const SLOTS: usize = 8192;
    const BLOCK: usize = 64 << 10;
    const RING: NonZeroUsize = NonZeroUsize::new(Self::SLOT * Self::SLOTS).expect("not zero");

    pub(crate) fn open(direction: Direction) -> io::Result<Self> {
        // With no protocol the socket hears nothing until it is bound, so changing it need not wait for readers.
        let socket = socket(AddressFamily::Packet, SockType::Raw, SockFlag::SOCK_CLOEXEC, None)?;
        set_option(&socket, libc::SOL_PACKET, libc::PACKET_VERSION, &(libc::tpacket_versions::TPACKET_V2 as i32))?;
        let layout = libc::tpacket_req {
            tp_block_size: Self::BLOCK as u32,
            tp_block_nr: (Self::RING.get() / Self::BLOCK) as u32,
            tp_frame_size: Self::SLOT as u32,
            tp_frame_nr: Self::SLOTS as u32,
        };
        set_option(&socket, libc::SOL_PACKET, libc::PACKET_RX_RING, &layout)?;
        match direction {
            Direction::Incoming => set_option(&socket, libc::SOL_PACKET, libc::PACKET_IGNORE_OUTGOING, &1_i32)?,
            Direction::Outgoing => keep_only_outgoing(&socket)?,
        }

        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: a new mapping, at an address of the kernel's choosing.
        let ring = unsafe { mmap(None, Self::RING, access, MapFlags::MAP_SHARED, &socket, 0) }?.cast();
        let tap = Self { socket, ring, next: 0 };
        let all = link_address(0, libc::ETH_P_ALL as u16);
        // SAFETY: the address is as long as it is said to be.
        Errno::result(unsafe { libc::bind(tap.socket.as_raw_fd(), (&raw const all).cast(), size_of_val(&all) as _) })?;
        Ok(tap)
    }

    /// Hands the oldest waiting frame to `take`, if there is one.
    pub(crate) fn receive<T>(&mut self, take: impl FnOnce(Tapped<'_>) -> T) -> Option<T> {
        // SAFETY: the slot lies in the mapping, aligned, and starts with the status word that the kernel shares.
        let (slot, status) = unsafe {
            let slot = self.ring.add(self.next * Self::SLOT);
            (slot, AtomicU32::from_ptr(slot.cast().as_ptr()))
        };
        if status.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
            return None;
        }
        // SAFETY: the slot is ours until its status is set back, and the kernel has put a header, an address after it
        // and the frame inside it.
        let frame = unsafe {
            let header = slot.cast::<libc::tpacket2_hdr>().read();
            let address = slot.add(size_of_val(&header).next_multiple_of(libc::TPACKET_ALIGNMENT));
            Tapped {
                interface: address.cast::<libc::sockaddr_ll>().read().sll_ifindex as u32,
                time: Duration::new(header.tp_sec.into(), header.tp_nsec),
                len: header.tp_len,
                bytes: std::slice::from_raw_parts(slot.add(header.tp_mac.into()).as_ptr(), header.tp_snaplen as usize),
            }
        };
        let taken = take(frame);
        status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
        self.next = (self.next + 1) % Self::SLOTS;
        Some(taken)
    }

    pub(crate) fn send(&self, interface: u32, frame: &[u8]) -> io::Result<()> {
        let (fd, to) = (self.socket.as_raw_fd(), link_address(interface, 0));
        // SAFETY: the frame and the address are as long as they are said to be.
        let sent = unsafe {
            libc::sendto(fd, frame.as_ptr().cast(), frame.len(), 0, (&raw const to).cast(), size_of_val(&to) as _)
        };
        Errno::result(sent)?;
        Ok(())
    }

    /// How many frames found the ring full since this was last called.
    pub(crate) fn dropped(&self) -> io::Result<u64> {
        let mut counts = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
        let (fd, mut len) = (self.socket.as_raw_fd(), size_of_val(&counts) as libc::socklen_t);
        // SAFETY: the kernel writes at most `len` bytes.
        Errno::result(unsafe {
            libc::getsockopt(fd, libc::SOL_PACKET, libc::PACKET_STATISTICS, (&raw mut counts).cast(), &mut len)
        })?;
        Ok(counts.tp_drops.into())
    }
}

impl AsFd for Tap {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `open` made, and no frame outlives `receive`.
        let _ = unsafe { munmap(self.ring.cast(), Self::RING.get()) };
    }
}

fn keep_only_outgoing(socket: &OwnedFd) -> io::Result<()> {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut program = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, (libc::SKF_AD_OFF + libc::SKF_AD_PKTTYPE) as u32),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, libc::PACKET_OUTGOING.into()),
        step(libc::BPF_RET | libc::BPF_K, 0, u32::MAX),
        step(libc::BPF_RET | libc::BPF_K, 0, 0),
    ];
    let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    set_option(socket, libc::SOL_SOCKET, libc::SO_ATTACH_FILTER, &filter)
}

fn set_option<T>(socket: &OwnedFd, level: i32, name: i32, value: &T) -> io::Result<()> {
    let (value, len) = (std::ptr::from_ref(value).cast(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the kernel only reads the value, which is as long as it is said to be.
    Errno::result(unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, value, len) })?;
    Ok(())
}

fn link_address(interface: u32, protocol: u16) -> libc::sockaddr_ll {
    libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as u16,
        sll_protocol: protocol.to_be(),
        sll_ifindex: interface as i32,
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    }
}
