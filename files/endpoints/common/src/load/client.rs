//! A load's client. It opens its connections, warms up, measures a window, and drains.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};

use crate::exchange::{Begun, Exchange, Wrong};
use crate::load::arrivals::Arrivals;
use crate::load::tally::{Errors, Tally};
use crate::load::team::{self, Member};
use crate::load::{Workload, drop_partial_counts};
use crate::options::Options;
use crate::pool::{Event, Id, Pool};
use crate::report::{Report, Unsupported, explain};
use crate::{audit, control};

/// The most connections that are to be kept and have had no response yet. More would overflow a
/// server's queue.
const MOST_OPENING: usize = 256;
const LONGEST_WARM_UP: Duration = Duration::from_secs(1);
/// How long after the window a request that was due in it is still sent.
const CATCH_UP: Duration = Duration::from_secs(1);
const CLOSING: Duration = Duration::from_secs(1);
/// How often a process looks whether the others have opened their connections.
const GLANCE: Duration = Duration::from_millis(5);

/// How long the place of a connection that failed without a response stays empty. A dead server
/// refuses at once, and would otherwise be asked as fast as this process can ask.
const REST: Duration = Duration::from_millis(10);
/// A load is given up before its window if this many requests of each process fail and none succeeds.
const FIRST_TRIES: u64 = 100;

/// Runs the load with a pool on each of this process's CPUs.
pub fn generate<P: Pool>(
    options: &Options,
    report: &mut Report,
    open: impl FnOnce(&mut Report) -> Result<P>,
) -> Result<()> {
    let mut cpus = team::cpus()?;
    cpus.truncate(options.load.connections);
    control::announce_ready()?;
    control::await_go()?;
    let tallies = team::run(&cpus, report, |member, report| {
        let mut client = Client::new(options, member, open(report)?);
        audit::start();
        match client.run() {
            Err(error) if error.is::<Unsupported>() => return Err(error),
            Err(error) => {
                let error = explain(error, client.pool.diagnosis());
                client.tally.failure = Some(format!("{error:#}"));
            }
            Ok(()) => {}
        }
        if let Some(latest) = &client.latest {
            latest.describe(report);
        }
        client.pool.report(report)?;
        client.tally.audit = audit::take();
        Ok(client.tally)
    })?;
    let tally = tallies.into_iter().fold(Tally::default(), Tally::merge);
    drop_partial_counts(report);
    conclude(options, &tally, report)
}

/// Reports the counts however the load has ended.
fn conclude(options: &Options, tally: &Tally, report: &mut Report) -> Result<()> {
    tally.report(report);
    report.set(
        "duration_ms",
        options.duration_ms.filter(|_| tally.has_window),
    );
    match (&tally.failure, tally.errors.example()) {
        (Some(failure), _) => bail!("{failure}"),
        _ if tally.counts.responses > 0 => Ok(()),
        (None, Some(example)) => bail!("no good response came within the window: {example}"),
        (None, None) => bail!(
            "no response came within the window. Give a longer duration, or fewer connections"
        ),
    }
}

#[derive(Default)]
struct Peer {
    /// Rises when the connection is given up, which voids its entries in `free`.
    generation: u32,
    is_open: bool,
    /// The responses that have ended, good or not.
    answers: usize,
    begun: Begun,
    /// When each request that it has was due.
    due: Vec<Instant>,
}

struct Client<'a, P> {
    options: &'a Options,
    member: &'a Member,
    pool: P,
    keeps_connections: bool,
    /// This process's share of the connections.
    limit: usize,
    patience: Duration,
    /// By id.
    peers: Vec<Peer>,
    open: usize,
    /// Those of them that have had no response.
    opening: usize,
    /// Those that the pool has, open or not.
    alive: usize,
    in_flight: usize,
    /// A kept connection and its generation, once for each request that it has room for.
    free: VecDeque<(Id, u32)>,
    /// When the requests were due that a server left unanswered as it retired their connection.
    returned: Vec<Instant>,
    /// When the places of connections that failed may be taken again.
    resting: VecDeque<Instant>,
    /// Empty until the connections are open.
    window: Range<Instant>,
    events: Vec<Event>,
    latest: Option<Exchange>,
    tally: Tally,
}

