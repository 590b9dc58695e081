//! The file that `caravan sweep` reads, and the options that amend it. docs/sweeps.md describes them.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_yaml::{Mapping, Value};

use super::file::OneOrMore;
use super::problem::{Error, Place, Problem};
use super::source::Source;

#[derive(Clone, Debug)]
pub struct Grid {
    pub title: Option<String>,
    pub scenario: PathBuf,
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
    /// A scenario counts as a sweep in which nothing varies.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let source = Source::read(path, false)?;
        if !["scenario", "vary", "seeds"].iter().any(|key| source.has(key)) {
            let (scenario, driver) = (path.to_owned(), Driver::default());
            let (settings, factors, plots) = Default::default();
            return Ok(Self { title: None, scenario, driver, seeds: SEEDS, settings, factors, plots });
        }
        source.parse().and_then(|file: File| file.resolve(path)).map_err(|problem| source.explain(problem))
    }

    /// Applies `key.path=one,other`, in place of any factor of that name.
    pub fn vary(&mut self, option: &str) -> Result<(), Error> {
        let error = |cause: String| Error { origin: format!("--vary {option}"), line: None, cause };
        let (name, values) = option.split_once('=').ok_or_else(|| error("expected key.path=one,other".into()))?;
        let values = format!("[{values}]");
        super::aliases::require_modest(&values).map_err(|cause| error(cause.to_owned()))?;
        let values = serde_yaml::from_str(&values).map_err(|cause| error(cause.to_string()))?;
        let factor = factor(name.trim(), &values, &Place::default()).map_err(|problem| match problem {
            Problem::Value { cause, .. } => error(cause),
            Problem::Elsewhere(error) => error,
        })?;
        match self.factors.iter_mut().find(|other| other.name == factor.name) {
            Some(other) => *other = factor,
            None => self.factors.push(factor),
        }
        Ok(())
    }

    /// Applies `key.path=value` to every run, so that key no longer varies.
    pub fn set(&mut self, setting: &str) {
        let key = setting.split_once('=').map_or(setting, |(key, _)| key).trim();
        self.factors.retain(|factor| factor.name != key);
        self.settings.retain(|other| other.split_once('=').is_none_or(|(other, _)| other != key));
        self.settings.push(setting.to_owned());
    }
}

impl File {
    fn resolve(self, path: &Path) -> Result<Grid, Problem> {
        let (seeds, vary) = (self.seeds.unwrap_or(SEEDS), Place::of("vary"));
        Place::of("seeds").require(seeds > 0, "there must be at least one")?;
        let factors = self.vary.iter().map(|(name, levels)| factor(&label(name), levels, &vary.at(label(name))));
        Ok(Grid {
            title: self.title,
            scenario: path.with_file_name("").join(self.scenario),
            driver: self.driver,
            seeds,
            settings: settings(&self.set, &Place::of("set"))?,
            factors: factors.collect::<Result<_, _>>()?,
            plots: self.plot.map(|plots| plots.0).unwrap_or_default(),
        })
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
    let mut seen = std::collections::HashSet::new();
    levels.iter().try_for_each(|Level { label, .. }| {
        place.require(seen.insert(label), format_args!("`{label}` is given twice"))
    })?;
    Ok(Factor { name: name.to_owned(), levels })
}

fn settings(keys: &Mapping, place: &Place) -> Result<Vec<String>, Problem> {
    keys.iter().map(|(key, value)| setting(&label(key), value, &place.at(label(key)))).collect()
}

fn setting(key: &str, value: &Value, place: &Place) -> Result<String, Problem> {
    place.require(key != "seed", "a sweep sets the seed itself; give `seeds`")?;
    Ok(format!("{key}={}", flow(value).map_err(|cause| place.problem(cause))?))
}

/// As YAML on one line, unless it holds text of several.
fn flow(value: &Value) -> Result<String, String> {
    match value {
        Value::Sequence(_) | Value::Mapping(_) => serde_json::to_string(value).map_err(|error| error.to_string()),
        _ => serde_yaml::to_string(value).map(|text| text.trim_end().to_owned()).map_err(|error| error.to_string()),
    }
}

fn label(value: &Value) -> String {
    value.as_str().map_or_else(|| flow(value).unwrap_or_default().replace('"', ""), str::to_owned)
}
