//! UDP I/O, a datagram at a time or in batches.

mod batch;
pub(crate) mod socket;
mod syscall;
mod traffic;

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, SocketAddrV6};

pub use socket::{Addresses, Sink, Socket};
pub use traffic::Traffic;

/// Returns the error of a connection whose peer's host says that nothing listens.
pub fn port_closed() -> io::Error {
    io::Error::new(ErrorKind::ConnectionRefused, "the peer's port is closed")
}

/// # Safety
///
/// The pointer must be to a `sockaddr_in` or a `sockaddr_in6`.
pub unsafe fn address_at<T>(address: *const T) -> SocketAddr {
    // SAFETY: both begin with their family, and the second is the longer.
    let short = unsafe { address.cast::<libc::sockaddr_in>().read_unaligned() };
    let port = u16::from_be(short.sin_port);
    if libc::c_int::from(short.sin_family) == libc::AF_INET {
        return (short.sin_addr.s_addr.to_ne_bytes(), port).into();
    }
    // SAFETY: as above.
    let long = unsafe { address.cast::<libc::sockaddr_in6>().read_unaligned() };
    SocketAddrV6::new(long.sin6_addr.s6_addr.into(), port, 0, long.sin6_scope_id).into()
}
