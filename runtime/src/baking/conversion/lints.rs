//! Warnings about what a scene says to no effect.

use std::collections::BTreeMap;

use kiln_ecs_base::diagnostic::Diagnostic;
use kiln_ecs_base::selection::is_built_in;
use kiln_ecs_core::world::World;
use kiln_ecs_scene::{AuthoringIndex, Object, Pose, RESOURCES_ID, Report, Scene};

use super::hierarchy::Hierarchy;
use super::runs::{AppliedRun, Runs};
use crate::baking::reads::{Dependency, Question, Read, Scope};
use crate::baking::registry::Bakers;
use crate::baking::usage::TransformUsage;

/// The authoring types that are also the game's components or resources, and have no baker.
pub(super) fn types_without_baker(scene: &Scene, world: &World, bakers: &Bakers) -> Vec<AuthoringIndex> {
    let of_game = world.registry().types().iter().filter(|ty| !is_built_in(ty.module()));
    let authored = of_game.filter_map(|ty| scene.registry().index_of(ty.rust_type_id()));
    authored.filter(|&of_type| bakers.of_type(of_type).next().is_none()).collect()
}

/// What a pass has made of a scene.
pub(super) struct Lints<'a> {
    pub(super) scene: &'a Scene,
    pub(super) bakers: &'a Bakers,
    pub(super) runs: &'a Runs,
    pub(super) hierarchy: &'a Hierarchy,
    pub(super) without_baker: &'a [AuthoringIndex],
}

impl Lints<'_> {
    /// Checks the objects that the pass has touched. A type without a baker is reported once.
    pub(super) fn check(&self, objects: impl Iterator<Item = Object>, report: &mut Report) {
        let mut unbaked = BTreeMap::new();
        for object in objects {
            let record = &self.scene.objects()[object];
            for component in &record.components {
                if component.is_enabled && self.without_baker.contains(&component.of_type) {
                    unbaked.entry(component.of_type).or_insert(object);
                }
            }
            let mut runs = self.runs.of(object).iter().filter(|run| adds_only_components(run));
            if record.extra.id.as_deref() == Some(RESOURCES_ID) {
                for run in runs {
                    let help = "derive `Resource` for it, or move it to the `components` of an object";
                    let problem = "is under `resources`, but is baked to a component";
                    self.warn(object, self.bakers[run.baker].of_type, problem, help, report);
                }
            } else if self.hierarchy[object].usage == Some(TransformUsage::NONE)
                && let Some(run) =
                    runs.find(|run| self.scene.registry().get(self.bakers[run.baker].of_type).omits_usage)
                && self.loses_position(object)
            {
                let help = "write `#[authoring(bake = TransformUsage::DYNAMIC)]` if it moves, `RENDERABLE` if it \
                            stands still, or `NONE` if it needs no position";
                let problem = "asks for no transform, so the object's position is lost";
                self.warn(object, self.bakers[run.baker].of_type, problem, help, report);
            }
        }
        for (of_type, object) in unbaked.into_iter().filter(|&(of_type, _)| !self.is_read(of_type)) {
            let help = "add `#[authoring(bake)]` to the type, or write a `#[baker]` for it";
            self.warn(object, of_type, "has no baker, so it does not reach the game", help, report);
        }
    }

    /// Whether the object has a position that neither a child nor a baker can have used.
    fn loses_position(&self, object: Object) -> bool {
        let objects = self.scene.objects();
        let is_read_by_others = |scope| {
            let read = Dependency::Object(object, scope);
            self.runs.readers().of(read, |dependency| dependency == read).next().is_some()
        };
        let makes_use = |run: &AppliedRun| !run.extras.reads.is_empty() || !run.extras.additional.is_empty();
        objects[object].pose.position != Pose::IDENTITY.position
            && !self.hierarchy[object].inherited.is_baking_only
            && objects.all_children(object).next().is_none()
            && !self.runs.of(object).iter().any(makes_use)
            && ![Scope::Itself(None), Scope::Above(None)].into_iter().any(is_read_by_others)
    }

    /// Whether any baker has looked for a component of this type.
    fn is_read(&self, wanted: AuthoringIndex) -> bool {
        self.runs.all().flat_map(|(_, run)| &run.extras.reads).any(
            |(read, _)| matches!(read, Read::Object(_, Question::Components { of_type, .. }) if *of_type == wanted),
        )
    }

    fn warn(&self, object: Object, of_type: AuthoringIndex, problem: &str, help: &str, report: &mut Report) {
        report.add_warning(|| {
            let warning =
                Diagnostic::warning(format!("`{}` {problem}", self.scene.registry().get(of_type).name));
            self.scene.blame(warning.with_help(help), object, Some(of_type))
        });
    }
}

fn adds_only_components(run: &AppliedRun) -> bool {
    !run.added.is_empty() && run.added.iter().all(|ty| ty.carried().is_none())
}
