//! Socket options, set and read back.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use anyhow::{Context, Result};
use libc::{SO_RCVBUF, SO_RCVBUFFORCE, SO_SNDBUF, SO_SNDBUFFORCE, SOL_SOCKET, c_int, socklen_t};

use crate::options::Options;
use crate::report::Report;

const INT_SIZE: socklen_t = size_of::<c_int>() as socklen_t;

pub fn set_option(socket: impl AsFd, level: c_int, name: c_int, value: c_int) -> io::Result<()> {
    let fd = socket.as_fd().as_raw_fd();
    // SAFETY: the pointer and the size are those of `value`.
    match unsafe { libc::setsockopt(fd, level, name, (&raw const value).cast(), INT_SIZE) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn option(socket: impl AsFd, level: c_int, name: c_int) -> io::Result<c_int> {
    let fd = socket.as_fd().as_raw_fd();
    let (mut value, mut size): (c_int, _) = (0, INT_SIZE);
    // SAFETY: the pointer and the size are those of `value`.
    match unsafe { libc::getsockopt(fd, level, name, (&raw mut value).cast(), &mut size) } {
        0 => Ok(value),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Applies `--rcvbuf` and `--sndbuf`.
pub fn size_buffers(socket: impl AsFd, options: &Options) -> Result<()> {
    for (key, limit, forced, capped) in [
        ("rcvbuf", options.rcvbuf, SO_RCVBUFFORCE, SO_RCVBUF),
        ("sndbuf", options.sndbuf, SO_SNDBUFFORCE, SO_SNDBUF),
    ] {
        if let Some(limit) = limit {
            // The kernel doubles a request, and the option is the doubled limit.
            let request = (limit / 2) as c_int;
            // Forcing takes privilege. Without it the kernel may cap the size, which the report shows.
            set_option(&socket, SOL_SOCKET, forced, request)
                .or_else(|_| set_option(&socket, SOL_SOCKET, capped, request))
                .with_context(|| format!("cannot set --{key} {limit}"))?;
        }
    }
    Ok(())
}

/// Gives a buffer room for this many bytes of data. Returns false if this process lacks the
/// privilege.
pub fn force_buffer(socket: impl AsFd, name: c_int, bytes: u32) -> Result<bool> {
    // The kernel doubles the request, to have room for its own records.
    let request = bytes.min(c_int::MAX as u32 / 2) as c_int;
    match set_option(socket, SOL_SOCKET, name, request) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(false),
        outcome => outcome
            .map(|()| true)
            .with_context(|| format!("cannot set --window {bytes}")),
    }
}

/// Reports the limits that the kernel has.
pub fn report_buffers(socket: impl AsFd, report: &mut Report) -> Result<()> {
    report.set("rcvbuf", option(&socket, SOL_SOCKET, SO_RCVBUF)?);
    report.set("sndbuf", option(&socket, SOL_SOCKET, SO_SNDBUF)?);
    Ok(())
}
