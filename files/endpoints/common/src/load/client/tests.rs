use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::time::Duration;

use serde_json::Value;
use slab::Slab;

use super::*;
use crate::exchange::Exchange;
use crate::exchange::pool::{Event, Id};
use crate::load::team::Member;
use crate::options::tests::own_client;
use crate::payload;

/// A pool that answers at the next turn, unless `script` gives the request with that number another
/// fate.
struct Scripted {
    connections: Slab<()>,
    requests: VecDeque<(Id, Exchange)>,
    closed: Vec<Id>,
    count: usize,
    made: usize,
    script: fn(usize) -> Fate,
}

enum Fate {
    Answered,
    Stalls(Duration),
    Corrupted,
    Busy,
    Refused,
    /// The server closes without an error, before the response or after its head.
    Retired,
    CutOff,
    Ignored,
}

impl Pool for Scripted {
    fn connect(&mut self) -> Result<Id> {
        self.made += 1;
        Ok(self.connections.insert(()))
    }

    fn request(&mut self, id: Id, exchange: Exchange) {
        self.requests.push_back((id, exchange));
    }

    fn close(&mut self, id: Id) {
        self.closed.push(id);
    }

    fn turn(&mut self, timeout: Option<Duration>, events: &mut Vec<Event>) -> Result<bool> {
        let mut ended: Vec<_> = self.closed.drain(..).map(|id| (id, Ok(()))).collect();
        if self.requests.is_empty() && ended.is_empty() {
            std::thread::sleep(timeout.unwrap());
        }
        while let Some((id, mut exchange)) = self.requests.pop_front() {
            if ended.iter().any(|(other, _)| *other == id) {
                continue;
            }
            self.count += 1;
            let (mut status, mut body) = (200, payload::chunk(0, 1));
            match (self.script)(self.count) {
                Fate::Answered => {}
                Fate::Stalls(pause) => std::thread::sleep(pause),
                Fate::Corrupted => body = b"?",
                Fate::Busy => status = 503,
                Fate::Ignored => continue,
                Fate::Refused => {
                    ended.push((
                        id,
                        Err(io::Error::from(ErrorKind::ConnectionRefused).into()),
                    ));
                    continue;
                }
                Fate::Retired => {
                    ended.push((id, Ok(())));
                    continue;
                }
                Fate::CutOff => {
                    ended.push((id, exchange.receive_head(status, None)));
                    continue;
                }
            }
            exchange.receive_head(status, None)?;
            exchange.receive(body)?;
            exchange.finish()?;
            events.push(Event::Exchanged(id, exchange));
        }
        for (id, outcome) in ended {
            self.connections.remove(id);
            events.push(Event::Ended {
                id,
                established: outcome.is_ok(),
                outcome,
            });
        }
        Ok(true)
    }

    fn diagnosis(&self) -> Vec<String> {
        Vec::new()
    }

    fn report(&mut self, _: &mut Report) -> Result<()> {
        Ok(())
    }
}

/// Returns the result, with the pool's own counts as `asked` and `made`.
fn run(shape: &str, script: fn(usize) -> Fate) -> Value {
    let options = own_client(&format!("--patience-ms 3000 --duration-ms 500 {shape}"));
    let member = Member::first_of(1).unwrap();
    let pool = Scripted {
        connections: Slab::new(),
        requests: VecDeque::new(),
        closed: Vec::new(),
        count: 0,
        made: 0,
        script,
    };
    let (mut client, mut report) = (Client::new(&options, &member, pool), Report::default());
    client.tally.failure = client.run().err().map(|error| error.to_string());
    let outcome = conclude(&options, &client.tally, &mut report);
    report.set("asked", client.pool.count);
    report.set("made", client.pool.made);
    serde_json::from_str(&report.conclude(&outcome).0).unwrap()
}

fn number(said: &Value, key: &str) -> u64 {
    said[key].as_u64().unwrap()
}

#[test]
fn a_stall_shows_in_every_request_that_was_due_meanwhile() {
    let stall = |number| match number {
        400 => Fate::Stalls(Duration::from_millis(200)),
        _ => Fate::Answered,
    };
    let said = run(
        "--workload requests --connections 1 --arrival 2000/s",
        stall,
    );
    assert_eq!(said["offered"], 1000);
    assert_eq!(said["latency_samples"], 1000);
    assert!(said["latency_p99_ms"].as_f64().unwrap() > 190.0);
}

