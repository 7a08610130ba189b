//! As much of HTTP/1.1 as one download takes.

use std::io::{BufRead, BufReader, Read, Write};

use anyhow::{Context, Result, ensure};

use crate::exchange::Exchange;

/// HTTP/1.1, as ALPN spells it on the wire.
pub const ALPN: &[u8] = b"\x08http/1.1";
/// The header by which a client says that another connection will follow.
const MORE: &str = "Quiclab-More: yes\r\n";
const LONGEST_HEAD: u64 = 16 * 1024;
/// The most that one TLS record holds.
const RECORD: usize = 16 * 1024;
/// A client can read only a whole record. This one fits a segment at any MTU, so that the first
/// byte does not wait for the next 16 KiB.
pub const FIRST_RECORD: usize = 1000;

fn read_head(stream: &mut impl BufRead) -> Result<String> {
    let (mut head, mut stream) = (String::new(), stream.take(LONGEST_HEAD));
    while !head.ends_with("\r\n\r\n") {
        let length = stream.read_line(&mut head)?;
        ensure!(
            length > 0,
            "the peer closed the connection within an HTTP head"
        );
    }
    Ok(head)
}

/// A request's path, or a response's status.
fn second_word(head: &str) -> Result<&[u8]> {
    let word = head
        .split(' ')
        .nth(1)
        .context("the peer does not speak HTTP/1.1")?;
    Ok(word.as_bytes())
}

pub fn request(exchange: &Exchange, host: &str, more: bool) -> String {
    let (path, more) = (exchange.path(), if more { MORE } else { "" });
    format!("GET {path} HTTP/1.1\r\nHost: {host}\r\n{more}\r\n")
}

/// Reads the response.
pub fn download(stream: impl Read, exchange: &mut Exchange) -> Result<()> {
    let mut stream = BufReader::with_capacity(RECORD, stream);
    exchange.check_status(second_word(&read_head(&mut stream)?)?)?;
    while exchange.remaining() > 0 {
        let data = stream.fill_buf()?;
        let length = data.len();
        if length == 0 {
            break;
        }
        exchange.receive(data)?;
        stream.consume(length);
    }
    exchange.finish()
}

/// Returns whether another connection will follow.
pub fn serve(mut stream: impl Read + Write, exchange: &mut Exchange) -> Result<bool> {
    let head = read_head(&mut BufReader::new(&mut stream))?;
    exchange.accept(second_word(&head)?)?;
    let length = exchange.remaining();
    let mut start = format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n").into_bytes();
    // In one record, so that a short response is one packet.
    let joined = exchange.unsent().len().min(FIRST_RECORD - start.len());
    start.extend(&exchange.unsent()[..joined]);
    stream.write_all(&start)?;
    exchange.sent(joined);
    while exchange.remaining() > 0 {
        let part = exchange.unsent();
        stream.write_all(part)?;
        exchange.sent(part.len());
    }
    exchange.finish()?;
    Ok(head.contains(MORE))
}
