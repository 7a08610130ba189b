//! A TCP socket's settings, and what the kernel knows about its connection.

mod buffers;

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, AsRawFd};

use anyhow::{Context, Result, bail};
use libc::{IPPROTO_TCP, TCP_CONGESTION, TCP_INFO, c_int, socklen_t};
use serde::Serialize;
use socket2::{Domain, SockRef, Socket, Type};

use crate::options::{Cc, Options, name_of};
use crate::report::{Report, Unsupported};

// Offsets into `struct tcp_info`, which the C libraries' headers cut short.
const SND_MSS: usize = 16;
const SND_CWND: usize = 80;
const TOTAL_RETRANS: usize = 100;
const BYTES_RECEIVED: usize = 128;
const SEGS_OUT: usize = 136;
const SEGS_IN: usize = 140;
const DATA_SEGS_OUT: usize = 156;
const BYTES_SENT: usize = 200;

/// Refuses what only QUIC has, and reports the window that a socket of this process gets.
pub fn prepare(options: &Options, report: &mut Report) -> Result<()> {
    if options.qlog.is_some() || options.is_noenc() {
        bail!(Unsupported(
            "TLS over TCP has neither qlog nor the cipher noenc".into()
        ));
    }
    let socket = Socket::new(Domain::for_address(options.server()), Type::STREAM, None)?;
    report.set("window_bytes", buffers::size(&socket, options)?);
    Ok(())
}

/// Sets a socket up before it connects or listens, since the SYN fixes the window's scale. A
/// listener passes the settings on to its connections.
pub fn configure(socket: impl AsFd, options: &Options) -> Result<()> {
    set_congestion_control(&socket, options.cc)?;
    if options.window.is_some() || options.rcvbuf.is_some() || options.sndbuf.is_some() {
        buffers::size(&socket, options)?;
    }
    Ok(())
}

/// A corked socket sends only full segments. It sends the rest when the cork is removed.
pub fn set_cork(socket: impl AsFd, is_corked: bool) -> io::Result<()> {
    SockRef::from(&socket).set_tcp_cork(is_corked)
}

fn set_congestion_control(socket: impl AsFd, cc: Cc) -> Result<(), Unsupported> {
    let (fd, name) = (socket.as_fd().as_raw_fd(), name_of(cc));
    let (text, length) = (name.as_ptr().cast(), name.len() as socklen_t);
    // SAFETY: the pointer and the length are those of `name`.
    match unsafe { libc::setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, text, length) } {
        0 => Ok(()),
        _ => Err(Unsupported(format!(
            "this kernel does not give TCP the congestion control {name}: {}",
            io::Error::last_os_error()
        ))),
    }
}

/// Reports the congestion control, and the segments under the keys of datagrams.
pub fn report(socket: impl AsFd, report: &mut Report) -> Result<()> {
    let name = option(&socket, TCP_CONGESTION)?;
    report.set("cc", CStr::from_bytes_until_nul(&name)?.to_str()?);

    let info = option(&socket, TCP_INFO)?;
    let missing = "TCP_INFO lacks the counters of Linux 4.19";
    let field = |offset: usize| info.get(offset..).context(missing);
    let short = |offset| {
        Ok::<_, anyhow::Error>(u32::from_ne_bytes(
            *field(offset)?.first_chunk().context(missing)?,
        ))
    };
    let long = |offset| {
        Ok::<_, anyhow::Error>(u64::from_ne_bytes(
            *field(offset)?.first_chunk().context(missing)?,
        ))
    };
    report.set("datagrams_sent", short(SEGS_OUT)?);
    report.set("datagrams_received", short(SEGS_IN)?);
    report.set("bytes_sent", long(BYTES_SENT)?);
    report.set("bytes_received", long(BYTES_RECEIVED)?);
    report.set("packets_lost", short(TOTAL_RETRANS)?);
    report.set("acks_sent", short(SEGS_OUT)? - short(DATA_SEGS_OUT)?);
    Ok(())
}

/// A server's congestion window before it has sent anything. The fields are keys of the result.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Window {
    initcwnd: u32,
    initial_window_bytes: u32,
}

impl Window {
    pub fn of(socket: impl AsFd) -> Result<Self> {
        let info = option(socket, TCP_INFO)?;
        let field = |offset: usize| {
            let bytes = info.get(offset..).and_then(<[u8]>::first_chunk);
            anyhow::Ok(u32::from_ne_bytes(*bytes.context("TCP_INFO is cut short")?))
        };
        Ok(Self {
            initcwnd: field(SND_CWND)?,
            initial_window_bytes: field(SND_CWND)? * field(SND_MSS)?,
        })
    }
}

fn option(socket: impl AsFd, name: c_int) -> io::Result<Vec<u8>> {
    let mut value = vec![0; 256];
    let (fd, mut length) = (socket.as_fd().as_raw_fd(), value.len() as socklen_t);
    // SAFETY: the pointer and the length are those of `value`.
    if unsafe {
        libc::getsockopt(
            fd,
            IPPROTO_TCP,
            name,
            value.as_mut_ptr().cast(),
            &mut length,
        )
    } != 0
    {
        return Err(io::Error::last_os_error());
    }
    value.truncate(length as usize);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn the_counters_are_those_of_the_connection() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        set_congestion_control(&listener, Cc::Reno).unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let mut server = listener.accept().unwrap().0;
        client.write_all(&[1; 7]).unwrap();
        server.read_exact(&mut [0; 7]).unwrap();
        server.write_all(&[2; 1000]).unwrap();
        client.read_exact(&mut [0; 1000]).unwrap();

        let mut seen = Report::default();
        report(&server, &mut seen).unwrap();
        let line = seen.conclude(&Ok(())).0;
        for part in [
            r#""bytes_sent":1000,"#,
            r#""bytes_received":7,"#,
            r#""cc":"reno""#,
            r#""packets_lost":0"#,
        ] {
            assert!(line.contains(part), "{line}");
        }
    }
}
