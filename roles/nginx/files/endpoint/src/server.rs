//! nginx, as one worker on a thread of this process. `module/` is the other half.

use std::ffi::{CString, c_int, c_void};
use std::io::{PipeReader, PipeWriter, Read, Write};
use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::{env, fs, io, ptr, slice, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use quiclab_common::control::{self, Wake};
use quiclab_common::stream::FIRST_RECORD;
use quiclab_common::timing::HandshakeTimes;
use quiclab_common::{Exchange, Options, Report, Side, tcp};
use quiclab_openssl::Policy;

use crate::ffi;

/// More than the head of nginx's response takes.
const HEAD: usize = 200;

/// What nginx's thread and the main one share.
struct Shared {
    exchange: Exchange,
    /// A copy of the connection's socket, which keeps its counters readable.
    socket: Option<OwnedFd>,
    failure: Option<anyhow::Error>,
    /// Takes a byte when nginx has started, and for each closed connection. It closes when nginx ends.
    events: Option<PipeWriter>,
}

static SHARED: OnceLock<Mutex<Shared>> = OnceLock::new();
static POLICY: OnceLock<Policy> = OnceLock::new();
static HOOKS: ffi::quiclab_nginx_hooks = ffi::quiclab_nginx_hooks {
    started: Some(on_started),
    accept: Some(on_request),
    next: Some(next_part),
    closed: Some(on_closed),
};

fn shared() -> MutexGuard<'static, Shared> {
    let shared = SHARED.get().expect("nginx has been started");
    shared.lock().expect("a hook panicked")
}

impl Shared {
    fn notify(&mut self, outcome: Result<()>) {
        self.failure = self.failure.take().or(outcome.err());
        // Nobody listens once the main thread has given up.
        _ = self.events.as_mut().map(|events| events.write_all(b"."));
    }
}

pub struct Nginx {
    events: PipeReader,
}

impl Nginx {
    /// Returns when nginx accepts connections. Call this once, before any other thread exists.
    pub fn start(options: &Options, policy: &Policy, listeners: Vec<TcpListener>) -> Result<Self> {
        fs::write("nginx.conf", configuration(options, &listeners)?)
            .context("cannot write nginx.conf")?;
        // nginx creates this log before it reads its configuration.
        fs::create_dir_all("logs")?;
        let (events, writer) = io::pipe()?;
        POLICY.get_or_init(|| policy.clone());
        SHARED.get_or_init(|| {
            Mutex::new(Shared {
                exchange: Exchange::new(Side::Server, 0),
                socket: None,
                failure: None,
                events: Some(writer),
            })
        });
        let inherited: String = listeners
            .into_iter()
            .map(|listener| format!("{};", listener.into_raw_fd()))
            .collect();
        // SAFETY: no other thread exists yet.
        unsafe {
            env::set_var("NGINX", inherited);
            ffi::quiclab_nginx = &HOOKS;
        }
        let directory = CString::new(format!("{}/", env::current_dir()?.display()))?;
        thread::spawn(move || {
            let words = [c"nginx", c"-p", &directory, c"-c", c"nginx.conf"];
            let argv: Vec<_> = words
                .iter()
                .map(|word| word.as_ptr().cast_mut())
                .chain([ptr::null_mut()])
                .collect();
            // SAFETY: the words outlive the call, and a single process never overwrites them.
            unsafe { ffi::nginx_main(words.len() as c_int, argv.as_ptr()) };
            shared().events = None;
        });
        let nginx = Self { events };
        nginx.await_event().context("nginx did not start")?;
        Ok(nginx)
    }

    /// Waits until a connection that has made its request closes.
    pub fn await_close(&self) -> Result<()> {
        self.await_event()?;
        shared().exchange.finish()
    }

    fn await_event(&self) -> Result<()> {
        loop {
            match control::wait(self.events.as_fd(), None)? {
                Wake::Idle | Wake::Go => {}
                Wake::Stop if shared().socket.is_some() => bail!("stopped during the transfer"),
                Wake::Stop => bail!("stopped before any request came"),
                Wake::Readable => break,
            }
        }
        ensure!(
            (&self.events).read(&mut [0])? == 1,
            "nginx ended; standard error says why"
        );
        shared().failure.take().map_or(Ok(()), Err)
    }

    /// Forgets the previous connection.
    pub fn reset(&self) {
        let mut shared = shared();
        shared.exchange = Exchange::new(Side::Server, 0);
        shared.socket = None;
    }

    pub fn report(&self, report: &mut Report) -> Result<()> {
        let shared = shared();
        shared.exchange.report(&HandshakeTimes::default(), report);
        shared
            .socket
            .as_ref()
            .map_or(Ok(()), |socket| tcp::report(socket, report))
    }
}

fn configuration(options: &Options, listeners: &[TcpListener]) -> Result<String> {
    let mut listen = String::new();
    for listener in listeners {
        listen += &format!("listen {} ssl;", listener.local_addr()?);
    }
    // The runner's deadline is what bounds a trial.
    Ok(format!(
        "daemon off; master_process off; pid nginx.pid; error_log stderr info;
         events {{ worker_connections 16; }}
         http {{
           access_log off; client_header_timeout 1d; keepalive_timeout 1d;
           server {{
             {listen}
             ssl_protocols TLSv1.3; ssl_session_cache off; ssl_session_tickets off;
             ssl_certificate {:?}; ssl_certificate_key {:?};
           }}
         }}",
        options.cert, options.key
    ))
}

unsafe extern "C" fn on_started(context: *mut c_void) {
    let policy = POLICY.get().expect("nginx has been started");
    // SAFETY: the module passes the server's context before it accepts anything.
    shared().notify(unsafe { policy.apply(context, Side::Server) });
}

unsafe extern "C" fn on_request(socket: c_int, path: *const u8, length: usize) -> i64 {
    // SAFETY: the module passes the request's open socket and its path.
    let (socket, path) = unsafe {
        (
            BorrowedFd::borrow_raw(socket),
            slice::from_raw_parts(path, length),
        )
    };
    let mut shared = shared();
    shared.socket = socket.try_clone_to_owned().ok();
    match shared.exchange.accept(path) {
        Ok(()) => shared.exchange.remaining() as i64,
        Err(error) => {
            shared.failure = Some(error);
            -1
        }
    }
}

unsafe extern "C" fn next_part(length: *mut usize) -> *const u8 {
    let mut shared = shared();
    let mut part = shared.exchange.unsent();
    if shared.exchange.transferred() == 0 {
        part = &part[..part.len().min(FIRST_RECORD - HEAD)];
    }
    shared.exchange.sent(part.len());
    // SAFETY: the module passes one of its variables.
    unsafe { *length = part.len() };
    part.as_ptr()
}

extern "C" fn on_closed(written: u64) {
    let mut shared = shared();
    let whole = shared.exchange.remaining() == 0 && shared.exchange.transferred() == written;
    shared.notify(
        whole
            .then_some(())
            .ok_or_else(|| anyhow!("the peer closed the connection during the transfer")),
    );
}
