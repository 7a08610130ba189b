//! The result that an endpoint prints.

mod errors;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use errors::{Unsupported, explain};

/// What is known about a trial, under the contract's keys.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Report(Map<String, Value>);

impl Report {
    /// Records a value. `None` is left out.
    pub fn set(&mut self, key: &str, value: impl Serialize) {
        let value = to_json(value);
        if !value.is_null() {
            self.0.insert(key.to_owned(), value);
        }
    }

    /// Records each field of a struct under its name.
    pub fn set_fields(&mut self, fields: impl Serialize) {
        let Value::Object(fields) = to_json(fields) else {
            panic!("only a struct has fields");
        };
        self.0
            .extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
    }

    /// Adds another report's values.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Adds some of another report's values.
    pub fn adopt(&mut self, mut other: Self, keys: &[&str]) {
        other.0.retain(|key, _| keys.contains(&key.as_str()));
        self.extend(other);
    }

    pub fn remove(&mut self, keys: &[&str]) {
        self.0.retain(|key, _| !keys.contains(&key.as_str()));
    }

    /// Returns the first key other than `except` whose value differs in the other report.
    pub fn differs(&self, other: &Self, except: &str) -> Option<&str> {
        let mut keys = self.0.keys().map(String::as_str);
        keys.find(|&key| key != except && self.0.get(key) != other.0.get(key))
    }

    /// Returns the result's line and the exit code.
    pub fn conclude(mut self, outcome: &anyhow::Result<()>) -> (String, u8) {
        self.set("event", "result");
        let code = match outcome {
            Ok(()) => 0,
            Err(error) => {
                self.set("error", format!("{error:#}"));
                if error.is::<Unsupported>() { 127 } else { 1 }
            }
        };
        (Value::Object(self.0).to_string(), code)
    }
}

fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).expect("a result holds only plain values")
}

#[cfg(test)]
mod tests {
    use super::*;
    use anyhow::anyhow;

    #[test]
    fn what_is_unknown_is_left_out() {
        let mut report = Report::default();
        report.set("key_bits", None::<u32>);
        report.set_fields(serde_json::json!({"first_byte_ms": null, "ttfb_ms": 1.5}));
        let expected = r#"{"event":"result","ttfb_ms":1.5}"#;
        assert_eq!(report.conclude(&Ok(())), (expected.to_owned(), 0));
    }

    #[test]
    fn the_exit_code_tells_unsupported_from_failed() {
        let unsupported = anyhow!(Unsupported("no reno".into())).context("--cc");
        let (line, code) = Report::default().conclude(&Err(unsupported));
        assert!(line.contains("--cc: no reno"));
        assert_eq!(code, 127);
        assert_eq!(Report::default().conclude(&Err(anyhow!("lost"))).1, 1);
    }
}
