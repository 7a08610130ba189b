//! The functions that nghttp2 calls.
//!
//! Each gets a live [`Call`] as its user data, and pointers that are valid until it returns.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;
use std::{ptr, slice};

use anyhow::{Result, anyhow, bail};
use libnghttp2_sys as ffi;

use crate::nghttp2::{Call, ErrorCode, StreamId};
use crate::output::FRAME_HEADER;

struct Table(*mut ffi::nghttp2_session_callbacks);

// SAFETY: the table is only read after it has been made.
unsafe impl Send for Table {}
// SAFETY: as above.
unsafe impl Sync for Table {}

// SAFETY: the table is checked before it is filled, and is never freed.
static TABLE: LazyLock<Table> = LazyLock::new(|| unsafe {
    let mut table = ptr::null_mut();
    let status = ffi::nghttp2_session_callbacks_new(&mut table);
    assert_eq!(status, 0, "nghttp2 is out of memory");
    ffi::nghttp2_session_callbacks_set_on_header_callback(table, Some(on_field));
    ffi::nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table, Some(on_data));
    ffi::nghttp2_session_callbacks_set_on_frame_recv_callback(table, Some(on_frame));
    ffi::nghttp2_session_callbacks_set_on_stream_close_callback(table, Some(on_close));
    ffi::nghttp2_session_callbacks_set_on_frame_send_callback(table, Some(on_frame_sent));
    ffi::nghttp2_session_callbacks_set_send_data_callback(table, Some(add_data_frame));
    Table(table)
});

pub fn all() -> *const ffi::nghttp2_session_callbacks {
    TABLE.0
}

/// Returns the provider of a message's body, if it has one.
pub fn body(has_body: bool) -> Option<ffi::nghttp2_data_provider2> {
    has_body.then_some(ffi::nghttp2_data_provider2 {
        source: ffi::nghttp2_data_source { fd: 0 },
        read_callback: Some(take_body),
    })
}

