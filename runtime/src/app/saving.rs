//! Saving and resuming the game.

use std::any::type_name;
use std::collections::BTreeMap;
use std::fmt;

use kiln_ecs_base::diagnostic::{Diagnostic, Result};
use kiln_ecs_core::diff::Precedence;
use kiln_ecs_core::entity_scene::SavedWorld;
use kiln_ecs_core::scenes::CatchUp;

use super::App;
use super::reconnect::Reason;

/// How [`App::resume_with`] goes on from a saved game.
///
/// ```
/// use kiln_ecs::diff::Precedence;
/// use kiln_ecs::{App, ResumeOptions, Selection};
///
/// let saved = App::with_selection(Selection::none())?.save()?;
/// let mut later = App::with_selection(Selection::none())?;
/// let report = later.resume_with(&saved, &ResumeOptions::new().precedence(Precedence::Scene))?;
/// assert!(report.warnings.is_empty());
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ResumeOptions {
    precedence: Option<Precedence>,
    matches_by_order: bool,
    /// Maps a system's old path to its new path.
    renamed_systems: BTreeMap<String, String>,
}

impl ResumeOptions {
    /// The options that [`App::resume`] uses.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses which value wins where the game and an updated scene have both changed a field. By default a live scene
    /// wins, and otherwise the game.
    pub fn precedence(self, precedence: Precedence) -> Self {
        Self { precedence: Some(precedence), ..self }
    }

    /// Pairs saved scenes with this app's scenes by the order in which they were opened, where their paths differ. This
    /// suits a program that gets its scene from the command line.
    pub fn match_by_order(self, matches_by_order: bool) -> Self {
        Self { matches_by_order, ..self }
    }

    /// Gives `system` the state that was saved under `old_path`. A system that has only moved to another module is
    /// recognised without this, unless its name is ambiguous.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system]
    /// fn spawn_waves(mut wave: Local<u32>) {}
    ///
    /// let options = kiln_ecs::ResumeOptions::new().rename_system("my_game::spawner", spawn_waves);
    /// ```
    pub fn rename_system<T: 'static>(mut self, old_path: &str, _system: T) -> Self {
        self.renamed_systems.insert(old_path.to_owned(), type_name::<T>().to_owned());
        self
    }
}

/// What a restore or resume changed beyond bringing the saved state back. `Display` prints a line for each item.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # let mut app = App::with_selection(Selection::none())?;
/// # let saved = app.save()?;
/// app.resume(&saved)?;
/// print!("{}", app.resume_report());
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ResumeReport {
    /// How each scene caught up.
    pub scenes: Vec<CatchUp>,
    /// A warning for each saved value that was dropped: a field, a retired or transient type, or a system's state.
    pub warnings: Vec<Diagnostic>,
}

impl fmt::Display for ResumeReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        for CatchUp { path, outcome, .. } in &self.scenes {
            let name =
                path.as_ref().map_or_else(|| "a scene".to_owned(), |path| format!("`{}`", path.display()));
            match outcome {
                Ok(report) if report.is_unchanged() => lines.push(format!("{name} is unchanged")),
                Ok(report) => {
                    let kiln_ecs_core::diff::PatchReport { created, destroyed, edited, .. } = report.patch;
                    lines.push(format!(
                        "{name} has changed: {created} created, {destroyed} destroyed, {edited} edited"
                    ));
                    lines.extend(report.patch.pairs.iter().map(ToString::to_string));
                    lines.extend(report.patch.unplaced.iter().map(ToString::to_string));
                    lines.extend(report.patch.conflicts.iter().map(ToString::to_string));
                    lines.extend(report.patch.warnings.iter().map(ToString::to_string));
                }
                Err(error) => lines.push(format!("{name} stays as it was saved\n{error}")),
            }
        }
        lines.extend(self.warnings.iter().map(ToString::to_string));
        f.write_str(&lines.join("\n"))
    }
}

impl App {
    /// Saves the world with its open scenes and the state of the systems: their `Local`s, switches, unread events,
    /// and what their change filters have seen.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// let hero = app.world_mut().spawn(Name::new("Hero"));
    /// let saved = app.save()?;
    /// app.world_mut().despawn(hero);
    /// app.resume(&saved)?;
    /// assert!(app.world().is_alive(hero));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`SavedWorld::from_world`].
    pub fn save(&self) -> Result<SavedWorld> {
        SavedWorld::from_world(&self.world)
    }

