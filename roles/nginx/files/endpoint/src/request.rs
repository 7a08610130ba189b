//! One request with libcurl, which is an easy handle in its terms.

use std::ffi::{CStr, CString, c_char, c_long, c_void};
use std::slice;

use anyhow::{Result, ensure};
use quiclab_common::options::Http;
use quiclab_common::{Exchange, Options};

use crate::ffi::{self, CURLcode, CURLoption};

/// libcurl reads no more of HTTP/2 at a time, and each request has a buffer of its own.
const HTTP2_BUFFER: u32 = 32 << 10;

pub struct Request {
    pub handle: *mut ffi::CURL,
    pub exchange: Exchange,
    failure: Option<anyhow::Error>,
    error_text: [c_char; ffi::CURL_ERROR_SIZE as usize],
}

impl Request {
    /// The request is in a box, because its handle keeps its address.
    pub fn new(options: &Options, exchange: Exchange) -> Result<Box<Self>> {
        let url = CString::new(format!(
            "https://{}{}",
            options.server_name,
            exchange.path()
        ))?;
        let upload = exchange.to_send() as c_long;
        let mut request = Box::new(Self {
            // SAFETY: libcurl sets itself up on first use.
            handle: unsafe { ffi::curl_easy_init() },
            exchange,
            failure: None,
            error_text: [0; _],
        });
        ensure!(!request.handle.is_null(), "libcurl does not start");
        let (version, buffer) = match options.protocol {
            Some(Http::H2) => (ffi::CURL_HTTP_VERSION_2TLS, HTTP2_BUFFER),
            Some(Http::H1) | None => (ffi::CURL_HTTP_VERSION_1_1, ffi::CURL_MAX_READ_SIZE),
        };
        let (this, error_text) = (&raw mut *request, &raw mut request.error_text);
        let pointers: [(_, *const c_void); _] = [
            (ffi::CURLOPT_URL, url.as_ptr().cast()),
            (ffi::CURLOPT_ERRORBUFFER, error_text.cast()),
            (ffi::CURLOPT_READFUNCTION, next_part as *const c_void),
            (ffi::CURLOPT_READDATA, this.cast()),
            (ffi::CURLOPT_WRITEFUNCTION, on_body as *const c_void),
            (ffi::CURLOPT_WRITEDATA, this.cast()),
        ];
        let numbers: [(_, c_long); _] = [
            (ffi::CURLOPT_HTTP_VERSION, version.into()),
            // A request waits for the first one's connection, and opens none of its own.
            (ffi::CURLOPT_PIPEWAIT, 1),
            (ffi::CURLOPT_NOSIGNAL, 1),
            (ffi::CURLOPT_UPLOAD, (upload > 0).into()),
            (ffi::CURLOPT_INFILESIZE, upload),
            (ffi::CURLOPT_FAILONERROR, 1),
            (ffi::CURLOPT_SSL_ENABLE_NPN, 0),
            (ffi::CURLOPT_SSL_SESSIONID_CACHE, 0),
            (ffi::CURLOPT_BUFFERSIZE, buffer.into()),
        ];
        // SAFETY: each option gets the type that it takes, and libcurl copies the URL.
        unsafe {
            for (option, value) in pointers {
                request.set(option, value)?;
            }
            for (option, value) in numbers {
                request.set(option, value)?;
            }
        }
        Ok(request)
    }

    /// # Safety
    ///
    /// The value must be of the option's type, and whatever libcurl does not copy must outlive the
    /// request.
    pub unsafe fn set(&self, option: CURLoption, value: impl Copy) -> Result<()> {
        // SAFETY: the handle is alive, and the caller answers for the value.
        let code = unsafe { ffi::curl_easy_setopt(self.handle, option, value) };
        ensure!(code == ffi::CURLE_OK, "libcurl refuses option {option}");
        Ok(())
    }

    /// Judges the request, which libcurl has ended with this code.
    pub fn conclude(&mut self, code: CURLcode) -> Result<()> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        // SAFETY: libcurl ends its text within the buffer.
        let text = unsafe { CStr::from_ptr(self.error_text.as_ptr()) }.to_string_lossy();
        ensure!(code == ffi::CURLE_OK, "curl error {code}: {text}");
        self.exchange.finish()
    }

    /// Returns the time of TCP's handshake, if this request has made the connection.
    pub fn connect_ms(&self) -> Option<f64> {
        let [resolved, connected] = [ffi::CURLINFO_NAMELOOKUP_TIME, ffi::CURLINFO_CONNECT_TIME]
            .map(|name| {
                let mut seconds = 0.0_f64;
                // SAFETY: the handle is alive, and both values are doubles.
                unsafe { ffi::curl_easy_getinfo(self.handle, name, &raw mut seconds) };
                seconds
            });
        (connected > 0.0).then_some((connected - resolved) * 1e3)
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        // SAFETY: the handle belongs to `self`, and may be null.
        unsafe { ffi::curl_easy_cleanup(self.handle) };
    }
}

unsafe extern "C" fn on_body(
    data: *const u8,
    _one: usize,
    length: usize,
    this: *mut c_void,
) -> usize {
    // SAFETY: libcurl passes the request and `length` bytes.
    let (request, data) = unsafe {
        (
            &mut *this.cast::<Request>(),
            slice::from_raw_parts(data, length),
        )
    };
    match request.exchange.receive(data) {
        Ok(()) => length,
        Err(error) => {
            request.failure.get_or_insert(error);
            0
        }
    }
}

unsafe extern "C" fn next_part(
    room: *mut u8,
    _one: usize,
    length: usize,
    this: *mut c_void,
) -> usize {
    // SAFETY: libcurl passes the request and room for `length` bytes.
    unsafe {
        let exchange = &mut (*this.cast::<Request>()).exchange;
        let part = exchange.unsent();
        let length = length.min(part.len());
        room.copy_from_nonoverlapping(part.as_ptr(), length);
        exchange.sent(length);
        length
    }
}
