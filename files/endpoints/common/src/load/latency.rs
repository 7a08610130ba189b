//! The latencies of a load's requests, to three digits.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use crate::exchange::timing::milliseconds;
use crate::report::Report;

/// A percentile is reported only with this many samples beyond it, because with fewer it is mostly
/// chance.
const FEWEST_BEYOND: u64 = 10;
/// The key of each percentile, and N where one in N samples lies beyond it.
const PERCENTILES: [(&str, u64); 3] = [
    ("latency_p50_ms", 2),
    ("latency_p99_ms", 100),
    ("latency_p999_ms", 1000),
];

/// Latencies in nanoseconds, each with its count.
type Counts = Vec<(u64, u64)>;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(from = "Counts", into = "Counts")]
struct Times(Histogram<u64>);

impl Default for Times {
    fn default() -> Self {
        Self(Histogram::new(3).expect("the library has three digits"))
    }
}

impl From<Counts> for Times {
    fn from(counts: Counts) -> Self {
        let mut times = Self::default();
        for (value, count) in counts {
            times.0.record_n(value, count).expect("it grows");
        }
        times
    }
}

impl From<Times> for Counts {
    fn from(times: Times) -> Self {
        let recorded = times.0.iter_recorded();
        recorded
            .map(|step| (step.value_iterated_to(), step.count_at_value()))
            .collect()
    }
}

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Latencies {
    times: Times,
    /// The requests that failed. They have no time, and rank behind all others.
    errors: u64,
}

impl Latencies {
    pub fn add(&mut self, latency: Duration) {
        self.times
            .0
            .record(latency.as_nanos() as u64)
            .expect("it grows");
    }

    pub fn add_error(&mut self) {
        self.errors += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        self.times.0.add(&other.times.0).expect("it grows");
        self.errors += other.errors;
    }

    pub fn report(&self, report: &mut Report) {
        let timed = self.times.0.len();
        let samples = timed + self.errors;
        report.set("latency_samples", samples);
        report.set("latency_errors", self.errors);
        for (key, one_in) in PERCENTILES {
            let beyond = samples / one_in;
            if beyond >= FEWEST_BEYOND && beyond >= self.errors {
                // The library rounds a rank up, so half a sample less is safe from rounding errors.
                let rank = (samples - beyond) as f64 - 0.5;
                let nanoseconds = self.times.0.value_at_quantile(rank / timed as f64);
                report.set(key, milliseconds(Duration::from_nanos(nanoseconds)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reported(count: u64, errors: u64) -> serde_json::Value {
        let mut latencies = Latencies::default();
        (1..=count).for_each(|ms| latencies.add(Duration::from_millis(ms)));
        (0..errors).for_each(|_| latencies.add_error());
        let (mut merged, mut report) = (Latencies::default(), Report::default());
        merged.merge(&serde_json::from_value(serde_json::json!(latencies)).unwrap());
        merged.report(&mut report);
        serde_json::json!(report)
    }

    #[test]
    fn a_percentile_needs_ten_samples_beyond_it() {
        for (key, enough, expected) in [
            ("latency_p50_ms", 20, 10.0),
            ("latency_p99_ms", 1000, 990.0),
            ("latency_p999_ms", 10_000, 9990.0),
        ] {
            assert!(reported(enough - 1, 0)[key].is_null());
            let value = reported(enough, 0)[key].as_f64().unwrap();
            assert!((value / expected - 1.0).abs() < 0.002, "{key} {value}");
        }
    }

    #[test]
    fn errors_are_the_slowest_samples() {
        let said = reported(990, 10);
        assert_eq!(
            (&said["latency_samples"], &said["latency_errors"]),
            (&1000.into(), &10.into())
        );
        assert_eq!(said["latency_p50_ms"].as_f64().unwrap().round(), 500.0);
        assert_eq!(said["latency_p99_ms"].as_f64().unwrap().round(), 990.0);
    }

    #[test]
    fn a_percentile_among_the_errors_is_left_out() {
        assert!(reported(989, 11)["latency_p99_ms"].is_null());
        assert!(reported(500, 500)["latency_p50_ms"].is_number());
        assert!(reported(499, 501)["latency_p50_ms"].is_null());
        assert!(reported(0, 1000)["latency_p50_ms"].is_null());
    }
}