    /// Continues a saved game, so that the same input gives the same frames as it would have then. No hook runs.
    ///
    /// Each saved scene then catches up with its file: the version that is open in this app, or else the file in the
    /// [scene folder](Self::set_scene_folder). A scene found in neither place stays as it was saved, and [the
    /// report](Self::resume_report) says so. Scenes that the saved game did not have open are closed.
    ///
    /// A system that was not in the saved game keeps its state, and sees everything as changed. A resource that was
    /// added to the program after the save is kept.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.set_scene_folder(SceneFolder::new("levels"));
    /// app.resume(&SavedWorld::read("slot1.save")?)?;
    /// println!("{}", app.resume_report());
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Which file a scene catches up with
    ///
    /// Each saved scene takes the first of these files that there is:
    ///
    /// 1. The same file, if the app has it open, with the content that the app last read. A file elsewhere counts as
    ///    the same if it has the same place in the order of opening, and the name and the content that the save knows.
    /// 2. With `ResumeOptions::match_by_order`, the app's scene that has the same place in the order of opening,
    ///    whatever its path.
    /// 3. The file on disk, if it lies in the scene folder or the program has opened it live before. A restore has to
    ///    be quick, so it reads a file only to follow it live again.
    ///
    /// A scene that has no such file, or whose file is broken, stays as it was saved. The game runs, and the scene
    /// catches up at a later resume. Until then it cannot load further sections.
    ///
    /// A save of format version 1 does not name its scenes. Open them in the same order before resuming it; each is
    /// then taken to be up to date. When the game is saved again, the save names them.
    ///
    /// # Rarer updates to a level
    ///
    /// | The update | Result |
    /// |---|---|
    /// | adds an object | It appears, if its section is loaded and the game has not despawned the object that it lies in. |
    /// | removes an object that the game has attached things to | What the game spawned goes too. Baked objects, and things that were carried there, are detached where they stand. |
    /// | moves an object into one that the game despawned | It stays where it stands, without a parent. If its section is not loaded and the game never touched it, it does not appear. |
    /// | moves a resource to another object | The resource keeps what the game did to it. |
    /// | adds a component that the game had added | That is a conflict, for the whole component. |
    /// | moves an object between a section that is loaded and one that is not | The object starts afresh, and the report says so. |
    /// | moves a prefab's file | The template and its instances live on. If the prefab changes too, its root needs an `id`. |
    /// | no longer has a template | `PatchReport::orphans` counts its instances. They go with the template, unless the game has precedence: then they stay, and no patch reaches them again. |
    ///
    /// # Updates to the program
    ///
    /// | The later program | Result |
    /// |---|---|
    /// | has a new resource, by `#[resource(default)]` or a create hook | The resource is there. A resource that the saved game had removed stays away. |
    /// | has dropped a field, or retired a type | The report names what was dropped. |
    /// | sets another fixed step or `max_delta` before its first frame | The program's value holds. |
    /// | has moved a system to another module | The system keeps its state, if its name is unambiguous. |
    /// | lacks a system that had state, or one of its `Local`s | The report warns that the state was dropped. |
    ///
    /// # Errors
    /// If the game is damaged, or does not fit the program's types. Nothing changes then.
    pub fn resume(&mut self, game: &SavedWorld) -> Result<()> {
        self.resume_with(game, &ResumeOptions::new()).map(drop)
    }

    /// As [`resume`](Self::resume), but takes options and returns the report.
    ///
    /// # Errors
    /// As for `resume`.
    pub fn resume_with(&mut self, game: &SavedWorld, options: &ResumeOptions) -> Result<&ResumeReport> {
        self.schedule.adopt(&mut self.world);
        let warnings = game.resume_with(&mut self.world, &options.renamed_systems)?;
        let &ResumeOptions { precedence, matches_by_order, .. } = options;
        self.reconnect_scenes(Reason::Resume { precedence, matches_by_order });
        self.scenes.report.warnings = warnings;
        Ok(&self.scenes.report)
    }

    /// What the last resume or restore did.
    pub fn resume_report(&self) -> &ResumeReport {
        &self.scenes.report
    }
}
