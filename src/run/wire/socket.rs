//! TCP for ureq. It knows what ureq's own does not say: whether a request went out on a connection
//! that had been idle, and whether a response came after its time was up.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport,
};
use ureq::{Error, Timeout};

use super::child::lock;
use crate::limits::Limits;

/// How long a read or a write blocks before it looks at the clock and for an interrupt.
const SLICE: Duration = Duration::from_millis(10);
/// How long a response is waited for without sleeping.
const AWAKE: Duration = Duration::from_micros(250);
/// A wait that took longer, for a slow service or a busy machine, is not tried again for this many
/// times as long. That bounds the time that is wasted.
const REST: u32 = 30;

/// One client's connections. A client has one request under way at a time.
#[derive(Clone, Debug)]
pub(super) struct Sockets {
    limits: Limits,
    state: Arc<Mutex<State>>,
}

#[derive(Debug)]
struct State {
    deadline: Instant,
    progress: Progress,
    /// Until then, no response is waited for awake.
    sleeps_until: Instant,
    /// Connections that timed out, kept open so that a late response can be noticed.
    overdue: Vec<TcpStream>,
}

/// How far the current request has got.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress {
    pub has_connected: bool,
    pub has_sent: bool,
    pub has_received: bool,
}

impl Sockets {
    pub fn new(limits: Limits) -> Sockets {
        let (now, (progress, overdue)) = (Instant::now(), Default::default());
        let state = State { deadline: now, progress, sleeps_until: now, overdue };
        Sockets { limits, state: Arc::new(Mutex::new(state)) }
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
        let overdue = std::mem::take(&mut lock(&self.state).overdue);
        overdue.iter().all(|tcp| matches!(self.persist(deadline, || tcp.peek(&mut [0])), Ok(1)))
    }

    /// Repeats a read or a write for as long as it would block.
    fn persist(
        &self,
        deadline: Instant,
        mut transfer: impl FnMut() -> io::Result<usize>,
    ) -> Result<usize, Error> {
        use ErrorKind::{Interrupted, TimedOut, WouldBlock};
        while Instant::now() < deadline && self.limits.expired().is_none() {
            match transfer() {
                Err(error) if matches!(error.kind(), WouldBlock | TimedOut | Interrupted) => {}
                result => return result.map_err(Error::Io),
            }
        }
        Err(Error::Timeout(Timeout::Global))
    }
}

/// Connects to the first of a host's addresses that accepts. They share `limit` equally.
pub(super) fn dial(addresses: &[SocketAddr], limit: Duration) -> io::Result<TcpStream> {
    let share = limit.div_f32(addresses.len().max(1) as f32).max(SLICE);
    let mut result = Err(ErrorKind::NotFound.into());
    for address in addresses {
        result = result.or_else(|_| TcpStream::connect_timeout(address, share));
    }
    result
}

impl Connector for Sockets {
    type Out = Socket;

    fn connect(&self, details: &ConnectionDetails, _: Option<()>) -> Result<Option<Socket>, Error> {
        lock(&self.state).progress.has_connected = true;
        let left = lock(&self.state).deadline.saturating_duration_since(Instant::now());
        let tcp = dial(&details.addrs, left)?;
        tcp.set_nodelay(true)?;
        tcp.set_read_timeout(Some(SLICE))?;
        tcp.set_write_timeout(Some(SLICE))?;
        let config = details.config;
        let buffers = LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size());
        Ok(Some(Socket { tcp, buffers, sockets: self.clone(), unsent: Vec::new() }))
    }
}

#[derive(Debug)]
pub(super) struct Socket {
    tcp: TcpStream,
    buffers: LazyBuffers,
    sockets: Sockets,
    /// ureq writes a head and a body apart. Sending them as one saves a system call and a wake-up.
    unsent: Vec<u8>,
}

impl Socket {
    /// Sends what is unsent, and reads what comes next.
    fn exchange(&mut self, deadline: Instant) -> Result<usize, Error> {
        // A server that writes a head and a body apart, as Python's does, sends the body only once
        // the head is acknowledged, which Linux would put off for 40 ms.
        #[cfg(target_os = "linux")]
        if self.unsent.is_empty() {
            std::os::linux::net::TcpStreamExt::set_quickack(&self.tcp, true)?;
        }
        let unsent = self.unsent.drain(..);
        let mut rest = unsent.as_slice();
        while !rest.is_empty() {
            match self.sockets.persist(deadline, || self.tcp.write(rest)) {
                Ok(count) => rest = &rest[count..],
                // A server may answer and hang up without reading all of a request.
                Err(Error::Io(_)) => break,
                timeout => return timeout,
            }
        }
        drop(unsent);
        match self.read_awake(deadline) {
            Some(read) => read.map_err(Error::Io),
            None => {
                self.sockets.persist(deadline, || self.tcp.read(self.buffers.input_append_buf()))
            }
        }
    }

    /// Reads what comes within [`AWAKE`]. A nearby service answers in less time than it takes to
    /// fall asleep and be woken.
    fn read_awake(&mut self, deadline: Instant) -> Option<io::Result<usize>> {
        let began = Instant::now();
        // A response that streams for ever must still meet its deadline, and an interrupt.
        let is_over = began >= deadline || self.sockets.limits.expired().is_some();
        if is_over || began < lock(&self.sockets.state).sleeps_until {
            return None;
        }
        loop {
            std::thread::yield_now();
            let read = Some(read_now(&self.tcp, self.buffers.input_append_buf()));
            let (read, waited) = (read.filter(|it| !would_block(it)), began.elapsed());
            if waited > AWAKE {
                lock(&self.sockets.state).sleeps_until = began + waited * REST;
            }
            if waited > AWAKE || read.is_some() {
                return read;
            }
        }
    }
}

impl Transport for Socket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        self.unsent.extend_from_slice(&self.buffers.output()[..amount]);
        Ok(())
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, Error> {
        let deadline = lock(&self.sockets.state).deadline;
        let result = self.exchange(deadline);
        let mut state = lock(&self.sockets.state);
        state.progress.has_sent = true;
        if matches!(result, Err(Error::Timeout(_))) {
            state.overdue.push(self.tcp.try_clone()?);
        }
        let count = result?;
        self.buffers.input_appended(count);
        state.progress.has_received |= count > 0;
        Ok(count > 0)
    }

    /// An idle connection has nothing to read, not even its end. ureq asks as it puts one away
    /// and again as it takes it out, and the second answer is enough.
    fn is_open(&mut self) -> bool {
        self.sockets.progress().has_sent || would_block(&read_now(&self.tcp, &mut [0]))
    }
}

fn would_block(read: &io::Result<usize>) -> bool {
    read.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

#[cfg(unix)]
fn read_now(tcp: &TcpStream, buffer: &mut [u8]) -> io::Result<usize> {
    Ok(rustix::net::recv(tcp, buffer, rustix::net::RecvFlags::DONTWAIT)?.0)
}

#[cfg(not(unix))]
fn read_now(mut tcp: &TcpStream, buffer: &mut [u8]) -> io::Result<usize> {
    tcp.set_nonblocking(true)?;
    let read = tcp.read(buffer);
    tcp.set_nonblocking(false).and(read)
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
