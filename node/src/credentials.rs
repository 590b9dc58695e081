//! The keys that admit a host to one network, and the authority that issues them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use caravan_core::HostId;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use ring::rand::SystemRandom;
use ring::{digest, hmac};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

const AUTHORITY: &str = "authority.pem";
const BEACON_KEY: &str = "beacon.key";
/// With rcgen's own choice, P-384, signatures would be most of what a network does as it starts.
const ALGORITHM: &rcgen::SignatureAlgorithm = &rcgen::PKCS_ED25519;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{}: {source}", path.display())]
    Pem { path: PathBuf, source: pem::Error },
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

/// Makes a certificate authority and writes the keys of `hosts` hosts into `folder`. The authority's own key is then
/// forgotten, so that nobody else can ever be admitted.
pub fn issue(folder: &Path, hosts: usize) -> Result<(), Error> {
    let write = |path: PathBuf, bytes: &[u8]| fs::write(&path, bytes).map_err(|source| Error::File { path, source });

    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.distinguished_name.push(DnType::CommonName, "Caravan authority");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate_for(ALGORITHM)?)?;
    write(folder.join(AUTHORITY), authority.pem().as_bytes())?;

    let beacon_key: [u8; digest::SHA256_OUTPUT_LEN] =
        ring::rand::generate(&SystemRandom::new()).map_err(|_| Error::Random)?.expose();
    write(folder.join(BEACON_KEY), &beacon_key)?;

    HostId::all(hosts).try_for_each(|host| {
        let key = KeyPair::generate_for(ALGORITHM)?;
        let mut params = CertificateParams::new([server_name(host)])?;
        params.distinguished_name.push(DnType::CommonName, server_name(host));
        let certificate = params.signed_by(&key, &authority)?;
        write(host_file(folder, host), (certificate.pem() + &key.serialize_pem()).as_bytes())
    })
}

impl Credentials {
    pub fn load(folder: &Path, host: HostId) -> Result<Self, Error> {
        let path = folder.join(BEACON_KEY);
        let beacon_key = fs::read(&path).map_err(|source| Error::File { path, source })?;
        Ok(Self {
            authority: read_pem(folder.join(AUTHORITY))?,
            certificate: read_pem(host_file(folder, host))?,
            key: read_pem(host_file(folder, host))?,
            beacon_key: hmac::Key::new(hmac::HMAC_SHA256, &beacon_key),
        })
    }
}

fn host_file(folder: &Path, host: HostId) -> PathBuf {
    folder.join(format!("host-{host}.pem"))
}

fn read_pem<T: PemObject>(path: PathBuf) -> Result<T, Error> {
    T::from_pem_file(&path).map_err(|source| Error::Pem { path, source })
}
