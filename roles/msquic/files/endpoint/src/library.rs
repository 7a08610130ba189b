//! The engine: MsQuic's API and its event loop, on this thread alone as in the other stacks.

use std::cell::Cell;
use std::ffi::c_void;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::time::{Duration, Instant};
use std::{io, ptr};

use anyhow::{Context, Result, bail, ensure};
use quiclab_common::control::{self, Wake};
use quiclab_common::options::{Hp, Io};
use quiclab_common::udp::port_closed;
use quiclab_common::{Options, Report};

use crate::ffi::{self, HQUIC};

/// The kinds of header protection, in the order of `CXPLAT_HP_TYPE` and of `QUIC_READ_BACK`.
pub const PROTECTIONS: [Hp; 4] = [Hp::Default, Hp::Off, Hp::Aes, Hp::Chacha20];
/// `CXPLAT_DATAPATH_FEATURE_RECV_COALESCING` and `_SEND_SEGMENTATION`.
const GRO_AND_GSO: u32 = 0x2 | 0x4;
const TLS_ALERTS: u32 = 0xbebc300;
/// How often a busy loop looks whether the runner has said to stop.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(50);

// The optional patches in roles/msquic/files/patches read these.
#[unsafe(export_name = "CxPlatHeaderProtection")]
static mut HEADER_PROTECTION: u32 = 0;
#[unsafe(export_name = "CxPlatPlainIo")]
static mut PLAIN_IO: u8 = 0;

/// Calls a function of MsQuic's table.
macro_rules! call {
    ($library:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $library.api.$function.expect("MsQuic's table is complete")($($argument),*)
    };
}
pub(crate) use call;

/// The open library. It lives until the process ends, because closing MsQuic would wait for threads
/// that do not exist.
pub struct Library {
    pub api: &'static ffi::QUIC_API_TABLE,
    pub registration: HQUIC,
    execution: *mut ffi::QUIC_EXECUTION,
    events: OwnedFd,
    checked: Cell<Instant>,
}

/// MsQuic's status for a handshake that found the server's port closed.
pub const PORT_CLOSED: u32 = libc::EHOSTUNREACH as u32;

/// MsQuic's failures are positive: an errno or one of its own.
pub fn check(status: u32) -> Result<()> {
    match status {
        _ if status as i32 <= 0 => Ok(()),
        PORT_CLOSED => bail!(port_closed()),
        // This is MsQuic's status for its idle timeout.
        _ if status as i32 == libc::ETIME => bail!("the connection timed out"),
        ..=200 => Err(io::Error::from_raw_os_error(status as i32).into()),
        _ if status & !0xff == TLS_ALERTS => bail!("TLS alert {}", status & 0xff),
        _ => bail!("MsQuic status {status:#x}"),
    }
}

