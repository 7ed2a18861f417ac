//! Files of the shape `[[a, b], [c, d]]`, which may be one trace of groups or several traces.

use std::path::Path;

use crate::limits::Limits;
use crate::model::Model;
use crate::oracle::verify;
use crate::trace::{self, Nesting};

/// Whether the file has that shape, and the contract accepts it read in this way and no other.
pub(super) fn fits_only_as<M: Model>(
    nesting: Nesting,
    model: &M,
    path: &Path,
    limits: &Limits,
) -> bool {
    let fits = |nesting| {
        let traces = trace::read(path, nesting).map(|suite| suite.scenarios);
        traces.is_ok_and(|all| all.iter().all(|trace| verify(model, trace, limits).is_ok()))
    };
    let other = if nesting == Nesting::Groups { Nesting::Scenarios } else { Nesting::Groups };
    trace::is_ambiguous(path) && !fits(other) && fits(nesting)
}
