//! Running bakers, applying what they made, and withdrawing it again.

use std::sync::Arc;

use smallvec::SmallVec;

use super::generated::Generated;
use super::{Conversion, RunId};
use crate::authoring::{FileId, Object, Report, Scene};
use crate::baking::baker::{Added, AddedList, Baker, Output, Placeholder};
use crate::baking::reads::{Answer, Read};
use crate::baking::registry::BakerIndex;
use crate::baking::usage::TransformUsage;
use crate::component::{ComponentType, EntityGuid};
use crate::diagnostic::{Diagnostic, Severity};
use crate::entity::Entity;
use crate::guid::Guid;
use crate::selection::is_built_in;

/// Runs that one thread takes at a time. Fewer in all are not worth waking another for.
const RUNS_PER_PART: usize = 64;
/// Runs whose outputs wait together, few enough to stay in the cache.
const RUNS_PER_BATCH: usize = 4096;

/// One baker that ran on one object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BakerRun {
    /// The name of the baker's function.
    pub baker: &'static str,
    /// The guid of the object's entity.
    pub guid: Guid,
    /// The object's name.
    pub object_name: Option<Arc<str>>,
}

type Types = SmallVec<[ComponentType; 2]>;

/// What a run read, and what it has to take back.
pub(super) struct Run {
    pub(super) baker: BakerIndex,
    pub(super) reads: Box<[(Read, Answer)]>,
    own_usage: Option<TransformUsage>,
    pub(super) requests: Box<[(Object, TransformUsage)]>,
    pub(super) added: Types,
    pub(super) additional: Box<[Additional]>,
}

impl Run {
    fn is_plain(&self) -> bool {
        self.additional.is_empty() && !self.added.iter().any(|ty| is_built_in(ty.module()))
    }
}

pub(super) struct Additional {
    pub(super) entity: Entity,
    pub(super) usage: TransformUsage,
    pub(super) added: Types,
    pub(super) generated: Generated,
}

/// What the bakers of one pass came to.
#[derive(Default)]
struct Tally {
    ran: Vec<RunId>,
    problems: Vec<(RunId, Diagnostic)>,
    failed: Vec<RunId>,
}

impl Conversion {
    /// Runs what is due, then the bakers of the templates that those asked for, and so on.
    pub(super) fn run_bakers(&mut self, scene: &Scene, report: &mut Report) -> Vec<RunId> {
        let mut tally = Tally::default();
        while !self.due.is_empty() {
            let mut due = std::mem::take(&mut self.due);
            due.retain(|&(object, _)| self.is_baking(object));
            due.sort_unstable();
            due.dedup();
            let mut rest = &due[..];
            while let Some(&(last, _)) = rest.get(RUNS_PER_BATCH).or(rest.last()) {
                let (batch, later) = rest.split_at(rest.partition_point(|&(object, _)| object <= last));
                self.run_batch(scene, batch, &mut tally);
                rest = later;
            }
        }
        if let Some(wanted) = self.template_references.take_reachable() {
            self.wanted_templates = wanted;
        }
        for ((object, baker), problem) in tally.problems {
            let realm = scene.objects()[object].realm;
            let blamed = |problem| scene.blame(problem, object, Some(self.bakers[baker].of_type));
            match problem.severity() {
                _ if realm != FileId::SCENE && !self.wanted_templates.contains(&realm) => {}
                Severity::Error => report.add_error(|| blamed(problem)),
                Severity::Warning => report.add_warning(|| blamed(problem)),
            }
        }
        // A baker that failed has not let go of its templates for good.
        if !report.has_errors() {
            self.drop_unwanted_templates(scene);
        }
        self.due = tally.failed;
        tally.ran
    }

    pub(in crate::baking) fn describe_run(&self, scene: &Scene, (object, baker): RunId) -> BakerRun {
        let record = &scene.objects()[object];
        BakerRun { baker: self.bakers[baker].baker.name, guid: record.guid, object_name: record.name.clone() }
    }

    /// `batch` is in order, and holds all the due runs of its objects.
    fn run_batch(&mut self, scene: &Scene, batch: &[RunId], tally: &mut Tally) {
        let (bakers, slots) = (&self.bakers, &self.slots);
        let bake = |&(object, baker): &RunId| {
            let (selected, entities) = (&bakers[baker], |object: Object| slots[object.index()].entity);
            let component = scene.objects()[object].component(selected.of_type)?;
            (component.is_enabled || selected.baker.includes_disabled)
                .then(|| Baker::run(selected.baker, &*component.value, scene, object, &entities))
        };
        let parts: Vec<_> = batch.chunks(RUNS_PER_PART).collect();
        let outputs =
            self.world.workers().map(parts.len(), |part| parts[part].iter().map(bake).collect::<Vec<_>>());
        let mut outputs = outputs.into_iter().flatten();
        let mut withdrawn = Vec::new();
        for runs in batch.chunk_by(|left, right| left.0 == right.0) {
            let object = runs[0].0;
            for &(_, baker) in runs {
                if let Some(at) = self.slot(object).runs.iter().position(|run| run.baker == baker) {
                    let run = self.slot_mut(object).runs.remove(at);
                    withdrawn.extend(self.withdraw(scene, object, run));
                }
            }
            self.slot_mut(object).runs.reserve_exact(runs.len());
            for (&run, output) in
                runs.iter().zip(&mut outputs).filter_map(|(run, output)| Some((run, output?)))
            {
                self.accept(scene, run, output, tally);
            }
            // What was added again has been overwritten in place, which spares the entity two moves.
            let slot = &mut self.slots[object.index()];
            slot.has_plain_runs = slot.runs.iter().all(Run::is_plain);
            for ty in withdrawn.drain(..).filter(|ty| !slot.runs.iter().any(|run| run.added.contains(ty))) {
                self.world.remove_type(slot.entity, ty);
            }
        }
    }

