//! Which column of a table is which: by its usual names, or as the scenario says.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::text;

/// Each is a header, or a number from 1. The host, for a file with one, and the date may also be `none`.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "columns such as { host: taxi, time: stamp, lat: 3, lon: 4 }")]
pub struct Columns {
    host: Option<Choice>,
    date: Option<Choice>,
    time: Option<Choice>,
    x: Option<Choice>,
    y: Option<Choice>,
    z: Option<Choice>,
    lat: Option<Choice>,
    lon: Option<Choice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a column is its header, or its number from 1")]
enum Choice {
    Number(usize),
    Header(String),
}

/// A column's place, and what its numbers are multiplied by to give metres or seconds.
pub(super) type Column = (usize, f64);

pub(super) struct Layout {
    pub(super) host: Option<usize>,
    /// A column `id` beside the host's. It is taken for a row number, as long as it never repeats.
    pub(super) rival: Option<usize>,
    pub(super) date: Option<usize>,
    pub(super) time: Column,
    /// x and y, or the longitude and the latitude.
    pub(super) place: [Column; 2],
    pub(super) z: Option<Column>,
    pub(super) geo: bool,
    /// The host's column was taken only because it is named `id`.
    pub(super) host_is_guessed: bool,
    /// The time's header promises a date, and names no unit.
    pub(super) expects_dates: bool,
    /// The chosen headers that have something in brackets which is no known unit.
    pub(super) strange_units: Vec<usize>,
}

const THINGS: &str =
    "host node vehicle veh device user car taxi bus truck agent person track tag unit mobile entity object animal";
const TIMES: &str = "time t timestamp datetime basedatetime timestep timestamputc utc utctime gpstime unixtime epoch seconds ts step simtime";
const UNITS: [(&str, f64); 12] = [
    ("m meters metres s sec secs seconds deg degrees utc", 1.0),
    ("km kilometers kilometres", 1e3),
    ("cm", 0.01),
    ("mm ms msec millis milliseconds", 1e-3),
    ("ft feet", 0.3048),
    ("mi miles", 1609.344),
    ("us µs microseconds", 1e-6),
    ("ns nanoseconds", 1e-9),
    ("min mins minutes", 60.0),
    ("h hr hrs hours", 3600.0),
    ("days", 86_400.0),
    ("nmi", 1852.0),
];

/// A header's letters and digits, in lower case, and the scale of the unit at its end. One that is not known stays in
/// the name, so that the column is not mistaken for one in metres or seconds.
fn understand(header: &str) -> (String, Option<f64>) {
    let header = header.to_lowercase();
    let words: Vec<_> = header.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let unit = words.split_last().filter(|(_, rest)| !rest.is_empty()).and_then(|(last, rest)| {
        UNITS.iter().find(|(names, _)| is_one_of(last, names)).map(|&(_, scale)| (rest.concat(), Some(scale)))
    });
    unit.unwrap_or((words.concat(), None))
}

fn is_one_of(name: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

/// The key of `columns` that a header usually means. SUMO's converter starts each with `vehicle_` or `timestep_`.
fn usual_role(name: &str) -> Option<&'static str> {
    let bare = ["vehicle", "location", "position", "pos", "gps"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    let thing = ["id", "name", "number", "no"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    let roles = [
        ("host", is_one_of(thing, THINGS) || is_one_of(name, "name mmsi individuallocalidentifier")),
        ("date", name == "date"),
        ("time", is_one_of(name, TIMES) || name == "timesteptime"),
        ("x", is_one_of(bare, "x xpos xcoord easting")),
        ("y", is_one_of(bare, "y ypos ycoord northing")),
        ("z", is_one_of(bare, "z zpos zcoord")),
        ("lat", is_one_of(bare, "lat latitude")),
        ("lon", is_one_of(bare, "lon lng long longitude")),
    ];
    roles.into_iter().find(|&(_, fits)| fits).map(|(role, _)| role)
}

impl Columns {
    fn all(&self) -> [(&'static str, &Option<Choice>); 8] {
        let Self { host, date, time, x, y, z, lat, lon } = self;
        [("host", host), ("date", date), ("time", time), ("x", x), ("y", y), ("z", z), ("lat", lat), ("lon", lon)]
    }

    /// How many roles the row has columns for. The header is the row with the most.
    pub(super) fn fit(&self, row: &[String]) -> usize {
        let names: Vec<_> = row.iter().map(|header| understand(header).0).collect();
        let is_there = |&(role, choice): &(&str, &Option<Choice>)| match choice {
            None => names.iter().any(|name| usual_role(name) == Some(role) || (role, &**name) == ("host", "id")),
            Some(Choice::Header(wanted)) => names.contains(&understand(wanted).0),
            Some(Choice::Number(number)) => *number <= row.len(),
        };
        self.all().into_iter().filter(is_there).count()
    }

    pub(super) fn find(&self, header: &[String]) -> Result<Layout, String> {
        let names: Vec<_> = header.iter().map(|header| understand(header)).collect();
        let known = || text::list(header.iter().map(|header| format!("`{}`", text::excerpt(header))));
        let column = |role: &str| -> Result<Option<Column>, String> {
            let choice = self.all().into_iter().find(|(key, _)| *key == role).and_then(|(_, choice)| choice.as_ref());
            let fits = |&at: &usize| match choice {
                None => usual_role(&names[at].0) == Some(role),
                Some(Choice::Header(wanted)) if header.contains(wanted) => header[at] == *wanted,
                Some(Choice::Header(wanted)) => names[at].0 == understand(wanted).0,
                Some(Choice::Number(number)) => at + 1 == *number,
            };
            match ((0..header.len()).filter(fits).collect::<Vec<_>>().as_slice(), choice) {
                (&[at], _) => Ok(Some((at, names[at].1.unwrap_or(1.0)))),
                ([], None) => Ok(None),
                ([], Some(Choice::Header(none))) if none == "none" && role == "date" => Ok(None),
                ([], Some(_)) => Err(format!("there is no column as `columns.{role}` names it, among {}", known())),
                (several, _) => {
                    let several = text::list(several.iter().map(|&at| format!("`{}`", text::excerpt(&header[at]))));
                    Err(format!("the {role} may be any of {several}; say which, with `columns: {{ {role}: NAME }}`"))
                }
            }
        };
        let missing = |role: &str| {
            format!(
                "no column of {} is the {role} by its name; say which is, with `columns: {{ {role}: NAME or NUMBER }}`",
                known()
            )
        };

        let id = names.iter().position(|(name, _)| name == "id").filter(|_| self.host.is_none());
        let (host, rival) = match &self.host {
            Some(Choice::Header(none)) if none == "none" => (None, None),
            _ => match column("host")? {
                Some((host, _)) => (Some(host), id),
                None => (Some(id.ok_or_else(|| missing("host") + ", or `host: none` if the file is of one")?), None),
            },
        };
        let (date, time) = match (column("date")?, column("time")?) {
            (date, Some(time)) => (date.map(|date| date.0), time),
            (date, None) => (None, date.ok_or_else(|| missing("time"))?),
        };
        let pair =
            |[first, second]: [&str; 2]| Ok::<_, String>(column(first)?.zip(column(second)?).map(<[_; 2]>::from));
        let (is_flat, is_geo) = (self.x.is_some() || self.y.is_some(), self.lat.is_some() || self.lon.is_some());
        let flat = if is_geo { None } else { pair(["x", "y"])? };
        let (place, geo) = match (flat, if is_flat { None } else { pair(["lon", "lat"])? }) {
            (Some(place), None) => (place, place.iter().all(|column| header[column.0].to_lowercase().contains("deg"))),
            (None, Some(place)) => (place, true),
            (Some(_), Some(_)) => {
                return Err("it has both x and y, and latitude and longitude; name one pair in `columns`".to_owned());
            }
            (None, None) => {
                let lacking = [("lat", "lon"), ("lon", "lat"), ("x", "y")]
                    .into_iter()
                    .find(|(has, _)| matches!(column(has), Ok(Some(_))));
                return Err(lacking
                    .map_or(missing("x") + ", and likewise `y`, or else `lat` and `lon`", |(_, role)| missing(role)));
            }
        };
        let is_strange = |&at: &usize| names[at].1.is_none() && header[at].contains(['(', '[']);
        Ok(Layout {
            host_is_guessed: host.is_some() && host == id,
            expects_dates: matches!(&names[time.0], (name, None) if name.contains("date") || name == "timestamp"),
            strange_units: [time, place[0], place[1]].into_iter().map(|column| column.0).filter(is_strange).collect(),
            z: column("z")?,
            host,
            rival,
            date,
            time,
            place,
            geo,
        })
    }
}
