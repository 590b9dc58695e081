//! The hosts of a run: their names, in order, and the addresses that follow from that order.

use std::collections::HashMap;
use std::net::Ipv4Addr;

use caravan_core::HostId;

use crate::text;

pub const MOST_HOSTS: usize = 10_000;

const NETWORK: Ipv4Addr = Ipv4Addr::new(10, 77, 0, 0);
pub const PREFIX_LEN: u8 = 16;
pub const BROADCAST: Ipv4Addr = Ipv4Addr::new(10, 77, 255, 255);
const MAC_PREFIX: [u8; 2] = [0x02, 0xca];

#[derive(Clone, Debug, Default)]
pub struct Hosts {
    names: Vec<String>,
    ids: HashMap<String, HostId>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there may be at most {MOST_HOSTS} hosts")]
    TooMany,
    #[error("`{0}` is listed twice")]
    Twice(String),
    #[error(
        "{0:?} cannot name a host: start with a letter or digit, go on with those, spaces and `_ - . :`, and use at \
         most 100 bytes"
    )]
    Name(String),
    #[error("there is no host `{name}`{suggestion} (known: {known})")]
    Unknown { name: String, suggestion: String, known: String },
}

impl Hosts {
    /// A name becomes a folder's name, so it is held to what is harmless there.
    pub fn add(&mut self, name: &str) -> Result<HostId, Error> {
        if !is_harmless(name) {
            return Err(Error::Name(name.to_owned()));
        } else if self.names.len() == MOST_HOSTS {
            return Err(Error::TooMany);
        }
        let id = HostId(self.names.len() as u16);
        if self.ids.insert(name.to_owned(), id).is_some() {
            return Err(Error::Twice(name.to_owned()));
        }
        self.names.push(name.to_owned());
        Ok(id)
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = HostId> + Clone + use<> {
        HostId::all(self.count())
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn name(&self, id: HostId) -> &str {
        &self.names[id.index()]
    }

    pub fn get(&self, name: &str) -> Option<HostId> {
        self.ids.get(name).copied()
    }

    pub fn find(&self, name: &str) -> Result<HostId, Error> {
        self.get(name).ok_or_else(|| {
            let suggestion = text::suggest(name, self.names.iter().map(String::as_str));
            Error::Unknown { name: name.to_owned(), suggestion, known: text::list(&self.names) }
        })
    }
}

fn is_allowed(c: char) -> bool {
    let is_accent = ('\u{300}'..='\u{36f}').contains(&c);
    c.is_alphanumeric() || is_accent || " _-.:".contains(c)
}

pub(crate) fn is_harmless(name: &str) -> bool {
    name.chars().all(is_allowed) && name.starts_with(char::is_alphanumeric) && !name.ends_with(' ') && name.len() <= 100
}

/// With room for a number at its end.
pub(crate) fn made_harmless(name: &str) -> String {
    let start = if name.starts_with(char::is_alphanumeric) { "" } else { "h" };
    let plain = start.to_owned() + &name.replace(|c| !is_allowed(c), "_");
    plain[..plain.floor_char_boundary(90)].trim_end().to_owned()
}

/// Host i has 10.77.0.0 + i + 1.
pub fn address(host: HostId) -> Ipv4Addr {
    Ipv4Addr::from_bits(NETWORK.to_bits() + u32::from(host.0) + 1)
}

/// A locally administered MAC address that ends in the host's IP address.
pub fn mac(host: HostId) -> [u8; 6] {
    let ([a, b], [c, d, e, f]) = (MAC_PREFIX, address(host).octets());
    [a, b, c, d, e, f]
}

/// The inverse of [`mac`].
pub fn owner_of_mac(address: [u8; 6]) -> Option<HostId> {
    let host = HostId(u16::from_be_bytes([address[4], address[5]]).checked_sub(1)?);
    (mac(host) == address).then_some(host)
}
