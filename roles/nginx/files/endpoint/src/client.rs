//! One connection with libcurl, and the requests that share it.

use std::cell::{Cell, OnceCell};
use std::ffi::{CString, c_int, c_long, c_void};
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use quiclab_common::control::{self, Wake};
use quiclab_common::exchange::timing::HandshakeTimes;
use quiclab_common::options::{Direction, Http};
use quiclab_common::{Objects, Options, Report, Side, Unsupported, tcp};
use quiclab_openssl::{self as openssl, Policy};

use crate::ffi::{self, CURLcode};
use crate::request::Request;

/// libcurl returns after a few reads, which is too often for a further system call.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// libcurl has no option for its window of HTTP/2.
const HTTP2_WINDOW: u32 = 32 << 20;

/// Fails if libcurl would have a limit that the other clients are spared.
pub fn check_limits(options: &Options) -> Result<()> {
    let is_http2 = options.protocol == Some(Http::H2);
    if !is_http2 && options.objects > 1 {
        bail!(Unsupported(
            "libcurl cannot pipeline, so --objects needs --protocol h2".into()
        ));
    }
    let body_bytes = options.size.saturating_mul(options.objects as u64);
    let in_flight = body_bytes.min(options.quic_window().into());
    if is_http2 && options.direction == Direction::Download && in_flight > HTTP2_WINDOW.into() {
        bail!(Unsupported(format!(
            "this link needs more than libcurl's window of {HTTP2_WINDOW} bytes for HTTP/2"
        )));
    }
    Ok(())
}

/// libcurl writes each request by itself, and TCP's window counts packets. So the socket is corked
/// while a page's requests are written, which lets all of them leave in the first flight.
#[derive(Clone, Copy, PartialEq)]
enum Cork {
    AwaitsHandshake,
    Holds,
    Removed,
}

/// The state of the callbacks that set the connection up.
struct Connection<'a> {
    options: &'a Options,
    policy: &'a Policy,
    /// A copy of the connection's socket, which keeps its counters readable.
    socket: OnceCell<OwnedFd>,
    started: Cell<Option<Instant>>,
    cork: Cell<Cork>,
    failure: Cell<Option<anyhow::Error>>,
}

impl Connection<'_> {
    fn set_cork(&self, cork: Cork) -> Result<()> {
        let socket = self.socket.get().context("there is no connection")?;
        tcp::set_cork(socket, cork == Cork::Holds)?;
        self.cork.set(cork);
        Ok(())
    }
}

pub struct Transfer<'a> {
    multi: *mut ffi::CURLM,
    route: *mut ffi::curl_slist,
    headers: *mut ffi::curl_slist,
    #[expect(clippy::vec_box, reason = "libcurl keeps each request's address")]
    requests: Vec<Box<Request>>,
    objects: Objects,
    connection: Box<Connection<'a>>,
}

impl<'a> Transfer<'a> {
    pub fn new(
        options: &'a Options,
        policy: &'a Policy,
        server: SocketAddr,
        objects: Objects,
    ) -> Result<Self> {
        let route = CString::new(format!("::{server}"))?;
        let ca = CString::new(options.ca.as_os_str().as_bytes())?;
        let requests = objects
            .requests()
            .map(|exchange| Request::new(options, exchange));
        let transfer = Self {
            requests: requests.collect::<Result<_>>()?,
            // SAFETY: the first request has set libcurl up, and libcurl copies the texts.
            multi: unsafe { ffi::curl_multi_init() },
            route: unsafe { ffi::curl_slist_append(ptr::null_mut(), route.as_ptr()) },
            // An empty `Expect` saves an upload the round trip that it would wait for the server's
            // permission.
            headers: unsafe { ffi::curl_slist_append(ptr::null_mut(), c"Expect:".as_ptr()) },
            objects,
            connection: Box::new(Connection {
                options,
                policy,
                socket: OnceCell::new(),
                started: Cell::default(),
                cork: Cork::AwaitsHandshake.into(),
                failure: Cell::default(),
            }),
        };
        let connection = ptr::from_ref(&*transfer.connection).cast();
        let pointers: [(_, *const c_void); _] = [
            (ffi::CURLOPT_CAINFO, ca.as_ptr().cast()),
            (ffi::CURLOPT_CONNECT_TO, transfer.route.cast()),
            (ffi::CURLOPT_HTTPHEADER, transfer.headers.cast()),
            (ffi::CURLOPT_SOCKOPTFUNCTION, on_socket as *const c_void),
            (ffi::CURLOPT_SOCKOPTDATA, connection),
            (ffi::CURLOPT_SSL_CTX_FUNCTION, on_context as *const c_void),
            (ffi::CURLOPT_SSL_CTX_DATA, connection),
            (ffi::CURLOPT_XFERINFOFUNCTION, on_progress as *const c_void),
            (ffi::CURLOPT_XFERINFODATA, connection),
        ];
        // SAFETY: each option gets the type that it takes. libcurl copies texts, and the rest lives
        // as long as the requests.
        unsafe {
            let one: c_long = 1;
            check(ffi::curl_multi_setopt(
                transfer.multi,
                ffi::CURLMOPT_MAX_HOST_CONNECTIONS,
                one,
            ))?;
            for request in &transfer.requests {
                for (option, value) in pointers {
                    request.set(option, value)?;
                }
                let is_alone = transfer.requests.len() == 1;
                request.set(ffi::CURLOPT_NOPROGRESS, c_long::from(is_alone))?;
            }
        }
        Ok(transfer)
    }

    pub fn run(&mut self) -> Result<()> {
        let outcome = self.perform();
        for request in &self.requests {
            self.objects.add(request.exchange.clone());
        }
        let outcome = self.connection.failure.take().map_or(outcome, Err);
        outcome.map_err(|error| anyhow!("{error:#}{}", self.objects.progress()))
    }

