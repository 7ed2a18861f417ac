//! The driver for target files: it starts, resets and stops a system, and hands out its clients.

mod adapter;
mod child;
mod client;
mod http;
mod instance;
mod socket;

use std::net::ToSocketAddrs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use client::{Doubt, WireClient};
use instance::Instance;

use super::{Answer, Client, Driver, DriverError, Reset};
use crate::limits::Limits;
use crate::target::{HttpRequest, Probe, ResetBy, Secrets, Target, Transport, Variables};
use crate::value::{Json, Text};

/// How long a lost call is taken to be able to land in a system that we cannot restart.
const DOUBT_LASTS: Duration = Duration::from_secs(60);

/// What a target's system is started with.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The fixture that the test starts from. A target with `fixture = true` is given its path.
    pub fixture: Option<PathBuf>,
    /// Their interrupt, or their deadline, ends every wait with an error.
    pub limits: Limits,
}

/// What one call put on the wire and got back, with secrets hidden.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Transcript {
    /// The request, line or command.
    pub sent: String,
    /// The response as it came; empty if none did.
    pub received: String,
}

/// Starts the target's system if it says how, and waits until it is ready.
pub fn connect(target: &Target, launch: &Launch) -> Result<Box<dyn Driver>, DriverError> {
    let can_reset = target.reset.is_some()
        || target.start.is_some()
        || target.has_namespaces
        || matches!(target.transport, Transport::Process(_));
    if !can_reset {
        let message = "scenarios need a fresh state: add `reset`, `start` or a `{run}` namespace, \
                       or say `reset = \"none\"`";
        return Err(DriverError::new(target.error(message).to_string()));
    }
    Ok(Box::new(WireDriver::start(Setup::new(target, launch)?)?))
}

/// Makes one call, after a reset only if `resets`, and tells what went over the wire.
pub fn call_once(
    target: &Target,
    launch: &Launch,
    resets: bool,
    operation: &str,
    request: &Json,
) -> Result<(Transcript, Answer), DriverError> {
    let mut driver = WireDriver::start(Setup::new(target, launch)?)?;
    if resets {
        driver.reset()?;
    }
    let client = driver.first_client()?;
    client.transcript = Some(Transcript::default());
    let answer = client.call(operation, request, None)?;
    Ok((client.transcript.take().unwrap_or_default(), answer))
}

/// What all jobs of a run share.
struct Setup {
    target: Target,
    launch: Launch,
    environment: Variables,
    secrets: Secrets,
    /// Whether the server has closed a connection without notice. None is used twice after that.
    closes_silently: AtomicBool,
}

impl Setup {
    fn new(target: &Target, launch: &Launch) -> Result<Arc<Setup>, DriverError> {
        let (environment, secrets) =
            target.checked_environment().map_err(|error| DriverError::new(error.to_string()))?;
        let (target, launch) = (target.clone(), launch.clone());
        Ok(Arc::new(Setup { target, launch, environment, secrets, closes_silently: false.into() }))
    }
}

struct WireDriver {
    /// Dropped before the instance that they talk to.
    clients: Vec<WireClient>,
    instance: Arc<Instance>,
    run: Text,
    /// The most clients that this scenario has asked for.
    width: usize,
    /// Whether no call has been made since the system started.
    is_fresh: bool,
    /// Until when a lost call may land.
    unsettled_until: Option<Instant>,
}

/// A namespace that no other scenario has, in this run or any other. It is fit for a URL, a host
/// name or an SQL identifier.
fn new_run() -> Text {
    smol_str::format_smolstr!("r{:015x}", fastrand::u64(..1 << 60))
}

impl WireDriver {
    fn over(instance: Arc<Instance>) -> WireDriver {
        let clients = Vec::new();
        WireDriver {
            clients,
            instance,
            run: new_run(),
            width: 1,
            is_fresh: true,
            unsettled_until: None,
        }
    }

    fn start(setup: Arc<Setup>) -> Result<WireDriver, DriverError> {
        let mut driver = WireDriver::over(Arc::new(Instance::new(setup)?));
        driver.restart()?;
        Ok(driver)
    }

