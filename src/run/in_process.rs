//! A Rust value in this process as the system under test.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use super::{Answer, Client, Driver, DriverError, Loss, Reset};
use crate::trace::Dropped;
use crate::value::{Json, Text};

type Handler<S> = dyn Fn(&S, &str, &Json) -> Answer + Send + Sync;

/// A [`Driver`] for a Rust value. Each scenario gets a new one.
///
/// Calls run on threads of their own, so that they can race, and so that one which hangs or
/// panics is a failure with its steps, not the end of the test.
pub struct InProcess<S> {
    make: Arc<dyn Fn() -> S + Send + Sync>,
    handle: Arc<Handler<S>>,
    timeout: Duration,
    service: Option<Arc<S>>,
    callers: Vec<Caller<S>>,
}

impl<S: Send + Sync + 'static> InProcess<S> {
    /// `make` builds the service in its initial state. `handle` takes it, an operation's name and
    /// a request, and returns the response, as [`Json`] or as an [`Answer`].
    ///
    /// Put a service that needs `&mut self` in a `Mutex`.
    pub fn new<A: Into<Answer>>(
        make: impl Fn() -> S + Send + Sync + 'static,
        handle: impl Fn(&S, &str, &Json) -> A + Send + Sync + 'static,
    ) -> Self {
        InProcess {
            make: Arc::new(make),
            handle: Arc::new(move |service, name, request| handle(service, name, request).into()),
            timeout: Duration::from_secs(10),
            service: None,
            callers: Vec::new(),
        }
    }

    /// As [`new`](Self::new), for an async service that needs no particular runtime.
    ///
    /// For one that does, call the runtime's `block_on` in a handler given to `new`.
    pub fn new_async<A: Into<Answer>>(
        make: impl Fn() -> S + Send + Sync + 'static,
        handle: impl AsyncFn(&S, &str, &Json) -> A + Send + Sync + 'static,
    ) -> Self {
        Self::new(make, move |service, name, request| {
            pollster::block_on(handle(service, name, request))
        })
    }

    /// How long a call may take; ten seconds by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        InProcess { timeout, ..self }
    }
}

impl<S: Send + Sync + 'static> Driver for InProcess<S> {
    fn reset(&mut self) -> Result<Reset, DriverError> {
        // The old service goes first, in case it holds a file or a port that the new one needs.
        self.service = None;
        self.callers.iter_mut().for_each(|caller| caller.service = None);
        let service = catch_unwind(AssertUnwindSafe(|| (self.make)()));
        let service = service.map_err(|panic| DriverError::new(panicked(&*panic)))?;
        self.service = Some(Arc::new(service));
        Ok(Reset::Clean)
    }

    fn clients(&mut self, count: usize) -> Result<Vec<&mut dyn Client>, DriverError> {
        while self.callers.len() < count {
            let (handle, timeout) = (self.handle.clone(), self.timeout);
            self.callers.push(Caller { handle, timeout, service: None, worker: None });
        }
        let callers = self.callers.iter_mut().take(count).map(|caller| {
            caller.service.clone_from(&self.service);
            caller.worker.get_or_insert_with(|| Worker::start(self.handle.clone()));
            caller as &mut dyn Client
        });
        Ok(callers.collect())
    }

    fn another(&self) -> Result<Option<Box<dyn Driver>>, DriverError> {
        let (make, handle, timeout) = (self.make.clone(), self.handle.clone(), self.timeout);
        Ok(Some(Box::new(InProcess { make, handle, timeout, service: None, callers: Vec::new() })))
    }
}

struct Caller<S> {
    handle: Arc<Handler<S>>,
    timeout: Duration,
    service: Option<Arc<S>>,
    worker: Option<Worker<S>>,
}

impl<S: Send + Sync + 'static> Client for Caller<S> {
    fn call(
        &mut self,
        operation: &str,
        request: &Json,
        drop: Option<Dropped>,
    ) -> Result<Answer, DriverError> {
        let service = self.service.clone();
        let service = service.ok_or_else(|| DriverError::new("a call came before any reset"))?;
        if drop == Some(Dropped::Request) {
            return Ok(Answer::Lost(Loss::Dropped));
        }
        let worker = self.worker.get_or_insert_with(|| Worker::start(self.handle.clone()));
        let sent = worker.calls.send((service, operation.into(), request.clone()));
        sent.map_err(|_| DriverError::new("the service's thread has ended"))?;
        Ok(match worker.answers.recv_timeout(self.timeout) {
            Ok(Answer::Response { .. }) if drop.is_some() => Answer::Lost(Loss::Dropped),
            Ok(answer) => answer,
            Err(_) => {
                // A thread cannot be stopped. It is left behind, and its late answer with it.
                self.worker = None;
                Answer::Lost(Loss::Timeout(self.timeout))
            }
        })
    }
}

/// A thread that makes calls until its sender is dropped.
struct Worker<S> {
    calls: Sender<(Arc<S>, Text, Json)>,
    answers: Receiver<Answer>,
}

impl<S: Send + Sync + 'static> Worker<S> {
    fn start(handle: Arc<Handler<S>>) -> Self {
        let (calls, incoming) = mpsc::channel::<(Arc<S>, Text, Json)>();
        let (outgoing, answers) = mpsc::channel();
        std::thread::spawn(move || {
            incoming.into_iter().try_for_each(|(service, operation, request)| {
                let answer =
                    catch_unwind(AssertUnwindSafe(|| handle(&service, &operation, &request)));
                drop(service);
                outgoing.send(answer.unwrap_or_else(|panic| Answer::Failed(panicked(&*panic)))).ok()
            })
        });
        Worker { calls, answers }
    }
}

fn panicked(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    format!("the service panicked: {}", text.unwrap_or("(no message)"))
}
