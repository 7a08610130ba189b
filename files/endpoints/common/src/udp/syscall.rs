//! The system calls that move datagrams. None is inlined, so that a profile can tell them apart
//! from the library that happens to be their caller.

use std::os::fd::RawFd;
use std::{io, ptr};

use libc::{MSG_DONTWAIT, mmsghdr};
use socket2::SockAddr;

fn checked(status: isize) -> io::Result<usize> {
    usize::try_from(status).map_err(|_| io::Error::last_os_error())
}

#[inline(never)]
pub fn send(fd: RawFd, datagram: &[u8], to: Option<&SockAddr>) -> io::Result<usize> {
    let (name, size) = to.map_or((ptr::null(), 0), |to| (to.as_ptr().cast(), to.len()));
    // SAFETY: the pointers and the lengths are those of the slice and the address.
    checked(unsafe { libc::sendto(fd, datagram.as_ptr().cast(), datagram.len(), 0, name, size) })
}

#[inline(never)]
pub fn recv(fd: RawFd, room: &mut [u8]) -> io::Result<(usize, SockAddr)> {
    let (data, length) = (room.as_mut_ptr().cast(), room.len());
    // SAFETY: the pointers and the lengths are those of the slice and the address.
    unsafe {
        SockAddr::try_init(|from, size| {
            checked(libc::recvfrom(
                fd,
                data,
                length,
                MSG_DONTWAIT,
                from.cast(),
                size,
            ))
        })
    }
}

/// # Safety
///
/// The headers must point to live buffers.
#[inline(never)]
pub unsafe fn sendmmsg(fd: RawFd, headers: &mut [mmsghdr]) -> io::Result<usize> {
    // SAFETY: the count is the slice's.
    checked(unsafe { libc::sendmmsg(fd, headers.as_mut_ptr(), headers.len() as _, 0) } as isize)
}

/// # Safety
///
/// The headers must point to live buffers that nothing else uses.
#[inline(never)]
pub unsafe fn recvmmsg(fd: RawFd, headers: &mut [mmsghdr]) -> io::Result<usize> {
    let (first, count) = (headers.as_mut_ptr(), headers.len() as _);
    // SAFETY: the count is the slice's.
    checked(unsafe { libc::recvmmsg(fd, first, count, MSG_DONTWAIT, ptr::null_mut()) } as isize)
}