impl<'a, P: Pool> Client<'a, P> {
    fn new(options: &'a Options, member: &'a Member, pool: P) -> Self {
        let now = Instant::now();
        Self {
            options,
            member,
            pool,
            keeps_connections: options.load.workload == Some(Workload::Requests),
            limit: member.share(options.load.connections),
            patience: Duration::from_millis(options.load.patience_ms),
            peers: Vec::new(),
            open: 0,
            opening: 0,
            alive: 0,
            in_flight: 0,
            free: VecDeque::new(),
            returned: Vec::new(),
            resting: VecDeque::new(),
            window: now..now,
            events: Vec::new(),
            latest: None,
            tally: Tally::default(),
        }
    }

    fn run(&mut self) -> Result<()> {
        let duration = self.options.duration_ms.context("a load has no duration")?;
        let duration = Duration::from_millis(duration);
        let origin = self.begin()?;
        if !self.member.team_has_answer() {
            self.drain(Duration::ZERO)?;
            bail!("{}", self.tally.errors.example().unwrap_or(&self.silence()));
        }
        let start = origin + (duration / 5).min(LONGEST_WARM_UP);
        self.window = start..start + duration;
        let rate = self.options.load.arrival;
        let mut arrivals = rate.map(|rate| Arrivals::new(origin, rate, self.member));
        for (until, event) in [(start, "measuring"), (self.window.end, "measured")] {
            while Instant::now() < until {
                self.offer(arrivals.as_mut(), until)?;
            }
            if self.member.index == 0 {
                control::announce(event)?;
            }
        }
        self.tally.has_window = true;
        if let Some(arrivals) = &mut arrivals {
            self.catch_up(arrivals)?;
        }
        self.drain(self.patience)
    }

    /// Makes a first request on each connection. Returns when all processes had their answers, or
    /// have given up.
    fn begin(&mut self) -> Result<Instant> {
        let is_closed = self.options.load.arrival.is_none();
        let wanted = if self.keeps_connections || is_closed {
            self.limit
        } else {
            1
        };
        let (mut made, mut progress) = (0, Instant::now());
        loop {
            while made < wanted && (self.opening < MOST_OPENING || !self.keeps_connections) {
                let id = self.connect()?;
                self.request(id, Instant::now());
                made += 1;
            }
            // A few that have bad luck on a lossy link hold up no others.
            let stragglers = if self.keeps_connections {
                0
            } else {
                wanted / 2
            };
            let is_stuck = progress.elapsed() > self.patience;
            let has_answer = self.tally.counts.all_responses > 0;
            let mut is_ready = made == wanted && self.opening <= stragglers;
            if has_answer {
                self.member.note_answer();
            } else if self.in_flight > 0 {
                is_ready = false;
            } else if self.tries_again(progress) {
                is_ready = false;
                self.recover()?;
                if self.has_room() {
                    self.place(Instant::now())?;
                }
            } else {
                is_ready = true;
            }
            if (is_stuck || is_ready)
                && let Some(origin) = self.member.meet()
            {
                return Ok(origin);
            }
            let before = self.opening;
            self.turn(GLANCE)?;
            if self.opening < before && self.tally.counts.all_responses > 0 {
                progress = Instant::now();
            }
        }
    }

    /// Returns whether to make another first request. The last still has half of the patience.
    fn tries_again(&self, began: Instant) -> bool {
        !self.member.team_has_answer()
            && self.tally.errors.count() < FIRST_TRIES
            && began.elapsed() < self.patience / 2
    }

    /// Sends what is due and has room, and waits no longer than `until`.
    fn offer(&mut self, arrivals: Option<&mut Arrivals>, mut until: Instant) -> Result<()> {
        self.recover()?;
        let now = Instant::now();
        match arrivals {
            None => {
                while self.has_room() {
                    self.issue(now)?;
                }
            }
            Some(arrivals) => {
                while self.has_room()
                    && let Some(due) = arrivals.take_before(now.min(self.window.end))
                {
                    self.issue(due)?;
                }
                if self.has_room() {
                    until = until.min(arrivals.due());
                }
            }
        }
        self.turn(until.saturating_duration_since(Instant::now()))
    }

