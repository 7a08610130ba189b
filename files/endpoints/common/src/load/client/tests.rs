use serde_json::{Value, json};
use slab::Slab;

use super::*;
use crate::payload;

/// Answers at the next turn, unless `script` has other plans for a request, by its number.
struct Scripted {
    connections: Slab<()>,
    requests: VecDeque<(Id, Exchange)>,
    closed: Vec<Id>,
    count: usize,
    script: fn(usize) -> Fate,
}

enum Fate {
    Answered,
    Stalls(Duration),
    Corrupted,
    Ignored,
}

impl Pool for Scripted {
    fn connect(&mut self) -> Result<Id> {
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
            self.count += 1;
            match (self.script)(self.count) {
                Fate::Answered => {}
                Fate::Stalls(pause) => std::thread::sleep(pause),
                Fate::Corrupted => {
                    ended.push((id, exchange.receive(b"?")));
                    continue;
                }
                Fate::Ignored => continue,
            }
            exchange.receive(payload::chunk(0, 1))?;
            exchange.finish()?;
            events.push(Event::Exchanged(id, exchange));
        }
        for (id, outcome) in ended {
            self.connections.remove(id);
            events.push(Event::Ended {
                id,
                established: true,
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

fn run(shape: &str, script: fn(usize) -> Fate) -> Result<Value> {
    let words = format!(
        "client --address 127.0.0.1 --port 1 --server-name n --ca c --cert c --key k --kem k \
         --group-id 1 --sig s --signature-id 1 --cipher c --cipher-id 1 --size 1 --warmup false \
         --max-payload 1472 --cc cubic --patience-ms 300 --duration-ms 500 {shape}"
    );
    let (options, member) = (Options::parse(words.split(' '))?, Member::first_of(1)?);
    let pool = Scripted {
        connections: Slab::new(),
        requests: VecDeque::new(),
        closed: Vec::new(),
        count: 0,
        script,
    };
    let (mut client, mut report) = (Client::new(&options, &member, pool), Report::default());
    client.run()?;
    client.tally.report(&mut report);
    Ok(json!(report))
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
    )
    .unwrap();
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
    )
    .unwrap();
    assert_eq!(said["errors_by_cause"]["timeout"]["count"], 2);
    assert!(said["unsent"].as_u64().unwrap() > 0);
    assert_eq!(said["latency_samples"], 100);
}

#[test]
fn a_wrong_body_is_an_error_and_its_connection_is_replaced() {
    let corrupt = |number| match number {
        2 => Fate::Corrupted,
        _ => Fate::Answered,
    };
    let said = run(
        "--workload requests --connections 3 --arrival 100/s",
        corrupt,
    )
    .unwrap();
    assert_eq!(said["errors"], 1);
    assert_eq!(said["errors_by_cause"]["payload"]["count"], 1);
    assert_eq!(said["all_connections"], 3);
    assert_eq!(said["all_responses"], 2 + 10 + 50);
}

#[test]
fn a_server_that_never_answers_well_ends_the_load_with_the_cause() {
    let cause = |script| {
        run("--workload handshakes", script)
            .unwrap_err()
            .to_string()
    };
    assert_eq!(cause(|_| Fate::Corrupted), "byte 0 of the body is wrong");
    assert_eq!(cause(|_| Fate::Ignored), "no response came within 300ms");
}
