//! Makes scenarios that can be run out of files, and out of traces of earlier runs.

use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::race::{entry_of, into_groups};
use super::report::repeats_poll;
use super::session::within;
use super::tokens;
use crate::limits::Limits;
use crate::model::{Model, Signature};
use crate::oracle::Profile;
use crate::pattern::Pattern;
use crate::trace::{Entry, Scenario, Step};
use crate::value::{Json, Text, Token, TokenType, pointer_part};

/// How long the oracle may take to follow a trace's states and tokens.
const FOLLOWING_TIME: Duration = Duration::from_secs(10);

/// Checks a scenario, trace or counterexample against the contract, and leaves what a client can
/// do. `has_setup` says that the fixture's tokens are known by their ranks. The error is a message.
pub(super) fn prepare<M: Model>(
    model: &M,
    scenario: &Scenario,
    has_setup: bool,
) -> Result<Scenario, String> {
    let signature = model.signature();
    let (mut bound, mut number) = (HashSet::default(), 0);
    let (mut entries, mut timed) = (Vec::new(), Vec::new());
    for entry in &scenario.entries {
        let mut calls = Vec::new();
        for step in entry.steps() {
            number += 1;
            let is_known = |label: &str| {
                let ranked = signature.token_from_label(label);
                bound.contains(label) || ranked.is_some_and(|it| it.is_stale() || has_setup)
            };
            let is_call = check(model, step, is_known);
            let is_call =
                is_call.map_err(|why| format!("{}: step {number}: {why}", scenario.name))?;
            calls.extend(is_call.then(|| step.clone()));
        }
        bound.extend(calls.iter().flat_map(|step| &step.bind).map(|(label, _)| label.clone()));
        match entry {
            Entry::Step(step) if step.start.is_some() => timed.append(&mut calls),
            _ if calls.is_empty() => {}
            _ => {
                entries.extend(into_groups(std::mem::take(&mut timed)));
                entries.push(entry_of(calls));
            }
        }
    }
    entries.extend(into_groups(timed));
    if bound.is_empty() && scenario.steps().any(|step| step.reply.is_some()) {
        let profile = Profile::new(model).ok().filter(|_| !signature.tokens.is_empty());
        entries = Script::of(model, profile, &entries, &[]).entries;
    }
    Ok(Scenario { name: scenario.name.clone(), entries })
}

/// Whether the step is a call, and not an action.
fn check<M: Model>(
    model: &M,
    step: &Step,
    is_known: impl Fn(&str) -> bool,
) -> Result<bool, String> {
    let signature = model.signature();
    let Some(operation) = signature.find_operation(&step.operation) else {
        return Err(format!("{} has no operation {:?}", signature.name, step.operation));
    };
    if signature.operation(operation).is_action {
        return Ok(false);
    }
    let mut unknown = None;
    let call = model.read_request(operation, &step.request, &mut |of, value| {
        if value.token_label().is_some_and(|label| !is_known(label)) {
            unknown = Some(value.brief());
        }
        signature.token_to_json(Token { of, rank: 0 })
    });
    call.map_err(|bad| format!("bad request for {}: {bad}", step.operation))?;
    until(step)?;
    unknown.map_or(Ok(true), |label| Err(format!("no earlier response binds the token {label}")))
}

/// The responses that end a step's polling. A token in one stands for any value.
pub(super) fn until(step: &Step) -> Result<Vec<Pattern>, String> {
    step.poll_until.iter().map(|json| Pattern::from_json(json, &mut |_| Pattern::Any)).collect()
}

/// A trace as steps that can be run again, on a system that will make up other tokens.
pub(super) struct Script<S> {
    pub entries: Vec<Entry>,
    /// Where the system was before each entry, if that is certain.
    pub positions: Vec<Option<Position<S>>>,
}

/// A state, with the labels of its tokens.
pub(super) struct Position<S> {
    pub state: S,
    pub labels: Vec<(Token, Text)>,
}