    /// Replaces the kept connections that have ended, and repeats what a server left unanswered.
    fn recover(&mut self) -> Result<()> {
        while self.keeps_connections && self.has_place() && self.opening < MOST_OPENING {
            let id = self.connect()?;
            self.free.push_back((id, self.peers[id].generation));
        }
        while self.has_room()
            && let Some(due) = self.returned.pop()
        {
            self.place(due)?;
        }
        Ok(())
    }

    /// A request that is never sent has waited at least until now.
    fn catch_up(&mut self, arrivals: &mut Arrivals) -> Result<()> {
        let (end, limit) = (self.window.end, self.window.end + CATCH_UP);
        while arrivals.due() < end && Instant::now() < limit {
            self.offer(Some(arrivals), limit.min(Instant::now() + GLANCE))?;
        }
        let now = Instant::now();
        while let Some(due) = arrivals.take_before(end) {
            if self.window.contains(&due) {
                self.tally.counts.offered += 1;
                self.tally.counts.unsent += 1;
                self.tally.latencies.add(now - due);
            }
        }
        Ok(())
    }

    /// Waits this long for the responses that are still due, and closes the connections.
    fn drain(&mut self, patience: Duration) -> Result<()> {
        self.turn_while(patience, |client| {
            client.in_flight + client.returned.len() > 0
        })?;
        let mut unanswered = std::mem::take(&mut self.returned);
        for id in 0..self.peers.len() {
            if self.peers[id].is_open {
                unanswered.extend(self.give_up(id));
                self.pool.close(id);
            }
        }
        let silence = self.silence();
        for due in unanswered {
            self.tally
                .errors
                .add_one(Errors::TIMEOUT, || silence.clone());
            self.note_no_latency(due);
        }
        self.turn_while(CLOSING, |client| client.alive > 0)
    }

    fn note_error(&mut self, due: Instant, error: &Error, established: bool) {
        self.tally.errors.add(error, established);
        self.note_no_latency(due);
    }

    fn note_no_latency(&mut self, due: Instant) {
        if self.window.contains(&due) {
            self.tally.latencies.add_error();
        }
    }

    fn note_latency(&mut self, due: Instant, ended: Instant) {
        if self.window.contains(&due) {
            self.tally.latencies.add(ended - due);
        }
    }

    fn silence(&self) -> String {
        format!("no response came within {:?}", self.patience)
    }

    fn turn_while(&mut self, longest: Duration, holds: impl Fn(&Self) -> bool) -> Result<()> {
        let began = Instant::now();
        while holds(self) && began.elapsed() < longest {
            if !self.returned.is_empty() {
                self.recover()?;
            }
            self.turn(GLANCE)?;
        }
        Ok(())
    }

    /// Returns whether another connection may be opened.
    fn has_place(&self) -> bool {
        self.open + self.resting.len() < self.limit
    }

    /// Returns whether another request may be made.
    fn has_room(&mut self) -> bool {
        if !self.keeps_connections {
            return self.has_place();
        }
        while let Some(&(id, generation)) = self.free.front() {
            if self.peers[id].generation == generation {
                return true;
            }
            self.free.pop_front();
        }
        false
    }

    fn issue(&mut self, due: Instant) -> Result<()> {
        self.tally.counts.offered += u64::from(self.window.contains(&due));
        self.place(due)
    }

    fn place(&mut self, due: Instant) -> Result<()> {
        let id = match self.free.pop_front() {
            Some((id, _)) => id,
            None => self.connect()?,
        };
        self.request(id, due);
        Ok(())
    }

    fn connect(&mut self) -> Result<Id> {
        let id = self.pool.connect()?;
        if id >= self.peers.len() {
            self.peers.resize_with(id + 1, Peer::default);
        }
        let peer = &mut self.peers[id];
        (peer.is_open, peer.answers, peer.begun) = (true, 0, Begun::default());
        self.open += 1;
        self.opening += 1;
        self.alive += 1;
        self.tally.counts.connections = self.tally.counts.connections.max(self.open);
        Ok(id)
    }

