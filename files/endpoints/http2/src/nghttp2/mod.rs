//! A safe interface to nghttp2. This module has all of the crate's unsafe code.

mod callbacks;

use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::{fmt, ptr, slice};

use anyhow::{Error, Result, anyhow, bail};
use libnghttp2_sys as ffi;
use quiclab_common::Side;
use quiclab_common::exchange::LONGEST_HEAD;

use crate::output::Output;

pub type StreamId = i32;

/// The largest flow-control window (RFC 9113, section 6.9.1).
pub const LARGEST_WINDOW: u32 = i32::MAX as u32;
/// This many frames hold the longest head, even if each has only 1 KiB of it. nghttp2 allows 8.
const MOST_CONTINUATIONS: usize = LONGEST_HEAD >> 10;
/// The most fields in a head that this crate sends.
const MOST_FIELDS: usize = 10;

/// The error code of a RST_STREAM or GOAWAY frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorCode(u32);

impl ErrorCode {
    pub const NO_ERROR: Self = Self(ffi::NGHTTP2_NO_ERROR);
    pub const REFUSED_STREAM: Self = Self(ffi::NGHTTP2_REFUSED_STREAM);
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the function returns a static C string for any value.
        let name = unsafe { CStr::from_ptr(ffi::nghttp2_http2_strerror(self.0)) };
        let name = name.to_string_lossy();
        write!(formatter, "HTTP/2 error {:#x} ({name})", self.0)
    }
}

/// What nghttp2 tells of a connection's streams, and asks for them. An error ends the connection.
pub trait Handler {
    /// Takes one field of a head or of trailers.
    fn on_field(&mut self, id: StreamId, name: &[u8], value: &[u8]) -> Result<()>;

    /// Notes that a head or the trailers have ended.
    fn on_end_of_fields(&mut self, id: StreamId) -> Result<()>;

    fn on_data(&mut self, id: StreamId, data: &[u8]) -> Result<()>;

    /// Notes that the peer's message has ended.
    fn on_end_of_message(&mut self, id: StreamId) -> Result<()>;

    /// Notes that both messages have ended, or that either side has reset the stream.
    fn on_close(&mut self, id: StreamId, code: ErrorCode) -> Result<()>;

    /// Notes a GOAWAY without an error. The streams that it excludes are then closed as refused.
    fn on_retirement(&mut self) {}

    /// Takes up to `most` bytes of the body that this side sends, and says whether they end it.
    /// Returns `None` if the stream has been given up.
    fn take_body(&mut self, id: StreamId, most: usize) -> Option<(&'static [u8], bool)>;
}

/// What one side announces in its preface.
pub struct Settings {
    /// The flow-control window of the connection and of each stream.
    pub window: u32,
    pub most_streams: u32,
}

/// What the callbacks work on during one call into nghttp2.
struct Call<'a> {
    handler: &'a mut dyn Handler,
    output: &'a mut Output,
    sent: &'a mut Sent,
    error: Option<Error>,
}

/// What nghttp2 has put into the frames that it makes by itself.
#[derive(Default)]
struct Sent {
    /// The body of the DATA frame that is being made.
    body: &'static [u8],
    stream_window: Option<u32>,
    /// Why nghttp2 has ended the connection with a GOAWAY.
    complaint: Option<Error>,
}

/// One side of one connection.
pub struct Session {
    raw: *mut ffi::nghttp2_session,
    sent: Sent,
}

impl Session {
    /// Returns a session that has its preface ready to send.
    pub fn new(side: Side, settings: &Settings) -> Result<Self> {
        let (mut raw, mut option) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: nghttp2 copies the callbacks and the option, which is freed only afterwards.
        let status = unsafe {
            check(ffi::nghttp2_option_new(&mut option))?;
            ffi::nghttp2_option_set_max_continuations(option, MOST_CONTINUATIONS);
            // A client's exchange judges the response itself, by the same rules in every protocol.
            ffi::nghttp2_option_set_no_http_messaging(option, (side == Side::Client).into());
            let create = match side {
                Side::Client => ffi::nghttp2_session_client_new2,
                Side::Server => ffi::nghttp2_session_server_new2,
            };
            let status = create(&mut raw, callbacks::all(), ptr::null_mut(), option);
            ffi::nghttp2_option_del(option);
            status
        };
        check(status)?;
        let mut session = Self {
            raw,
            sent: Sent::default(),
        };
        session.announce(side, settings)?;
        Ok(session)
    }

    fn announce(&mut self, side: Side, settings: &Settings) -> Result<()> {
        let of_side = match side {
            Side::Client => (ffi::NGHTTP2_SETTINGS_ENABLE_PUSH, 0),
            Side::Server => (
                ffi::NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS,
                settings.most_streams,
            ),
        };
        let longest_head = LONGEST_HEAD as u32;
        let entries = [
            of_side,
            (ffi::NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, settings.window),
            (ffi::NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, longest_head),
            // With this, a server follows the priorities of RFC 9218, as in HTTP/3.
            (ffi::NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1),
        ]
        .map(|(id, value)| ffi::nghttp2_settings_entry {
            settings_id: id as i32,
            value,
        });
        let (raw, window) = (self.raw, settings.window.try_into()?);
        // SAFETY: the session is alive, and copies the entries.
        unsafe {
            let (first, count) = (entries.as_ptr(), entries.len());
            check(ffi::nghttp2_submit_settings(raw, 0, first, count))?;
            // No setting covers the connection's window, which is that of stream 0.
            check(ffi::nghttp2_session_set_local_window_size(
                raw, 0, 0, window,
            ))?;
        }
        Ok(())
    }

