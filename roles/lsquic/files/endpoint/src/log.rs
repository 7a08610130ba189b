//! LSQUIC's one log for the whole process: its warnings explain a failure, and it carries qlog.

use std::cell::RefCell;
use std::ffi::{c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::{ptr, slice};

use anyhow::{Context, Result};
use quiclab_common::options::{Side, name_of};

use crate::sys;

/// Only the first few warnings are kept, because they name the cause and the rest follow from it.
const MAX_WARNINGS: usize = 4;
/// A client that fails in its handshake tries to close with keys that it does not have yet.
const NO_CAUSE: &str = "encrypt crypto context at level 0RTT not initialized";
static LOGGER: sys::lsquic_logger_if = sys::lsquic_logger_if {
    log_buf: Some(on_line),
};

#[derive(Default)]
struct Log {
    warnings: Vec<String>,
    qlog: Option<Qlog>,
}

thread_local! {
    static LOG: RefCell<Log> = RefCell::default();
}

/// Forgets earlier connections.
pub fn start(side: Side, qlog: Option<&Path>) -> Result<()> {
    let levels = if qlog.is_some() {
        c"qlog=debug"
    } else {
        c"qlog=warn"
    };
    // SAFETY: the logger and the strings are static.
    unsafe {
        sys::lsquic_logger_init(&LOGGER, ptr::null_mut(), sys::LLTS_NONE);
        sys::lsquic_set_log_level(c"warn".as_ptr());
        sys::lsquic_logger_lopt(levels.as_ptr());
    }
    let qlog = qlog.map(|path| {
        Qlog::create(path, side).with_context(|| format!("cannot write --qlog {path:?}"))
    });
    LOG.set(Log {
        warnings: Vec::new(),
        qlog: qlog.transpose()?,
    });
    Ok(())
}

/// Says whether LSQUIC is to format hex dumps for its log even while that is off.
#[cfg(has_idle_hex_dumps)]
pub fn set_hex_dumps(wanted: bool) {
    // SAFETY: the process has one thread.
    unsafe { sys::lsquic_idle_hex_dumps = wanted.into() };
}

#[cfg(has_idle_hex_dumps)]
pub fn has_hex_dumps() -> Option<bool> {
    // SAFETY: the process has one thread.
    Some(unsafe { sys::lsquic_idle_hex_dumps } != 0)
}

/// Does nothing, because an LSQUIC without the patch has no such setting.
#[cfg(not(has_idle_hex_dumps))]
pub fn set_hex_dumps(_wanted: bool) {}

#[cfg(not(has_idle_hex_dumps))]
pub fn has_hex_dumps() -> Option<bool> {
    None
}

pub fn warnings() -> Vec<String> {
    LOG.with_borrow(|log| log.warnings.clone())
}

/// Completes the qlog file, if there is one.
pub fn finish() -> Result<()> {
    let qlog = LOG.with_borrow_mut(|log| log.qlog.take());
    qlog.map_or(Ok(()), Qlog::finish)
        .context("cannot write --qlog")
}

impl Log {
    /// Takes a line such as `[WARN] [QUIC:1A2B] mini-conn: text`.
    fn take(&mut self, line: &str) {
        let text = line
            .split_once(": ")
            .map_or(line, |(_, text)| text)
            .trim_end();
        if line.starts_with("[DEBUG]") {
            self.qlog.iter_mut().for_each(|qlog| qlog.add(text));
            return;
        }
        let warning = format!("LSQUIC: {text}");
        if text != NO_CAUSE
            && self.warnings.len() < MAX_WARNINGS
            && !self.warnings.contains(&warning)
        {
            self.warnings.push(warning);
        }
    }
}

unsafe extern "C" fn on_line(_: *mut c_void, line: *const c_char, length: usize) -> c_int {
    // SAFETY: LSQUIC passes a buffer and its length.
    let line = String::from_utf8_lossy(unsafe { slice::from_raw_parts(line.cast(), length) });
    LOG.with_borrow_mut(|log| log.take(&line));
    0
}

/// LSQUIC logs bare events in the format of qlog's first draft. This puts a document around them.
struct Qlog {
    file: BufWriter<File>,
    separator: &'static str,
    failure: Option<io::Error>,
}

impl Qlog {
    fn create(path: &Path, side: Side) -> io::Result<Self> {
        let mut file = BufWriter::new(File::create(path)?);
        let side = name_of(side);
        write!(
            file,
            r#"{{"qlog_version": "draft-00", "traces": [{{"vantage_point": {{"type": "{side}"}},
"configuration": {{"time_units": "us"}},
"event_fields": ["time", "category", "event_type", "trigger", "data"], "events": ["#
        )?;
        Ok(Self {
            file,
            separator: "\n",
            failure: None,
        })
    }

    fn add(&mut self, event: &str) {
        if let Err(error) = write!(self.file, "{}{event}", self.separator) {
            self.failure = Some(error);
        }
        self.separator = ",\n";
    }

    fn finish(mut self) -> io::Result<()> {
        self.failure.map_or(Ok(()), Err)?;
        writeln!(self.file, "]}}]}}")?;
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_distinct_warnings_are_kept_without_their_prefix() {
        let mut log = Log::default();
        log.take("[DEBUG] [QUIC:1A] qlog: [1,\"TRANSPORT\"]\n");
        for number in [0, 0, 1, 0, 2, 3, 4] {
            log.take(&format!("[WARN] [QUIC:1A] mini-conn: cause: {number}\n"));
        }
        assert_eq!(
            log.warnings,
            [0, 1, 2, 3].map(|number| format!("LSQUIC: cause: {number}"))
        );
    }
}
