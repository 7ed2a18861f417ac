//! `report.html`: one file, which needs no network.

mod commands;
mod data;
mod history;
mod sheet;

use anstream::adapter::strip_str;
pub(crate) use commands::{of_coverage, of_explore, of_test, of_verify};
use data::{Gatherer, Walk, WalkStep};
use sheet::{Badge, Finding, Matrix, Sheet, Tile};

use super::style::{count, counted};
use crate::check::{PropertyResult, Report, Unmet, Witness};
use crate::coverage::{Coverage, Gap, GapKind, Status, Summary};
use crate::graph::{Extent, StateGraph, Topology};
use crate::limits::{Limits, Verdict};
use crate::model::Model;
use crate::trace::{Entry, Scenario, Step};
use crate::value::Json;

/// About how many bytes of data a page holds. The graph's first states may take two fifths.
const ROOM: usize = 1_500_000;
const MOST_STATES: usize = 2000;
const MOST_FINDINGS: usize = 200;
pub(crate) const GAPS_OF_A_KIND: usize = 15;
const MOST_STEPS: usize = 300;
/// A longer counterexample is only stepped through.
const MOST_LISTED_STEPS: usize = 12;
const MOST_LETTERS: usize = 400;
const MOST_DETAIL_LETTERS: usize = 4000;

/// A report that is being put together. What is added first has the first claim on its room.
struct Page<'a, M: Model> {
    sheet: Sheet,
    states: Gatherer<'a, M>,
    limits: &'a Limits,
    room: usize,
    /// How many of the states are simply the graph's first.
    first_states: usize,
    findings_left_out: u64,
    walks_left_out: u64,
}

impl<'a, M: Model> Page<'a, M> {
    fn new(
        model: &'a M,
        command: &'static str,
        verdict: Verdict,
        headline: &str,
        limits: &'a Limits,
    ) -> Self {
        let (contract, headline) = (model.signature().name.to_string(), plain(headline));
        let (verdict, has_tokens) = (verdict.into(), !model.signature().tokens.is_empty());
        let sheet = Sheet { contract, command, verdict, headline, has_tokens, ..Sheet::default() };
        let states = Gatherer::new(model);
        Page {
            sheet,
            states,
            limits,
            room: ROOM,
            first_states: 0,
            findings_left_out: 0,
            walks_left_out: 0,
        }
    }

    /// Keeps the data to about this many bytes, if that is less than usual.
    fn within(self, bytes: u64) -> Self {
        Page { room: bytes.min(ROOM as u64) as usize, ..self }
    }

    /// Shows the graph and what is covered of it. This comes before anything that has states.
    fn add_graph(&mut self, graph: &'a StateGraph<'a, M::State>, coverage: &'a Summary) {
        self.states.graph = Some(graph);
        self.states.coverage = self.has_calls().then_some(coverage);
        self.states.data.total = graph.state_count();
        for id in graph.states().take(MOST_STATES) {
            if self.states.bytes < self.room / 5 * 2 {
                self.first_states = self.states.state(graph, id) + 1;
            }
        }
        self.add_figures(graph, coverage);
    }

    fn add_figures(&mut self, graph: &Topology, coverage: &Summary) {
        let (states, transitions) = (graph.state_count() as u64, graph.transition_count() as u64);
        let meaning = match graph.extent() {
            Extent::Complete => "every reachable state was seen",
            Extent::Bounded => "steps past a bound were cut",
            Extent::Stopped => "the search ended early",
        };
        self.sheet.tiles.push(Tile::new("Extent", graph.extent().to_string(), meaning));
        if !self.has_calls() {
            let depth = graph.states().next_back().map_or(0, |last| graph.depth(last));
            self.add_tile("States", states);
            self.add_tile("Transitions", transitions);
            return self.add_tile("Depth", depth.into());
        }
        for (name, share) in [
            ("States covered", coverage.states),
            ("Transitions covered", coverage.transitions),
            ("Outcomes covered", coverage.outcomes),
        ] {
            let mut tile = Tile::of_share(name, share);
            tile.detail.extend((graph.extent() == Extent::Stopped).then_some(", in the part seen"));
            self.sheet.tiles.push(tile);
        }
        self.sheet.tiles.extend(
            coverage
                .faults
                .iter()
                .map(|score| Tile::of_share("Planted faults caught", score.all.into())),
        );
        self.sheet.matrix = Matrix::of(coverage);
    }

    /// A model with only actions has nothing for a test to call, so coverage means nothing.
    fn has_calls(&self) -> bool {
        self.states.model.signature().operations.iter().any(|operation| !operation.is_action)
    }

    fn add_tile(&mut self, name: &'static str, figure: u64) {
        self.sheet.tiles.push(Tile::new(name, count(figure), ""));
    }

    /// Lists a result, with the walk that shows it, if there is one.
    fn add_finding(&mut self, verdict: Verdict, name: &str, detail: &str, walk: Option<usize>) {
        self.add_badged(verdict.into(), name, detail, walk);
    }

