//! What each subcommand does.

use std::path::{Path, PathBuf};

use kiln_ecs_base::diagnostic::printable;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_core::component::{EntityGuid, Name};
use kiln_ecs_core::diff::Differ;
use kiln_ecs_core::inspect;
use kiln_ecs_core::world::World;
use kiln_ecs_scene::json_schema;

use super::arguments::{BakeStage, Tool};
use super::input::{Input, has_extension, is_baked, pass, with_progress};
use super::{Console, Status, Stop, Tools, blame, systems};
use crate::app::App;
use crate::baking::BakeOptions;
use crate::matches::Replay;

impl Tools {
    pub(super) fn execute(&self, tool: Tool, console: &mut Console) -> Result<Status, Stop> {
        match tool {
            Tool::Bake { scene, output } => self.bake(scene, &output, console)?,
            Tool::Inspect { scene, world, json, all_objects } => {
                if is_baked(scene.as_ref()) && (world == BakeStage::Conversion || all_objects) {
                    return Err(Stop::Usage(
                        "a baked file holds only the output; inspect the scene that it was baked from",
                    ));
                }
                match (self.open(scene, BakeOptions::new().all_objects(all_objects), console)?, world) {
                    (Input::Authored(bake), BakeStage::Conversion) => {
                        list(bake.conversion_world(), json, console)?
                    }
                    (input, _) => list(&input.into_output()?, json, console)?,
                }
            }
            Tool::Check { scene, next } => return self.check(scene, next, console),
            Tool::Diff { before, after } => self.diff([before, after], console)?,
            Tool::Systems { dot } => systems::write(&self.selection, dot, console.results)?,
            Tool::Replay { file, blame: None, .. } => self.replay(&file, console)?,
            Tool::Replay { file, blame: Some(entity), field } => {
                let app = App::with_selection(self.selection.clone())?;
                blame::write(&Replay::read(file)?, app, entity, field, console.results)?
            }
            Tool::Schema => writeln!(console.results, "{}", json_schema(&self.selection).trim_end())?,
        }
        Ok(Status::Done)
    }

    fn replay(&self, file: &Path, console: &mut Console) -> Result<(), Stop> {
        let replay = Replay::read(file)?;
        if replay.is_cut_short() {
            console.tell("warning: the replay was cut short, so only what is whole is played");
        }
        if !replay.has_hashes() {
            console.tell(
                "warning: the replay comes from a release that hashes differently, so no hash is compared",
            );
        }
        let app = replay.check(App::with_selection(self.selection.clone())?)?;
        let ticks = replay.ticks();
        Ok(writeln!(
            console.results,
            "{} ticks played, to the hash {}",
            ticks.end.since(ticks.start),
            app.world().state_hash()
        )?)
    }

    fn bake(&self, scene: Option<PathBuf>, output: &Path, console: &mut Console) -> Result<(), Stop> {
        if has_extension(output, &["ron", "json", "gltf", "glb", "tmx", "ldtk"]) {
            return Err(Stop::Usage(
                "the output is named like a scene that people edit; end it in `.entities`",
            ));
        }
        let scene = match self.open(scene, BakeOptions::new(), console)? {
            Input::Authored(bake) => with_progress("packing", || bake.entity_scene())?,
            Input::Baked(baked) => baked.0,
        };
        scene.warnings().iter().for_each(|warning| console.tell(warning));
        with_progress("writing", || scene.write(output))?;
        console.tell(format_args!("wrote {} bytes to {}", scene.as_bytes().len(), shown(output)));
        Ok(())
    }

    /// Continues after a bad file, as a running game does after a bad save.
    fn check(
        &self,
        scene: Option<PathBuf>,
        next: Vec<PathBuf>,
        console: &mut Console,
    ) -> Result<Status, Stop> {
        if !next.is_empty() && scene.iter().chain(&next).any(|path| is_baked(Some(path))) {
            return Err(Stop::Usage("a baked file cannot be edited; compare it with `diff`"));
        }
        if let Some(path) = scene.as_ref().filter(|path| is_baked(Some(path))) {
            let entities = self.open(scene.clone(), BakeOptions::new(), console)?.into_output()?.len();
            writeln!(console.results, "{}: ok, {entities} entities", shown(path))?;
            return Ok(Status::Done);
        }
        let mut bake = self.prepare(scene, BakeOptions::new().verify(!next.is_empty()))?;
        let mut status = Status::Done;
        for edit in std::iter::once(None).chain(next.into_iter().map(Some)) {
            edit.inspect(|path| with_progress("reading", || bake.scene_mut().switch_to(path)));
            let verdict = match pass(&mut bake, console) {
                Ok(pass) => format!(
                    "ok, {} bakers run, {} entities changed",
                    pass.bakers_run.len(),
                    pass.changes.len()
                ),
                Err(error) => {
                    console.tell(&error);
                    status = Status::Failed;
                    "failed".to_owned()
                }
            };
            let written = writeln!(console.results, "{}: {verdict}", shown(bake.scene().path()));
            // The status is the result that matters, so a closed pipe does not end the check.
            written.and_then(|()| console.results.flush()).ok();
        }
        Ok(status)
    }

    fn diff(&self, paths: [PathBuf; 2], console: &mut Console) -> Result<(), Stop> {
        let [before, after] =
            paths.map(|path| Ok(self.open(Some(path), BakeOptions::new(), console)?.into_output()?));
        let (before, after): (World, World) = match (before, after) {
            (Err(Stop::Input(first)), Err(second)) => {
                console.tell(first);
                return Err(second);
            }
            (before, after) => (before?, after?),
        };
        let mut differ = Differ::new();
        let changes = with_progress("comparing", || differ.diff(&before).and_then(|_| differ.diff(&after)))?;
        Ok(writeln!(console.results, "{changes}")?)
    }
}

fn list(world: &World, as_json: bool, console: &mut Console) -> std::io::Result<()> {
    let mut entities: Vec<_> = world.entities().collect();
    entities.stable_sort_by_key(|&entity| {
        let name = world.get::<Name>(entity);
        (name.is_none(), name, world.get::<EntityGuid>(entity))
    });
    let write = if as_json { inspect::write_json } else { inspect::write_text };
    write(world, entities, &mut *console.results)
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}
