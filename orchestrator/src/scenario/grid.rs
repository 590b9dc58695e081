//! The file that `caravan sweep` reads, and the options that amend it. docs/sweeps.md describes them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_yaml::{Mapping, Value};

use super::exact::keep_decimals;
use super::file::OneOrMore;
use super::problem::{Error, Place, Problem};
use super::source::Source;
use crate::mobility::trace::Format;

#[derive(Clone, Debug)]
pub struct Grid {
    pub title: Option<String>,
    pub scenario: PathBuf,
    /// If `scenario` is only a trace.
    pub format: Option<Format>,
    pub driver: Driver,
    /// They are numbered from 0.
    pub seeds: u64,
    /// As for `--set`, in every run.
    pub settings: Vec<String>,
    pub factors: Vec<Factor>,
    pub plots: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Driver {
    #[default]
    Sim,
    Run,
}

#[derive(Clone, Debug)]
pub struct Factor {
    pub name: String,
    pub levels: Vec<Level>,
}

#[derive(Clone, Debug)]
pub struct Level {
    pub label: String,
    pub settings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a sweep: keys such as `scenario`, `seeds` and `vary`")]
struct File {
    title: Option<String>,
    scenario: PathBuf,
    #[serde(default)]
    driver: Driver,
    seeds: Option<u64>,
    #[serde(default)]
    set: Mapping,
    #[serde(default)]
    vary: Mapping,
    plot: Option<OneOrMore<String>>,
}

const SEEDS: u64 = 10;
const OWN_SEEDS: &str = "a sweep sets the seed itself; give `seeds`";
const MOST_FACTORS: usize = 32;

impl Driver {
    /// Its subcommand.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sim => "sim",
            Self::Run => "run",
        }
    }
}

impl Grid {
    /// One in which nothing varies yet.
    pub fn of(scenario: &Path, format: Option<Format>) -> Self {
        let (driver, settings, factors, plots) = Default::default();
        Self { title: None, scenario: scenario.to_owned(), format, driver, seeds: SEEDS, settings, factors, plots }
    }

    /// The file may also be a scenario.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let source = Source::read(path, true)?;
        if !["scenario", "vary", "seeds"].iter().any(|key| source.has(key)) {
            return Ok(Self::of(path, None));
        }
        source.parse().and_then(|file: File| file.resolve(path)).map_err(|problem| source.explain(problem))
    }

    /// Applies `--set key.path=value`, in place of any factor of that name, and then `--vary key.path=one,other`.
    pub fn amend(&mut self, settings: &[String], factors: &[String]) -> Result<(), Error> {
        let error = |flag: &str, option: &str, cause| Error { origin: format!("--{flag} {option}"), line: None, cause };
        for setting in settings {
            self.factors.retain(|factor| factor.name != key_of(setting));
            self.settings.retain(|other| key_of(other) != key_of(setting));
            self.settings.push(setting.clone());
        }
        for option in factors {
            self.vary(option).map_err(|cause| error("vary", option, cause))?;
        }
        for setting in settings {
            let mut undoing =
                self.factors.iter().filter(|factor| factor.keys().any(|key| covers(key, key_of(setting))));
            let cause = undoing.next().map(|factor| format!("the factor `{}` would undo it", factor.name));
            let cause = cause.or((key_of(setting) == "seed").then(|| OWN_SEEDS.to_owned()));
            cause.map_or(Ok(()), |cause| Err(error("set", setting, cause)))?;
        }
        Ok(())
    }

    fn vary(&mut self, option: &str) -> Result<(), String> {
        let (name, text) = option.split_once('=').ok_or("expected key.path=one,other")?;
        let text = format!("[{text}]");
        super::aliases::require_modest(&text)?;
        let mut values = serde_yaml::from_str(&text).map_err(|cause| cause.to_string())?;
        keep_decimals(&mut values, &text, None).map_err(|cause| cause.to_string())?;
        let cause = |problem| match problem {
            Problem::Value { cause, .. } | Problem::Elsewhere(Error { cause, .. }) => cause,
        };
        let factor = factor(name.trim(), &values, &Place::default()).map_err(cause)?;
        let at = self.factors.iter().position(|other| other.name == factor.name).unwrap_or(self.factors.len());
        self.factors.splice(at..self.factors.len().min(at + 1), [factor]);
        self.require_apart(at)
    }

    /// Otherwise a run could be labelled with a value that it did not have. A factor may replace a whole setting.
    fn require_apart(&self, at: usize) -> Result<(), String> {
        let keys: BTreeSet<_> = self.factors[at].keys().collect();
        let clashes = |other: &&str| keys.iter().any(|key| covers(key, other) || covers(other, key));
        for (_, other) in self.factors.iter().enumerate().filter(|&(other, _)| other != at) {
            if let Some(key) = BTreeSet::from_iter(other.keys()).into_iter().find(clashes) {
                return Err(format!("it clashes with the factor `{}`, which sets `{key}`", other.name));
            }
        }
        let is_lost = |set: &&str| keys.iter().any(|key| covers(key, set) && key != set);
        let lost = self.settings.iter().map(|setting| key_of(setting)).find(is_lost);
        lost.map_or(Ok(()), |set| Err(format!("it would undo the setting of `{set}`")))
    }
}

