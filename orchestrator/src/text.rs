//! Reading users' text files, and choosing the word that they probably meant.

use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Reads bytes as UTF-8, or as whatever its byte-order mark says. Bytes that are neither become U+FFFD.
pub(crate) fn decoded<R: Read>(bytes: R) -> impl BufRead + use<R> {
    let mut decoding = DecodeReaderBytesBuilder::new();
    BufReader::new(decoding.encoding(Some(encoding_rs::UTF_8)).bom_override(true).strip_bom(true).build(bytes))
}

/// The start of a user's text, fit for a message.
pub(crate) fn excerpt(text: &str) -> String {
    console::truncate_str(&text.chars().take(99).collect::<String>().escape_debug().to_string(), 40, "…").into_owned()
}

/// "; did you mean `x`?", with the candidate that takes the fewest edits to reach, unless they replace most of it.
pub(crate) fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let word: String = word.to_lowercase().chars().take(100).collect();
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let (edits, len) = (strsim::osa_distance(&word, &candidate), candidate.chars().count());
        let abbreviates = candidate.starts_with(&word) || word.starts_with(&candidate);
        if abbreviates { Some(edits) } else { (edits <= len.div_ceil(2)).then_some(2 * edits) }
    };
    let nearest = candidates
        .into_iter()
        .filter_map(|candidate| Some((distance(candidate)?, candidate)))
        .min_by_key(|near| near.0);
    nearest.map(|(_, candidate)| format!("; did you mean `{candidate}`?")).unwrap_or_default()
}

/// As one word for a shell.
pub(crate) fn quoted(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| text.to_owned(), Into::into)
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
