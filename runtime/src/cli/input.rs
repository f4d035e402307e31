//! Reading and baking the scene that a subcommand works on, with a sign of progress.

use std::io::{IsTerminal, Write, stderr};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::entity_scene::EntityScene;
use kiln_ecs_core::world::World;
use kiln_ecs_scene::Scene;

use super::{Console, Stop, Tools};
use crate::baking::{Bake, BakeOptions, Pass};

pub(super) enum Input {
    /// A scene file, after its first pass.
    Authored(Box<Bake>),
    /// A baked file, with the world that it was loaded into.
    Baked(Box<(EntityScene, World)>),
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

pub(super) fn is_baked(path: Option<&PathBuf>) -> bool {
    path.is_some_and(|path| has_extension(path, &["entities"]))
}

impl Tools {
    /// Reads a scene, without running a pass.
    pub(super) fn prepare(&self, path: Option<PathBuf>, options: BakeOptions) -> Result<Bake, Stop> {
        let scene = match (path, self.default_scene) {
            (Some(path), _) => with_progress("reading", || Scene::open(path, &self.selection)),
            (None, Some(open)) => open(&self.selection),
            (None, None) => return Err(Stop::Usage("name a scene file")),
        };
        Ok(Bake::new(scene, options)?)
    }

    pub(super) fn open(
        &self,
        path: Option<PathBuf>,
        options: BakeOptions,
        console: &mut Console,
    ) -> Result<Input, Stop> {
        if let Some(path) = path.as_ref().filter(|path| is_baked(Some(path))) {
            let mut world = World::with_selection(self.selection.clone());
            let scene = with_progress("loading", || {
                EntityScene::read(path).and_then(|scene| scene.load(&mut world).map(|_| scene))
            })?;
            return Ok(Input::Baked(Box::new((scene, world))));
        }
        let mut bake = self.prepare(path, options)?;
        pass(&mut bake, console)?;
        Ok(Input::Authored(Box::new(bake)))
    }
}

/// Runs a pass, and shows its warnings.
pub(super) fn pass(bake: &mut Bake, console: &mut Console) -> Result<Pass> {
    with_progress("baking", || bake.pass())
        .inspect(|pass| pass.warnings.iter().for_each(|warning| console.tell(warning)))
}

impl Input {
    /// The entities that a game would get.
    pub(super) fn into_output(self) -> Result<World> {
        match self {
            Self::Authored(bake) => with_progress("filtering", || bake.output()),
            Self::Baked(baked) => Ok(baked.1),
        }
    }
}

/// Runs `work`. On a terminal, a line counts the seconds once the work has taken a second.
pub(super) fn with_progress<R>(activity: &str, work: impl FnOnce() -> R) -> R {
    if !stderr().is_terminal() {
        return work();
    }
    thread::scope(|scope| {
        let (_working, finished) = channel::<()>();
        let count = move || {
            let mut line = String::new();
            let mut seconds = 0;
            while finished.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                seconds += 1;
                line = format!("{activity}... {seconds} s");
                write!(stderr(), "\r{line}").ok();
            }
            if !line.is_empty() {
                write!(stderr(), "\r{:1$}\r", "", line.len()).ok();
            }
        };
        // If no thread can be started, the work runs without the line.
        thread::Builder::new().spawn_scoped(scope, count).ok();
        work()
    })
}
