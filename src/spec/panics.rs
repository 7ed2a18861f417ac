//! Turns a panic in a contract's closure into a [`Fault`].

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::Once;

use super::scene;
use crate::model::{Fault, FaultKind, Place};

thread_local! {
    static LAST_PLACE: Cell<Option<Box<Place>>> = const { Cell::new(None) };
}

/// Only the panic hook is told where a panic happened. Ours notes the place and keeps quiet while
/// a contract runs on its thread, and otherwise defers to the hook that it found.
pub(super) fn install_hook() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if cfg!(panic = "unwind") && scene::is_open() {
                LAST_PLACE.set(info.location().map(place));
            } else {
                earlier(info);
            }
        }));
    });
}

#[inline(always)]
pub(super) fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Fault> {
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(fault)
}

#[cold]
fn fault(payload: Box<dyn Any + Send>) -> Fault {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    let (kind, message) = if message.starts_with("assertion") {
        (FaultKind::Assertion, message.to_owned())
    } else {
        (FaultKind::Error, format!("the contract panicked: {message}"))
    };
    Fault { kind, message, place: LAST_PLACE.take() }
}

pub(super) fn place(location: &Location) -> Box<Place> {
    let (line, column) = (location.line(), location.column());
    Box::new(Place { file: location.file().into(), line, column, source: String::new() })
}
