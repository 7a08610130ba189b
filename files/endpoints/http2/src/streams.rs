//! The exchanges that are under way on one connection.

use std::collections::VecDeque;

use quiclab_common::Exchange;

use crate::nghttp2::StreamId;

pub struct Stream {
    pub id: StreamId,
    pub exchange: Exchange,
    /// How often the server has refused this request on earlier streams.
    pub refusals: u8,
}

/// The streams in the order of their ids, which is the order in which they were opened.
#[derive(Default)]
pub struct Streams(VecDeque<Stream>);

impl Streams {
    pub fn add(&mut self, stream: Stream) {
        self.0.push_back(stream);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange> {
        self.0.iter().map(|stream| &stream.exchange)
    }

    pub fn exchange(&mut self, id: StreamId) -> Option<&mut Exchange> {
        let place = self.place(id)?;
        Some(&mut self.0[place].exchange)
    }

    pub fn remove(&mut self, id: StreamId) -> Option<Stream> {
        let place = self.place(id)?;
        self.0.remove(place)
    }

    /// Takes up to `most` bytes of the payload that a stream sends, and says whether they end it.
    pub fn take_body(&mut self, id: StreamId, most: usize) -> Option<(&'static [u8], bool)> {
        let exchange = self.exchange(id)?;
        let unsent = exchange.unsent();
        let body = &unsent[..unsent.len().min(most)];
        exchange.sent(body.len());
        Some((body, exchange.to_send() == 0))
    }

    fn place(&self, id: StreamId) -> Option<usize> {
        // Most frames are of the oldest stream, or of one that has just ended.
        match self.0.front()?.id {
            oldest if id == oldest => Some(0),
            oldest if id < oldest => None,
            _ => self.0.binary_search_by_key(&id, |stream| stream.id).ok(),
        }
    }
}
