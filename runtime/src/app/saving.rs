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
/// ```standalone_crate
/// use kiln_ecs::diff::Precedence;
/// use kiln_ecs::{App, ResumeOptions};
///
/// let saved = App::new()?.save()?;
/// let mut later = App::new()?;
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

    /// Who wins where the game and an updated scene have both changed a field. By default a live scene wins, and
    /// otherwise the game.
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
    pub fn rename_system<T: 'static>(mut self, old_path: &str, _system: T) -> Self {
        self.renamed_systems.insert(old_path.to_owned(), type_name::<T>().to_owned());
        self
    }
}

/// What a restore or resume changed beyond bringing the saved state back. `Display` prints a line for each item.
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
