//! Passing the game from one program to the next.
//!
//! The process replaces itself with `exec`, so it keeps its id and its terminal, and leaves no other process behind.
//! The saved game waits in a folder beside the program, with a hard link to the last program that worked. A new program
//! that cannot resume the game starts that last program again. If the new program crashes, the folder stays, and the
//! next start with the same arguments finds it.

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::selection::Selection;
use kiln_ecs_core::entity_scene::SavedWorld;

use super::sources::modified;
use crate::app::{App, RELOAD_PROCESS, inherited_state};

// The environment variables through which a program informs its successor.
const PROGRAM: &str = "KILN_RELOAD_PROGRAM";
const FOLDER: &str = "KILN_RELOAD_FOLDER";
const BUILT_AT: &str = "KILN_RELOAD_BUILT_AT";
const REFUSAL: &str = "KILN_RELOAD_REFUSAL";

const GAME_FILE: &str = "game.save";
const LAST_PROGRAM_FILE: &str = "last-program";
const LOCK_FILE: &str = "lock";

/// The working directory that the process started in. The next program starts there too, wherever this one has gone.
static START_FOLDER: OnceLock<PathBuf> = OnceLock::new();

// SAFETY: this runs before `main`, and only asks the system for a path and stores it, which needs nothing set up.
ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn record_start_folder() {
        if let Ok(folder) = env::current_dir() {
            START_FOLDER.get_or_init(|| folder);
        }
    }
}

pub(super) struct Handover {
    /// Where Cargo puts the program. The running program may be the last program instead.
    program: PathBuf,
    folder: PathBuf,
    built_at: SystemTime,
    /// Tells other instances of the game that the folder is in use.
    _lock: File,
}

fn lock(folder: &Path) -> Option<File> {
    File::create(folder.join(LOCK_FILE)).ok().filter(|file| file.try_lock().is_ok())
}

/// The folder of a crashed game that was started the same way, or else a new folder. Removes unused, empty folders.
fn choose_folder(program: &Path) -> PathBuf {
    let start = format!("{:?}", (program, START_FOLDER.get(), env::args_os().skip(1).collect::<Vec<_>>()));
    let all = program.with_file_name("kiln-reload");
    let prefix = format!("{:016x}-", xxhash_rust::xxh3::xxh3_64(start.as_bytes()));
    let mut chosen = all.join(format!("{prefix}{}", std::process::id()));
    for folder in fs::read_dir(&all).into_iter().flatten().flatten() {
        let Some(_unused) = lock(&folder.path()) else { continue };
        if !folder.path().join(GAME_FILE).exists() {
            fs::remove_dir_all(folder.path()).ok();
        } else if folder.file_name().to_string_lossy().starts_with(&prefix) {
            chosen = folder.path();
        }
    }
    chosen
}

impl Handover {
    pub(super) fn open() -> Result<Self> {
        let program = inherited_state(PROGRAM).map_or_else(env::current_exe, |path| Ok(path.into()))?;
        let folder = inherited_state(FOLDER).map_or_else(|| choose_folder(&program), PathBuf::from);
        let nanoseconds = inherited_state(BUILT_AT).and_then(|text| text.to_str()?.parse().ok());
        let built_at = match nanoseconds {
            Some(nanoseconds) => SystemTime::UNIX_EPOCH + Duration::from_nanos(nanoseconds),
            None => modified(&program).unwrap_or_else(SystemTime::now),
        };
        let Some(lock) = fs::create_dir_all(&folder).ok().and_then(|()| lock(&folder)) else {
            let error =
                Error::new(ErrorKind::Setup, format!("cannot keep the game in `{}`", folder.display()));
            return Err(error.with_help("start the program with `cargo run`, and use `reload_code!` once"));
        };
        Ok(Self { program, folder, built_at, _lock: lock })
    }

    pub(super) fn program(&self) -> &Path {
        &self.program
    }

    /// When the build of the newest program began.
    pub(super) fn built_at(&self) -> SystemTime {
        self.built_at
    }

