//! The blocks of a pcapng file, as bytes.

use std::time::SystemTime;

use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption, InterfaceTsResolution,
};
use pcap_file::pcapng::blocks::interface_statistics::{InterfaceStatisticsBlock, InterfaceStatisticsOption};
use pcap_file::pcapng::blocks::unknown::UnknownBlock;
use pcap_file::pcapng::{PcapNgBlock, PcapNgWriter};
use pcap_file::{DataLink, Endianness};

use crate::folder::CaptureCounts;
use crate::sys::Tapped;

/// At least the length of [`Encoder::trailer`].
pub(super) const TRAILER_LEN: u64 = 64;

const DECRYPTION_SECRETS_BLOCK: u32 = 0x0a;
const TLS_KEY_LOG: u32 = 0x544c_534b;
const IN_MEMORY: &str = "these blocks are valid, and memory takes every write";

pub(super) struct Encoder(PcapNgWriter<Vec<u8>>);

impl Encoder {
    /// Also returns the blocks that start the file.
    pub(super) fn new() -> (Self, Vec<u8>) {
        let mut encoder = Self(PcapNgWriter::with_endianness(Vec::new(), Endianness::Little).expect(IN_MEMORY));
        let options = vec![
            InterfaceDescriptionOption::IfName("medium".into()),
            InterfaceDescriptionOption::IfTsResol(InterfaceTsResolution::NANO),
        ];
        let header = encoder.encode(InterfaceDescriptionBlock { linktype: DataLink::ETHERNET, snaplen: 0, options });
        (encoder, header)
    }

    /// Adds a frame to what [`Self::take`] will return, and says how long that now is.
    pub(super) fn push(&mut self, frame: &Tapped<'_>) -> usize {
        let block = EnhancedPacketBlock {
            interface_id: 0,
            timestamp: frame.time,
            original_len: frame.len,
            data: frame.bytes.into(),
            options: Vec::new(),
        };
        self.0.write_pcapng_block(block).expect(IN_MEMORY);
        self.0.get_ref().len()
    }

    pub(super) fn take(&mut self) -> Vec<u8> {
        std::mem::take(self.0.get_mut())
    }

    /// A block that holds these lines of a key log, or nothing if there are none.
    pub(super) fn secrets(&mut self, lines: &[u8]) -> Vec<u8> {
        if lines.is_empty() {
            return Vec::new();
        }
        let mut body = [&TLS_KEY_LOG.to_le_bytes(), &(lines.len() as u32).to_le_bytes(), lines].concat();
        body.resize(body.len().next_multiple_of(4), 0);
        self.encode(UnknownBlock::new(DECRYPTION_SECRETS_BLOCK, body.len() as u32 + 12, &body))
    }

    /// The block in which Wireshark finds how many frames are missing.
    pub(super) fn trailer(&mut self, counts: &CaptureCounts) -> Vec<u8> {
        let missing = counts.dropped + counts.over_limit;
        self.encode(InterfaceStatisticsBlock {
            interface_id: 0,
            timestamp: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            options: vec![
                InterfaceStatisticsOption::IsbIfRecv(counts.frames + missing),
                InterfaceStatisticsOption::IsbIfDrop(missing),
            ],
        })
    }

    fn encode<'a>(&mut self, block: impl PcapNgBlock<'a>) -> Vec<u8> {
        self.0.write_pcapng_block(block).expect(IN_MEMORY);
        self.take()
    }
}