    /// Lists something that is no verdict.
    fn add_remark(&mut self, word: &str, text: &str) {
        self.add_badged(Badge::new(None, word), text, "", None);
    }

    fn add_badged(&mut self, badge: Badge, name: &str, detail: &str, walk: Option<usize>) {
        if self.sheet.findings.len() == MOST_FINDINGS {
            self.findings_left_out += 1;
        } else {
            self.sheet.findings.push(Finding {
                badge,
                name: clipped(name),
                detail: plain(detail),
                walk,
            });
        }
    }

    /// Says that the page lacks something.
    fn leave_out(&mut self, what: String) {
        self.sheet.left_out.push(what);
    }

    fn add_properties(&mut self, report: &Report) {
        let mut properties: Vec<_> = report.properties.iter().collect();
        properties.sort_by_key(|property| std::cmp::Reverse(property.verdict));
        properties.into_iter().for_each(|property| self.add_property(property));
        report.warnings.iter().for_each(|warning| self.add_remark("warning", warning));
    }

    fn add_property(&mut self, property: &PropertyResult) {
        let (signature, title) = (self.states.model.signature(), super::check::title(property));
        let went_wrong = super::check::went_wrong(property);
        let (group, detail) = match went_wrong {
            true => {
                ("Counterexamples", super::check::violation(signature, property, None).join("\n"))
            }
            false => ("Ways to goals", super::liveness::doubt(property).unwrap_or_default()),
        };
        let walk = property.witness.as_ref().and_then(|witness| {
            let note = match (&property.unmet, witness.loop_from) {
                (Some(Unmet::Never(lasso)), Some(from)) => {
                    let rest = if from == witness.steps.len() {
                        "Nothing has to happen after the last step"
                    } else {
                        "The marked steps repeat for ever"
                    };
                    format!(
                        "After {}, the left side holds, and from then on the right side never does. {rest}.", counted(lasso.owed_from as u64, "step")
                    )
                }
                _ => plain(&detail),
            };
            self.add_witness(group, &title, note, witness)
        });
        // The finding reads on its own, as the terminal's does; the walk's note need not repeat its steps.
        let detail = match &property.witness {
            Some(witness) if went_wrong && witness.steps.len() <= MOST_LISTED_STEPS => {
                super::check::violation(signature, property, Some(witness)).join("\n")
            }
            _ => detail,
        };
        self.add_finding(property.verdict, &title, &detail, walk);
    }

    /// Lists the nearest gaps of each kind.
    fn add_gaps(&mut self, summary: &Summary) {
        if !self.has_calls() {
            return;
        }
        let kinds = summary.gaps.chunk_by(|a, b| a.kind == b.kind);
        kinds.flat_map(|gaps| gaps.iter().take(GAPS_OF_A_KIND)).for_each(|gap| self.add_gap(gap));
        let more = (summary.gaps.len() - self.sheet.gaps.len()) as u64 + summary.gaps_left_out;
        if more > 0 {
            self.leave_out(format!(
                "{}. `statewalk coverage --gaps N` lists more.",
                counted(more, "gap")
            ));
        }
    }

    fn add_gap(&mut self, gap: &Gap) {
        let path = gap.path.as_ref().filter(|path| path.edges.len() <= MOST_STEPS);
        let witness = self
            .states
            .graph
            .zip(path)
            .map(|(graph, path)| Witness::of_path(self.states.model, graph, path));
        let walk = witness.and_then(|witness| {
            self.add_witness(
                "Ways to gaps",
                &format!("To {}", gap.description),
                String::new(),
                &witness,
            )
        });
        let way: Vec<_> = gap.steps.iter().flatten().map(Step::readable).collect();
        let detail = if way.is_empty() {
            format!("{} from the start", counted(gap.depth.into(), "step"))
        } else {
            way.join(" → ")
        };
        let kind = match gap.kind {
            GapKind::Outcome => "outcome",
            GapKind::State => "state",
            GapKind::Transition => "transition",
        };
        let badge = match gap.status {
            Status::Possible => {
                Badge::new(Some(Verdict::Inconclusive), format!("{kind}, on some branches"))
            }
            _ => Badge::new(Some(Verdict::Violated), kind),
        };
        self.sheet.gaps.push(Finding {
            badge,
            name: clipped(&gap.description),
            detail: plain(&detail),
            walk,
        });
    }

