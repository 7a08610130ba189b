//! Raises the limit on open files.

use std::io;

use anyhow::{Result, ensure};

/// The descriptors that are kept for files and for sockets other than connections.
const SPARE_DESCRIPTORS: usize = 64;

/// Lets this process have a descriptor for each of this many connections.
pub fn allow_descriptors(connections: usize) -> Result<()> {
    let needed = (connections + SPARE_DESCRIPTORS) as libc::rlim_t;
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the pointers are to a local.
    let status = unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        limit.rlim_max = limit.rlim_max.max(needed);
        limit.rlim_cur = limit.rlim_max;
        libc::setrlimit(libc::RLIMIT_NOFILE, &limit)
    };
    let error = io::Error::last_os_error();
    ensure!(status == 0, "cannot have {needed} descriptors: {error}");
    Ok(())
}
