//! The nodes' TLS secrets, on their way to the capture.
//!
//! Each node has a named pipe of its own. With one file for all, a node that lost the processor while it held the
//! file's lock would stop every node that shakes hands, and on a crowded machine that queue never clears.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use nix::libc::O_NONBLOCK;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::stat::Mode;

pub(super) struct Secrets {
    pipes: Vec<File>,
    epoll: Epoll,
    ready: Vec<EpollEvent>,
}

impl Secrets {
    pub(super) fn open(paths: impl Iterator<Item = PathBuf>) -> io::Result<Self> {
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        let open = |(index, path): (usize, PathBuf)| {
            nix::unistd::mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR)?;
            // For writing too, so that it does not end between two of a node's lives.
            let pipe = File::options().read(true).write(true).custom_flags(O_NONBLOCK).open(path)?;
            epoll.add(&pipe, EpollEvent::new(EpollFlags::EPOLLIN, index as u64))?;
            Ok(pipe)
        };
        let pipes: Vec<_> = paths.enumerate().map(open).collect::<io::Result<_>>()?;
        Ok(Self { ready: vec![EpollEvent::empty(); pipes.len() + 1], pipes, epoll })
    }

    /// The lines that have been written since the last call. A pipe never splits so short a write.
    pub(super) fn take(&mut self) -> io::Result<Vec<u8>> {
        let (count, mut lines) = (self.epoll.wait(&mut self.ready, EpollTimeout::ZERO)?, Vec::new());
        for event in &self.ready[..count] {
            match self.pipes[event.data() as usize].read_to_end(&mut lines) {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
        Ok(lines)
    }
}
