//! Merges the histories of the network and of every life of every host into events.jsonl, a line at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::PathBuf;

use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::{Error, Folder, at};

struct Source {
    path: PathBuf,
    reader: BufReader<File>,
    line: Vec<u8>,
}

impl Folder {
    /// The file appears only when it is whole.
    pub fn merge_histories(&self, hosts: &[String]) -> Result<(), Error> {
        // Every history is open at once. If the limit cannot be raised, opening one too many will say so.
        let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
        let lives =
            hosts.iter().flat_map(|host| (0..).map(|life| self.history(host, life)).take_while(|path| path.exists()));
        let paths = [self.network_history()].into_iter().chain(lives);
        let mut sources = paths.map(Source::open).collect::<Result<Vec<_>, _>>()?;

        let partial = self.events().with_extension("partial");
        let mut merged = BufWriter::with_capacity(256 << 10, File::create(&partial).map_err(at(&partial))?);
        let mut heads = BinaryHeap::new();
        for (index, source) in sources.iter_mut().enumerate() {
            heads.extend(source.advance()?.map(|time| Reverse((time, index))));
        }
        while let Some(Reverse((_, index))) = heads.pop() {
            merged.write_all(&sources[index].line).map_err(at(&partial))?;
            heads.extend(sources[index].advance()?.map(|time| Reverse((time, index))));
        }
        merged.flush().and_then(|()| fs::rename(&partial, self.events())).map_err(at(&partial))
    }
}

impl Source {
    fn open(path: PathBuf) -> Result<Self, Error> {
        let reader = BufReader::new(File::open(&path).map_err(at(&path))?);
        Ok(Self { path, reader, line: Vec::new() })
    }

    /// Reads the next line, and returns a key that orders it by time.
    fn advance(&mut self) -> Result<Option<u64>, Error> {
        self.line.clear();
        self.reader.read_until(b'\n', &mut self.line).map_err(at(&self.path))?;
        // A last line that a kill has torn announced an effect that never happened. Any other damaged line goes
        // through at once, for the checker to find.
        Ok(self.line.ends_with(b"\n").then(|| time(&self.line).map_or(0, f64::to_bits)))
    }
}

/// Every record starts with its time, so the rest need not be parsed.
fn time(line: &[u8]) -> Option<f64> {
    let number = line.strip_prefix(br#"{"t":"#)?.split(|&byte| byte == b',').next()?;
    str::from_utf8(number).ok()?.parse().ok()
}
