//! Takes a client's tickets from BoringSSL, in the form in which LSQUIC resumes with them.

use std::ffi::{c_int, c_void};
use std::sync::{Mutex, MutexGuard};
use std::{ptr, slice};

use boring::ssl::SslContextBuilder;

use crate::sys;

type Callback = unsafe extern "C" fn(*mut sys::ssl_st, *mut sys::ssl_session_st) -> c_int;

unsafe extern "C" {
    // The boring crate's own callback works only on connections that it made.
    fn SSL_CTX_sess_set_new_cb(context: *mut c_void, callback: Callback);
    fn free(memory: *mut c_void);
}

/// A process has one client at a time.
static LATEST: Mutex<Option<Vec<u8>>> = Mutex::new(None);

pub fn latest() -> MutexGuard<'static, Option<Vec<u8>>> {
    LATEST.lock().expect("nothing panics with it")
}

pub fn collect(builder: &SslContextBuilder) {
    // SAFETY: the context is alive.
    unsafe { SSL_CTX_sess_set_new_cb(builder.as_ptr().cast(), on_ticket) };
}

/// Returns 0, which leaves the session to BoringSSL.
unsafe extern "C" fn on_ticket(ssl: *mut sys::ssl_st, session: *mut sys::ssl_session_st) -> c_int {
    let (mut data, mut length) = (ptr::null_mut(), 0);
    // SAFETY: the connection is LSQUIC's, which on success hands over that many bytes.
    unsafe {
        if sys::lsquic_ssl_sess_to_resume_info(ssl, session, &mut data, &mut length) == 0 {
            *latest() = Some(slice::from_raw_parts(data, length).to_vec());
            free(data.cast());
        }
    }
    0
}