    fn accept(&mut self, scene: &Scene, (object, baker): RunId, mut output: Output, tally: &mut Tally) {
        let name = self.bakers[baker].baker.name;
        tally.ran.push((object, baker));
        for ty in output.components.iter().map(|added| added.value.ty()) {
            if let Some(rival) = self.slot(object).runs.iter().find(|run| run.added.contains(&ty)) {
                let mut names = [name, self.bakers[rival.baker].baker.name];
                names.sort_unstable();
                let clash =
                    Diagnostic::error(format!("`{ty}` is added by both `{}` and `{}`", names[0], names[1]));
                output.problems.push(
                    clash.with_help(
                        "let one baker add it, and the other's data reach it by `baker.component`",
                    ),
                );
            }
        }
        let has_failed = output.has_failed();
        tally.problems.extend(output.problems.drain(..).map(|problem| ((object, baker), problem)));
        if has_failed {
            tally.failed.push((object, baker));
        } else {
            self.apply(scene, (object, baker), output);
        }
    }

    fn apply(&mut self, scene: &Scene, (object, baker): RunId, output: Output) {
        let objects = scene.objects();
        for (target, usage) in
            output.own_usage.map(|usage| (object, usage)).into_iter().chain(output.requests.iter().copied())
        {
            self.slot_mut(target).requests.add(usage);
            self.unsettle(target);
            if target != object && objects[target].realm != objects[object].realm {
                self.template_references.add(objects[object].realm, objects[target].realm);
                self.bake_template(scene, objects[target].realm);
            }
        }
        let guids = (0..output.additional.len())
            .map(|ordinal| EntityGuid(self.additional_guid(objects[object].guid, baker, ordinal)));
        let entities = match guids.collect::<Vec<_>>() {
            guids if guids.is_empty() => Vec::new(),
            guids => self.world.spawn_batch(guids).to_vec(),
        };
        let added = self.add_components(self.slot(object).entity, output.components, &entities);
        let additional =
            output.additional.into_iter().zip(&entities).map(|((usage, components), &entity)| Additional {
                entity,
                usage,
                added: self.add_components(entity, components, &entities),
                generated: Generated::empty(),
            });
        let (additional, requests) = (additional.collect(), output.requests.into());
        self.watchers.add((object, baker), &output.reads);
        let runs = &mut self.slot_mut(object).runs;
        let run =
            Run { baker, reads: output.reads, own_usage: output.own_usage, requests, added, additional };
        runs.insert(runs.partition_point(|run| run.baker < baker), run);
        self.unsettle(object);
    }

    pub(super) fn additional_guid(&self, object: Guid, baker: BakerIndex, ordinal: usize) -> Guid {
        object.derive(self.bakers[baker].identity.to_bits().to_le_bytes(), ordinal as u64)
    }

    fn add_components(&mut self, entity: Entity, components: AddedList, additional: &[Entity]) -> Types {
        let types = components.iter().map(|added| added.value.ty()).collect();
        for Added { mut value, is_enabled } in components {
            value.map_entities(&mut |handle| match Placeholder::of(handle) {
                None => handle,
                Some(Placeholder::Additional(index)) => additional.get(index).copied().unwrap_or_default(),
                Some(Placeholder::Template(object)) => {
                    self.slots.get(object.index()).map_or(Entity::NULL, |slot| slot.entity)
                }
            });
            let ty = value.ty();
            if self.world.add_value(entity, value).is_ok() && ty.is_enableable() {
                self.world.set_type_enabled(entity, ty, is_enabled).expect("it was just added");
            }
        }
        types
    }

    /// Takes back all that `run` did, but for the components on the object's own entity, whose types it gives.
    pub(super) fn withdraw(&mut self, scene: &Scene, object: Object, run: Run) -> Types {
        let objects = scene.objects();
        for (target, usage) in run.own_usage.map(|usage| (object, usage)).into_iter().chain(run.requests) {
            self.slot_mut(target).requests.withdraw(usage);
            self.unsettle(target);
            if objects[target].realm != objects[object].realm {
                self.template_references.remove(objects[object].realm, objects[target].realm);
            }
        }
        run.additional.iter().for_each(|additional| self.world.despawn_alone(additional.entity));
        self.watchers.remove((object, run.baker), &run.reads);
        self.unsettle(object);
        run.added
    }
}
