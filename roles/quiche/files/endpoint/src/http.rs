//! The request and its response over quiche's HTTP/3.

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use quiche::h3::{self, Event, Header, NameValue};
use quiclab_common::{Exchange, Side, payload};

use crate::setup::Connection;

pub struct Http {
    pub exchange: Exchange,
    authority: String,
    session: Option<h3::Connection>,
    stream: Option<u64>,
    headers_sent: bool,
    buffer: Vec<u8>,
}

impl Http {
    pub fn new(exchange: Exchange, authority: &str) -> Self {
        Self {
            exchange,
            authority: authority.to_owned(),
            session: None,
            stream: None,
            headers_sent: false,
            buffer: vec![0; payload::PERIOD],
        }
    }

    /// Does what a connection that is established or in early data allows now.
    pub fn advance(&mut self, connection: &mut Connection) -> Result<()> {
        let mut session = match self.session.take() {
            Some(session) => session,
            None => h3::Connection::with_transport(connection, &h3::Config::new()?)?,
        };
        let outcome =
            self.read(&mut session, connection)
                .and_then(|()| match self.exchange.side() {
                    Side::Client => self.request(&mut session, connection),
                    Side::Server => self.respond(&mut session, connection),
                });
        self.session = Some(session);
        unless_blocked(outcome)
    }

    fn read(&mut self, session: &mut h3::Connection, connection: &mut Connection) -> Result<()> {
        loop {
            let (stream, event) = match session.poll(connection) {
                Err(h3::Error::Done) => return Ok(()),
                polled => polled?,
            };
            match (self.exchange.side(), event) {
                (Side::Server, Event::Headers { list, .. }) => {
                    self.exchange.accept(field(&list, ":path")?)?;
                    self.stream = Some(stream);
                }
                (Side::Client, Event::Headers { list, .. }) => {
                    self.exchange.check_status(field(&list, ":status")?)?
                }
                (Side::Client, Event::Data) => loop {
                    match session.recv_body(connection, stream, &mut self.buffer) {
                        Err(h3::Error::Done) => break,
                        length => self.exchange.receive(&self.buffer[..length?])?,
                    }
                },
                (Side::Client, Event::Finished) => return self.exchange.finish(),
                (_, Event::Reset(code)) => bail!("the peer reset the stream with error {code:#x}"),
                _ => {}
            }
        }
    }

    fn request(&mut self, session: &mut h3::Connection, connection: &mut Connection) -> Result<()> {
        if !self.headers_sent {
            let headers = [
                Header::new(b":method", b"GET"),
                Header::new(b":scheme", b"https"),
                Header::new(b":authority", self.authority.as_bytes()),
                Header::new(b":path", self.exchange.request().as_bytes()),
            ];
            session.send_request(connection, &headers, true)?;
            self.headers_sent = true;
        }
        Ok(())
    }

    fn respond(&mut self, session: &mut h3::Connection, connection: &mut Connection) -> Result<()> {
        let Some(stream) = self.stream else {
            return Ok(());
        };
        if !self.headers_sent {
            session.send_response(
                connection,
                stream,
                &[Header::new(b":status", b"200")],
                false,
            )?;
            self.headers_sent = true;
        }
        while !self.exchange.is_complete() {
            let chunk = self.exchange.unsent();
            let last = chunk.len() as u64 == self.exchange.remaining();
            let length =
                session.send_body_zc(connection, stream, &mut Bytes::from_static(chunk), last)?;
            self.exchange.sent(length);
            if self.exchange.remaining() == 0 {
                self.exchange.finish()?;
            }
        }
        Ok(())
    }
}

/// A full window is no error: the write is repeated when an acknowledgement arrives.
fn unless_blocked(outcome: Result<()>) -> Result<()> {
    outcome.or_else(|error| match error.downcast_ref() {
        Some(h3::Error::Done | h3::Error::StreamBlocked) => Ok(()),
        _ => Err(error),
    })
}

fn field<'a>(headers: &'a [Header], name: &str) -> Result<&'a [u8]> {
    let header = headers
        .iter()
        .find(|header| header.name() == name.as_bytes());
    Ok(header
        .with_context(|| format!("the peer sent no {name}"))?
        .value())
}