/// Runs a callback's work, and keeps its error for the caller of nghttp2.
///
/// # Safety
///
/// `call` must be a callback's user data.
unsafe fn run(call: *mut c_void, work: impl FnOnce(&mut Call<'_>) -> Result<()>) -> c_int {
    // SAFETY: `Session::call` has set the pointer, and does not use the call meanwhile.
    let call = unsafe { &mut *call.cast::<Call<'_>>() };
    match work(call) {
        Ok(()) => 0,
        Err(error) => {
            call.error.get_or_insert(error);
            ffi::NGHTTP2_ERR_CALLBACK_FAILURE
        }
    }
}

/// Returns an array of nghttp2's, whose pointer may be null if it is empty.
///
/// # Safety
///
/// `first` must point to `count` elements.
unsafe fn array<'a, T>(first: *const T, count: usize) -> &'a [T] {
    match count {
        0 => &[],
        // SAFETY: the caller vouches for the elements.
        _ => unsafe { slice::from_raw_parts(first, count) },
    }
}

/// Describes the error of a GOAWAY frame, or returns `None` if it has none.
fn goaway_error(frame: &ffi::nghttp2_goaway) -> Option<String> {
    let code = ErrorCode(frame.error_code);
    // SAFETY: the frame is nghttp2's, and has this much debug data.
    match unsafe { array(frame.opaque_data, frame.opaque_data_len) } {
        _ if code == ErrorCode::NO_ERROR => None,
        [] => Some(code.to_string()),
        reason => Some(format!("{code}: {}", reason.escape_ascii())),
    }
}

unsafe extern "C" fn on_field(
    _session: *mut ffi::nghttp2_session,
    frame: *const ffi::nghttp2_frame,
    name: *const u8,
    name_length: usize,
    value: *const u8,
    value_length: usize,
    _flags: u8,
    call: *mut c_void,
) -> c_int {
    // SAFETY: see the module's comment.
    unsafe {
        let (name, value) = (array(name, name_length), array(value, value_length));
        let id = (*frame).hd.stream_id;
        run(call, |call| call.handler.on_field(id, name, value))
    }
}

unsafe extern "C" fn on_data(
    _session: *mut ffi::nghttp2_session,
    _flags: u8,
    id: StreamId,
    data: *const u8,
    length: usize,
    call: *mut c_void,
) -> c_int {
    // SAFETY: see the module's comment.
    unsafe { run(call, |call| call.handler.on_data(id, array(data, length))) }
}

unsafe extern "C" fn on_frame(
    _session: *mut ffi::nghttp2_session,
    frame: *const ffi::nghttp2_frame,
    call: *mut c_void,
) -> c_int {
    // SAFETY: see the module's comment. Every frame has a header, whose type says what else it has.
    unsafe {
        let header = (*frame).hd;
        let ends_message = u32::from(header.flags) & ffi::NGHTTP2_FLAG_END_STREAM != 0;
        run(call, |call| {
            match header.type_.into() {
                ffi::NGHTTP2_HEADERS => call.handler.on_end_of_fields(header.stream_id)?,
                ffi::NGHTTP2_DATA => {}
                ffi::NGHTTP2_GOAWAY => {
                    if let Some(error) = goaway_error(&(*frame).goaway) {
                        bail!("the peer closed the connection with {error}");
                    }
                    call.handler.on_retirement();
                    return Ok(());
                }
                _ => return Ok(()),
            }
            if ends_message {
                call.handler.on_end_of_message(header.stream_id)?;
            }
            Ok(())
        })
    }
}

unsafe extern "C" fn on_close(
    _session: *mut ffi::nghttp2_session,
    id: StreamId,
    code: u32,
    call: *mut c_void,
) -> c_int {
    // SAFETY: see the module's comment.
    unsafe { run(call, |call| call.handler.on_close(id, ErrorCode(code))) }
}

unsafe extern "C" fn on_frame_sent(
    _session: *mut ffi::nghttp2_session,
    frame: *const ffi::nghttp2_frame,
    call: *mut c_void,
) -> c_int {
    // SAFETY: see the module's comment. Every frame has a header, whose type says what else it has.
    unsafe {
        run(call, |call| {
            match (*frame).hd.type_.into() {
                ffi::NGHTTP2_SETTINGS => {
                    for entry in array((*frame).settings.iv, (*frame).settings.niv) {
                        if entry.settings_id as u32 == ffi::NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE {
                            call.sent.stream_window = Some(entry.value);
                        }
                    }
                }
                ffi::NGHTTP2_GOAWAY => {
                    call.sent.complaint = goaway_error(&(*frame).goaway)
                        .map(|error| anyhow!("the peer's frames were refused with {error}"));
                }
                _ => {}
            }
            Ok(())
        })
    }
}

/// Picks the body of the next DATA frame. [`add_data_frame`] follows at once, and copies it straight
/// into the output.
unsafe extern "C" fn take_body(
    _session: *mut ffi::nghttp2_session,
    id: StreamId,
    _buffer: *mut u8,
    most: usize,
    flags: *mut u32,
    _source: *mut ffi::nghttp2_data_source,
    call: *mut c_void,
) -> isize {
    // SAFETY: see the module's comment.
    let (call, flags) = unsafe { (&mut *call.cast::<Call<'_>>(), &mut *flags) };
    let room = call.output.room_for_body();
    if room == 0 {
        return ffi::NGHTTP2_ERR_PAUSE as isize;
    }
    let Some((body, is_last)) = call.handler.take_body(id, most.min(room)) else {
        // nghttp2 then resets the stream.
        return ffi::NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE as isize;
    };
    *flags |= ffi::NGHTTP2_DATA_FLAG_NO_COPY;
    if is_last {
        *flags |= ffi::NGHTTP2_DATA_FLAG_EOF;
    }
    call.sent.body = body;
    body.len() as isize
}

unsafe extern "C" fn add_data_frame(
    _session: *mut ffi::nghttp2_session,
    _frame: *mut ffi::nghttp2_frame,
    header: *const u8,
    _length: usize,
    _source: *mut ffi::nghttp2_data_source,
    call: *mut c_void,
) -> c_int {
    // SAFETY: see the module's comment.
    unsafe {
        run(call, |call| {
            let header = array(header, FRAME_HEADER);
            call.output.add_data_frame(header, call.sent.body);
            Ok(())
        })
    }
}
