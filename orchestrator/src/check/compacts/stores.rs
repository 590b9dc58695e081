//! What the server's database and the mobile hosts' disks hold at the end.

use std::collections::{BTreeMap, HashMap, HashSet};

use caravan_core::HostId;
use caravan_node::store::{Error, Store};
use caravan_promotion::Stored;
use rusqlite::Connection;
use serde_json::Value;

use crate::folder::{CompactsInfo, Folder};
use crate::hosts::Hosts;

#[derive(Default)]
pub(super) struct Stores {
    pub(super) items: BTreeMap<String, String>,
    /// The database's log, by number.
    pub(super) log: BTreeMap<i64, Logged>,
    /// The commits that hosts have yet to see acknowledged.
    pub(super) outboxes: HashSet<(HostId, String)>,
    /// What hosts know of their transactions that were ever tentative: `tentative`, `confirmed` or `redo`.
    pub(super) states: HashMap<(HostId, String), String>,
}

#[derive(Default)]
pub(super) struct Logged {
    pub(super) host: String,
    pub(super) tx: String,
    pub(super) ruling: String,
    pub(super) changes: BTreeMap<String, String>,
    pub(super) records: BTreeMap<String, Vec<String>>,
}

fn rows<T>(connection: &Connection, sql: &str) -> rusqlite::Result<Vec<T>>
where
    T: for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
{
    connection.prepare(sql)?.query_map([], |row| row.try_into())?.collect()
}

impl Stores {
    pub(super) fn read(info: &CompactsInfo, hosts: &Hosts, folder: &Folder) -> Result<Self, Error> {
        let mut stores = Self::default();
        Store::inspect(&folder.store(&info.server), |database, _| stores.read_database(database))?;
        for (host, name) in info.mobiles.iter().filter_map(|name| Some((hosts.get(name)?, name))) {
            Store::inspect(&folder.store(name), |_, state| Ok(state)).map(|state| stores.read_host(host, state))?;
        }
        Ok(stores)
    }

    fn read_database(&mut self, database: &Connection) -> rusqlite::Result<()> {
        self.items.extend(rows::<(String, String)>(database, "SELECT name, value FROM items")?);
        for (number, host, tx, ruling) in rows(database, "SELECT number, host, tx, ruling FROM commits")? {
            self.log.insert(number, Logged { host, tx, ruling, ..Logged::default() });
        }
        for (number, item, value) in rows(database, "SELECT commit_number, item, value FROM changes")? {
            self.log.entry(number).or_default().changes.insert(item, value);
        }
        for (number, item, text) in rows(database, "SELECT commit_number, item, text FROM records ORDER BY rowid")? {
            self.log.entry(number).or_default().records.entry(item).or_default().push(text);
        }
        Ok(())
    }

    fn read_host(&mut self, host: HostId, state: Stored) {
        for (key, json) in state.0 {
            let text_at =
                |pointer| Some(serde_json::from_str::<Value>(&json).ok()?.pointer(pointer)?.as_str()?.to_owned());
            if key.starts_with("outbox/") {
                self.outboxes.extend(text_at("/commit/tx").map(|tx| (host, tx)));
            } else if let Some(tx) = key.strip_prefix("tx/") {
                let known = text_at("/end/committed/state").filter(|known| known != "final");
                self.states.extend(known.map(|known| ((host, tx.to_owned()), known)));
            }
        }
    }
}
