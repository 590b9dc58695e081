//! The keys that admit a host to one network, and the authority that issues them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use caravan_core::HostId;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use ring::rand::SystemRandom;
use ring::{digest, hmac};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

const AUTHORITY: &str = "authority.pem";
const BEACON_KEY: &str = "beacon.key";
const BEACON_KEY_LEN: usize = digest::SHA256_OUTPUT_LEN;
/// With rcgen's own choice, P-384, signatures would be most of what a network does as it starts.
const ALGORITHM: &rcgen::SignatureAlgorithm = &rcgen::PKCS_ED25519;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{}: it is damaged: {cause}", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("{}: other users have access to this key; `chmod 600` it", .0.display())]
    Exposed(PathBuf),
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("the system gave no random numbers")]
    Random,
}

/// One host's keys.
#[derive(Debug)]
pub struct Credentials {
    pub(crate) authority: CertificateDer<'static>,
    pub(crate) certificate: CertificateDer<'static>,
    pub(crate) key: PrivateKeyDer<'static>,
    /// Shared by all hosts, to sign beacons.
    pub(crate) beacon_key: hmac::Key,
}

/// The name in a host's certificate. Hosts' own names need not be DNS names.
pub fn server_name(host: HostId) -> String {
    format!("h{host}.caravan.invalid")
}

/// Issues one network's keys. Its own is never written, so once it is dropped nobody else can be admitted.
pub(crate) struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    beacon_key: [u8; BEACON_KEY_LEN],
}

impl Authority {
    pub(crate) fn new() -> Result<Self, Error> {
        let mut params = timeless(CertificateParams::default(), "Caravan authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        Ok(Self {
            issuer: CertifiedIssuer::self_signed(params, KeyPair::generate_for(ALGORITHM)?)?,
            beacon_key: ring::rand::generate(&SystemRandom::new()).map_err(|_| Error::Random)?.expose(),
        })
    }

    /// Writes all that these hosts need into `folder`.
    pub(crate) fn admit(&self, folder: &Path, hosts: impl IntoIterator<Item = HostId>) -> Result<(), Error> {
        write_private(folder.join(AUTHORITY), self.issuer.pem().as_bytes())?;
        write_private(folder.join(BEACON_KEY), &self.beacon_key)?;
        hosts.into_iter().try_for_each(|host| {
            let (key, name) = (KeyPair::generate_for(ALGORITHM)?, server_name(host));
            let certificate = timeless(CertificateParams::new([name.clone()])?, &name).signed_by(&key, &self.issuer)?;
            write_private(host_file(folder, host), (certificate.pem() + &key.serialize_pem()).as_bytes())
        })
    }
}

/// Writes the keys of a new network of `hosts` hosts into one folder.
pub fn issue(folder: &Path, hosts: usize) -> Result<(), Error> {
    Authority::new()?.admit(folder, HostId::all(hosts))
}

/// A board without a battery wakes in 1970, and rcgen's certificates would start in 1975. They end in 4096.
fn timeless(mut params: CertificateParams, name: &str) -> CertificateParams {
    params.not_before = rcgen::date_time_ymd(1970, 1, 1);
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

impl Credentials {
    pub fn load(folder: &Path, host: HostId) -> Result<Self, Error> {
        let (own, shared) = (host_file(folder, host), folder.join(BEACON_KEY));
        let beacon_key = read(&shared)?;
        if beacon_key.len() != BEACON_KEY_LEN {
            return Err(Error::Damaged { path: shared, cause: format!("it should have {BEACON_KEY_LEN} bytes") });
        }
        let is_exposed = |path: &&PathBuf| path.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0);
        if let Some(path) = [&own, &shared].into_iter().find(is_exposed) {
            return Err(Error::Exposed(path.clone()));
        }
        Ok(Self {
            authority: read_pem(&folder.join(AUTHORITY))?,
            certificate: read_pem(&own)?,
            key: read_pem(&own)?,
            beacon_key: hmac::Key::new(hmac::HMAC_SHA256, &beacon_key),
        })
    }
}

fn host_file(folder: &Path, host: HostId) -> PathBuf {
    folder.join(format!("host-{host}.pem"))
}

/// Never over an existing file.
fn write_private(path: PathBuf, bytes: &[u8]) -> Result<(), Error> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(&path);
    file.and_then(|mut file| file.write_all(bytes)).map_err(|cause| Error::File { path, cause })
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|cause| Error::File { path: path.to_owned(), cause })
}

fn read_pem<T: PemObject>(path: &Path) -> Result<T, Error> {
    T::from_pem_slice(&read(path)?).map_err(|error| Error::Damaged { path: path.to_owned(), cause: error.to_string() })
}
