//! One operation or action: its closure, its domain, and its requests as JSON.

use std::any::Any;
use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::OnceLock;

use super::data::{self, Type};
use super::pack::SpecExpander;
use super::scene::{self, Effects};
use super::{Data, Outcome, Spec, distinct};
use crate::Model;
use crate::model::packing::Successors;
use crate::model::{BadValue, Fairness, Fault, Operation, OperationId, Parameter};
use crate::value::{Json, Object, Text, Token, TokenType};

/// What a request that is not a struct is called, until it is given a name.
pub(super) const LONE_PARAMETER: &str = "value";

/// Ranks from here up stand for request values that are not tokens by rank.
const FIRST_PLACEHOLDER: i32 = 1 << 30;

/// An operation or action being declared. [`Spec::operation`] and [`Spec::action`] return it.
pub struct Rule<S, R, F> {
    operation: Operation,
    body: F,
    request_type: Type,
    /// The one parameter's name, if the request is not a struct.
    lone_parameter: Option<Text>,
    domain: Domain<S, R>,
    key: Option<Function<R, Json>>,
}

type Function<A, B> = Box<dyn Fn(&A) -> B + Send + Sync>;

enum Domain<S, R> {
    Missing,
    /// With the requests' JSON, once that has been needed.
    Constant(Vec<R>, OnceLock<Result<Vec<Json>, Fault>>),
    Varying(Function<S, Vec<R>>),
}

impl<S, R: Data, F> Rule<S, R, F> {
    pub(super) fn new(name: &str, file: &str, body: F) -> Self {
        let request_type = Type::of::<R>();
        let nothing = if request_type.is_unit() { Json::Null } else { Object::default().into() };
        let only_request = (request_type.fields().filter(Vec::is_empty))
            .and_then(|_| data::from_json(&nothing, &Default::default()).ok());
        Rule {
            operation: Operation { name: name.into(), file: file.into(), ..Operation::default() },
            body,
            lone_parameter: request_type.fields().is_none().then(|| LONE_PARAMETER.into()),
            request_type,
            domain: only_request.map_or(Domain::Missing, |request| {
                Domain::Constant(vec![request], OnceLock::new())
            }),
            key: None,
        }
    }

    pub(super) fn unseen(&mut self) -> &mut Self {
        self.operation.is_action = true;
        self
    }

    /// The requests to try in every state. A trace may hold any other request too.
    pub fn over(&mut self, requests: impl IntoIterator<Item = R>) -> &mut Self {
        self.domain = Domain::Constant(distinct(requests.into_iter().collect()), OnceLock::new());
        self
    }

    /// The requests to try, where they depend on the state. Otherwise [`over`](Self::over) is faster.
    pub fn inputs<I: IntoIterator<Item = R>>(
        &mut self,
        requests: impl Fn(&S) -> I + Send + Sync + 'static,
    ) -> &mut Self {
        let requests = move |state: &S| distinct(requests(state).into_iter().collect());
        self.domain = Domain::Varying(Box::new(requests));
        self
    }

    /// Makes the whole request one parameter with this name, so that it needs no struct.
    pub fn parameter(&mut self, name: &str) -> &mut Self {
        self.lone_parameter = Some(name.into());
        self
    }

    /// A run must take this step, for each request, if it stays possible for ever.
    pub fn fair(&mut self) -> &mut Self {
        self.operation.fairness = Fairness::Weak;
        self
    }

    /// A run must take this step, for each request, if it is possible again and again.
    pub fn strongly_fair(&mut self) -> &mut Self {
        self.operation.fairness = Fairness::Strong;
        self
    }

    /// Promises that a call reads and writes only what belongs to its key, which holds no token.
    /// If every operation has a key, a history is verified one key at a time.
    pub fn key<K: serde::Serialize>(
        &mut self,
        key: impl Fn(&R) -> K + Send + Sync + 'static,
    ) -> &mut Self {
        self.key = Some(Box::new(move |request| data::plain(key(request))));
        self
    }

