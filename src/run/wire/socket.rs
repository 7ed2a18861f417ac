//! The layer between ureq and TCP. It knows what ureq does not say: whether a request went out on
//! a connection that had been idle, and whether a response came after its time was up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};
use ureq::{Error, Timeout};

use super::child::lock;

/// How long a read blocks before it looks at the clock and for an interrupt.
const SLICE: Duration = Duration::from_millis(50);

/// One client's connections. A client has one request under way at a time.
#[derive(Clone, Debug)]
pub(super) struct Sockets {
    interrupt: Arc<AtomicBool>,
    state: Arc<Mutex<State>>,
}

#[derive(Debug)]
struct State {
    deadline: Instant,
    progress: Progress,
    /// Connections that timed out, kept open so that a late response can be noticed.
    overdue: Vec<Box<dyn Transport>>,
}

/// How far the current request has got.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress {
    pub has_connected: bool,
    pub has_sent: bool,
    pub has_received: bool,
}

impl Sockets {
    pub fn new(interrupt: Arc<AtomicBool>) -> Sockets {
        let state =
            State { deadline: Instant::now(), progress: Progress::default(), overdue: Vec::new() };
        Sockets { interrupt, state: Arc::new(Mutex::new(state)) }
    }

    /// Begins a request, which has `limit` to get its whole response.
    pub fn begin(&self, limit: Duration) {
        let mut state = lock(&self.state);
        (state.deadline, state.progress) = (Instant::now() + limit, Progress::default());
    }

    pub fn progress(&self) -> Progress {
        lock(&self.state).progress
    }

    /// Waits until `deadline` for the requests that timed out. True if each has been answered.
    pub fn await_overdue(&self, deadline: Instant) -> bool {
        let mut overdue = std::mem::take(&mut lock(&self.state).overdue);
        overdue.iter_mut().all(|socket| self.read(&mut **socket, deadline).unwrap_or(false))
    }

    fn read(&self, socket: &mut dyn Transport, deadline: Instant) -> Result<bool, Error> {
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() || self.interrupt.load(Ordering::Relaxed) {
                return Err(Error::Timeout(Timeout::Global));
            }
            match socket.await_input(after(left.min(SLICE))) {
                Err(Error::Timeout(_)) => {}
                result => return result,
            }
        }
    }
}

fn after(time: Duration) -> NextTimeout {
    NextTimeout { after: time.into(), reason: Timeout::Global, per_read: None, per_write: None }
}

impl<In: Transport> Connector<In> for Sockets {
    type Out = Socket;

    fn connect(&self, _: &ConnectionDetails, tcp: Option<In>) -> Result<Option<Socket>, Error> {
        lock(&self.state).progress.has_connected = true;
        Ok(tcp.map(|tcp| Socket {
            tcp: Some(Box::new(tcp)),
            sockets: self.clone(),
            unsent: Vec::new(),
            write_timeout: NextTimeout::default(),
            is_overdue: false,
        }))
    }
}

#[derive(Debug)]
pub(super) struct Socket {
    /// Taken only when this is dropped.
    tcp: Option<Box<dyn Transport>>,
    sockets: Sockets,
    /// ureq writes a head and a body apart. Sending them as one saves a system call and a wake-up.
    unsent: Vec<u8>,
    write_timeout: NextTimeout,
    is_overdue: bool,
}

impl Socket {
    fn tcp(&mut self) -> &mut dyn Transport {
        self.tcp.as_deref_mut().expect("the socket has not been dropped")
    }

    fn flush(&mut self) -> Result<(), Error> {
        let (unsent, timeout) = (std::mem::take(&mut self.unsent), self.write_timeout);
        let tcp = self.tcp();
        unsent.chunks(tcp.buffers().output().len()).try_for_each(|chunk| {
            tcp.buffers().output()[..chunk.len()].copy_from_slice(chunk);
            tcp.transmit_output(chunk.len(), timeout)
        })
    }
}

impl Transport for Socket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.tcp().buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let mut unsent = std::mem::take(&mut self.unsent);
        unsent.extend_from_slice(&self.buffers().output()[..amount]);
        (self.unsent, self.write_timeout) = (unsent, timeout);
        Ok(())
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, Error> {
        let sockets = self.sockets.clone();
        let deadline = lock(&sockets.state).deadline;
        let result = match self.flush() {
            // A server may answer and hang up without reading all of a request.
            Ok(()) | Err(Error::Io(_)) => sockets.read(self.tcp(), deadline),
            Err(error) => Err(error),
        };
        self.is_overdue = matches!(result, Err(Error::Timeout(_)));
        let progress = &mut lock(&sockets.state).progress;
        progress.has_sent = true;
        progress.has_received |= matches!(result, Ok(true));
        result
    }

    fn is_open(&mut self) -> bool {
        self.tcp().is_open()
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.is_overdue {
            lock(&self.sockets.state).overdue.extend(self.tcp.take());
        }
    }
}

/// Looks the one host up once, where ureq would for every request.
#[derive(Debug, Default)]
pub(super) struct OneHost(OnceLock<ResolvedSocketAddrs>);

impl Resolver for OneHost {
    fn resolve(
        &self,
        uri: &ureq::http::Uri,
        config: &ureq::config::Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        if let Some(addresses) = self.0.get() {
            return Ok(addresses.clone());
        }
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        Ok(self.0.get_or_init(|| addresses).clone())
    }
}