    fn request(&mut self, id: Id, due: Instant) {
        let exchange = Exchange::in_load(self.options, due, &self.peers[id].begun);
        self.pool.request(id, exchange);
        self.peers[id].due.push(due);
        self.in_flight += 1;
        self.tally.counts.streams = self.tally.counts.streams.max(self.peers[id].due.len());
    }

    /// Returns when its unanswered requests were due.
    fn give_up(&mut self, id: Id) -> Vec<Instant> {
        let peer = &mut self.peers[id];
        peer.is_open = false;
        peer.generation += 1;
        self.open -= 1;
        self.opening -= usize::from(peer.answers == 0);
        self.in_flight -= peer.due.len();
        std::mem::take(&mut peer.due)
    }

    fn turn(&mut self, mut timeout: Duration) -> Result<()> {
        if let Some(rested) = self.resting.front() {
            timeout = timeout.min(rested.saturating_duration_since(Instant::now()));
        }
        let mut events = std::mem::take(&mut self.events);
        ensure!(self.pool.turn(Some(timeout), &mut events)?, "stopped");
        for event in events.drain(..) {
            match event {
                Event::Exchanged(id, exchange) if self.peers[id].is_open => {
                    self.on_response(id, exchange);
                }
                Event::Exchanged(..) => {}
                Event::Ended {
                    id,
                    established,
                    outcome,
                } => self.on_end(id, established, outcome),
            }
        }
        self.events = events;
        while self
            .resting
            .front()
            .is_some_and(|&rested| rested <= Instant::now())
        {
            self.resting.pop_front();
        }
        Ok(())
    }

    fn on_response(&mut self, id: Id, exchange: Exchange) {
        let (peer, counts) = (&mut self.peers[id], &mut self.tally.counts);
        let (Some(due), Some(ended)) = (exchange.times.due, exchange.times.last_byte) else {
            unreachable!("a response is to a request of this client's");
        };
        let place = peer.due.iter().position(|&other| other == due);
        peer.due.remove(place.expect("the request was made"));
        self.in_flight -= 1;
        peer.answers += 1;
        let mut room = 1;
        if peer.answers == 1 {
            self.opening -= 1;
            counts.all_connections += 1;
            room = self.options.load.streams.into();
        }
        if self.keeps_connections {
            self.free
                .extend(std::iter::repeat_n((id, peer.generation), room));
        } else {
            self.give_up(id);
            self.pool.close(id);
        }
        if let Some(fault) = exchange.fault() {
            return self.note_error(due, &fault.clone().into(), true);
        }
        self.tally.counts.all_responses += 1;
        self.tally.counts.responses += u64::from(self.window.contains(&ended));
        self.note_latency(due, ended);
        self.latest = Some(exchange);
    }

    fn on_end(&mut self, id: Id, established: bool, outcome: Result<()>) {
        self.alive -= 1;
        if !self.peers[id].is_open {
            return;
        }
        let mut unanswered = self.give_up(id);
        let peer = &self.peers[id];
        // Where each arrival has a connection of its own, the rate is the bound.
        let is_paced = self.options.load.arrival.is_some() && !self.keeps_connections;
        if peer.answers == 0 && !is_paced {
            self.resting.push_back(Instant::now() + REST);
        }
        let mut error = match outcome {
            Ok(()) if peer.answers == 0 => {
                anyhow!("the peer closed the connection before its response")
            }
            // The server has retired the connection, as nginx does after 1,000 requests.
            Ok(()) => {
                let cut_off = peer.begun.count().saturating_sub(peer.answers);
                self.returned
                    .extend(unanswered.drain(cut_off.min(unanswered.len())..));
                anyhow!("the peer closed the connection before the end of a response")
            }
            Err(error) => error,
        };
        for due in unanswered {
            self.note_error(due, &error, established);
            if error.is::<Wrong>() {
                error = anyhow!("the connection ended at another request's wrong response");
            }
        }
    }
}

#[cfg(test)]
mod tests;