    fn requests(&self, state: &S) -> Result<Cow<'_, [R]>, Fault> {
        match &self.domain {
            Domain::Constant(requests, _) => Ok(Cow::Borrowed(requests)),
            Domain::Varying(requests) => scene::pure(|| Cow::Owned(requests(state))),
            Domain::Missing => Err(Fault::error(format!(
                "`{}` has no requests to try: give it some with `over` or `inputs`",
                self.operation.name
            ))),
        }
    }

    /// The arguments that `request` is sent as.
    fn written(&self, spec: &Spec<S>, request: &R) -> Result<Json, Fault>
    where
        S: Data,
    {
        let json = data::to_json(request, &spec.token_names, spec.signature()).and_then(|json| {
            let is_same = data::from_json::<R>(&json, spec.signature())? == *request;
            if is_same {
                Ok(json)
            } else {
                Err(data::bad("it reads back as another; is a field skipped?"))
            }
        });
        json.map(|json| self.arguments(json)).map_err(|error| {
            Fault::error(format!("a request of `{}` cannot be sent: {error}", self.operation.name))
        })
    }

    /// A request's own JSON as an object of arguments.
    fn arguments(&self, request: Json) -> Json {
        match &self.lone_parameter {
            Some(name) => Object::from_iter([(name.clone(), request)]).into(),
            None if self.request_type.is_unit() => Object::default().into(),
            None => request,
        }
    }

    /// The inverse of [`arguments`](Self::arguments), with `read` doing the typed part.
    fn request(
        &self,
        arguments: &Json,
        read: impl FnOnce(&Json) -> Result<R, BadValue>,
    ) -> Result<R, BadValue> {
        let bad = |message| Err(BadValue { path: String::new(), message });
        let empty = Object::default().into();
        let arguments = if *arguments == Json::Null { &empty } else { arguments };
        let Json::Object(fields) = arguments else {
            return bad(format!("a request is an object, not {}", arguments.kind()));
        };
        let lone = self.lone_parameter.as_ref();
        if lone.is_none() && !self.request_type.is_unit() {
            return read(arguments);
        }
        if let Some((name, _)) = fields.iter().find(|(name, _)| Some(name) != lone) {
            return bad(format!("`{}` has no parameter `{name}`", self.operation.name));
        }
        match lone.map(|name| (name, fields.get(name))) {
            Some((name, Some(value))) => read(value)
                .map_err(|error| BadValue { path: format!("/{name}{}", error.path), ..error }),
            Some((name, None)) if !self.request_type.is_optional() => {
                bad(format!("missing field `{name}`"))
            }
            _ => read(&Json::Null),
        }
    }
}

/// Takes the branches of a step.
pub(super) type Emit<'e, S> = &'e mut dyn FnMut(Result<Outcome<S>, Fault>, Option<Effects>);

/// A [`Rule`] with its request type hidden. Whatever runs a closure must be called in a scene.
pub(super) trait AnyRule<S>: Any + Send + Sync {
    fn declaration(&self, tokens: &[&str]) -> Operation;

    fn domain(&self, spec: &Spec<S>, state: &S) -> Result<Vec<Json>, Fault>;

    /// Hands `expander` each call in the domain.
    fn expand(
        &self,
        spec: &Spec<S>,
        operation: OperationId,
        state: &S,
        expander: &mut SpecExpander<S>,
        out: &mut Successors,
    ) -> Result<(), Fault>;

    fn run(&self, spec: &Spec<S>, state: &S, arguments: &Json, emit: Emit<S>);

    fn canonical(
        &self,
        spec: &Spec<S>,
        arguments: &Json,
        token: &mut dyn FnMut(TokenType, &Json) -> Json,
    ) -> Result<Json, BadValue>;

    fn partition(&self, spec: &Spec<S>, arguments: &Json) -> Option<Json>;
}