impl Factor {
    fn keys(&self) -> impl Iterator<Item = &str> {
        self.levels.iter().flat_map(|level| &level.settings).map(|setting| key_of(setting))
    }
}

fn key_of(setting: &str) -> &str {
    setting.split_once('=').map_or(setting, |(key, _)| key).trim()
}

/// Whether setting the one key replaces the other's value.
fn covers(key: &str, other: &str) -> bool {
    other.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl File {
    fn resolve(self, path: &Path) -> Result<Grid, Problem> {
        let (seeds, vary) = (self.seeds.unwrap_or(SEEDS), Place::of("vary"));
        Place::of("seeds").require(seeds > 0, "there must be at least one")?;
        let factors = self.vary.iter().map(|(name, levels)| factor(&label(name), levels, &vary.at(label(name))));
        vary.require(self.vary.len() <= MOST_FACTORS, format_args!("there may be at most {MOST_FACTORS} factors"))?;
        let grid = Grid {
            format: None,
            title: self.title,
            scenario: path.with_file_name("").join(self.scenario),
            driver: self.driver,
            seeds,
            settings: settings(&self.set, &Place::of("set"))?,
            factors: factors.collect::<Result<_, _>>()?,
            plots: self.plot.map(|plots| plots.0).unwrap_or_default(),
        };
        for (at, factor) in grid.factors.iter().enumerate() {
            grid.require_apart(at).map_err(|cause| vary.at(&factor.name).problem(cause))?;
        }
        Ok(grid)
    }
}

fn factor(name: &str, levels: &Value, place: &Place) -> Result<Factor, Problem> {
    place.require(!["seed", "verdict", "findings"].contains(&name), "the table has a column of that name already")?;
    let levels: Result<Vec<_>, _> = match levels {
        Value::Sequence(values) => values
            .iter()
            .map(|value| Ok(Level { label: label(value), settings: vec![setting(name, value, place)?] }))
            .collect(),
        Value::Mapping(named) => (named.iter().map(|(name, keys)| (label(name), keys)))
            .map(|(label, keys)| match keys {
                Value::Mapping(keys) => Ok(Level { settings: settings(keys, &place.at(&label))?, label }),
                _ => Err(place.at(label).problem(
                    "expected settings such as { ssme.path: tour }; a key to vary is written in full, with dots",
                )),
            })
            .collect(),
        _ => Err(place.problem("expected a list of values, or names with some settings for each")),
    };
    let levels = levels?;
    place.require(!levels.is_empty(), "give at least one value")?;
    let mut seen = BTreeSet::new();
    levels.iter().try_for_each(|Level { label, .. }| {
        place.require(seen.insert(label), format_args!("`{label}` is given twice"))
    })?;
    Ok(Factor { name: name.to_owned(), levels })
}

fn settings(keys: &Mapping, place: &Place) -> Result<Vec<String>, Problem> {
    keys.iter().map(|(key, value)| setting(&label(key), value, &place.at(label(key)))).collect()
}

fn setting(key: &str, value: &Value, place: &Place) -> Result<String, Problem> {
    place.require(key != "seed", OWN_SEEDS).map(|()| format!("{key}={}", flow(value)))
}

/// As YAML on one line. Decimals have been read as their own text, and become numbers again with every digit.
fn flow(value: &Value) -> String {
    let is_plain = |text: &str| {
        let is_word = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "%+-./_".contains(c));
        is_word && serde_yaml::from_str(text).is_ok_and(|read: Value| read.is_f64() || read == *value)
    };
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(truth) => truth.to_string(),
        Value::Number(number) => number.to_string(),
        Value::String(text) if is_plain(text) => text.clone(),
        Value::String(text) => serde_json::Value::from(text.as_str()).to_string(),
        Value::Sequence(list) => format!("[{}]", Vec::from_iter(list.iter().map(flow)).join(", ")),
        Value::Mapping(map) => {
            let entries = map.iter().map(|(key, value)| format!("{}: {}", flow(key), flow(value)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        Value::Tagged(tagged) => format!("{} {}", tagged.tag, flow(&tagged.value)),
    }
}

fn label(value: &Value) -> String {
    value.as_str().map_or_else(|| flow(value), str::to_owned)
}
