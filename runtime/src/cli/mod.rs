//! The `bake`, `inspect`, `check`, `diff`, `systems`, `replay` and `schema` subcommands, for a program's own types.
//!
//! ```no_run
//! kiln_ecs::cli::Tools::new().exit_if_requested();
//! // No subcommand was given, so the game starts.
//! ```
//!
//! # The JSON of `inspect --json`
//!
//! Each entity is an object with `name`, `entity`, `components` by short name, and `disabled`. Vectors and matrices are
//! arrays, a matrix by column. A reference is its target's `entity`, and a blob is its content. A map is an array of
//! pairs. A number that is not finite, and an opaque value, are `null`.
//!
//! On a terminal, work that takes over a second shows its progress.

mod arguments;
mod blame;
mod commands;
mod input;
mod systems;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};

use arguments::Arguments;
use clap::{CommandFactory, Parser};
use kiln_ecs_base::diagnostic::Error;
use kiln_ecs_base::selection::Selection;
use kiln_ecs_scene::Scene;

/// The subcommands, set up for one program.
///
/// ```no_run
/// # use kiln_ecs::prelude::*;
/// kiln_ecs::cli::Tools::new().exit_if_requested();
/// // No subcommand was given, so the game starts here.
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tools {
    selection: Selection,
    default_scene: Option<fn(&Selection) -> Scene>,
}

/// How a subcommand ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The subcommand succeeded.
    Done,
    /// The input was bad, or a check failed.
    Failed,
    /// The command line was wrong.
    BadUsage,
}

impl Status {
    /// The exit status: 0, 1 or 2.
    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Failed => 1,
            Self::BadUsage => 2,
        }
    }
}

/// Why a subcommand stopped early.
enum Stop {
    Input(Error),
    Output(io::Error),
    Usage(&'static str),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Input(error)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// Where results and messages go.
struct Console<'a> {
    results: &'a mut dyn Write,
    messages: &'a mut dyn Write,
}

impl Console<'_> {
    fn tell(&mut self, message: impl std::fmt::Display) {
        // There is nowhere else to report that messages cannot be written.
        let _ = writeln!(self.messages, "{message}");
    }
}

impl Tools {
    /// Tools for every type, baker and system that is linked into the program.
    pub fn new() -> Self {
        Self { selection: Selection::all(), default_scene: None }
    }

    /// Uses only the selected types, bakers and systems.
    pub fn selection(self, selection: Selection) -> Self {
        Self { selection, ..self }
    }

    /// Sets the scene that a subcommand uses if the command line names none.
    pub fn default_scene(self, open: fn(&Selection) -> Scene) -> Self {
        Self { default_scene: Some(open), ..self }
    }

    /// A line for each subcommand, for the program's own `--help`.
    pub fn summary(&self) -> String {
        let command = Arguments::command();
        let line = |tool: &clap::Command| {
            format!("  {:9}{}\n", tool.get_name(), tool.get_about().unwrap_or_default())
        };
        command.get_subcommands().map(line).collect()
    }

    /// If the program's first argument is a subcommand, runs it and ends the process.
    pub fn exit_if_requested(&self) {
        let status = self.run(std::env::args_os(), &mut BufWriter::new(io::stdout()), &mut io::stderr());
        if let Some(status) = status {
            std::process::exit(status.code().into());
        }
    }

    /// Runs a command line, which starts with the program's name. Returns `None` if it names no subcommand.
    pub fn run(
        &self,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
        results: &mut dyn Write,
        messages: &mut dyn Write,
    ) -> Option<Status> {
        let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
        Arguments::command().find_subcommand(arguments.get(1)?)?;
        let console = &mut Console { results, messages };
        let outcome = match Arguments::try_parse_from(arguments) {
            Ok(arguments) => self.execute(arguments.tool, console),
            Err(help) if !help.use_stderr() => {
                write!(console.results, "{help}").map(|()| Status::Done).map_err(Stop::from)
            }
            Err(error) => {
                console.tell(error.to_string().trim_end());
                Ok(Status::BadUsage)
            }
        };
        let flushed = console.results.flush();
        let outcome = match outcome {
            Ok(Status::Done) => flushed.map(|()| Status::Done).map_err(Stop::from),
            other => other,
        };
        let (status, message) = match outcome {
            Ok(status) => return Some(status),
            // A reader such as `head` has closed the pipe.
            Err(Stop::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
                return Some(Status::Done);
            }
            Err(Stop::Output(error)) => (Status::Failed, format!("error: cannot write the result: {error}")),
            Err(Stop::Input(error)) => (Status::Failed, error.to_string()),
            Err(Stop::Usage(problem)) => (Status::BadUsage, format!("error: {problem}")),
        };
        console.tell(message);
        Some(status)
    }
}

impl Default for Tools {
    fn default() -> Self {
        Self::new()
    }
}
