//! Gives TCP the window that QUIC has, where the kernel's autotuning would stop short of it.

use std::fs;
use std::os::fd::AsFd;
use std::sync::LazyLock;

use anyhow::Result;
use libc::{SO_RCVBUF, SO_RCVBUFFORCE, SO_SNDBUF, SO_SNDBUFFORCE, SOL_SOCKET};

use crate::options::Options;
use crate::os::socket;

/// The bytes of data that autotuning lets a socket receive and send at once. About half of a
/// receive buffer goes to the kernel's own records.
static AUTOTUNED: LazyLock<[Option<u64>; 2]> = LazyLock::new(|| {
    [
        largest("tcp_rmem").map(|bytes| bytes / 2),
        largest("tcp_wmem"),
    ]
});

fn largest(sysctl: &str) -> Option<u64> {
    let limits = fs::read_to_string(format!("/proc/sys/net/ipv4/{sysctl}")).ok()?;
    limits.split_whitespace().last()?.parse().ok()
}

/// Applies `--rcvbuf`, `--sndbuf` and `--window`. Returns the lesser of the two directions' windows.
pub fn size(socket: impl AsFd, options: &Options) -> Result<Option<u64>> {
    socket::size_buffers(&socket, options)?;
    let [receiving, sending] = *AUTOTUNED;
    let mut windows = Vec::new();
    for (given, autotuned, forced, name) in [
        (options.rcvbuf, receiving, SO_RCVBUFFORCE, SO_RCVBUF),
        (options.sndbuf, sending, SO_SNDBUFFORCE, SO_SNDBUF),
    ] {
        let mut is_fixed = given.is_some();
        // Without the privilege to force it, a fixed size would be capped far below autotuning's.
        if let (false, Some(window)) = (is_fixed, options.window)
            && autotuned.is_none_or(|reach| u64::from(window) > reach)
        {
            is_fixed = socket::force_buffer(&socket, forced, window)?;
        }
        windows.push(match is_fixed {
            true => Some(socket::option(&socket, SOL_SOCKET, name)? as u64 / 2),
            false => autotuned,
        });
    }
    Ok(windows.into_iter().min().flatten())
}

#[cfg(test)]
mod tests {
    use socket2::{Domain, Socket, Type};

    use super::*;
    use crate::options::tests::own_client;

    /// Returns the window, and the socket's two limits.
    fn sized(words: &str) -> (u64, [usize; 2]) {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        let window = size(&socket, &own_client(words)).unwrap().unwrap();
        (
            window,
            [
                socket.recv_buffer_size().unwrap(),
                socket.send_buffer_size().unwrap(),
            ],
        )
    }

    #[test]
    fn a_window_that_autotuning_reaches_leaves_it_on() {
        assert_eq!(sized("--window 65536"), sized(""));
    }

    #[test]
    fn a_wider_window_is_forced_in_both_directions_if_that_is_allowed() {
        let probe = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        let expected = match socket::force_buffer(&probe, SO_RCVBUFFORCE, 1).unwrap() {
            true => (512 << 20, [1 << 30; 2]),
            false => sized(""),
        };
        assert_eq!(sized("--window 536870912"), expected);
    }

    #[test]
    fn a_given_buffer_wins_over_the_window() {
        let (window, [receiving, _]) = sized("--window 536870912 --rcvbuf 65536");
        assert_eq!((window, receiving), (32_768, 65_536));
    }
}
