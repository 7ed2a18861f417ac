//! A right implementation of any contract, which runs scenarios as a runner with only the file would.

use std::collections::{HashMap, HashSet};

use statewalk::model::{Branch, Call};
use statewalk::trace::{Dropped, Entry, Reply, Scenario, Step};
use statewalk::value::{Text, Token};
use statewalk::{Contract, Json, Model, Pattern};

type State = <Contract as Model>::State;

pub struct System<'c> {
    contract: &'c Contract,
    random: fastrand::Rng,
    state: State,
    values: HashMap<Token, Json>,
    issued: u32,
    labels: HashMap<Text, Json>,
    /// The transitions that it really took.
    pub taken: HashSet<(State, Call, Text, State)>,
}

impl<'c> System<'c> {
    pub fn new(contract: &'c Contract, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let state = random.choice(contract.initial().unwrap()).unwrap();
        let (values, labels, taken) = Default::default();
        System { contract, random, state, values, issued: 0, labels, taken }
    }

    /// Runs a scenario, checks each response against `expect`, and returns the trace.
    pub fn run(&mut self, scenario: &Scenario) -> Scenario {
        let entries = scenario.entries.iter().map(|entry| {
            let mut steps = entry.steps().to_vec();
            self.random.shuffle(&mut steps);
            let mut steps: Vec<Step> = steps.iter().flat_map(|step| self.poll(step)).collect();
            match entry {
                Entry::Group(_) => vec![Entry::Group(steps)],
                Entry::Step(_) => steps.drain(..).map(Entry::Step).collect(),
            }
        });
        Scenario { name: scenario.name.clone(), entries: entries.flatten().collect() }
    }

    fn poll(&mut self, step: &Step) -> Vec<Step> {
        let mut made = Vec::new();
        for _ in 0..1000 {
            while self.random.bool() {
                self.act();
            }
            let request = self.filled(&step.request);
            let response = (step.drop != Some(Dropped::Request)).then(|| self.call(step, &request));
            let response = response.filter(|_| step.drop.is_none());
            let reply = Some(response.clone().map_or(Reply::Lost, Reply::Response));
            made.push(Step { reply, ..Step::new(step.operation.as_str(), request) });
            let Some(response) = response else { return made };
            for (label, pointer) in &step.bind {
                let value = self.contract.signature().bound_value(label, pointer, &response);
                self.labels.insert(label.clone(), value.unwrap());
            }
            let is_expected = step.expect.iter().any(|it| self.fits(&it.response, &response));
            assert!(is_expected, "{response} is not expected by {step:?}");
            if step.poll_until.is_empty()
                || step.poll_until.iter().any(|it| self.fits(it, &response))
            {
                return made;
            }
        }
        panic!("{step:?} polls for ever");
    }

    fn filled(&self, request: &Json) -> Json {
        match (request, request.token_label()) {
            (_, Some(label)) => self.labels[label].clone(),
            (Json::Object(fields), _) => Json::Object(
                fields.iter().map(|(name, it)| (name.clone(), self.filled(it))).collect(),
            ),
            _ => request.clone(),
        }
    }

    fn fits(&self, pattern: &Json, response: &Json) -> bool {
        let mut value = |label: &str| Pattern::Is(self.labels[label].clone());
        Pattern::from_json(pattern, &mut value).unwrap().matches(response)
    }

    fn call(&mut self, step: &Step, request: &Json) -> Json {
        let signature = self.contract.signature();
        let operation = signature.find_operation(&step.operation).unwrap();
        let call = self.contract.read_request(operation, request, &mut |of, value| {
            let known = self.values.iter().find(|(token, it)| token.of == of && *it == value);
            signature.token_to_json(known.map_or(Token { of, rank: 0 }, |(token, _)| *token))
        });
        self.take(call.unwrap()).unwrap_or_else(|| panic!("{step:?} is not allowed"))
    }

    fn act(&mut self) {
        let actions = self.contract.signature().each_operation().filter(|(_, it)| it.is_action);
        let calls = actions.flat_map(|(id, _)| self.contract.calls(&self.state, id).unwrap());
        if let Some(call) = self.random.choice(calls.collect::<Vec<_>>()) {
            self.take(call);
        }
    }

    fn take(&mut self, call: Call) -> Option<Json> {
        let branches = self.contract.step(&self.state, &call, None).into_iter().flatten();
        let Branch { outcome, response, next, renaming, .. } =
            self.random.choice(branches.collect::<Vec<_>>())?;
        for &token in &renaming.drawn {
            // A reusable value comes back as soon as it may.
            let declared = self.contract.signature().token(token.of);
            let least = if declared.is_reusable { 0 } else { self.issued };
            let mut values =
                (least..).map(|number| Json::from(format!("{}-{number}", declared.name)));
            let value = values.find(|value| self.values.values().all(|it| it != value));
            self.values.insert(token, value.unwrap());
            self.issued += 1;
        }
        let response = response.example(&mut |token| self.values[&token].clone());
        let kept =
            self.values.drain().filter_map(|(token, value)| Some((renaming.apply(token)?, value)));
        self.values = kept.collect();
        let next = next.unwrap_or_else(|| self.state.clone());
        let before = std::mem::replace(&mut self.state, next.clone());
        self.taken.insert((before, call, outcome, next));
        Some(response)
    }
}

/// Runs every scenario on a right system, and has the oracle judge what it answers.
pub fn passes(contract: &Contract, suite: &[Scenario]) {
    for (seed, scenario) in (0..).zip(suite) {
        let trace = System::new(contract, seed).run(scenario);
        let verdict = statewalk::oracle::verify(contract, &trace, &Default::default());
        assert!(verdict.is_ok(), "{}: {verdict:?}", scenario.name);
    }
}