impl<S: Clone> Script<S> {
    /// `profile` is where `trace` began, and `given` has the tokens that were known by then.
    pub fn of<M: Model<State = S>>(
        model: &M,
        profile: Option<Profile<M>>,
        trace: &[Entry],
        given: &[(Token, Json)],
    ) -> Self {
        let limits = within(&Limits::default(), FOLLOWING_TIME);
        let mut profile = profile.map(|profile| profile.with_limits(&limits).knowing(given));
        let mut names = Names::new(model.signature(), given);
        let mut script = Script { entries: Vec::new(), positions: Vec::new() };
        for recorded in trace {
            let mut steps: Vec<Step> =
                recorded.steps().iter().map(|step| names.label_request(model, step)).collect();
            // Without its times, `[[a, b]]` would be read as a list of one scenario, and not race.
            if let [step] = &mut steps[..] {
                (step.start, step.end) = (None, None);
            }
            let position = profile.as_ref().and_then(|profile| names.position(profile));
            if let Some(known) = &mut profile {
                let before = tokens::known(model, known);
                // Tokens are still followed past a wrong response, as if it had been lost.
                let lost = || recorded.steps().iter().cloned().map(Step::lost).collect::<Vec<_>>();
                let is_followed = known.allows_concurrent(recorded.steps()).is_ok()
                    || known.allows_concurrent(&lost()).is_ok();
                let after = tokens::known(model, known).into_iter();
                after.filter(|it| !before.contains(it)).for_each(|it| names.bind(it, &mut steps));
                profile = profile.filter(|it| is_followed && it.is_exact());
            }
            if let (Some(Entry::Step(last)), [step]) = (script.entries.last_mut(), &mut steps[..])
                && repeats_poll(last, step)
                && last.drop.is_none()
            {
                last.bind.append(&mut step.bind);
                last.reply = step.reply.take();
                continue;
            }
            script.entries.push(entry_of(steps));
            script.positions.push(position);
        }
        script
    }
}

/// The latest label of each token value.
struct Names<'s> {
    signature: &'s Signature,
    labels: HashMap<(TokenType, Json), Text>,
    /// The highest number in a label, by type.
    numbers: Vec<i32>,
}

impl<'s> Names<'s> {
    fn new(signature: &'s Signature, given: &[(Token, Json)]) -> Self {
        let numbers = vec![0; signature.tokens.len()];
        let mut names = Names { signature, labels: HashMap::default(), numbers };
        for (token, value) in given {
            names
                .labels
                .insert((token.of, value.clone()), signature.token_to_json(*token).to_key());
            names.numbers[usize::from(token.of.0)] = token.rank;
        }
        names
    }

    fn label_request<M: Model>(&self, model: &M, step: &Step) -> Step {
        let label = |of, value: &Json| {
            let label = self.labels.get(&(of, value.clone()));
            Some(label.map_or_else(|| value.clone(), |label| Json::token(label.clone())))
        };
        let operation = self.signature.find_operation(&step.operation);
        let request = operation.and_then(|id| tokens::rewrite(model, id, &step.request, label));
        let request = request.unwrap_or_else(|| step.request.clone());
        Step { request, client: None, ..step.clone() }
    }

    /// Labels a value that has just been shown, in the step whose response has it.
    fn bind(&mut self, (of, value): (TokenType, Json), steps: &mut [Step]) {
        let is_whole = |part: &Json| *part == value;
        let is_inside = |it: &Json| tokens::embeds(it, &value) || it.get(&value.to_key()).is_some();
        let found =
            [&is_whole as &dyn Fn(&Json) -> bool, &is_inside].into_iter().find_map(|fits| {
                let mut responses = steps.iter().map(Step::response).enumerate();
                responses.find_map(|(index, response)| Some((index, locate(response?, fits)?)))
            });
        if let Some((index, pointer)) = found {
            let number = &mut self.numbers[usize::from(of.0)];
            *number += 1;
            let label = self.signature.token_to_json(Token { of, rank: *number }).to_key();
            steps[index].bind.push((label.clone(), pointer.into()));
            self.labels.insert((of, value), label);
        }
    }

    fn position<M: Model>(&self, profile: &Profile<M>) -> Option<Position<M::State>> {
        let [state] = profile.states()[..] else { return None };
        let mut labels = Vec::new();
        if !self.labels.is_empty() {
            let here = profile.possibilities().into_iter().find(|it| it.state == *state)?;
            let label = |(token, value): (Token, Json)| {
                Some((token, self.labels.get(&(token.of, value))?.clone()))
            };
            labels.extend(here.tokens.into_iter().filter_map(label));
        }
        Some(Position { state: state.clone(), labels })
    }
}

/// The JSON pointer of the first part of `json` that fits.
fn locate(json: &Json, fits: &dyn Fn(&Json) -> bool) -> Option<String> {
    let within = |name: &str, part| Some(format!("/{}{}", pointer_part(name), locate(part, fits)?));
    match json {
        _ if fits(json) => Some(String::new()),
        Json::Array(items) => {
            (0..).zip(items).find_map(|(i, it): (u32, _)| within(&i.to_string(), it))
        }
        Json::Object(fields) => fields.iter().find_map(|(name, part)| within(name, part)),
        _ => None,
    }
}
