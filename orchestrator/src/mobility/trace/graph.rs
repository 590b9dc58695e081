//! A network that stands still: NetJSON's NetworkGraph, or meshnet-lab's files.

use std::io::BufRead;

use serde::Deserialize;

use super::contacts::Meetings;
use super::{Error, Settings, Trace, note};
use crate::text;

#[derive(Deserialize)]
#[serde(expecting = "an object with `links`, and perhaps `nodes`")]
struct Graph {
    #[serde(default)]
    nodes: Vec<Node>,
    links: Vec<Link>,
}

#[derive(Deserialize)]
struct Node {
    id: Id,
}

#[derive(Deserialize)]
struct Link {
    source: Id,
    target: Id,
    r#type: Option<String>,
}

/// One file may have both 8 and "8" for one host.
#[derive(Deserialize)]
#[serde(untagged, expecting = "an id is a whole number or a string")]
enum Id {
    Number(i64),
    Text(String),
}

impl Id {
    fn text(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.trim().to_owned(),
        }
    }
}

pub(super) fn read(input: impl BufRead, settings: &Settings) -> Result<Trace, Error> {
    let Graph { nodes, links } =
        serde_json::from_reader(input).map_err(|error| Error::at(error.line().max(1), &error))?;
    if let Some(unknown) =
        settings.types.iter().flatten().find(|wanted| links.iter().all(|link| link.r#type.as_ref() != Some(wanted)))
    {
        let suggestion = text::suggest(unknown, links.iter().filter_map(|link| link.r#type.as_deref()));
        return Err(Error::whole(format!("no link has the type `{unknown}`{suggestion}")));
    }
    let (mut meetings, count) = (Meetings::default(), links.len());
    nodes.into_iter().try_for_each(|node| meetings.roll.number(&node.id.text()).map(drop)).map_err(Error::whole)?;
    let is_wanted = |link: &Link| {
        settings.types.as_ref().is_none_or(|types| link.r#type.as_ref().is_some_and(|own| types.contains(own)))
    };
    for link in links.into_iter().filter(is_wanted) {
        meetings.add(&link.source.text(), &link.target.text(), 0.0..f64::INFINITY).map_err(Error::whole)?;
    }
    let others = note(count - meetings.roll.rows, "links that `types` left out");
    Ok(meetings.join(None, others))
}
