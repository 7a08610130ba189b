use std::time::{Duration, Instant};

use quiclab_common::Report;
use quiclab_common::exchange::timing::{Durations, HandshakeTimes, TransferTimes};
use serde_json::{Value, json};

fn reported(durations: Durations) -> Value {
    let mut report = Report::default();
    durations.report(&mut report);
    report.conclude(&Ok(())).0.parse().unwrap()
}

#[test]
fn each_duration_lies_between_its_own_two_timestamps() {
    let origin = Instant::now();
    let at = |milliseconds| Some(origin + Duration::from_millis(milliseconds));
    let handshake = HandshakeTimes {
        syn_sent: at(0),
        started: at(1),
        hello_sent: at(3),
        finished_sent: at(7),
    };
    let transfer = TransferTimes {
        due: None,
        requested: at(15),
        first_byte: at(31),
        last_byte: at(63),
    };
    let mut durations = Durations::default();
    durations.add(&handshake, &transfer);
    let expected = json!({
        "event": "result", "connect_ms": 1.0, "keygen_ms": 2.0, "ttfb_ms": 4.0,
        "first_byte_ms": 28.0, "last_byte_ms": 60.0, "transfer_ms": 48.0,
    });
    assert_eq!(reported(durations), expected);
}

#[test]
fn a_series_reports_the_median_of_the_durations_that_ended() {
    let origin = Instant::now();
    for (samples, median) in [(&[9, 1, 2][..], 2.0), (&[9, 1, 3, 2], 2.5)] {
        let mut durations = Durations::default();
        for sample in samples.iter().map(Some).chain([None]) {
            let handshake = HandshakeTimes {
                hello_sent: Some(origin),
                finished_sent: sample.map(|&sample| origin + Duration::from_millis(sample)),
                ..Default::default()
            };
            durations.add(&handshake, &TransferTimes::default());
        }
        assert_eq!(
            reported(durations),
            json!({"event": "result", "ttfb_ms": median})
        );
    }
}