    /// Adds some of `total` scenarios or traces, to step through.
    fn add_scenarios(&mut self, scenarios: &[Scenario], total: u64) {
        let Some(graph) = self.states.graph else { return };
        let mut follower = None;
        for (number, scenario) in (1..).zip(scenarios) {
            let title = format!("{number}. {}", scenario.name);
            if scenario.steps().any(|step| step.reply.is_some()) {
                self.add_trace(&title, scenario, None);
                continue;
            }
            let follower = follower.get_or_insert_with(|| Coverage::new(self.states.model, graph));
            let states =
                follower.states_along(&scenario.entries[..scenario.entries.len().min(MOST_STEPS)]);
            let Some(((initial, _), later)) = states.split_first() else { continue };
            let steps = scenario.entries.iter().zip(later).map(|(entry, (state, others))| {
                let calls: Vec<_> = entry.steps().iter().map(Step::readable).collect();
                (calls.join(" ‖ "), expectation(entry, *others), Some(state))
            });
            let more = scenario.entries.len() + 1 - states.len();
            let note = if more > 0 {
                format!("Left out: its last {}.", counted(more as u64, "step"))
            } else {
                String::new()
            };
            self.add_walk("Scenarios", &title, note, initial, steps.collect(), None);
        }
        if let more @ 1.. = total.saturating_sub(scenarios.len() as u64) {
            self.leave_out(format!("The steps of {}.", counted(more, "scenario")));
        }
    }

    fn add_witness(
        &mut self,
        group: &'static str,
        title: &str,
        note: String,
        witness: &Witness,
    ) -> Option<usize> {
        let signature = self.states.model.signature();
        let steps = witness.steps.iter().map(|step| {
            let is_action = signature.operation(step.call.operation).is_action;
            let outcome = step
                .outcome
                .as_deref()
                .map_or("fails", |outcome| if is_action { "action" } else { outcome });
            (signature.describe(&step.call), outcome.to_owned(), Some(&step.state))
        });
        self.add_walk(group, title, note, &witness.initial, steps.collect(), witness.loop_from)
    }

    /// Each step is a call, its outcome, and the state after it. A long walk keeps its end.
    fn add_walk(
        &mut self,
        group: &'static str,
        title: &str,
        note: String,
        initial: &Json,
        steps: Vec<(String, String, Option<&Json>)>,
        loop_from: Option<usize>,
    ) -> Option<usize> {
        if self.states.bytes > self.room {
            self.walks_left_out += 1;
            return None;
        }
        // From the end, so that it is the start that is lost when room runs out.
        let mut kept = Vec::new();
        for (call, outcome, state) in steps.iter().rev().take(MOST_STEPS) {
            let (call, outcome) = (clipped(call), clipped(outcome));
            self.states.bytes += call.len() + outcome.len() + 40;
            kept.push(WalkStep {
                call,
                outcome,
                state: state.map(|state| self.states.value(state)),
            });
            if self.states.bytes > self.room {
                break;
            }
        }
        kept.reverse();
        let skipped = steps.len() - kept.len();
        let initial = self
            .states
            .value(steps[..skipped].iter().rev().find_map(|step| step.2).unwrap_or(initial));
        let loop_from = loop_from.map(|from| from.saturating_sub(skipped));
        let walks = &mut self.states.data.walks;
        walks.push(Walk {
            group,
            title: clipped(title),
            note,
            initial,
            steps: kept,
            loop_from,
            skipped,
        });
        Some(walks.len() - 1)
    }

    fn render(mut self) -> String {
        self.states.add_successors(self.first_states, self.room);
        let (kept, total) = (self.states.graph_states() as u64, self.states.data.total as u64);
        if kept < total {
            self.leave_out(format!(
                "{} of the {}. It has the first {}, and others on or beside the paths that it shows. `statewalk graph --around` draws any other part.",
                count(total - kept), counted(total, "state"), count(self.first_states as u64),
            ));
        }
        for (number, noun) in
            [(self.findings_left_out, "more result"), (self.walks_left_out, "more path")]
        {
            self.sheet.left_out.extend(
                (number > 0).then(|| format!("{}, for lack of room.", counted(number, noun))),
            );
        }
        let data = &self.states.data;
        self.sheet.has_states = total > 0 || !data.walks.is_empty();
        (self.sheet.has_walks, self.sheet.has_timelines) =
            (!data.walks.is_empty(), !data.timelines.is_empty());
        Sheet { data: self.states.finish(), ..self.sheet }.to_string()
    }
}

/// What a scenario's entry may answer, and how many other states than the one shown may follow.
fn expectation(entry: &Entry, others: usize) -> String {
    let outcomes = entry.steps().iter().map(|step| {
        step.expect.iter().map(|it| it.outcome.as_str()).collect::<indexmap::IndexSet<_>>()
    });
    let outcomes: Vec<_> = outcomes
        .filter(|names| !names.is_empty())
        .map(|names| Vec::from_iter(names).join(" or "))
        .collect();
    let doubt = if others > 0 {
        format!(" (one of {} possible states)", others + 1)
    } else {
        String::new()
    };
    outcomes.join(" ‖ ") + &doubt
}

fn clipped(text: &str) -> String {
    clipped_to(MOST_LETTERS, text)
}

/// Text that was styled for a terminal, without the styles.
fn plain(text: &str) -> String {
    clipped_to(MOST_DETAIL_LETTERS, &strip_str(text).to_string())
}

fn clipped_to(letters: usize, text: &str) -> String {
    text.char_indices()
        .nth(letters)
        .map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}
