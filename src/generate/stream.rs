//! Writes a suite to a file. Where a step depends only on its call and answer, its text is made
//! once and then copied, which is what lets a suite of millions of calls take seconds.

use std::io::{self, Write};

use super::board::Board;
use super::network::Move;
use super::planner::Walk;
use super::script::{Script, Stale};
use super::{Error, Generator, Source, names};
use crate::coverage::{CallId, Coverage};
use crate::trace::SuiteWriter;

/// How many scenarios are written between reports of progress.
const SCENARIOS_PER_REPORT: u64 = 256;

/// All that is needed of a step, for each time that it comes up.
struct Phrase {
    line: Box<[u8]>,
    opening: Box<str>,
    digest: u64,
    /// The call that the step is read back as.
    call: CallId,
}

impl Generator<'_> {
    /// Writes the scenarios that are left as a suite file, telling `progress` now and then how many
    /// calls are done. Afterwards, [`stop`](Self::stop) says whether a limit cut the suite short.
    pub fn write(&mut self, out: impl Write, progress: impl FnMut(u64)) -> io::Result<()> {
        self.write_until(out, progress, |_| false)
    }

    /// As [`write`](Self::write). If the suite has run out of calls anyway, so that what matters
    /// most comes first, it ends as soon as `out` `is_full`.
    pub(crate) fn write_until<W: Write>(
        &mut self,
        out: W,
        mut progress: impl FnMut(u64),
        is_full: impl Fn(&W) -> bool,
    ) -> io::Result<()> {
        let signature = self.coverage.atlas().signature;
        let mut writer = SuiteWriter::new(out, &signature.name, &signature.fingerprint())?;
        let mut phrases = Vec::new();
        for written in 0.. {
            if self.findings.ran_out_of_calls && is_full(writer.out()) {
                break;
            }
            if written % SCENARIOS_PER_REPORT == 0 {
                progress(self.coverage.calls());
            }
            let is_plain = self.coverage.atlas().is_plain() && !self.has_stopped();
            if let Source::Planned(board, routes) = &mut self.source
                && let Some(route) =
                    routes.pop_front_if(|route| is_plain && route.finale.is_empty())
            {
                let Walk { moves, focus } = &route.walk;
                phrases.resize_with(self.coverage.atlas().answers().len(), || None);
                for &step in moves {
                    let slot = &mut phrases[board.way(step).answer];
                    if slot.is_none() {
                        *slot = Some(
                            phrase(&mut self.coverage, board, step).map_err(io::Error::other)?,
                        );
                    }
                }
                let steps: Vec<&Phrase> =
                    moves.iter().flat_map(|&it| &phrases[board.way(it).answer]).collect();
                let atlas = self.coverage.atlas();
                let later =
                    steps[focus + 1..].iter().map(|step| atlas.operation(step.call).name.as_str());
                let about = steps[*focus].opening.to_string() + &names::sequel(later);
                let name = self.namer.name(&about, steps.iter().map(|step| step.digest));
                let judged = self.coverage.add_plain(steps.iter().map(|step| step.call));
                judged.map_err(|step| io::Error::other(Error::Unwritable(step)))?;
                writer.write_lines(&name, steps.iter().map(|step| &*step.line))?;
            } else if let Some(scenario) = self.next() {
                writer.write(&scenario.map_err(io::Error::other)?)?;
            } else {
                break;
            }
        }
        writer.finish().map(drop)
    }
}

fn phrase(coverage: &mut Coverage, board: &Board, step: Move) -> Result<Phrase, Error> {
    let atlas = coverage.atlas();
    let mut script =
        Script::on(board.stage(atlas, board.network.from(step)), atlas, Stale::Departed);
    let play = board.play(atlas, step);
    script.add(atlas, &[play]).ok_or(Error::Unwritable(1))?;
    let entry = &script.entries[0];
    let opening = names::opening(atlas.signature, entry.steps());
    Ok(Phrase {
        line: serde_json::to_vec(entry).expect("a step has only string keys").into(),
        digest: names::digest(&entry.steps()[0]),
        call: coverage
            .read_plain(&entry.steps()[0])
            .map_err(|it| Error::Refused(opening.clone(), it))?,
        opening: opening.into(),
    })
}
