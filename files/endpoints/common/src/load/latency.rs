//! The latencies of a load's requests, to three digits.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use crate::report::Report;
use crate::timing::milliseconds;

/// With fewer samples beyond it, a percentile is chance.
const FEWEST_BEYOND: u64 = 10;
/// Each key, with one in how many samples lies beyond it.
const PERCENTILES: [(&str, u64); 3] = [
    ("latency_p50_ms", 2),
    ("latency_p99_ms", 100),
    ("latency_p999_ms", 1000),
];

/// Nanoseconds, each with its count.
type Counts = Vec<(u64, u64)>;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(from = "Counts", into = "Counts")]
pub struct Latencies(Histogram<u64>);

impl Default for Latencies {
    fn default() -> Self {
        Self(Histogram::new(3).expect("the library has three digits"))
    }
}

impl From<Counts> for Latencies {
    fn from(counts: Counts) -> Self {
        let mut latencies = Self::default();
        for (value, count) in counts {
            latencies.0.record_n(value, count).expect("it grows");
        }
        latencies
    }
}

impl From<Latencies> for Counts {
    fn from(latencies: Latencies) -> Self {
        let recorded = latencies.0.iter_recorded();
        let pair = |each: hdrhistogram::iterators::IterationValue<u64>| {
            (each.value_iterated_to(), each.count_at_value())
        };
        recorded.map(pair).collect()
    }
}

impl Latencies {
    pub fn add(&mut self, latency: Duration) {
        self.0.record(latency.as_nanos() as u64).expect("it grows");
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.add(&other.0).expect("it grows");
    }

    pub fn report(&self, report: &mut Report) {
        report.set("latency_samples", self.0.len());
        for (key, one_in) in PERCENTILES {
            if self.0.len() / one_in >= FEWEST_BEYOND {
                let nanoseconds = self.0.value_at_quantile(1.0 - 1.0 / one_in as f64);
                report.set(key, milliseconds(Duration::from_nanos(nanoseconds)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reported(count: u64) -> serde_json::Value {
        let mut latencies = Latencies::default();
        (1..=count).for_each(|ms| latencies.add(Duration::from_millis(ms)));
        let mut report = Report::default();
        Latencies::from(Counts::from(latencies)).report(&mut report);
        serde_json::json!(report)
    }

    #[test]
    fn a_percentile_needs_ten_samples_beyond_it() {
        for (key, enough, expected) in [
            ("latency_p50_ms", 20, 10.0),
            ("latency_p99_ms", 1000, 990.0),
            ("latency_p999_ms", 10_000, 9990.0),
        ] {
            assert!(reported(enough - 1)[key].is_null());
            let value = reported(enough)[key].as_f64().unwrap();
            assert!((value / expected - 1.0).abs() < 0.002, "{key} {value}");
        }
    }
}
