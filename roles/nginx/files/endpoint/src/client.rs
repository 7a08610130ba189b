//! One transfer with libcurl.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_void};
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};
use std::{ptr, slice};

use anyhow::{Result, anyhow, ensure};
use quiclab_common::control::{self, Wake};
use quiclab_common::exchange::timing::HandshakeTimes;
use quiclab_common::{Exchange, Options, Report, Side, tcp};
use quiclab_openssl::{self as openssl, Policy};

use crate::ffi::{self, CURLcode};

/// libcurl asks whether to go on after every read, which is too often for a system call.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(50);

pub struct Transfer<'a> {
    options: &'a Options,
    policy: &'a Policy,
    handle: *mut ffi::CURL,
    route: *mut ffi::curl_slist,
    headers: *mut ffi::curl_slist,
    exchange: Exchange,
    /// A copy of the connection's socket, which keeps its counters readable.
    socket: Option<OwnedFd>,
    started: Option<Instant>,
    checked: Instant,
    failure: Option<anyhow::Error>,
    error_text: [c_char; ffi::CURL_ERROR_SIZE as usize],
}

impl<'a> Transfer<'a> {
    pub fn new(
        options: &'a Options,
        policy: &'a Policy,
        server: SocketAddr,
        size: u64,
    ) -> Result<Self> {
        let exchange = Exchange::new(Side::Client, options.direction, size);
        let url = CString::new(format!(
            "https://{}{}",
            options.server_name,
            exchange.path()
        ))?;
        let route = CString::new(format!("::{server}"))?;
        let ca = CString::new(options.ca.as_os_str().as_bytes())?;
        let transfer = Self {
            options,
            policy,
            // SAFETY: libcurl sets itself up on first use, and copies the text.
            handle: unsafe { ffi::curl_easy_init() },
            route: unsafe { ffi::curl_slist_append(ptr::null_mut(), route.as_ptr()) },
            // An empty `Expect` saves an upload the round trip that it would wait for the server's
            // permission.
            headers: unsafe { ffi::curl_slist_append(ptr::null_mut(), c"Expect:".as_ptr()) },
            exchange,
            socket: None,
            started: None,
            checked: Instant::now(),
            failure: None,
            error_text: [0; _],
        };
        ensure!(!transfer.handle.is_null(), "libcurl does not start");
        let handle = transfer.handle;
        let pointers = [
            (ffi::CURLOPT_URL, url.as_ptr().cast()),
            (ffi::CURLOPT_CAINFO, ca.as_ptr().cast()),
            (ffi::CURLOPT_CONNECT_TO, transfer.route.cast_const().cast()),
            (
                ffi::CURLOPT_HTTPHEADER,
                transfer.headers.cast_const().cast(),
            ),
            (ffi::CURLOPT_READFUNCTION, next_part as *const c_void),
            (ffi::CURLOPT_SOCKOPTFUNCTION, on_socket as *const c_void),
            (ffi::CURLOPT_SSL_CTX_FUNCTION, on_context as *const c_void),
            (ffi::CURLOPT_WRITEFUNCTION, on_body as *const c_void),
            (ffi::CURLOPT_XFERINFOFUNCTION, on_progress as *const c_void),
        ];
        let upload = transfer.exchange.to_send() as c_long;
        let numbers: [(_, c_long); _] = [
            (ffi::CURLOPT_NOPROGRESS, 0),
            (ffi::CURLOPT_NOSIGNAL, 1),
            (ffi::CURLOPT_UPLOAD, (upload > 0).into()),
            (ffi::CURLOPT_INFILESIZE, upload),
            (ffi::CURLOPT_FAILONERROR, 1),
            (ffi::CURLOPT_SSL_ENABLE_NPN, 0),
            (ffi::CURLOPT_SSL_SESSIONID_CACHE, 0),
            (ffi::CURLOPT_BUFFERSIZE, ffi::CURL_MAX_READ_SIZE.into()),
        ];
        // SAFETY: each option gets the type that it takes. libcurl copies texts, and the lists live as long as the handle.
        unsafe {
            for (option, value) in pointers {
                ensure!(
                    ffi::curl_easy_setopt(handle, option, value) == ffi::CURLE_OK,
                    "libcurl refuses option {option}"
                );
            }
            for (option, value) in numbers {
                ensure!(
                    ffi::curl_easy_setopt(handle, option, value) == ffi::CURLE_OK,
                    "libcurl refuses option {option}"
                );
            }
        }
        Ok(transfer)
    }

