//! Gathers frames into writes, because TLS makes at least one record and one system call of each.

use std::io::{self, Write};

use quiclab_common::exchange::MOST_EARLY_DATA;
use quiclab_common::payload::MAX_CHUNK;
use quiclab_common::stream::FIRST_RECORD;

pub const FRAME_HEADER: usize = 9;
/// A connection that has nothing to send keeps no larger buffer than this.
const KEPT_CAPACITY: usize = 4096;

/// What the next write may hold.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Batch {
    /// As much as HTTP/1.1 writes at once, which fills whole records.
    #[default]
    Full,
    /// One short record. Writes stay this short until one of them has had a part of a body.
    FirstByte,
    /// Early data, which has no body, as in HTTP/1.1.
    Early,
}

#[derive(Default)]
pub struct Output {
    pub batch: Batch,
    bytes: Vec<u8>,
    /// How many of the bytes have been written.
    written: usize,
    has_body: bool,
}

impl Output {
    /// Returns the bytes that have yet to be written.
    pub fn pending(&self) -> &[u8] {
        &self.bytes[self.written..]
    }

    fn room(&self) -> usize {
        let most = match self.batch {
            Batch::Full => MAX_CHUNK,
            Batch::FirstByte => FIRST_RECORD,
            Batch::Early => MOST_EARLY_DATA,
        };
        most.saturating_sub(self.bytes.len() + FRAME_HEADER)
    }

    pub fn is_full(&self) -> bool {
        self.room() == 0
    }

    pub fn room_for_body(&self) -> usize {
        match self.batch {
            Batch::Early => 0,
            Batch::Full | Batch::FirstByte => self.room(),
        }
    }

    pub fn add_frame(&mut self, frame: &[u8]) {
        self.bytes.extend_from_slice(frame);
    }

    pub fn add_data_frame(&mut self, header: &[u8], body: &[u8]) {
        if body.len() > KEPT_CAPACITY {
            // A vector that grew step by step would copy the first bodies again.
            self.bytes.reserve_exact(FRAME_HEADER + self.room());
        }
        self.bytes.extend_from_slice(header);
        self.bytes.extend_from_slice(body);
        self.has_body = true;
    }

    /// Notes that this many of the pending bytes have been sent in another way.
    pub fn skip(&mut self, length: usize) {
        self.written += length;
    }

    /// Writes the pending bytes. After `WouldBlock`, the next call begins with the same ones.
    pub fn write_to(&mut self, stream: &mut impl Write) -> io::Result<()> {
        while !self.pending().is_empty() {
            self.written += stream.write(self.pending())?;
        }
        if self.has_body {
            self.batch = Batch::Full;
        }
        self.bytes.clear();
        (self.written, self.has_body) = (0, false);
        Ok(())
    }

    /// Frees a large buffer that is empty, since a load has many idle connections.
    pub fn shrink(&mut self) {
        if self.bytes.is_empty() && self.bytes.capacity() > KEPT_CAPACITY {
            self.bytes = Vec::new();
        }
    }
}
