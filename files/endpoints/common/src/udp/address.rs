//! Reads a socket address that C code has filled in.

use std::net::{SocketAddr, SocketAddrV6};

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
