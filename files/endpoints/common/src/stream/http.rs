//! As much of HTTP/1.1 as the exchanges of one connection take. Several at once are pipelined.

use std::collections::VecDeque;
use std::io::{self, Write};

use anyhow::{Context, Result, anyhow, ensure};
use httparse::{EMPTY_HEADER, Header, Request, Response, Status};

use crate::exchange::{Exchange, USER_AGENT};
use crate::options::Side;

/// HTTP/1.1, as ALPN spells it on the wire.
pub const ALPN: &[u8] = b"\x08http/1.1";
/// The header by which a client says that another connection will follow.
const MORE: &str = "Quiclab-More";
const LONGEST_HEAD: usize = 16 * 1024;
const MOST_HEADERS: usize = 64;
/// The most that one TLS record holds.
pub const RECORD: usize = 16 * 1024;
/// A client can read only a whole record. This one fits a segment at any MTU, so that the first
/// byte does not wait for the next 16 KiB.
pub const FIRST_RECORD: usize = 1000;

/// The part of the peer's message that comes next.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Head,
    Body(u64),
    /// All until the peer closes.
    Rest,
    ChunkSize,
    Chunk(u64),
    Trailers,
}

pub struct Http {
    side: Side,
    /// Whether another connection will follow, as the client says.
    pub more: bool,
    /// The exchanges whose head this side has yet to write.
    queued: VecDeque<Exchange>,
    /// What goes out before the rest of the body of `sending`.
    output: Vec<u8>,
    sending: Option<Exchange>,
    /// The exchanges whose message from the peer has yet to end.
    awaited: VecDeque<Exchange>,
    /// The start of a head or line that is not whole yet.
    head: Vec<u8>,
    reading: Reading,
    /// Whether the server has said that it closes after this response.
    is_last: bool,
    pub finished: Vec<Exchange>,
}

impl Http {
    pub fn new(side: Side) -> Self {
        Self {
            side,
            more: false,
            queued: VecDeque::new(),
            output: Vec::new(),
            sending: None,
            awaited: VecDeque::new(),
            head: Vec::new(),
            reading: Reading::Head,
            is_last: false,
            finished: Vec::new(),
        }
    }

    pub fn request(&mut self, exchange: Exchange) {
        self.queued.push_back(exchange);
    }

    /// The oldest exchange that has begun, finished or not.
    pub fn oldest(&mut self) -> Option<&mut Exchange> {
        let unfinished = self.awaited.iter_mut().chain(&mut self.sending);
        let mut all = self.finished.iter_mut().chain(unfinished);
        all.next().or(self.queued.front_mut())
    }

    /// The requests so far, for early data. [`Self::sent_early`] says if the server took them.
    pub fn early_data(&mut self, host: &str) -> &[u8] {
        if self.output.is_empty() {
            self.write_heads(host);
        }
        &self.output
    }

    pub fn sent_early(&mut self) {
        self.output.clear();
    }

    /// Writes all that there is. After `WouldBlock`, it goes on with the same bytes.
    pub fn send(&mut self, stream: &mut impl Write, host: &str) -> Result<()> {
        loop {
            while !self.output.is_empty() {
                let length = stream.write(&self.output)?;
                self.output.drain(..length);
            }
            while let Some(exchange) = self.sending.as_mut().filter(|each| each.to_send() > 0) {
                exchange.sent(stream.write(exchange.unsent())?);
            }
            match (self.sending.take(), self.side) {
                (Some(exchange), Side::Client) => self.awaited.push_back(exchange),
                (Some(mut exchange), Side::Server) => {
                    exchange.finish()?;
                    self.finished.push(exchange);
                }
                (None, _) => {}
            }
            if self.queued.is_empty() {
                return Ok(stream.flush()?);
            }
            self.write_heads(host);
        }
    }

    fn write_heads(&mut self, host: &str) {
        while let Some(mut exchange) = self.queued.pop_front() {
            let written = match self.side {
                Side::Client => self.write_request(&mut exchange, host),
                Side::Server => self.write_response(&mut exchange),
            };
            written.expect("a vector takes everything");
            if self.side == Side::Server || exchange.to_send() > 0 || self.output.len() > RECORD {
                self.sending = Some(exchange);
                return;
            }
            self.awaited.push_back(exchange);
        }
    }

    fn write_request(&mut self, exchange: &mut Exchange, host: &str) -> io::Result<()> {
        let (method, path, output) = (exchange.method(), exchange.request(), &mut self.output);
        write!(output, "{method} {path} HTTP/1.1\r\nHost: {host}\r\n")?;
        if exchange.to_send() > 0 {
            write!(output, "Content-Length: {}\r\n", exchange.to_send())?;
        }
        if exchange.fingerprint().is_some() {
            write!(output, "User-Agent: {USER_AGENT}\r\n")?;
        }
        if self.more {
            write!(output, "{MORE}: yes\r\n")?;
        }
        output.write_all(b"\r\n")
    }