impl Library {
    pub fn open(options: &Options, report: &mut Report) -> Result<&'static Self> {
        let mut api = ptr::null();
        // SAFETY: nothing else uses MsQuic yet, and every pointer refers to a local or to the leaked library.
        let library = unsafe {
            PLAIN_IO = (options.io == Io::Plain).into();
            HEADER_PROTECTION = PROTECTIONS
                .iter()
                .take_while(|&&hp| hp != options.hp)
                .count() as u32;
            check(ffi::MsQuicOpenVersion(ffi::QUIC_API_VERSION_2, &mut api))
                .context("MsQuic does not start")?;
            let mut events = libc::epoll_create1(libc::EPOLL_CLOEXEC);
            ensure!(events >= 0, io::Error::last_os_error());
            let library = Box::leak(Box::new(Self {
                api: &*api.cast(),
                registration: ptr::null_mut(),
                execution: ptr::null_mut(),
                events: OwnedFd::from_raw_fd(events),
                checked: Instant::now().into(),
            }));
            let mut place = ffi::QUIC_EXECUTION_CONFIG {
                IdealProcessor: 0,
                EventQ: &mut events,
            };
            check(call!(
                library,
                ExecutionCreate(0, 0, 1, &mut place, &mut library.execution)
            ))
            .and_then(|()| {
                check(call!(
                    library,
                    RegistrationOpen(ptr::null(), &mut library.registration)
                ))
            })
            .context("MsQuic does not start")?;
            library
        };
        if options.retry {
            // MsQuic asks for a Retry once handshakes take this share of the memory.
            library.set(
                ptr::null_mut(),
                ffi::QUIC_PARAM_GLOBAL_RETRY_MEMORY_PERCENT,
                &0_u16,
            )?;
        }
        if options.is_load() {
            library.never_shed_load(options)?;
        }
        let features: u32 =
            library.get(ptr::null_mut(), ffi::QUIC_PARAM_GLOBAL_DATAPATH_FEATURES)?;
        report.set(
            "io",
            match features & GRO_AND_GSO {
                0 => Some(Io::Plain),
                GRO_AND_GSO => Some(Io::Batched),
                _ => None,
            },
        );
        Ok(library)
    }

    /// When it is busy, MsQuic would refuse connections or ask for a Retry, which no other stack does.
    fn never_shed_load(&self, options: &Options) -> Result<()> {
        let mut settings = ffi::QUIC_SETTINGS {
            MaxWorkerQueueDelayUs: u32::MAX,
            ..Default::default()
        };
        // SAFETY: both members of the union are plain bits.
        unsafe { settings.__bindgen_anon_1.IsSet.set_MaxWorkerQueueDelayUs(1) };
        self.set(ptr::null_mut(), ffi::QUIC_PARAM_GLOBAL_SETTINGS, &settings)?;
        if options.retry {
            return Ok(());
        }
        self.set(
            ptr::null_mut(),
            ffi::QUIC_PARAM_GLOBAL_RETRY_MEMORY_PERCENT,
            &u16::MAX,
        )
    }

    pub fn set<T>(&self, handle: HQUIC, parameter: u32, value: &T) -> Result<()> {
        let value = ptr::from_ref(value).cast::<c_void>();
        // SAFETY: the size is that of the value, which MsQuic checks against the parameter's.
        check(unsafe {
            call!(
                self,
                SetParam(handle, parameter, size_of::<T>() as u32, value)
            )
        })
        .with_context(|| format!("cannot set MsQuic's parameter {parameter:#x}"))
    }

    pub fn get<T: Default>(&self, handle: HQUIC, parameter: u32) -> Result<T> {
        let (mut value, mut size) = (T::default(), size_of::<T>() as u32);
        // SAFETY: as in `set`.
        check(unsafe {
            call!(
                self,
                GetParam(handle, parameter, &mut size, (&raw mut value).cast())
            )
        })
        .with_context(|| format!("cannot read MsQuic's parameter {parameter:#x}"))?;
        Ok(value)
    }

    /// Lets MsQuic do some work. If it has none, and `has_news` does not hold, waits up to `timeout`
    /// for some. Returns false if the runner says to stop.
    pub fn turn(&self, timeout: Option<Duration>, has_news: impl Fn() -> bool) -> Result<bool> {
        let pause = self.work();
        let is_busy = self.deliver()? || pause == Some(Duration::ZERO) || has_news();
        if is_busy && self.checked.get().elapsed() < STOP_CHECK_INTERVAL {
            return Ok(true);
        }
        let timeouts = [pause, timeout, is_busy.then_some(Duration::ZERO)];
        let wake = control::wait(self.events.as_fd(), timeouts.into_iter().flatten().min())?;
        self.checked.set(Instant::now());
        self.deliver()?;
        Ok(wake != Wake::Stop)
    }

    /// Lets MsQuic work until `attempt` succeeds or it has no more to do.
    pub fn work_until<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        loop {
            let has_more = self.deliver()? | (self.work() == Some(Duration::ZERO));
            match attempt() {
                Err(_) if has_more => {}
                outcome => return outcome,
            }
        }
    }

    /// Lets MsQuic finish all that is due now.
    pub fn settle(&self) -> Result<()> {
        while (self.work() == Some(Duration::ZERO)) | self.deliver()? {}
        Ok(())
    }

    /// Runs the connections. Returns the time until they need to run again.
    fn work(&self) -> Option<Duration> {
        // SAFETY: the execution is alive, and belongs to this thread.
        let milliseconds = unsafe { call!(self, ExecutionPoll(self.execution)) };
        (milliseconds != u32::MAX).then(|| Duration::from_millis(milliseconds.into()))
    }

    /// Hands MsQuic the events of its sockets. Returns whether there were any.
    fn deliver(&self) -> Result<bool> {
        let mut ready = [libc::epoll_event { events: 0, u64: 0 }; 16];
        // SAFETY: the count is the array's.
        let count = unsafe { libc::epoll_wait(self.events.as_raw_fd(), ready.as_mut_ptr(), 16, 0) };
        let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
        for event in &mut ready[..count] {
            // SAFETY: only MsQuic adds to the queue, and each of its entries points to a `QUIC_SQE`.
            unsafe {
                let complete = (*(event.u64 as *const ffi::QUIC_SQE))
                    .Completion
                    .expect("MsQuic sets it");
                complete(ptr::from_mut(event).cast());
            }
        }
        Ok(count > 0)
    }
}
