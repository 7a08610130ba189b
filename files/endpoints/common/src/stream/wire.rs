//! A TCP socket among many: it never waits, and makes no system call that it knows would fail.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Read, Write};

/// A library reads a record's header apart from its body. One read of this size gets both parts of
/// a short record, or a whole flight.
const READ_AHEAD: usize = 4096;
/// The bytes that a connection may move before the other connections have their turn.
const TURN: usize = 256 << 10;

pub struct Wire {
    pub socket: socket2::Socket,
    ahead: VecDeque<u8>,
    /// Whether the kernel had no more at the last read.
    is_drained: bool,
    /// Whether the kernel has said that the connection is over, which a read is sure to find.
    is_hung_up: bool,
    /// Whether a read has found the end of the connection.
    pub has_ended: bool,
    /// Whether a call has failed, so that the end was no FIN.
    pub is_reset: bool,
    moved: usize,
}

impl Wire {
    pub fn new(socket: socket2::Socket) -> Self {
        Self {
            socket,
            ahead: VecDeque::new(),
            is_drained: true,
            is_hung_up: false,
            has_ended: false,
            is_reset: false,
            moved: 0,
        }
    }

    pub fn on_ready(&mut self, event: &mio::event::Event) {
        self.is_hung_up |= event.is_read_closed() || event.is_error();
        self.is_drained &= !event.is_readable() && !self.is_hung_up;
    }

    /// Returns whether the connection has used up its turn, and so needs another one without an
    /// event.
    pub fn end_turn(&mut self) -> bool {
        std::mem::take(&mut self.moved) >= TURN
    }

    fn send(&mut self, call: impl Fn(&socket2::Socket) -> io::Result<usize>) -> io::Result<usize> {
        if self.moved >= TURN {
            return Err(ErrorKind::WouldBlock.into());
        }
        let outcome = call(&self.socket);
        match &outcome {
            Ok(length) => self.moved += length,
            Err(error) => self.is_reset |= error.kind() != ErrorKind::WouldBlock,
        }
        outcome
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_drained || self.moved >= TURN {
            return Err(ErrorKind::WouldBlock.into());
        }
        let outcome = self.socket.read(buffer);
        match &outcome {
            Ok(length @ 1..) => {
                self.moved += length;
                self.is_drained = *length < buffer.len() && !self.is_hung_up;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.is_drained = true,
            Ok(0) => self.has_ended = true,
            Err(_) => (self.has_ended, self.is_reset) = (true, true),
        }
        outcome
    }
}

impl Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ahead.is_empty() {
            if buffer.len() >= READ_AHEAD || self.is_drained {
                return self.receive(buffer);
            }
            let mut room = [0; READ_AHEAD];
            let length = self.receive(&mut room)?;
            self.ahead = room[..length].to_vec().into();
        }
        let length = self.ahead.read(buffer);
        if self.ahead.is_empty() {
            // An idle connection holds no buffer.
            self.ahead = VecDeque::new();
        }
        length
    }
}

impl Write for Wire {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.send(|socket| socket.send(data))
    }

    fn write_vectored(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        self.send(|socket| socket.send_vectored(parts))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
