//! The hosts of a run: their names, in order, and the addresses that follow from that order.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use caravan_core::HostId;

use crate::text;

pub const MOST_HOSTS: usize = 10_000;

const NETWORK: Ipv4Addr = Ipv4Addr::new(10, 77, 0, 0);
pub const PREFIX_LEN: u8 = 16;
pub const BROADCAST: Ipv4Addr = Ipv4Addr::new(10, 77, 255, 255);
pub const PREFIX_LEN_V6: u8 = 64;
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

    /// As /etc/hosts has them, where a name cannot hold a space.
    pub fn table(&self, v6: bool) -> String {
        let lines = self.ids().filter(|&id| !self.name(id).contains(' ')).flat_map(|id| {
            let both = [Some(IpAddr::V4(address(id))), v6.then(|| address_v6(id).into())];
            both.into_iter().flatten().map(move |address| format!("{address} {}\n", self.name(id)))
        });
        ["127.0.0.1 localhost\n::1 localhost ip6-localhost\n".to_owned()].into_iter().chain(lines).collect()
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

/// Host i has fd77:: + i + 1.
pub fn address_v6(host: HostId) -> Ipv6Addr {
    Ipv6Addr::new(0xfd77, 0, 0, 0, 0, 0, 0, host.0 + 1)
}

/// The address that the kernel makes from the host's MAC address (RFC 4291, appendix A).
pub fn link_local(host: HostId) -> Ipv6Addr {
    let [a, b, c, d, e, f] = mac(host);
    Ipv6Addr::from([0xfe, 0x80, 0, 0, 0, 0, 0, 0, a ^ 2, b, c, 0xff, 0xfe, d, e, f])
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
