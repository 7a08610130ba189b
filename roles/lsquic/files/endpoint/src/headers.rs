//! HTTP fields, to and from LSQUIC's QPACK.

use std::ffi::{c_int, c_void};
use std::ptr;

use anyhow::{Context, Result, ensure};
use quiclab_common::exchange::LONGEST_HEAD;

use crate::sys::{self, lsquic_stream, lsxpack_header};

pub static DECODER: sys::lsquic_hset_if = sys::lsquic_hset_if {
    hsi_create_header_set: Some(create),
    hsi_prepare_decode: Some(prepare),
    hsi_process_header: Some(process),
    hsi_discard_header_set: Some(discard),
    hsi_flags: 0,
};

/// The fields of a request or a response.
#[derive(Default)]
pub struct Fields {
    list: Vec<[Vec<u8>; 2]>,
    /// The bytes of all names and values.
    size: usize,
    /// The field that LSQUIC is decoding, and its buffer.
    next: lsxpack_header,
    room: Vec<u8>,
}

impl Fields {
    /// Takes the next section that LSQUIC has decoded, if there is one.
    ///
    /// # Safety
    ///
    /// The stream must be alive, and its engine must use [`DECODER`].
    pub unsafe fn take(stream: *mut lsquic_stream) -> Option<Box<Self>> {
        // SAFETY: LSQUIC hands over what `create` made.
        unsafe {
            let fields = sys::lsquic_stream_get_hset(stream);
            (!fields.is_null()).then(|| Box::from_raw(fields.cast()))
        }
    }

    pub fn find(&self, wanted: &str) -> Option<&[u8]> {
        let field = self.list.iter().find(|[name, _]| name == wanted.as_bytes());
        field.map(|[_, value]| value.as_slice())
    }

    pub fn get(&self, wanted: &str) -> Result<&[u8]> {
        self.find(wanted)
            .with_context(|| format!("the peer sent no {wanted}"))
    }
}

/// # Safety
///
/// The stream must be alive.
pub unsafe fn send(stream: *mut lsquic_stream, fields: &[[&str; 2]]) -> Result<()> {
    let mut texts: Vec<_> = fields.iter().map(|field| field.concat()).collect();
    let describe = |([name, value], text): (&[&str; 2], &mut String)| lsxpack_header {
        buf: text.as_mut_ptr().cast(),
        name_len: name.len() as _,
        val_offset: name.len() as _,
        val_len: value.len() as _,
        ..Default::default()
    };
    let mut headers: Vec<_> = fields.iter().zip(&mut texts).map(describe).collect();
    let list = sys::lsquic_http_headers {
        count: headers.len() as _,
        headers: headers.as_mut_ptr(),
    };
    // SAFETY: the list points into `headers` and `texts`, which outlive the call.
    let status = unsafe { sys::lsquic_stream_send_headers(stream, &list, 0) };
    ensure!(status == 0, "LSQUIC did not take the headers");
    Ok(())
}

extern "C" fn create(_: *mut c_void, _: *mut lsquic_stream, _is_push: c_int) -> *mut c_void {
    Box::into_raw(Box::<Fields>::default()).cast()
}

/// Gives room for a new field, or more of it for the one that is `partial`.
unsafe extern "C" fn prepare(
    fields: *mut c_void,
    partial: *mut lsxpack_header,
    space: usize,
) -> *mut lsxpack_header {
    // SAFETY: the pointer is from `create`.
    let fields = unsafe { &mut *fields.cast::<Fields>() };
    let Ok(length) = space.try_into() else {
        return ptr::null_mut();
    };
    if partial.is_null() {
        fields.next = lsxpack_header::default();
    }
    fields.room.resize(space, 0);
    fields.next.buf = fields.room.as_mut_ptr().cast();
    fields.next.val_len = length;
    &raw mut fields.next
}

unsafe extern "C" fn process(fields: *mut c_void, decoded: *mut lsxpack_header) -> c_int {
    // SAFETY: the pointer is from `create`.
    let Fields {
        list,
        size,
        next,
        room,
    } = unsafe { &mut *fields.cast() };
    // Null marks the end of the set.
    if !decoded.is_null() {
        let parts = [
            (next.name_offset, next.name_len),
            (next.val_offset, next.val_len),
        ];
        list.push(parts.map(|(offset, length)| room[offset as usize..][..length.into()].to_vec()));
        *size += usize::from(next.name_len) + usize::from(next.val_len);
    }
    if *size > LONGEST_HEAD { -1 } else { 0 }
}

unsafe extern "C" fn discard(fields: *mut c_void) {
    // SAFETY: the pointer is from `create`, and LSQUIC has finished with it.
    drop(unsafe { Box::from_raw(fields.cast::<Fields>()) });
}