    fn perform(&mut self) -> Result<()> {
        for request in &self.requests {
            // SAFETY: both handles are alive.
            check(unsafe { ffi::curl_multi_add_handle(self.multi, request.handle) })?;
        }
        let mut checked = Instant::now();
        loop {
            let mut running = 0;
            // SAFETY: the handle is alive, and only the callbacks use the requests meanwhile.
            check(unsafe { ffi::curl_multi_perform(self.multi, &mut running) })?;
            self.conclude_ended()?;
            if running == 0 {
                return Ok(());
            }
            if self.connection.cork.get() == Cork::Holds && self.is_about_to_wait()? {
                self.connection.set_cork(Cork::Removed)?;
            }
            if checked.elapsed() >= STOP_CHECK_INTERVAL {
                checked = Instant::now();
                let wake = control::wait(std::io::stdin().as_fd(), Some(Duration::ZERO))?;
                ensure!(wake != Wake::Stop, "stopped");
            }
            let timeout_ms = STOP_CHECK_INTERVAL.as_millis() as c_int;
            // SAFETY: the handle is alive, and both pointers may be null.
            check(unsafe {
                ffi::curl_multi_poll(self.multi, ptr::null_mut(), 0, timeout_ms, ptr::null_mut())
            })?;
        }
    }

    fn is_about_to_wait(&self) -> Result<bool> {
        let mut timeout_ms = 0;
        // SAFETY: the handle is alive, and the other pointer is to a local.
        check(unsafe { ffi::curl_multi_timeout(self.multi, &mut timeout_ms) })?;
        Ok(timeout_ms != 0)
    }

    fn conclude_ended(&mut self) -> Result<()> {
        let mut left = 0;
        // SAFETY: the handle is alive, and a message lasts until the next call.
        while let Some(message) =
            unsafe { ffi::curl_multi_info_read(self.multi, &mut left).as_ref() }
        {
            let mut requests = self.requests.iter_mut();
            let request = requests.find(|request| request.handle == message.easy_handle);
            // SAFETY: libcurl's only kind of message has a result.
            let code = unsafe { message.data.result };
            request
                .context("libcurl ended an unknown request")?
                .conclude(code)?;
        }
        Ok(())
    }

    pub fn report(&mut self, report: &mut Report) -> Result<()> {
        let times = HandshakeTimes {
            started: self.connection.started.get(),
            ..openssl::handshake_times(Side::Client)
        };
        // libcurl sends the requests as soon as the handshake ends.
        self.objects.set_requested(times.finished_sent);
        self.objects.report(&times, report);
        report.set("connect_ms", self.requests[0].connect_ms());
        let socket = self.connection.socket.get();
        socket.map_or(Ok(()), |socket| tcp::report(socket, report))
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        // A request leaves the multi handle by itself, which must still be there then.
        self.requests.clear();
        // SAFETY: all belong to `self`, and may be null.
        unsafe {
            ffi::curl_multi_cleanup(self.multi);
            ffi::curl_slist_free_all(self.route);
            ffi::curl_slist_free_all(self.headers);
        }
    }
}

fn check(code: ffi::CURLMcode) -> Result<()> {
    ensure!(
        code == ffi::CURLM_OK,
        "curl's multi handle has error {code}"
    );
    Ok(())
}

/// Runs a callback's work. Returns whether it succeeded, and keeps its failure.
unsafe fn attempt(this: *mut c_void, work: impl FnOnce(&Connection<'_>) -> Result<()>) -> bool {
    // SAFETY: the data of these callbacks is the connection.
    let connection = unsafe { &*this.cast::<Connection<'_>>() };
    let outcome = work(connection);
    outcome
        .map_err(|error| connection.failure.set(Some(error)))
        .is_ok()
}

unsafe extern "C" fn on_socket(
    this: *mut c_void,
    socket: c_int,
    _purpose: ffi::curlsocktype,
) -> c_int {
    // SAFETY: libcurl passes its data and an open socket.
    let succeeded = unsafe {
        attempt(this, |connection| {
            let socket = BorrowedFd::borrow_raw(socket).try_clone_to_owned()?;
            tcp::configure(&socket, connection.options)?;
            // libcurl would repeat a request on another connection if the server ended this one.
            let kept = connection.socket.set(socket);
            kept.map_err(|_| anyhow!("the connection ended before every request had its response"))
        })
    };
    c_int::from(!succeeded)
}

/// libcurl has no earlier callback between its handshake and its requests.
unsafe extern "C" fn on_progress(this: *mut c_void, _: i64, _: i64, _: i64, _: i64) -> c_int {
    let cork_once = |connection: &Connection<'_>| {
        if connection.cork.get() == Cork::AwaitsHandshake
            && openssl::handshake_times(Side::Client)
                .finished_sent
                .is_some()
        {
            connection.set_cork(Cork::Holds)?;
        }
        Ok(())
    };
    // SAFETY: libcurl passes its data.
    c_int::from(!unsafe { attempt(this, cork_once) })
}

unsafe extern "C" fn on_context(
    _handle: *mut ffi::CURL,
    context: *mut c_void,
    this: *mut c_void,
) -> CURLcode {
    // SAFETY: libcurl passes its data and a context that it has not used yet.
    let succeeded = unsafe {
        attempt(this, |connection| {
            connection.policy.apply(context, Side::Client)?;
            connection.started.set(Some(Instant::now()));
            Ok(())
        })
    };
    if succeeded {
        ffi::CURLE_OK
    } else {
        ffi::CURLE_ABORTED_BY_CALLBACK
    }
}
