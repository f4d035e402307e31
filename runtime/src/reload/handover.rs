//! Passing the game from one program to the next.
//!
//! The process replaces itself, so it keeps its id and its terminal, and there is none to be left over. The saved game
//! waits in a folder beside the program, with a link to the last program that ran. One that cannot take the game gives it
//! back to that. If one crashes, the folder stays, and the next start with the same arguments finds it.

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::entity_scene::SavedWorld;

use super::sources::stamp_of;
use crate::app::{App, RELOAD_PROCESS, inherited_state};

// What a program tells the next.
const PROGRAM: &str = "KILN_RELOAD_PROGRAM";
const FOLDER: &str = "KILN_RELOAD_FOLDER";
const BUILT_AT: &str = "KILN_RELOAD_BUILT_AT";
const REFUSAL: &str = "KILN_RELOAD_REFUSAL";

const GAME_FILE: &str = "game.save";
const LAST_PROGRAM_FILE: &str = "last-program";
const LOCK_FILE: &str = "lock";

pub(super) struct Handover {
    /// Where Cargo puts it. The one that runs may be the last program instead.
    program: PathBuf,
    folder: PathBuf,
    built_at: SystemTime,
    /// Tells other games that the folder is in use.
    _lock: File,
}

fn lock(folder: &Path) -> Option<File> {
    File::create(folder.join(LOCK_FILE)).ok().filter(|file| file.try_lock().is_ok())
}

/// The folder of a game that was started alike and crashed, or else a new one. Clears away those that hold no game.
fn choose_folder(program: &Path) -> PathBuf {
    let start =
        format!("{:?}", (program, env::current_dir().ok(), env::args_os().skip(1).collect::<Vec<_>>()));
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
            None => stamp_of(&program).map_or_else(SystemTime::now, |(written, _)| written),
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

    /// When the sources were as the newest program has them.
    pub(super) fn built_at(&self) -> SystemTime {
        self.built_at
    }

    /// Why the newest program has given the game back to this one, if it has.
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

    /// Makes the running program the one to go back to. Cargo writes a new file, and so leaves the link as it is.
    pub(super) fn keep_program(&self) {
        let last = self.folder.join(LAST_PROGRAM_FILE);
        if self.refusal().is_none() {
            fs::remove_file(&last).ok();
            fs::hard_link(&self.program, &last).or_else(|_| fs::copy(&self.program, &last).map(drop)).ok();
        }
    }

    /// Becomes the newest program. It returns only if it could not.
    pub(super) fn restart(&self, app: &App, game: &SavedWorld, built_at: SystemTime) -> Error {
        if let Err(error) = fs::write(self.folder.join(GAME_FILE), game.as_bytes()) {
            self.forget_game();
            return Error::new(
                ErrorKind::Io,
                format!("cannot keep the game in `{}`: {error}", self.folder.display()),
            );
        }
        let error =
            become_program(self.command(&self.program, built_at).envs(&app.reload_state).env_remove(REFUSAL));
        self.forget_game();
        error
    }

    /// Becomes the last program, because this one cannot take the game. It returns only if it could not.
    pub(super) fn give_back(&self, reason: Error) -> Error {
        if self.refusal().is_none() {
            become_program(
                self.command(&self.folder.join(LAST_PROGRAM_FILE), self.built_at)
                    .env(REFUSAL, reason.to_string()),
            );
        }
        let file = self.folder.join(GAME_FILE);
        reason.with_help(format!(
            "the game is kept for the next start; to begin anew, delete `{}`",
            file.display()
        ))
    }

    fn command(&self, program: &Path, built_at: SystemTime) -> Command {
        let nanoseconds = built_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
        let mut command = Command::new(program);
        command.args(env::args_os().skip(1)).env(RELOAD_PROCESS, std::process::id().to_string());
        command.env(PROGRAM, &self.program).env(FOLDER, &self.folder).env(BUILT_AT, nanoseconds.to_string());
        command
    }
}

fn become_program(command: &mut Command) -> Error {
    std::io::stdout().flush().ok();
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(command);
    #[cfg(not(unix))]
    let error = std::io::Error::from(std::io::ErrorKind::Unsupported);
    Error::new(ErrorKind::Io, format!("cannot start `{}`: {error}", command.get_program().display()))
}
