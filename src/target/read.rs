//! Reads a target file's settings, and checks them against the contract.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use toml::de::{DeTable, DeValue};

use super::node::{Node, Read, Source, hint};
use super::read_route::{ROUTE_KEYS, view};
use super::route::Fields;
use super::template::{Form, Part, Template};
use super::variables::{is_port, names_credential};
use super::{Binding, Command, FIXTURE_VARIABLE, Http, Probe, ResetBy, Target, Transport};
use super::{VariableUse, View};
use crate::model::{Operation, OperationId, Parameter, Signature};
use crate::value::Text;

const SHARED_KEYS: &[&str] = &[
    "start",
    "env",
    "ready",
    "reset",
    "fixture",
    "timeout",
    "start_timeout",
    "max_response_bytes",
    "operations",
];
const HTTP_KEYS: &[&str] = &["base_url", "headers", "lost", "response", "statuses", "ca_file"];

pub(super) fn target(path: &Path, text: &str, signature: &Signature) -> Read<Target> {
    let source = Source { file: &path.display().to_string(), text };
    let table = DeTable::parse(text)
        .map_err(|error| source.error(error.span().map_or(0, |s| s.start), error.message()))?;
    let table = DeValue::Table(table.into_inner());
    let root = Node::root(&source, &table);
    root.allow(&["http", "process"])?;
    let section = match root.fields()?[..] {
        [section] => section,
        [] => return Err(root.error("a target needs an `[http]` or a `[process]` section")),
        [_, second, ..] => {
            return Err(second.error("a target has `[http]` or `[process]`, not both"));
        }
    };
    let is_http = section.key == "http";
    section.allow(&[SHARED_KEYS, if is_http { HTTP_KEYS } else { &["command"] }].concat())?;

    let mut reader = Reader { is_http, ..Reader::default() };
    let transport = match is_http {
        true => Transport::Http(reader.http(section)?),
        false => Transport::Process(reader.command(section.require("command")?)?),
    };
    let mut address_has_run = reader.has_run;
    let env = section.read("env", |node| reader.fields(node))?.unwrap_or_default();
    address_has_run |= std::mem::take(&mut reader.has_run) && !is_http;
    let mut reset = section.read("reset", |node| reader.reset(node))?;
    let reset_has_run = reader.has_run;
    let start = section.read("start", |node| reader.command(node))?;
    let mut ready = section.read("ready", |node| reader.probe(node))?;
    reader.has_run = false;
    reader.shared_headers = section
        .read("headers", |node| reader.headers_for_any_operation(node, signature))?
        .unwrap_or_default();
    let operations = reader.operations(section, signature)?;
    reader.share_headers(&mut ready, &mut reset);

    let is_started = start.is_some() || !is_http;
    let takes_fixture = section.read("fixture", Node::boolean)?.unwrap_or(false)
        || reader.uses.contains_key(FIXTURE_VARIABLE);
    if takes_fixture && !is_started {
        let node = section.get("fixture").unwrap_or(section);
        return Err(node.error("a fixture can be given only to a service that has `start`"));
    }
    if matches!(reset, Some(ResetBy::Restart)) && !is_started {
        return Err(section.require("reset")?.error("`reset = \"restart\"` needs `start`"));
    }
    let resets_everything = !matches!(reset, None | Some(ResetBy::Nothing)) && !reset_has_run;
    let has_namespaces = (address_has_run || (is_http && reader.has_run)) && !resets_everything;
    let has_own_address = match &transport {
        Transport::Http(http) => http.base_url.variables().any(|name| is_port(name)),
        Transport::Process(_) => reader.uses.keys().any(|name| is_port(name) || name == "TMP"),
    };
    let seconds = |key, default| -> Read<Duration> {
        Ok(section.read(key, Node::duration)?.unwrap_or(Duration::from_secs(default)))
    };
    let max_response = section.read("max_response_bytes", |node| node.whole_number(1..=1 << 32))?;
    let folder = std::path::absolute(path).map_err(|error| root.error(error.to_string()))?;
    Ok(Target {
        file: source.file.to_owned(),
        folder: folder.parent().unwrap_or(&folder).to_owned(),
        has_instances: match start {
            Some(_) => has_own_address,
            None => matches!(reset, Some(ResetBy::Restart)),
        },
        timeout: seconds("timeout", 10)?,
        start_timeout: seconds("start_timeout", if is_started { 30 } else { 3 })?,
        max_response: max_response.unwrap_or(16 << 20) as u64,
        uses: reader.uses,
        transport,
        operations,
        start,
        env,
        ready,
        reset,
        takes_fixture,
        has_namespaces,
    })
}