    fn write_response(&mut self, exchange: &mut Exchange) -> io::Result<()> {
        let (length, output) = (exchange.to_send(), &mut self.output);
        write!(
            output,
            "HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n"
        )?;
        // In one record, so that a short response is one packet.
        let body = exchange.unsent();
        let joined = body.len().min(FIRST_RECORD - output.len());
        exchange.sent(joined);
        output.write_all(&body[..joined])
    }

    /// Takes what the peer has sent next.
    pub fn receive(&mut self, mut data: &[u8]) -> Result<()> {
        while !data.is_empty() {
            let used = match self.reading {
                Reading::Head => self.read_head(data)?,
                Reading::Rest => self.front()?.receive(data).map(|()| data.len())?,
                Reading::Body(left) | Reading::Chunk(left) => {
                    let part = &data[..left.min(data.len() as u64) as usize];
                    self.front()?.receive(part)?;
                    self.reading = match (self.reading, left - part.len() as u64) {
                        (Reading::Body(_), left) => Reading::Body(left),
                        (_, 0) => Reading::ChunkSize,
                        (_, left) => Reading::Chunk(left),
                    };
                    part.len()
                }
                Reading::ChunkSize | Reading::Trailers => self.read_line(data)?,
            };
            data = &data[used..];
            if self.reading == Reading::Body(0) {
                self.end_message()?;
            }
        }
        Ok(())
    }

    /// Whether the server has sent its last response. Further requests need another connection.
    pub fn is_over(&self) -> bool {
        self.is_last && self.reading == Reading::Head
    }

    /// The peer has closed the connection. That is an error unless no exchange is under way.
    pub fn end(&mut self) -> Result<()> {
        match self.reading {
            Reading::Head => {}
            Reading::Rest => return self.end_message(),
            _ => self.front()?.check_received()?,
        }
        let is_idle = self.awaited.is_empty() && self.queued.is_empty() && self.sending.is_none();
        ensure!(
            is_idle && self.head.is_empty(),
            "the peer closed the connection before the end of an exchange"
        );
        Ok(())
    }

    fn front(&mut self) -> Result<&mut Exchange> {
        let exchange = self.awaited.front_mut();
        exchange.context("the server answered before it had the whole request")
    }

    fn end_message(&mut self) -> Result<()> {
        self.reading = Reading::Head;
        match self.side {
            Side::Client => {
                self.front()?.finish()?;
                self.finished.extend(self.awaited.pop_front());
            }
            Side::Server => {
                self.front()?.check_received()?;
                self.queued.extend(self.awaited.pop_front());
            }
        }
        Ok(())
    }

    /// Returns how many of the bytes belong to the head.
    fn read_head(&mut self, data: &[u8]) -> Result<usize> {
        let mut head = std::mem::take(&mut self.head);
        let known = head.len();
        if known > 0 {
            head.extend(data);
        }
        if let Some(length) = self.parse(if known > 0 { &head } else { data })? {
            return Ok(length - known);
        }
        self.head = if known > 0 { head } else { data.to_vec() };
        ensure!(self.head.len() <= LONGEST_HEAD, "an HTTP head is too long");
        Ok(data.len())
    }

    /// Returns the length of a head that is whole.
    fn parse(&mut self, text: &[u8]) -> Result<Option<usize>> {
        const NO_HTTP: &str = "the peer does not speak HTTP/1.1";
        let mut headers = [EMPTY_HEADER; MOST_HEADERS];
        match self.side {
            Side::Client => {
                let mut response = Response::new(&mut headers);
                let Status::Complete(length) = response.parse(text).context(NO_HTTP)? else {
                    return Ok(None);
                };
                let status = response.code.unwrap_or(0);
                self.front()?.check_status(status)?;
                self.reading = self.body_of(status, response.headers)?;
                Ok(Some(length))
            }
            Side::Server => {
                let mut request = Request::new(&mut headers);
                let Status::Complete(length) = request.parse(text).context(NO_HTTP)? else {
                    return Ok(None);
                };
                let [method, path] =
                    [request.method, request.path].map(|word| word.unwrap_or("").as_bytes());
                self.awaited.push_back(Exchange::accept(method, path)?);
                self.more = header(request.headers, MORE).is_some();
                self.reading = Reading::Body(content_length(request.headers)?.unwrap_or(0));
                Ok(Some(length))
            }
        }
    }

