//! The stores for the tickets of a client and the sessions of a server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rustls::NamedGroup;
use rustls::client::{ClientSessionStore, Tls12ClientSessionValue, Tls13ClientSessionValue};
use rustls::pki_types::ServerName;
use rustls::server::{ServerSessionMemoryCache, StoresServerSessions};

use crate::observer::lock;

/// This is more sessions than a warm-up and the connection for a ticket make.
const LASTING_SESSIONS: usize = 16;
/// Without a limit, a server that gives two tickets for each connection would fill the memory.
const MOST_TICKETS: usize = 100_000;

/// A client's tickets. rustls uses each one once.
#[derive(Debug, Default)]
pub struct Tickets(Mutex<Vec<Tls13ClientSessionValue>>);

impl Tickets {
    pub fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}

impl ClientSessionStore for Tickets {
    fn insert_tls13_ticket(&self, _: ServerName<'static>, ticket: Tls13ClientSessionValue) {
        let mut tickets = lock(&self.0);
        tickets.truncate(MOST_TICKETS);
        tickets.push(ticket);
    }

    fn take_tls13_ticket(&self, _: &ServerName<'static>) -> Option<Tls13ClientSessionValue> {
        lock(&self.0).pop()
    }

    fn set_kx_hint(&self, _: ServerName<'static>, _: NamedGroup) {}

    fn kx_hint(&self, _: &ServerName<'_>) -> Option<NamedGroup> {
        None
    }

    fn set_tls12_session(&self, _: ServerName<'static>, _: Tls12ClientSessionValue) {}

    fn tls12_session(&self, _: &ServerName<'_>) -> Option<Tls12ClientSessionValue> {
        None
    }

    fn remove_tls12_session(&self, _: &ServerName<'static>) {}
}

/// rustls takes early data only for a session that the server has kept. Other clients offer their
/// first ticket again and again, so those sessions last.
#[derive(Debug)]
pub struct Sessions {
    lasting: Mutex<HashMap<Vec<u8>, Vec<u8>>>,
    others: Arc<ServerSessionMemoryCache>,
}

impl Default for Sessions {
    fn default() -> Self {
        Self {
            lasting: Mutex::default(),
            others: ServerSessionMemoryCache::new(256),
        }
    }
}

impl StoresServerSessions for Sessions {
    fn put(&self, key: Vec<u8>, session: Vec<u8>) -> bool {
        let mut lasting = lock(&self.lasting);
        if lasting.len() == LASTING_SESSIONS {
            return self.others.put(key, session);
        }
        lasting.insert(key, session);
        true
    }

    fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        lock(&self.lasting).get(key).cloned()
    }

    fn take(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.get(key).or_else(|| self.others.take(key))
    }

    fn can_cache(&self) -> bool {
        true
    }
}
