//! `statewalk graph`.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::coverage::add_file;
use super::{CliError, Context};
use crate::check::check_graph;
use crate::coverage::{Coverage, Reach};
use crate::graph::{Lens, Picture, PictureError, StateGraph, StateId, Topology};
use crate::limits::Verdict;
use crate::model::{Expression, Model};
use crate::report;
use crate::report::style::{counted, word};
use crate::value::Json;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// The file to write; its extension picks the format [default: out/<model>/graph.dot]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The format, whatever the file's extension
    #[arg(long)]
    format: Option<Format>,
    /// Merge the states that agree on this expression
    #[arg(long, value_name = "EXPR")]
    view: Option<String>,
    /// Keep only what is near a state's number, the states that meet a condition, or a scenario or trace file
    #[arg(long, value_name = "STATE|EXPR|FILE")]
    around: Option<String>,
    /// How many steps near is, in either direction
    #[arg(long, value_name = "N", default_value_t = 1, requires = "around")]
    radius: u32,
    /// Colour what these suites, scenarios or traces cover
    #[arg(long, value_name = "FILE", num_args = 1..)]
    coverage: Vec<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Dot,
    Json,
    Svg,
}

pub(super) fn run<M: Model>(
    model: &M,
    args: &Args,
    context: &Context,
) -> Result<Verdict, CliError> {
    let path = args.output.clone().unwrap_or_else(|| context.out_dir().join("graph.dot"));
    let by_extension = || clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok();
    let format = args.format.or_else(by_extension).ok_or_else(|| {
        CliError::in_file(
            &path,
            "the name must end in .dot, .json or .svg, unless --format is given",
        )
    })?;
    let view = args
        .view
        .as_deref()
        .map(|source| compile(model, "--view", source).map(|view| (source, view)));
    let view = view.transpose()?;
    let (graph, report) = context.searching(|options| {
        let graph = StateGraph::build(model, options);
        let report = check_graph(model, &graph, options);
        (graph, report)
    });
    let around =
        args.around.as_deref().map(|place| centre(model, &graph, place, context)).transpose()?;
    let covered =
        (!args.coverage.is_empty()).then(|| cover(model, &graph, &args.coverage, context));
    let (summary, traces) = covered
        .transpose()?
        .map(|(coverage, verdict)| (coverage.summary_with_gaps(0), verdict))
        .unzip();
    let mut lens = Lens {
        coverage: summary.as_ref().map(|summary| summary as _),
        view,
        around: around.map(|centre| (centre, args.radius)),
        ..Lens::default()
    };
    let is_whole = lens.view.is_none() && lens.around.is_none() && lens.coverage.is_none();
    if let Format::Svg = format {
        lens.most_nodes = Picture::MOST_SVG_NODES;
    }

    let picture = || Picture::new(model, &graph, &lens, &context.limits);
    let written = match format {
        Format::Dot if is_whole => Ok(context.write_file(&path, |out| graph.write_dot(model, out))),
        Format::Json if is_whole => {
            Ok(context.write_file(&path, |out| graph.write_json(model, out)))
        }
        Format::Dot => {
            picture().map(|picture| context.write_file(&path, |out| picture.write_dot(out)))
        }
        Format::Json => {
            picture().map(|picture| context.write_file(&path, |out| picture.write_json(out)))
        }
        Format::Svg => picture()
            .and_then(|picture| picture.to_svg())
            .map(|svg| context.write_file(&path, |out| out.write_all(svg.as_bytes()))),
    };
    let (wrote, drawn) = match written {
        Ok(written) => written.map(|()| (format!("Wrote {}", path.display()), Verdict::Holds))?,
        Err(error @ PictureError::Stopped(_)) => {
            (format!("Wrote nothing: {error}."), Verdict::Inconclusive)
        }
        Err(error) => return Err(refusal(&error, &graph)),
    };
    let traces = traces.unwrap_or(Verdict::Holds);
    let verdict = report.verdict().max(drawn).max(traces);
    let caveat = match traces {
        Verdict::Holds => String::new(),
        _ => format!("A file in --coverage is {}, so it counts only in part.\n", word(traces)),
    };
    let signature = model.signature();
    context.print(
        || format!("{}\n{caveat}{wrote}\n", report::check::text(signature, &report)),
        || {
            let mut json = report::check::json(signature, &report);
            json.insert("verdict", crate::json!(verdict));
            json
        },
    )?;
    Ok(verdict)
}

fn compile<'m, M: Model>(
    model: &'m M,
    flag: &str,
    source: &str,
) -> Result<Expression<'m, M::State>, CliError> {
    model.expression(source).map_err(|message| CliError::new(format!("in {flag}: {message}")))
}

/// What some files cover, and the worst verdict on a trace in them.
fn cover<'g, M: Model>(
    model: &'g M,
    graph: &'g StateGraph<M::State>,
    files: &[PathBuf],
    context: &Context,
) -> Result<(Coverage<'g>, Verdict), CliError> {
    let (mut coverage, mut problems) =
        (Coverage::new(model, graph).with_limits(&context.limits), Vec::new());
    for path in files {
        add_file(&mut coverage, model, path, &mut problems, context)?;
    }
    problems.iter().for_each(|problem| context.remark(&problem.message));
    Ok((
        coverage,
        problems.iter().map(|problem| problem.verdict).fold(Verdict::Holds, Verdict::max),
    ))
}

/// The states that `--around` names.
fn centre<M: Model>(
    model: &M,
    graph: &StateGraph<M::State>,
    place: &str,
    context: &Context,
) -> Result<Vec<StateId>, CliError> {
    let states: Vec<_> = if let Ok(number) = place.trim_start_matches('#').parse::<usize>() {
        graph.states().nth(number).into_iter().collect()
    } else if Path::new(place).exists() || place.ends_with(".json") || place.ends_with(".jsonl") {
        let (coverage, _) = cover(model, graph, &[place.into()], context)?;
        graph.states().filter(|&id| coverage.state(id) != Reach::Missed).collect()
    } else {
        let condition = compile(model, "--around", place)?;
        let meets = |id: StateId| match condition(&graph.state(id)) {
            Ok(Json::Bool(holds)) => holds.then_some(Ok(id)),
            Ok(other) => Some(Err(format!("this is {}, and not true or false", other.kind()))),
            Err(fault) => Some(Err(format!("{fault}, in state {}", id.0))),
        };
        let ids = (0..graph.state_count() as u32).into_par_iter().map(StateId);
        let found: Vec<_> = ids.filter_map(meets).collect();
        found
            .into_iter()
            .collect::<Result<_, _>>()
            .map_err(|message| CliError::new(format!("in --around: {message}")))?
    };
    if states.is_empty() {
        let all = counted(graph.state_count() as u64, "state");
        return Err(CliError::new(format!(
            "--around {place} names none of the graph's {all}, which are numbered from 0"
        )));
    }
    Ok(states)
}

fn refusal(error: &PictureError, graph: &Topology) -> CliError {
    let PictureError::TooLarge(..) = error else {
        return CliError::new(format!("in --view: {error}"));
    };
    CliError::new(format!(
        "the graph is too large to draw: it has {}, and {error}. To draw less:
  --view EXPR         merges the states that agree on an expression
  --around STATE      keeps what is near a state's number, a condition, or a scenario or trace file
  --depth D, --set    explore a smaller graph
--coverage FILE... colours any of these by what scenarios or traces cover.
A .dot or .json file takes the whole graph, and `statewalk explore` writes a report to browse it in.",
        counted(graph.state_count() as u64, "state"),
    ))
}