    /// Stops what is running, starts it again on a new port and folder, and waits for it.
    fn restart(&mut self) -> Result<(), DriverError> {
        let setup = Arc::clone(&self.instance.setup);
        self.clients.clear();
        self.instance = Arc::new(Instance::new(setup)?);
        let (instance, address) = (&self.instance, self.address()?);
        if let Some(address) = address.filter(|_| instance.target().start.is_some()) {
            // Otherwise the test would judge whatever is there, and not what we start.
            instance.wait(Duration::from_secs(1), || accepts(&address).err())?.ok_or_else(
                || instance.error(format!("cannot start the service: {address} is already in use")),
            )?;
        }
        Arc::get_mut(&mut self.instance).expect("it has no clients yet").start(&self.run)?;
        self.is_fresh = true;
        self.await_ready()
    }

    /// Where the system listens, if we know.
    fn address(&self) -> Result<Option<String>, DriverError> {
        let instance = &self.instance;
        let Transport::Http(settings) = &instance.target().transport else {
            return Ok(instance.port().map(|port| format!("127.0.0.1:{port}")));
        };
        let url = http::base_url(instance, settings, &self.run);
        let message = format!("`base_url` is not an HTTP or HTTPS URL: {url}");
        let invalid = || instance.error(instance.target().error(message).to_string());
        http::address(&url).map(Some).ok_or_else(invalid)
    }

    fn await_ready(&mut self) -> Result<(), DriverError> {
        let (instance, address) = (Arc::clone(&self.instance), self.address()?);
        let target = instance.target();
        let limit = target.timeout.min(target.start_timeout);
        if matches!(target.ready, Some(Probe::Request(_))) {
            self.first_client()?;
        }
        let mut last = String::new();
        let outcome = instance.wait(target.start_timeout, || {
            let probed = match (&target.ready, &address) {
                (Some(Probe::Request(route)), _) => {
                    self.clients[0].send_own(route, limit, |_, status| status < 400).map(drop)
                }
                (Some(Probe::Command(words)), _) => {
                    let command = instance.command(words, instance.values(&self.run));
                    let run = instance.run("the `ready` command", command, limit);
                    run.map(drop).map_err(|error| error.message)
                }
                (None, Some(address)) => {
                    accepts(address).map_err(|why| format!("{address}: {why}"))
                }
                (None, None) => Ok(()),
            };
            let is_ready = probed.map_err(|why| last = why).is_ok();
            instance.death().map(Err).or(is_ready.then_some(Ok(())))
        })?;
        let limit = target.start_timeout;
        match outcome {
            Some(Ok(())) => Ok(()),
            Some(Err(death)) => Err(instance.error(format!("{death} before it was ready"))),
            None => {
                Err(instance.error(format!("the service was not ready within {limit:?}: {last}")))
            }
        }
    }

    fn first_client(&mut self) -> Result<&mut WireClient, DriverError> {
        self.grow(1)?;
        Ok(&mut self.clients[0])
    }

    fn grow(&mut self, count: usize) -> Result<(), DriverError> {
        while self.clients.len() < count {
            self.clients.push(WireClient::new(&self.instance, &self.run)?);
        }
        Ok(())
    }

    /// Makes sure, as far as we can, that no earlier call lands after this. True if that takes a
    /// restart.
    fn settle(&mut self) -> bool {
        let target = self.instance.target();
        let shares_instance = target.has_namespaces && !target.has_instances;
        let can_restart = target.has_instances || (target.start.is_some() && !shares_instance);
        let mut deadline = Instant::now();
        if !can_restart && !target.has_namespaces {
            deadline += target.timeout;
        }
        let mut is_in_doubt = false;
        self.clients.retain_mut(|client| {
            let is_sound = client.settle(deadline);
            is_in_doubt |= std::mem::take(&mut client.doubt) != Doubt::None;
            is_sound
        });
        if is_in_doubt && !can_restart && !target.has_namespaces {
            self.unsettled_until = Some(Instant::now() + DOUBT_LASTS);
        }
        is_in_doubt && can_restart
    }

