//! QUIC's settings: mutual TLS under the network's own authority, on links that come and go.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use caravan_core::{HostId, wire};
use quinn::congestion::NewRenoConfig;
use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::{ClientConfig, Connection, ServerConfig, TransportConfig};
use rustls::RootCertStore;
use rustls::client::{Resumption, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::kx_group;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use tracing::warn;

use crate::credentials::{Credentials, server_name};

/// Many tokens' worth, and far below quinn's megabytes for each connection.
const WINDOW: u32 = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the host's credentials are unusable: {0}")]
    Credentials(#[from] rustls::Error),
    #[error("the authority's certificate is unusable: {0}")]
    Authority(#[from] rustls::server::VerifierBuilderError),
}

/// The settings for dialling and for accepting.
///
/// The accepting end appends its TLS secrets to `key_log`. It learns all of a connection's secrets before any packet
/// is encrypted with them, so a capture can always put them ahead of the packets that they decrypt.
pub fn configure(
    credentials: &Credentials,
    initial_rtt: Duration,
    key_log: Option<File>,
) -> Result<(ClientConfig, ServerConfig), Error> {
    #[allow(deprecated, reason = "post-quantum key shares would double the packets in every handshake")]
    let provider = CryptoProvider { kx_groups: vec![kx_group::X25519], ..rustls::crypto::ring::default_provider() };
    let provider = Arc::new(provider);
    let mut roots = RootCertStore::empty();
    roots.add(credentials.authority.clone())?;
    let roots = Arc::new(roots);
    let chain = vec![credentials.certificate.clone()];

    let mut client = rustls::ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots.clone())
        .with_client_auth_cert(chain.clone(), credentials.key.clone_key())?;
    client.alpn_protocols = vec![wire::PROTOCOL.to_vec()];
    client.resumption = Resumption::disabled();

    let mut server = rustls::ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(WebPkiClientVerifier::builder_with_provider(roots, provider).build()?)
        .with_single_cert(chain, credentials.key.clone_key())?;
    server.alpn_protocols = vec![wire::PROTOCOL.to_vec()];
    server.send_tls13_tickets = 0;
    if let Some(file) = key_log {
        server.key_log = Arc::new(KeyLog(file));
    }

    const SUITE: &str = "ring has QUIC's initial cipher suite";
    let transport = Arc::new(transport(initial_rtt));
    let mut client = ClientConfig::new(Arc::new(QuicClientConfig::try_from(client).expect(SUITE)));
    client.transport_config(transport.clone());
    let mut server = ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(server).expect(SUITE)));
    server.transport_config(transport).migration(false);
    Ok((client, server))
}

fn transport(initial_rtt: Duration) -> TransportConfig {
    // A handshake that waits for a processor leaves a round trip of seconds on record, by which quinn would pace each
    // token. It does not pace a window beyond 32 bits, and a link that loses packets soon brings this one down.
    let mut congestion = NewRenoConfig::default();
    congestion.initial_window(1 << 33);
    let mut transport = TransportConfig::default();
    transport
        .congestion_controller_factory(Arc::new(congestion))
        .initial_rtt(initial_rtt)
        // Beacons decide when a neighbour is gone.
        .max_idle_timeout(None)
        // Both would distort loss, captures and byte counts.
        .enable_segmentation_offload(false)
        .mtu_discovery_config(None)
        // One ordered stream each way: the paper's proof needs FIFO links.
        .max_concurrent_uni_streams(1u8.into())
        .max_concurrent_bidi_streams(0u8.into())
        .datagram_receive_buffer_size(None)
        .stream_receive_window(WINDOW.into())
        .send_window(WINDOW.into());
    transport
}

/// Whether the certificate that a dialling peer showed is this host's, and not another host's of the same network.
pub(crate) fn is_host(connection: &Connection, host: HostId) -> bool {
    let check = || {
        let chain = connection.peer_identity()?.downcast::<Vec<CertificateDer<'static>>>().ok()?;
        let certificate = ParsedCertificate::try_from(chain.first()?).ok()?;
        verify_server_name(&certificate, &ServerName::try_from(server_name(host)).ok()?).ok()
    };
    check().is_some()
}

/// Writes NSS key log lines, each in one call, so that a reader never finds half of one.
#[derive(Debug)]
struct KeyLog(File);

impl rustls::KeyLog for KeyLog {
    fn log(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        let line = format!("{label} {} {}\n", hex::encode(client_random), hex::encode(secret));
        if let Err(error) = (&self.0).write_all(line.as_bytes()) {
            warn!(%error, "cannot log a TLS secret, so the capture will not decrypt this connection");
        }
    }
}