impl<S: Data, R: Data, F> AnyRule<S> for Rule<S, R, F>
where
    F: Fn(&R, &S) -> Outcome<S> + Send + Sync + 'static,
{
    fn declaration(&self, tokens: &[&str]) -> Operation {
        let fields = match &self.lone_parameter {
            Some(name) => vec![(name.as_str(), &self.request_type)],
            None => self.request_type.fields().unwrap_or_default(),
        };
        let parameters = fields.into_iter().map(|(name, field)| Parameter {
            name: name.into(),
            type_name: field.to_string(),
            shape: field.shape(tokens),
            is_optional: field.is_optional(),
        });
        Operation { parameters: parameters.collect(), ..self.operation.clone() }
    }

    fn domain(&self, spec: &Spec<S>, state: &S) -> Result<Vec<Json>, Fault> {
        self.requests(state)?.iter().map(|request| self.written(spec, request)).collect()
    }

    fn expand(
        &self,
        spec: &Spec<S>,
        operation: OperationId,
        state: &S,
        expander: &mut SpecExpander<S>,
        out: &mut Successors,
    ) -> Result<(), Fault> {
        let varying;
        let (requests, written) = match &self.domain {
            Domain::Constant(requests, written) => {
                let written = written.get_or_init(|| self.domain(spec, state));
                (&requests[..], written.as_deref().map_err(Fault::clone)?)
            }
            _ => {
                varying = self.requests(state)?;
                (&varying[..], &[][..])
            }
        };
        for (index, request) in requests.iter().enumerate() {
            if !expander.add_plain_call(operation, || (self.body)(request, state), out) {
                let known = written.get(index);
                let json = || known.cloned().map_or_else(|| self.written(spec, request), Ok);
                expander.add_call(operation, state, &|| (self.body)(request, state), &json, out);
            }
        }
        Ok(())
    }

    fn run(&self, spec: &Spec<S>, state: &S, arguments: &Json, emit: Emit<S>) {
        match self.request(arguments, |json| data::from_json(json, spec.signature())) {
            Ok(request) => scene::each_branch(|| (self.body)(&request, state), emit),
            Err(error) => emit(Err(Fault::error(format!("bad request: {error}"))), None),
        }
    }

    fn canonical(
        &self,
        spec: &Spec<S>,
        arguments: &Json,
        token: &mut dyn FnMut(TokenType, &Json) -> Json,
    ) -> Result<Json, BadValue> {
        let signature = spec.signature();
        let (replace, others) = (RefCell::new(token), RefCell::new(Vec::new()));
        let rank = |name: &str, found: &Json| {
            let of = data::token_type(&spec.token_names, name)?;
            let replacement = replace.borrow_mut()(of, found);
            let token =
                replacement.token_label().and_then(|label| signature.token_from_label(label));
            if let Some(token) = token.filter(|it| it.of == of && it.rank < FIRST_PLACEHOLDER) {
                return Ok(token.rank);
            }
            others.borrow_mut().push(replacement);
            Ok(FIRST_PLACEHOLDER + others.borrow().len() as i32 - 1)
        };
        let request = self.request(arguments, |json| data::from_json_with(json, &rank))?;
        let written =
            |token: Token| match usize::try_from(token.rank.saturating_sub(FIRST_PLACEHOLDER)) {
                Ok(index) => others.borrow().get(index).cloned().unwrap_or_default(),
                Err(_) => signature.token_to_json(token),
            };
        let tree = data::to_pattern(&request, &spec.token_names)?;
        Ok(self.arguments(data::tree_to_json(tree, &written)))
    }

    fn partition(&self, spec: &Spec<S>, arguments: &Json) -> Option<Json> {
        let key = self.key.as_ref()?;
        let request =
            self.request(arguments, |json| data::from_json(json, spec.signature())).ok()?;
        scene::pure(|| key(&request)).ok()
    }
}
