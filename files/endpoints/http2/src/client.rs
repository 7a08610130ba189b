//! The client's streams: it makes requests, and checks their responses.

use std::collections::VecDeque;

use anyhow::{Context, Result, ensure};
use quiclab_common::exchange::{Glimpse, USER_AGENT, Wrong};
use quiclab_common::{Exchange, Options, Report};

use crate::nghttp2::{ErrorCode, Fields, Handler, Session, StreamId};
use crate::output::Output;
use crate::role::{HeadSize, MORE, Role, Shared};
use crate::streams::{Stream, Streams};

/// A server refuses the requests that exceed its limit before the client knows that limit, so they
/// are made again. One that goes on refusing must not keep the client busy for ever.
const MOST_REFUSALS: u8 = 3;

/// The fields of the head that is arriving. No other frame can come between its parts.
#[derive(Default)]
struct ResponseHead {
    size: HeadSize,
    status: Option<u16>,
    has_length: bool,
    length: Vec<u8>,
}

pub struct Client {
    shared: Shared,
    authority: String,
    /// Whether the driver repeats on another connection what a retired one has left unanswered.
    can_move_on: bool,
    /// The requests that have no stream yet, and how often each has been refused.
    queued: VecDeque<(Exchange, u8)>,
    open: Streams,
    head: ResponseHead,
    has_answer: bool,
    is_retired: bool,
}

impl Client {
    pub fn new(options: &Options) -> Self {
        Self {
            shared: Shared::default(),
            authority: options.authority(),
            can_move_on: options.is_load(),
            queued: VecDeque::new(),
            open: Streams::default(),
            head: ResponseHead::default(),
            has_answer: false,
            is_retired: false,
        }
    }

    fn submit_request(&self, session: &mut Session, exchange: &mut Exchange) -> Result<StreamId> {
        let path = exchange.request();
        let length = (exchange.to_send() > 0).then(|| exchange.to_send().to_string());
        let mut fields = Fields::default();
        fields.add(":method", exchange.method());
        fields.add(":scheme", "https");
        fields.add(":authority", &self.authority);
        fields.add(":path", &path);
        if let Some(length) = &length {
            fields.add("content-length", length);
        }
        if exchange.is_of_service() {
            fields.add("user-agent", USER_AGENT);
        }
        if exchange.glimpse() == Some(Glimpse::FirstByte) {
            fields.add("range", "bytes=0-0");
        }
        if self.shared.more {
            fields.add(MORE, "yes");
        }
        session.request(&fields, length.is_some())
    }
}

impl Role for Client {
    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn shared_mut(&mut self) -> &mut Shared {
        &mut self.shared
    }

    fn request(&mut self, exchange: Exchange) {
        self.queued.push_back((exchange, 0));
    }

    fn submit(&mut self, session: &mut Session, _output: &mut Output) -> Result<()> {
        if self.is_retired {
            let is_stranded = self.open.is_empty() && !self.queued.is_empty();
            ensure!(
                !is_stranded || self.can_move_on,
                "the server retired the connection with {} of the requests unanswered",
                self.queued.len()
            );
            return Ok(());
        }
        while !self.queued.is_empty() && self.open.len() < session.stream_limit() as usize {
            let (mut exchange, refusals) = self.queued.pop_front().expect("one is queued");
            let id = self.submit_request(session, &mut exchange)?;
            self.open.add(Stream {
                id,
                exchange,
                refusals,
            });
        }
        Ok(())
    }

    fn unfinished(&self) -> Box<dyn Iterator<Item = &Exchange> + '_> {
        let queued = self.queued.iter().map(|(exchange, _)| exchange);
        Box::new(self.open.exchanges().chain(queued))
    }

    fn is_over(&self) -> bool {
        self.is_retired && self.open.is_empty() && (self.can_move_on || self.queued.is_empty())
    }

    fn is_between_responses(&self) -> bool {
        self.has_answer && !self.open.exchanges().any(Exchange::has_head)
    }

    fn describe(&self, session: &Session, report: &mut Report) {
        // The server's settings come ahead of its first response. It need not set a limit.
        let limit = session.stream_limit();
        if self.has_answer && limit != u32::MAX {
            report.set("stream_limit", limit);
        }
    }
}

impl Handler for Client {
    fn on_field(&mut self, _id: StreamId, name: &[u8], value: &[u8]) -> Result<()> {
        self.head.size.add(name, value)?;
        match name {
            b":status" => {
                let status = str::from_utf8(value)?.parse();
                self.head.status = Some(status.context("the status is no number")?);
            }
            b"content-length" => {
                self.head.has_length = true;
                value.clone_into(&mut self.head.length);
            }
            _ => {}
        }
        Ok(())
    }

    fn on_end_of_fields(&mut self, id: StreamId) -> Result<()> {
        let head = &mut self.head;
        let (status, has_length) = (head.status.take(), head.has_length);
        (head.size, head.has_length) = (HeadSize::default(), false);
        match self.open.exchange(id) {
            // Fields that follow the final head are trailers.
            Some(exchange) if !exchange.has_head() => {
                let status = status.context("the peer sent no :status")?;
                exchange.receive_head(status, has_length.then_some(&head.length))
            }
            _ => Ok(()),
        }
    }

    fn on_data(&mut self, id: StreamId, data: &[u8]) -> Result<()> {
        let Some(exchange) = self.open.exchange(id) else {
            return Ok(());
        };
        ensure!(exchange.has_head(), "a body came ahead of its final status");
        exchange.receive(data)
    }

    fn on_end_of_message(&mut self, id: StreamId) -> Result<()> {
        let Some(exchange) = self.open.exchange(id) else {
            return Ok(());
        };
        ensure!(
            exchange.has_head(),
            "the response ended without a final status"
        );
        exchange.finish()?;
        self.has_answer = true;
        let stream = self.open.remove(id);
        let finished = stream.map(|stream| stream.exchange);
        self.shared.finished.extend(finished);
        Ok(())
    }

    fn on_close(&mut self, id: StreamId, code: ErrorCode) -> Result<()> {
        // A stream whose response has ended is gone already, so this one has been reset.
        let Some(mut stream) = self.open.remove(id) else {
            return Ok(());
        };
        let was_refused = code == ErrorCode::REFUSED_STREAM && !stream.exchange.has_head();
        // A request whose body has begun cannot be repeated from here.
        let can_repeat = stream.exchange.transferred() == 0 && stream.refusals < MOST_REFUSALS;
        if was_refused && (self.is_retired || can_repeat) {
            let refusals = stream.refusals + 1;
            self.queued.push_front((stream.exchange, refusals));
            return Ok(());
        }
        let reset = Wrong::Reset(format!("the stream was reset with {code}"));
        if let Err(error) = stream.exchange.abandon(reset) {
            // The result says how far the exchange has come.
            self.queued.push_front((stream.exchange, stream.refusals));
            return Err(error);
        }
        self.shared.finished.push(stream.exchange);
        Ok(())
    }

    fn on_retirement(&mut self) {
        self.is_retired = true;
    }

    fn take_body(&mut self, id: StreamId, most: usize) -> Option<(&'static [u8], bool)> {
        self.open.take_body(id, most)
    }
}
