//! Waits for a socket and for the runner at the same time.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr;
use std::time::Duration;

/// Why [`wait`] returned.
#[derive(Debug, PartialEq)]
pub enum Wake {
    Readable,
    Idle,
    /// The runner wrote a line.
    Go,
    /// The runner closed standard input.
    Stop,
}

/// Sleeps until the socket is readable, the timeout passes, or standard input has a line or closes.
pub fn wait(socket: BorrowedFd<'_>, timeout: Option<Duration>) -> io::Result<Wake> {
    wait_for(socket, libc::POLLIN, timeout)
}

/// Waits like [`wait`] for any events of `poll`, and reports them as [`Wake::Readable`].
pub fn wait_for(
    socket: BorrowedFd<'_>,
    events: libc::c_short,
    timeout: Option<Duration>,
) -> io::Result<Wake> {
    let wanted = [
        (socket.as_raw_fd(), events),
        (libc::STDIN_FILENO, libc::POLLIN),
    ];
    let mut watched = wanted.map(|(fd, events)| libc::pollfd {
        fd,
        events,
        revents: 0,
    });
    let timeout = timeout.map(|timeout| libc::timespec {
        tv_sec: timeout.as_secs() as _,
        tv_nsec: timeout.subsec_nanos() as _,
    });
    let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: both pointers refer to locals, and the count is the array's.
    if unsafe { libc::ppoll(watched.as_mut_ptr(), 2, timeout, ptr::null()) } < 0 {
        let error = io::Error::last_os_error();
        return match error.kind() {
            io::ErrorKind::Interrupted => Ok(Wake::Idle),
            _ => Err(error),
        };
    }
    let [socket, stdin] = watched.map(|entry| entry.revents != 0);
    if stdin {
        let length = io::Read::read(&mut io::stdin(), &mut [0; 256])?;
        return Ok(if length == 0 { Wake::Stop } else { Wake::Go });
    }
    Ok(if socket { Wake::Readable } else { Wake::Idle })
}
