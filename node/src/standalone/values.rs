//! Reads the values that several keys have. An error starts with the key.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use caravan_core::HostId;

use crate::Address;

const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) fn time(key: &str, text: Option<&str>, default: Duration) -> Result<Duration> {
    let Some(text) = text else { return Ok(default) };
    // Lower case, because humantime would read `2M` as two months.
    let time = humantime::parse_duration(&text.to_lowercase()).ok();
    time.filter(|time| (Duration::from_millis(1)..=YEAR).contains(time))
        .with_context(|| format!("{key}: `{text}` is not a time with its unit, such as 200ms, from 1ms to a year"))
}

/// A host's name is also a folder's, and an item's is a word of an operation.
pub(super) fn name(key: &str, name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    ensure!(
        is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= 64,
        "{key}: `{name}` is no name: start with a letter or digit, go on with those and `_ - .`, up to 64 bytes"
    );
    Ok(())
}

/// The named hosts, each once.
pub(super) fn hosts(key: &str, names: &[String], all: &[Address]) -> Result<Vec<HostId>> {
    ensure!(!names.is_empty(), "{key}: name at least one host");
    let mut seen = BTreeSet::new();
    let find = |name: &String| {
        ensure!(seen.insert(name.clone()), "{key}: `{name}` is listed twice");
        let id = HostId::all(all.len()).find(|id| all[id.index()].name == *name);
        id.with_context(|| format!("{key}: `{name}` is not in `hosts`"))
    };
    names.iter().map(find).collect()
}
