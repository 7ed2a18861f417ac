//! `statewalk init`.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{CliError, Context};
use crate::json;
use crate::limits::Verdict;
use crate::value::Json;

const FILES: [(&str, &str); 2] = [
    ("counters.contract", include_str!("starter/counters.contract")),
    ("target.toml", include_str!("starter/target.toml")),
];

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// The folder, which is made if need be
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Verdict, CliError> {
    let paths = FILES.map(|(name, _)| args.folder.join(name));
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(CliError::in_file(taken, "this already exists, so nothing was written"));
    }
    std::fs::create_dir_all(&args.folder)
        .map_err(|cause| CliError::in_file(&args.folder, cause))?;
    let program = program();
    // A JSON string is also a TOML string.
    let start = format!("start = [{}", Json::from(program.as_str()));
    for (path, (_, text)) in paths.iter().zip(FILES) {
        let text = text.replace(r#"start = ["statewalk""#, &start);
        write_new(&args.folder, path, &text).map_err(|cause| CliError::in_file(path, cause))?;
    }

    let paths = paths.map(|path| path.strip_prefix(".").unwrap_or(&path).display().to_string());
    let [contract, target] = paths.each_ref().map(|path| shell_words::quote(path));
    let program = shell_words::quote(&program);
    let next = [
        (
            "Check the contract, and open the report.html that this writes",
            format!("{program} explore {contract}"),
        ),
        (
            "Make one call, to see what goes over the wire",
            format!(
                "{program} call {contract} Increment '{{\"name\": \"likes\"}}' --target {target}"
            ),
        ),
        (
            "Test the service that the target starts: a fake, until you name your own",
            format!("{program} test {contract} --target {target}"),
        ),
    ];
    let advice = next.iter().map(|(why, command)| format!("\n{why}:\n  {command}\n"));
    context.print(
        || format!("Wrote {}\nWrote {}\n{}", paths[0], paths[1], advice.collect::<String>()),
        || json!({ "files": paths, "next": next.each_ref().map(|(_, command)| command) }),
    )?;
    Ok(Verdict::Holds)
}

/// How to run statewalk: by name if it is installed, and otherwise by this program's path.
fn program() -> String {
    let file = format!("statewalk{}", env::consts::EXE_SUFFIX);
    let path = env::var_os("PATH").unwrap_or_default();
    let is_installed = env::split_paths(&path).any(|folder| folder.join(&file).is_file());
    // A Rust contract's program has another name, and reads no contract files.
    let this = env::current_exe().ok().filter(|this| !is_installed && this.ends_with(&file));
    this.map_or("statewalk".into(), |this| this.display().to_string())
}

/// Writes a file whole, and never over another, even one that appears meanwhile.
fn write_new(folder: &Path, path: &Path, text: &str) -> std::io::Result<()> {
    let mut file =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    file.persist_noclobber(path)?;
    Ok(())
}