    /// Queues a request, whose body comes from [`Handler::take_body`].
    pub fn request(&mut self, fields: &Fields<'_>, has_body: bool) -> Result<StreamId> {
        let (first, count) = (fields.entries.as_ptr(), fields.count);
        let (priority, body, user_data) = (ptr::null(), callbacks::body(has_body), ptr::null_mut());
        // SAFETY: the session is alive, and copies the values and the provider of the body.
        check(unsafe {
            let body = body.as_ref().map_or(ptr::null(), ptr::from_ref);
            ffi::nghttp2_submit_request2(self.raw, priority, first, count, body, user_data)
        })
    }

    /// Queues a response, whose body comes from [`Handler::take_body`].
    pub fn respond(&mut self, id: StreamId, fields: &Fields<'_>, has_body: bool) -> Result<()> {
        let (first, count) = (fields.entries.as_ptr(), fields.count);
        let body = callbacks::body(has_body);
        // SAFETY: the session is alive, and copies the values and the provider of the body.
        check(unsafe {
            let body = body.as_ref().map_or(ptr::null(), ptr::from_ref);
            ffi::nghttp2_submit_response2(self.raw, id, first, count, body)
        })
        .map(drop)
    }

    /// Queues a GOAWAY without an error, after which nothing is sent.
    pub fn terminate(&mut self) -> Result<()> {
        // SAFETY: the session is alive.
        check(unsafe { ffi::nghttp2_session_terminate_session(self.raw, ffi::NGHTTP2_NO_ERROR) })
            .map(drop)
    }

    /// Passes bytes from the peer on to the handler.
    pub fn receive(&mut self, handler: &mut dyn Handler, data: &[u8]) -> Result<()> {
        self.call(handler, &mut Output::default(), |raw| {
            // SAFETY: the session is alive, and the pointer and the length are those of `data`.
            unsafe { ffi::nghttp2_session_mem_recv2(raw, data.as_ptr(), data.len()) }
        })
        .map(drop)
    }

    /// Adds the frames that are due to the output, until that is full.
    pub fn gather(&mut self, handler: &mut dyn Handler, output: &mut Output) -> Result<()> {
        while !output.is_full() {
            let mut frame = ptr::null();
            // SAFETY: the session is alive.
            let length = self.call(handler, output, |raw| unsafe {
                ffi::nghttp2_session_mem_send2(raw, &mut frame)
            })?;
            if length == 0 {
                break;
            }
            // SAFETY: the frame lasts until the next call.
            output.add_frame(unsafe { slice::from_raw_parts(frame, length) });
        }
        Ok(())
    }

    /// Takes the reason why nghttp2 has ended the connection, once its GOAWAY has been gathered.
    pub fn take_complaint(&mut self) -> Option<Error> {
        self.sent.complaint.take()
    }

    /// Returns how many streams the peer allows at once. Until its settings arrive, that is 100.
    pub fn stream_limit(&self) -> u32 {
        let setting = ffi::NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS;
        // SAFETY: the session is alive.
        unsafe { ffi::nghttp2_session_get_remote_settings(self.raw, setting) }
    }

    /// Returns the window of each stream, as this side's SETTINGS frame has it.
    pub fn stream_window(&self) -> Option<u32> {
        self.sent.stream_window
    }

    pub fn connection_window(&self) -> i32 {
        // SAFETY: the session is alive.
        unsafe { ffi::nghttp2_session_get_effective_local_window_size(self.raw) }
    }

    /// Runs a function of nghttp2 that calls back, and returns the length that it gives.
    fn call(
        &mut self,
        handler: &mut dyn Handler,
        output: &mut Output,
        function: impl FnOnce(*mut ffi::nghttp2_session) -> isize,
    ) -> Result<usize> {
        let mut call = Call {
            handler,
            output,
            sent: &mut self.sent,
            error: None,
        };
        // SAFETY: nghttp2 calls back only from within `function`, which `call` outlives.
        unsafe { ffi::nghttp2_session_set_user_data(self.raw, (&raw mut call).cast()) };
        let status = function(self.raw);
        match call.error {
            Some(error) => Err(error),
            None => usize::try_from(status).map_err(|_| library_error(status as c_int)),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the session has no other owner, and does not call back while it is freed.
        unsafe { ffi::nghttp2_session_del(self.raw) };
    }
}

/// The fields of one head. They are kept on the stack, because a load makes a head for each request.
pub struct Fields<'a> {
    entries: [ffi::nghttp2_nv; MOST_FIELDS],
    count: usize,
    values: PhantomData<&'a str>,
}

impl Default for Fields<'_> {
    fn default() -> Self {
        Self {
            entries: [entry("", ""); MOST_FIELDS],
            count: 0,
            values: PhantomData,
        }
    }
}

impl<'a> Fields<'a> {
    /// Adds a field whose name is in lower case.
    pub fn add(&mut self, name: &'static str, value: &'a str) {
        self.entries[self.count] = entry(name, value);
        self.count += 1;
    }
}

fn entry(name: &'static str, value: &str) -> ffi::nghttp2_nv {
    ffi::nghttp2_nv {
        name: name.as_ptr().cast_mut(),
        value: value.as_ptr().cast_mut(),
        namelen: name.len(),
        valuelen: value.len(),
        flags: ffi::NGHTTP2_NV_FLAG_NO_COPY_NAME as u8,
    }
}

fn check(status: c_int) -> Result<c_int> {
    if status < 0 {
        bail!(library_error(status));
    }
    Ok(status)
}

fn library_error(status: c_int) -> Error {
    if status == ffi::NGHTTP2_ERR_BAD_CLIENT_MAGIC {
        return anyhow!("the peer does not speak HTTP/2");
    }
    // SAFETY: the function returns a static C string for any value.
    let text = unsafe { CStr::from_ptr(ffi::nghttp2_strerror(status)) };
    anyhow!("nghttp2: {}", text.to_string_lossy())
}