#[test]
fn a_request_that_is_never_sent_or_never_answered_has_a_latency_too() {
    let deaf = |number| match number {
        ..100 => Fate::Answered,
        _ => Fate::Ignored,
    };
    let said = run(
        "--workload handshakes --connections 2 --arrival 200/s",
        deaf,
    );
    assert_eq!(said["errors_by_cause"]["timeout"]["count"], 2);
    assert!(said["unsent"].as_u64().unwrap() > 0);
    assert_eq!(said["latency_samples"], 100);
    assert_eq!(said["latency_errors"], 2);
}

#[test]
fn a_wrong_body_is_an_error_and_its_connection_is_kept() {
    let corrupt = |number| match number {
        2 => Fate::Corrupted,
        _ => Fate::Answered,
    };
    let said = run(
        "--workload requests --connections 3 --arrival 100/s",
        corrupt,
    );
    assert_eq!(said["errors"], 1);
    assert_eq!(said["errors_by_cause"]["payload"]["count"], 1);
    assert_eq!(said["made"], 3);
    assert_eq!(said["all_responses"], 2 + 10 + 50);
}

#[test]
fn a_server_that_never_answers_well_ends_the_load_with_the_cause_and_the_counts() {
    for (script, cause, error) in [
        (
            (|_| Fate::Corrupted) as fn(usize) -> Fate,
            "payload",
            "byte 0 of the body is wrong",
        ),
        (
            |_| Fate::Busy,
            "status",
            "the server answered with status 503",
        ),
        (|_| Fate::Refused, "refused", "connection refused"),
        (|_| Fate::Ignored, "timeout", "no response came within 3s"),
    ] {
        let said = run("--workload handshakes --connections 128", script);
        assert_eq!(said["error"], error);
        assert_eq!(said["errors_by_cause"][cause]["count"], 128);
        assert_eq!(
            (number(&said, "errors"), number(&said, "all_responses")),
            (128, 0)
        );
        assert!(said["duration_ms"].is_null());
    }
}

#[test]
fn each_request_is_counted_once_and_its_error_ranks_last() {
    let mostly_busy = |number| match number % 10 {
        0 => Fate::Answered,
        _ => Fate::Busy,
    };
    for shape in ["handshakes", "requests --connections 2 --streams 8"] {
        let said = run(&format!("--workload {shape} --arrival 1000/s"), mostly_busy);
        assert!(said["error"].is_null(), "{said}");
        assert_eq!(number(&said, "all_responses"), number(&said, "asked") / 10);
        assert_eq!(
            number(&said, "errors") + number(&said, "all_responses"),
            number(&said, "asked")
        );
        assert_eq!(
            (
                number(&said, "latency_samples"),
                number(&said, "latency_errors")
            ),
            (500, 450)
        );
        assert!(said["latency_p50_ms"].is_null());
    }
}

#[test]
fn a_server_that_dies_is_asked_at_a_bounded_rate() {
    let dying = |number| match number {
        ..=4 => Fate::Answered,
        _ => Fate::Refused,
    };
    for workload in ["handshakes", "requests"] {
        let said = run(&format!("--workload {workload} --connections 4"), dying);
        assert_eq!(
            said["error"],
            "no good response came within the window: connection refused"
        );
        assert_eq!(number(&said, "errors") + 4, number(&said, "asked"));
        assert_eq!(said["latency_errors"], said["offered"]);
        // Each of the four places is taken once in 10 ms, through the warm-up and the window.
        assert!(number(&said, "made") <= 4 * (3 + 60), "{said}");
    }
}

#[test]
fn a_retired_connections_request_is_repeated_unless_its_response_has_begun() {
    let script = |number| match number {
        5 => Fate::Retired,
        10 => Fate::CutOff,
        _ => Fate::Answered,
    };
    let said = run(
        "--workload requests --connections 1 --arrival 100/s",
        script,
    );
    assert_eq!(said["errors"], 1);
    assert_eq!(said["errors_by_cause"]["closed"]["count"], 1);
    assert_eq!(said["all_responses"], 1 + 60 - 1);
}