/// What has been learned from the file so far.
#[derive(Default)]
pub(super) struct Reader {
    is_http: bool,
    /// The parameters that a template may name here.
    pub parameters: Vec<Parameter>,
    /// Those of them that some template has named.
    pub placed: BTreeSet<Text>,
    pub shared_headers: Fields,
    has_run: bool,
    uses: BTreeMap<Text, VariableUse>,
}

impl Reader {
    /// Reads `text`, which is at `node`. An unknown placeholder is an error if `is_strict`.
    fn parse(&mut self, node: Node, text: &str, is_strict: bool) -> Read<Template> {
        let names = || self.parameters.iter().map(|parameter| parameter.name.as_str());
        let template = Template::parse(text, |hole| match hole.name.as_str() {
            name if names().any(|known| known == name) => Ok(Some(Part::Parameter(hole))),
            "run" if hole.form == Form::Plain => Ok(Some(Part::Run)),
            _ if !is_strict => Ok(None),
            name => Err(format!("there is no parameter `{name}` here{}", hint(name, names()))),
        });
        let template = template.map_err(|message| node.error(message))?;
        self.has_run |= template.has_run();
        self.placed.extend(template.placeholders().map(|hole| hole.name.clone()));
        for part in &template.parts {
            if let Part::Variable { name, default } = part {
                let used = self.uses.entry(name.clone()).or_default();
                used.is_credential |= names_credential(name) || names_credential(node.key);
                if default.is_none() && used.if_unset.is_none() {
                    let message = format!("the environment variable `{name}` is not set");
                    used.if_unset = Some(node.error(message));
                }
            }
        }
        Ok(template)
    }

    pub fn template(&mut self, node: Node, text: &str) -> Read<Template> {
        self.parse(node, text, true)
    }

    /// A table of templates.
    pub fn fields(&mut self, table: Node) -> Read<Fields> {
        let fields = table.fields()?.into_iter();
        fields.map(|node| Ok((node.key.into(), self.template(node, &node.scalar()?)?))).collect()
    }

    fn command(&mut self, node: Node) -> Read<Command> {
        let words = node.items().ok().filter(|words| !words.is_empty()).ok_or_else(|| {
            node.expected("an array of a program and its arguments, such as [\"node\", \"app.js\"]")
        })?;
        // Scripts are full of braces, so those that name nothing are left alone.
        words.into_iter().map(|word| self.parse(word, &word.scalar()?, false)).collect()
    }

    fn http(&mut self, section: Node) -> Read<Http> {
        let node = section.require("base_url")?;
        let url = node.string()?;
        if !["http://", "https://", "${"].iter().any(|start| url.starts_with(start)) {
            return Err(node.expected("a URL that starts with `http://` or `https://`"));
        }
        if url.contains(['?', '#']) {
            return Err(node.expected("a URL without a query or fragment"));
        }
        let statuses =
            |node: Node| node.items()?.iter().map(|item| item.whole_number(100..=999)).collect();
        Ok(Http {
            base_url: self.template(node, url)?,
            lost: section.read("lost", statuses)?.unwrap_or_default(),
            ca_file: section.read("ca_file", |node| self.template(node, node.string()?))?,
        })
    }

    fn probe(&mut self, node: Node) -> Read<Probe> {
        if node.value.is_array() || !self.is_http {
            return Ok(Probe::Command(self.command(node)?));
        }
        Ok(Probe::Request(self.route(node, ROUTE_KEYS)?.into()))
    }

    fn reset(&mut self, node: Node) -> Read<ResetBy> {
        Ok(match (node.value.as_str(), node.get("requests")) {
            (Some("restart"), _) => ResetBy::Restart,
            (Some("none"), _) => ResetBy::Nothing,
            _ if node.value.is_array() || !self.is_http => ResetBy::Command(self.command(node)?),
            (_, Some(requests)) => {
                node.allow(&["requests"])?;
                let routes = requests.items()?.into_iter().map(|item| self.route(item, ROUTE_KEYS));
                ResetBy::Requests(routes.collect::<Read<_>>()?)
            }
            (_, None) => ResetBy::Requests(vec![self.route(node, ROUTE_KEYS)?]),
        })
    }

