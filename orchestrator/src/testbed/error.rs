//! Why a testbed could not be built or run.

use std::io;

use super::netlink;
use crate::folder;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action}: {cause}")]
    System { action: String, cause: io::Error },
    #[error(transparent)]
    Netlink(#[from] netlink::Error),
    /// Something that this machine lacks, and how to get it.
    #[error("{cause}\n{remedy}")]
    Lacking { cause: Box<Error>, remedy: &'static str },
    #[error("the kernel medium gives a host at most {most} neighbours, and one has {needed}; use `--medium relay`")]
    Crowded { needed: usize, most: usize },
    #[error("the node of host {host} did not start: {log}")]
    NodeStart { host: String, log: String },
    #[error(transparent)]
    Credentials(#[from] caravan_node::credentials::Error),
    #[error(transparent)]
    Folder(#[from] folder::Error),
}

impl Error {
    pub(super) fn with_remedy(self, remedy: &'static str) -> Self {
        Self::Lacking { cause: Box::new(self), remedy }
    }
}

/// Says what a failed system call was for.
pub(super) trait Attempt<T> {
    fn attempt(self, action: impl ToString) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Attempt<T> for Result<T, E> {
    fn attempt(self, action: impl ToString) -> Result<T, Error> {
        self.map_err(|cause| Error::System { action: action.to_string(), cause: cause.into() })
    }
}