    /// Does what the target's `reset` says.
    fn clear(&mut self) -> Result<(), DriverError> {
        let instance = Arc::clone(&self.instance);
        let target = instance.target();
        match &target.reset {
            Some(ResetBy::Requests(routes)) => {
                // What a `DELETE` does not find is as gone as can be.
                let fits = |request: &HttpRequest, status| {
                    status < 300 || (request.method == "DELETE" && matches!(status, 404 | 410))
                };
                for route in routes {
                    let limit = target.timeout.max(target.start_timeout);
                    let status = self.first_client()?.send_own(route, limit, fits);
                    instance.check_limits()?;
                    if status.map_err(|why| instance.error(format!("the reset failed: {why}")))?
                        == 202
                    {
                        self.await_ready()?;
                    }
                }
                Ok(())
            }
            Some(ResetBy::Command(words)) => {
                let command = instance.command(words, instance.values(&self.run));
                instance.run(
                    "the `reset` command",
                    command,
                    Duration::from_secs(60).max(target.start_timeout),
                )?;
                self.await_ready()
            }
            Some(ResetBy::Restart | ResetBy::Nothing) | None => Ok(()),
        }
    }
}

fn accepts(address: &str) -> std::io::Result<()> {
    let addresses: Vec<_> = address.to_socket_addrs()?.collect();
    socket::dial(&addresses, Duration::from_secs(2)).map(drop)
}

impl Driver for WireDriver {
    fn reset(&mut self) -> Result<Reset, DriverError> {
        let setup = Arc::clone(&self.instance.setup);
        let target = &setup.target;
        let is_http = matches!(target.transport, Transport::Http(_));
        let resets_by_restart = self.starts_from_fixture()
            || match target.reset {
                None => is_http && target.start.is_some() && !target.has_namespaces,
                Some(ResetBy::Restart) => true,
                Some(_) => false,
            };
        let must_restart = self.settle() || self.instance.death().is_some();
        self.run = new_run();
        self.clients.retain_mut(|client| client.enter(&self.run));
        if must_restart || (resets_by_restart && !self.is_fresh) {
            self.restart()?;
        }
        // Any other reset would wipe out the fixture.
        if !self.starts_from_fixture() {
            self.clear()?;
            // A race is run many times, and an adapter that is still starting would miss it.
            let width = std::mem::replace(&mut self.width, 1);
            self.grow(if is_http { 0 } else { width })?;
            self.clients.iter_mut().try_for_each(WireClient::reset_adapter)?;
        }
        Ok(match self.unsettled_until {
            Some(end) if Instant::now() < end => Reset::Unsettled,
            _ => Reset::Clean,
        })
    }

    fn clients(&mut self, count: usize) -> Result<Vec<&mut dyn Client>, DriverError> {
        (self.is_fresh, self.width) = (false, self.width.max(count));
        let old = self.clients.len();
        self.grow(count)?;
        let target = self.instance.target();
        if let Some(Probe::Request(route)) = target.ready.as_ref().filter(|_| count > 1) {
            // This only opens each connection, so that no racer starts with a handshake to make.
            for client in &mut self.clients[old..] {
                let _ = client.send_own(route, target.timeout, |_, _| true);
            }
        }
        Ok(self.clients[..count].iter_mut().map(|client| client as &mut dyn Client).collect())
    }

    fn another(&self) -> Result<Option<Box<dyn Driver>>, DriverError> {
        let target = self.instance.target();
        Ok(if target.has_instances {
            Some(Box::new(WireDriver::start(Arc::clone(&self.instance.setup))?))
        } else if target.has_namespaces && !self.starts_from_fixture() {
            Some(Box::new(WireDriver::over(Arc::clone(&self.instance))))
        } else {
            None
        })
    }

    fn starts_from_fixture(&self) -> bool {
        self.instance.target().takes_fixture && self.instance.setup.launch.fixture.is_some()
    }
}