    pub fn run(&mut self) -> Result<()> {
        self.checked = Instant::now();
        let (handle, this) = (self.handle, &raw mut *self);
        // SAFETY: the handle is alive, and the callbacks are the only users of `self` meanwhile.
        let code = unsafe {
            for option in [
                ffi::CURLOPT_SOCKOPTDATA,
                ffi::CURLOPT_SSL_CTX_DATA,
                ffi::CURLOPT_READDATA,
                ffi::CURLOPT_WRITEDATA,
                ffi::CURLOPT_XFERINFODATA,
            ] {
                ffi::curl_easy_setopt(handle, option, this);
            }
            ffi::curl_easy_setopt(
                handle,
                ffi::CURLOPT_ERRORBUFFER,
                &raw mut (*this).error_text,
            );
            let code = ffi::curl_easy_perform(handle);
            ffi::curl_easy_setopt(handle, ffi::CURLOPT_ERRORBUFFER, ptr::null_mut::<c_char>());
            code
        };
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        // SAFETY: libcurl ends its text within the buffer.
        let error_text = unsafe { CStr::from_ptr(self.error_text.as_ptr()) };
        ensure!(
            code == ffi::CURLE_OK,
            "curl error {code}: {}",
            error_text.to_string_lossy()
        );
        self.exchange.finish()
    }

    pub fn report(&mut self, report: &mut Report) -> Result<()> {
        // libcurl sends the request as soon as the handshake ends.
        let times = HandshakeTimes {
            started: self.started,
            ..openssl::handshake_times(Side::Client)
        };
        self.exchange.times.requested = times.finished_sent;
        self.exchange.report(&times, report);
        let [resolved, connected] = [ffi::CURLINFO_NAMELOOKUP_TIME, ffi::CURLINFO_CONNECT_TIME]
            .map(|name| {
                let mut seconds = 0.0_f64;
                // SAFETY: the handle is alive, and both values are doubles.
                unsafe { ffi::curl_easy_getinfo(self.handle, name, &raw mut seconds) };
                seconds
            });
        report.set(
            "connect_ms",
            (connected > 0.0).then_some((connected - resolved) * 1e3),
        );
        self.socket
            .as_ref()
            .map_or(Ok(()), |socket| tcp::report(socket, report))
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        // SAFETY: all belong to `self`, and may be null.
        unsafe {
            ffi::curl_easy_cleanup(self.handle);
            ffi::curl_slist_free_all(self.route);
            ffi::curl_slist_free_all(self.headers);
        }
    }
}

/// Runs a callback's work. Returns whether it succeeded, and keeps the first failure.
unsafe fn attempt(this: *mut c_void, work: impl FnOnce(&mut Transfer<'_>) -> Result<()>) -> bool {
    // SAFETY: every callback's data is the transfer.
    let this = unsafe { &mut *this.cast::<Transfer<'_>>() };
    let outcome = work(this);
    this.failure = this.failure.take().or(outcome.err());
    this.failure.is_none()
}

unsafe extern "C" fn on_socket(
    this: *mut c_void,
    socket: c_int,
    _purpose: ffi::curlsocktype,
) -> c_int {
    // SAFETY: libcurl passes its data and an open socket.
    let succeeded = unsafe {
        attempt(this, |this| {
            let socket = this
                .socket
                .insert(BorrowedFd::borrow_raw(socket).try_clone_to_owned()?);
            tcp::configure(socket, this.options)
        })
    };
    c_int::from(!succeeded)
}

unsafe extern "C" fn on_context(
    _handle: *mut ffi::CURL,
    context: *mut c_void,
    this: *mut c_void,
) -> CURLcode {
    // SAFETY: libcurl passes its data and a context that it has not used yet.
    let succeeded = unsafe {
        attempt(this, |this| {
            this.policy.apply(context, Side::Client)?;
            this.started = Some(Instant::now());
            Ok(())
        })
    };
    if succeeded {
        ffi::CURLE_OK
    } else {
        ffi::CURLE_ABORTED_BY_CALLBACK
    }
}

unsafe extern "C" fn on_body(
    data: *const u8,
    _one: usize,
    length: usize,
    this: *mut c_void,
) -> usize {
    // SAFETY: libcurl passes its data and `length` bytes.
    let succeeded = unsafe {
        attempt(this, |this| {
            this.exchange.receive(slice::from_raw_parts(data, length))
        })
    };
    if succeeded { length } else { 0 }
}

unsafe extern "C" fn next_part(
    room: *mut u8,
    _one: usize,
    length: usize,
    this: *mut c_void,
) -> usize {
    // SAFETY: libcurl passes its data and room for `length` bytes.
    unsafe {
        let exchange = &mut (*this.cast::<Transfer<'_>>()).exchange;
        let part = exchange.unsent();
        let length = length.min(part.len());
        room.copy_from_nonoverlapping(part.as_ptr(), length);
        exchange.sent(length);
        length
    }
}

unsafe extern "C" fn on_progress(this: *mut c_void, _: i64, _: i64, _: i64, _: i64) -> c_int {
    let check = |this: &mut Transfer<'_>| {
        if this.checked.elapsed() < STOP_CHECK_INTERVAL {
            return Ok(());
        }
        this.checked = Instant::now();
        match control::wait(std::io::stdin().as_fd(), Some(Duration::ZERO))? {
            Wake::Stop => Err(anyhow!("stopped")),
            _ => Ok(()),
        }
    };
    // SAFETY: libcurl passes its data.
    c_int::from(!unsafe { attempt(this, check) })
}