    /// Why the newest program could not run the game, if this is the last program, started in its place.
    pub(super) fn refusal(&self) -> Option<String> {
        inherited_state(REFUSAL).map(|reason| reason.to_string_lossy().into_owned())
    }

    pub(super) fn waiting_game(&self) -> Option<Result<SavedWorld>> {
        let file = self.folder.join(GAME_FILE);
        file.exists().then(|| SavedWorld::read(file))
    }

    pub(super) fn forget_game(&self) {
        fs::remove_file(self.folder.join(GAME_FILE)).ok();
    }

    /// Keeps the running program as the one to fall back on. Cargo writes a new file, which leaves the hard link
    /// intact.
    pub(super) fn keep_program(&self) {
        let last = self.folder.join(LAST_PROGRAM_FILE);
        if self.refusal().is_none() {
            fs::remove_file(&last).ok();
            fs::hard_link(&self.program, &last).or_else(|_| fs::copy(&self.program, &last).map(drop)).ok();
        }
    }

    /// Writes the game for the next program to resume.
    pub(super) fn keep_game(&self, game: &SavedWorld) -> Result<()> {
        fs::write(self.folder.join(GAME_FILE), game.as_bytes()).map_err(|error| {
            self.forget_game();
            Error::new(ErrorKind::Io, format!("cannot keep the game in `{}`: {error}", self.folder.display()))
        })
    }

    /// Ends `app` and becomes the newest program, or failing that the last one. Returns only if neither starts.
    pub(super) fn restart(&self, app: &mut App, built_at: SystemTime) -> Error {
        let [mut newest, mut last] = [&self.program, &self.folder.join(LAST_PROGRAM_FILE)]
            .map(|program| self.command(app, program, built_at));
        shut_down(app);
        let error = become_program(newest.env_remove(REFUSAL));
        become_program(last.env(REFUSAL, error.to_string()));
        error
    }

    /// Becomes the last program, because this program cannot resume the game. Returns only if that is not possible.
    pub(super) fn give_back(&self, app: &mut App, reason: Error) -> Error {
        let last = self.folder.join(LAST_PROGRAM_FILE);
        if self.refusal().is_none() && last.exists() {
            let mut command = self.command(app, &last, self.built_at);
            shut_down(app);
            become_program(command.env(REFUSAL, reason.to_string()));
        }
        let file = self.folder.join(GAME_FILE);
        reason.with_help(format!(
            "the game is kept for the next start; to begin anew, delete `{}`",
            file.display()
        ))
    }

    fn command(&self, app: &App, program: &Path, built_at: SystemTime) -> Command {
        let nanoseconds = built_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
        let mut command = Command::new(program);
        command.args(env::args_os().skip(1)).env(RELOAD_PROCESS, std::process::id().to_string());
        command.env(PROGRAM, &self.program).env(FOLDER, &self.folder).env(BUILT_AT, nanoseconds.to_string());
        command.envs(&app.reload_state);
        if let Some(folder) = START_FOLDER.get().filter(|folder| folder.is_dir()) {
            command.current_dir(folder);
        }
        command
    }
}

/// Runs the destroy hooks and drops the world, which `exec` would not do. An empty app is left in its place.
fn shut_down(app: &mut App) {
    let outcome =
        App::with_selection(Selection::none()).and_then(|empty| std::mem::replace(app, empty).exit());
    if let Err(error) = outcome {
        tell(error);
    }
}

/// Prints a message for the developer.
pub(super) fn tell(message: impl std::fmt::Display) {
    writeln!(std::io::stderr(), "kiln: {message}").ok();
}

fn become_program(command: &mut Command) -> Error {
    std::io::stdout().flush().ok();
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(command);
    #[cfg(not(unix))]
    let error = std::io::Error::from(std::io::ErrorKind::Unsupported);
    Error::new(ErrorKind::Io, format!("cannot start `{}`: {error}", command.get_program().display()))
}
