//! Runs quinn's tasks and timers within the shared event loop, in the place of tokio.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};
use std::time::Instant;
use std::{fmt, io, net};

use async_executor::Executor;
use quinn::{AsyncTimer, AsyncUdpSocket};

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().expect("nothing panics with it")
}

/// The tasks that wait, by their time and a unique number.
type Timers = Arc<Mutex<BTreeMap<(Instant, u64), Waker>>>;

#[derive(Default)]
pub struct Runtime {
    executor: Executor<'static>,
    timers: Timers,
    count: AtomicU64,
}

impl Runtime {
    pub fn start(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.executor.spawn(task).detach();
    }

    pub fn fire_timers(&self) {
        let (now, mut timers) = (Instant::now(), lock(&self.timers));
        while let Some(first) = timers.first_entry().filter(|first| first.key().0 <= now) {
            first.remove().wake();
        }
    }

    /// Runs one task for a while. Returns false if none has work.
    pub fn tick(&self) -> bool {
        self.executor.try_tick()
    }

    pub fn next_timer(&self) -> Option<Instant> {
        lock(&self.timers).keys().next().map(|(time, _)| *time)
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Runtime")
    }
}

impl quinn::Runtime for Runtime {
    fn new_timer(&self, time: Instant) -> Pin<Box<dyn AsyncTimer>> {
        Box::pin(Timer {
            timers: self.timers.clone(),
            key: (time, self.count.fetch_add(1, Relaxed)),
        })
    }

    fn spawn(&self, task: Pin<Box<dyn Future<Output = ()> + Send>>) {
        self.start(task);
    }

    fn wrap_udp_socket(&self, _: net::UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        Err(io::Error::other("the event loop has the sockets"))
    }
}

#[derive(Debug)]
struct Timer {
    timers: Timers,
    key: (Instant, u64),
}

impl AsyncTimer for Timer {
    fn reset(mut self: Pin<&mut Self>, time: Instant) {
        lock(&self.timers).remove(&self.key);
        self.key.0 = time;
    }

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if self.key.0 <= Instant::now() {
            return Poll::Ready(());
        }
        lock(&self.timers).insert(self.key, context.waker().clone());
        Poll::Pending
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        lock(&self.timers).remove(&self.key);
    }
}