    /// RFC 9112, section 6.3.
    fn body_of(&mut self, status: u16, headers: &[Header<'_>]) -> Result<Reading> {
        if status < 200 {
            return Ok(Reading::Head);
        }
        let says = |name, word: &str| {
            header(headers, name).is_some_and(|text| text.eq_ignore_ascii_case(word))
        };
        self.is_last = says("Connection", "close");
        let exchange = self.front()?;
        Ok(match content_length(headers)? {
            _ if status == 204 || exchange.is_glimpsed() => Reading::Body(0),
            _ if says("Transfer-Encoding", "chunked") => Reading::ChunkSize,
            Some(length) => Reading::Body(length),
            None if exchange.fingerprint().is_some() => Reading::Rest,
            // As long as was asked for.
            None => Reading::Body(exchange.to_receive()),
        })
    }

    /// Returns how many of the bytes belong to the line.
    fn read_line(&mut self, data: &[u8]) -> Result<usize> {
        let end = data.iter().position(|&byte| byte == b'\n');
        let used = end.map_or(data.len(), |end| end + 1);
        self.head.extend(&data[..used]);
        ensure!(self.head.len() <= LONGEST_HEAD, "an HTTP line is too long");
        if end.is_some() {
            let line = std::mem::take(&mut self.head);
            self.reading = match (self.reading, line.trim_ascii().is_empty()) {
                (Reading::Trailers, true) => Reading::Body(0),
                // A trailer, or the end of the previous chunk.
                (Reading::Trailers, false) | (_, true) => self.reading,
                _ => match httparse::parse_chunk_size(&line) {
                    Ok(Status::Complete((_, 0))) => Reading::Trailers,
                    Ok(Status::Complete((_, length))) => Reading::Chunk(length),
                    _ => return Err(anyhow!("a chunk has no size")),
                },
            };
        }
        Ok(used)
    }
}

fn content_length(headers: &[Header<'_>]) -> Result<Option<u64>> {
    let digits = header(headers, "Content-Length");
    digits
        .map(str::parse)
        .transpose()
        .context("Content-Length is no number")
}

fn header<'a>(headers: &[Header<'a>], name: &str) -> Option<&'a str> {
    let mut named = headers.iter();
    let found = named.find(|header| header.name.eq_ignore_ascii_case(name))?;
    str::from_utf8(found.value).ok()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::options::Direction;

    fn deliver(from: &mut Http, to: &mut Http, rng: &mut Rng) {
        let mut wire = Vec::new();
        from.send(&mut wire, "server.test").unwrap();
        let mut rest = &wire[..];
        while !rest.is_empty() {
            let longest = [3, 200, 40_000][rng.usize(..3)].min(rest.len());
            let part = rest.split_off(..rng.usize(1..=longest)).unwrap();
            to.receive(part).unwrap();
        }
    }

    #[test]
    fn pipelined_exchanges_end_in_order_however_the_bytes_are_cut() {
        for rng in &mut (0..100).map(Rng::with_seed).collect::<Vec<_>>() {
            let (mut client, mut server) = (Http::new(Side::Client), Http::new(Side::Server));
            let sizes: Vec<_> = (0..rng.usize(1..6)).map(|_| rng.u64(1..100_000)).collect();
            for &size in &sizes {
                let direction = [Direction::Download, Direction::Upload][rng.usize(..2)];
                client.request(Exchange::new(Side::Client, direction, size));
            }
            deliver(&mut client, &mut server, rng);
            assert!(client.end().is_err());
            deliver(&mut server, &mut client, rng);
            for side in [&mut client, &mut server] {
                side.end().unwrap();
                let ended: Vec<_> = side.finished.iter().map(Exchange::transferred).collect();
                assert_eq!(ended, sizes);
            }
        }
    }

    #[test]
    fn a_services_body_is_the_same_in_each_framing() {
        let words = "client --address ::1 --port 1 --server-name n --ca c --cert c --key k --kem k \
            --group-id 1 --sig s --signature-id 1 --cipher c --cipher-id 1 --size 1 --warmup false \
            --max-payload 1472 --cc cubic --service-path /";
        let options = crate::Options::parse(words.split(' ')).unwrap();
        for (response, is_last) in [
            ("200 OK|content-length: 5||hello", false),
            (
                "103 Early|Link: x||HTTP/1.1 203 OK|Content-Length: 5|Connection: Close||hello",
                true,
            ),
            (
                "200 OK|Transfer-Encoding: chunked||2;x=y|he|03|llo|0|Trailer: x||",
                false,
            ),
            ("200 OK||hello", false),
        ] {
            let response = format!("HTTP/1.1 {}", response.replace('|', "\r\n"));
            for size in 1..=response.len() {
                let mut client = Http::new(Side::Client);
                client.request(Exchange::of(&options));
                client.send(&mut Vec::new(), "n").unwrap();
                let mut parts = response.as_bytes().chunks(size);
                parts.try_for_each(|part| client.receive(part)).unwrap();
                assert_eq!(client.is_over(), is_last);
                client.end().unwrap();
                assert_eq!(client.finished[0].fingerprint(), Some((5, 0x3610_a686)));
            }
        }
    }

    #[test]
    fn a_server_answers_no_upload_that_is_wrong_or_short() {
        for (length, body, fault) in [(2, "qx", "byte 1 of"), (1, "q", "1 bytes early")] {
            let request = format!("PUT /2 HTTP/1.1\r\nContent-Length: {length}\r\n\r\n{body}");
            let mut server = Http::new(Side::Server);
            let error = server.receive(request.as_bytes()).unwrap_err();
            assert!(error.to_string().contains(fault), "{error}");
            assert!(server.queued.is_empty());
        }
    }
}
