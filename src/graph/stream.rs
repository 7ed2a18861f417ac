use core::fmt::NumBuffer;
use std::io::{self, Write};

use rayon::prelude::*;

use super::{StateId, Topology};

/// About how many lines make one block of output.
const BLOCK_LINES: usize = 2048;

/// Renders the first `states` states in parallel, and writes them in order in bounded memory.
/// Each block of states gets a `scratch` of its own.
pub(super) fn write_each_state<Scratch: Default>(
    graph: &Topology,
    states: usize,
    out: &mut dyn Write,
    render: impl Fn(StateId, &mut Scratch, &mut Vec<u8>) -> io::Result<()> + Sync,
) -> io::Result<()> {
    let lines_per_state = 1 + graph.transition_count() / graph.state_count().max(1);
    let block = BLOCK_LINES.div_ceil(lines_per_state);
    let mut buffers = vec![Vec::new(); 8 * rayon::current_num_threads()];
    for first in (0..states).step_by(block * buffers.len()) {
        buffers.par_iter_mut().enumerate().try_for_each(|(index, shared)| {
            // Neighbouring buffers share a cache line, so the writing is done on this stack.
            let (mut buffer, mut scratch) = (std::mem::take(shared), Scratch::default());
            buffer.clear();
            let start = first + index * block;
            (start..states.min(start + block))
                .try_for_each(|id| render(StateId(id as u32), &mut scratch, &mut buffer))?;
            *shared = buffer;
            io::Result::Ok(())
        })?;
        buffers.iter().try_for_each(|buffer| out.write_all(buffer))?;
    }
    Ok(())
}

#[inline]
pub(super) fn push_number(buffer: &mut Vec<u8>, number: u32) {
    buffer.extend_from_slice(number.format_into(&mut NumBuffer::new()).as_bytes());
}
