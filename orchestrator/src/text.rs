//! Reading users' text files, and choosing the word that they probably meant.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Opens a file as UTF-8, or as whatever its byte-order mark says.
pub(crate) fn open(path: &Path) -> io::Result<impl BufRead + use<>> {
    Ok(BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?)))
}

/// The candidate that takes the fewest edits to reach, whatever its letter case. The first wins a tie.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(100).collect();
    candidates.into_iter().min_by_key(|candidate| {
        let candidate = candidate.to_lowercase();
        let abbreviates = candidate.starts_with(&word) || word.starts_with(&candidate);
        2 * strsim::osa_distance(&word, &candidate) / if abbreviates { 2 } else { 1 }
    })
}

/// "a, b, c and 4 more".
pub(crate) fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(6).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// "1 host", "2 hosts".
pub(crate) fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}