    /// The headers of the whole target, which may name a parameter of any operation.
    fn headers_for_any_operation(&mut self, node: Node, signature: &Signature) -> Read<Fields> {
        self.parameters =
            callable(signature).flat_map(|operation| operation.parameters.clone()).collect();
        let headers = self.headers(node);
        self.parameters.clear();
        headers
    }

    /// `ready` and `reset` are read before the shared headers, to see whether they have `{run}`.
    fn share_headers(&mut self, ready: &mut Option<Probe>, reset: &mut Option<ResetBy>) {
        self.parameters.clear();
        if let Some(Probe::Request(route)) = ready {
            route.shared_headers = self.headers_beside(&route.headers);
        }
        if let Some(ResetBy::Requests(routes)) = reset {
            for route in routes {
                route.shared_headers = self.headers_beside(&route.headers);
            }
        }
    }

    fn operations(
        &mut self,
        section: Node,
        signature: &Signature,
    ) -> Read<BTreeMap<Text, Binding>> {
        let shared_view = view(section, &View::default())?;
        let mut bindings = BTreeMap::new();
        for node in section.read("operations", Node::fields)?.unwrap_or_default() {
            let id = find_operation(signature, node.key).map_err(|message| node.error(message))?;
            let operation = signature.operation(id);
            bindings.insert(operation.name.clone(), self.binding(node, operation, &shared_view)?);
        }
        let names = callable(signature).map(|operation| operation.name.as_str());
        let unbound: Vec<_> = names.filter(|name| !bindings.contains_key(*name)).collect();
        if self.is_http && !unbound.is_empty() {
            let message = format!("`[http.operations]` does not bind `{}`", unbound.join("`, `"));
            return Err(section.get("operations").unwrap_or(section).error(message));
        }
        Ok(bindings)
    }

    fn binding(&mut self, node: Node, operation: &Operation, shared_view: &View) -> Read<Binding> {
        self.parameters = operation.parameters.clone();
        self.placed.clear();
        let status = node.read("status", |node| node.whole_number(100..=999))?.unwrap_or(200);
        let binding = if node.value.is_array() {
            Binding::Command { command: self.command(node)?, status }
        } else if let Some(command) = node.get("command") {
            node.allow(&["command", "status"])?;
            Binding::Command { command: self.command(command)?, status }
        } else if let Some(time) = node.get("wait") {
            node.allow(&["wait", "status"])?;
            let template = self.template(time, &time.scalar()?)?;
            if let [Part::Text(_)] | [] = template.parts[..] {
                time.duration()?;
            }
            Binding::Wait { time: template, status }
        } else if self.is_http {
            let keys = [ROUTE_KEYS, &["response", "statuses", "command", "wait"]].concat();
            Binding::Request(self.route(node, &keys)?.into(), view(node, shared_view)?)
        } else {
            return Err(node.expected("`{ command = [...] }` or `{ wait = \"...\" }`"));
        };
        match self.unplaced().next() {
            None => Ok(binding),
            Some(name) => Err(node.error(format!(
                "the parameter `{name}` of `{}` goes nowhere; write `{{{name}}}` where it belongs",
                operation.name
            ))),
        }
    }

    /// The parameters that no template has named.
    pub fn unplaced(&self) -> impl Iterator<Item = &Text> {
        let names = self.parameters.iter().map(|parameter| &parameter.name);
        names.filter(|name| !self.placed.contains(*name))
    }
}

fn callable(signature: &Signature) -> impl Iterator<Item = &Operation> {
    signature.operations.iter().filter(|operation| !operation.is_action)
}

/// The operation that a client calls by this name, or why there is none.
pub(crate) fn find_operation(signature: &Signature, name: &str) -> Result<OperationId, String> {
    match signature.find_operation(name) {
        Some(id) if !signature.operation(id).is_action => Ok(id),
        Some(_) => Err(format!("`{name}` is an action, which the system takes by itself")),
        None => {
            let hint = hint(name, callable(signature).map(|operation| operation.name.as_str()));
            Err(format!("the contract has no operation `{name}`{hint}"))
        }
    }
}
