//! Running the bakers that are due.
//!
//! Runs are taken in order, a batch at a time. The bakers of a batch run in parallel, since they only read. Their
//! outputs are then applied in order on one thread, so the result does not depend on the threads. A run that fails is
//! withdrawn, and stays due for the next pass.

use kiln_ecs_base::diagnostic::{Diagnostic, Severity};
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_scene::{Account, Object, Report, Scene};

use super::apply::ConversionMut;
use super::runs::{RunId, Runs};
use crate::baking::baker::{Baker, RunOutput};
use crate::baking::reads::Answers;
use crate::baking::registry::Bakers;

/// How many runs a thread takes at a time. Fewer are not worth waking a thread for.
const RUNS_PER_PART: usize = 64;
/// How many outputs are held before they are applied: few enough to stay in the cache.
const RUNS_PER_BATCH: usize = 4096;

#[derive(Default)]
pub(super) struct RunQueue {
    /// Unsorted, and may hold duplicates.
    due: Vec<RunId>,
}

impl RunQueue {
    pub(super) fn add(&mut self, runs: Vec<RunId>) {
        self.due.extend(runs);
    }

    /// Runs the bakers that are due, then the bakers of any templates that they asked for, and so on.
    ///
    /// A pass calls this once, and again whenever bakers have placed prefabs. New prefabs may fix a failed run, so each
    /// call retries the failures.
    pub(super) fn run_all(
        &mut self,
        scene: &Scene,
        bakers: &Bakers,
        answers: &Answers<'_>,
        conversion: &mut ConversionMut<'_>,
        results: &mut RunResults,
    ) {
        self.due.sort_unstable();
        results.problems.retain(|(run, _)| self.due.binary_search(run).is_err());
        let mut due = conversion.take_new_runs();
        due.append(&mut self.due);
        while !due.is_empty() {
            due.retain(|&(object, _)| conversion.entities().is_baking(object));
            due.sort_unstable();
            due.dedup();
            // After a refusal the whole conversion is discarded.
            for batch in batches(&due).take_while(|_| !scene.budget().is_exhausted()) {
                scene.budget().settle(Account::Baked, conversion.runs().cost());
                let outputs = run_in_parallel(scene, bakers, answers, conversion, batch);
                results.apply_batch(bakers, conversion, batch, outputs);
            }
            due = conversion.take_new_runs();
        }
        scene.budget().settle(Account::Baked, conversion.runs().cost());
        self.due = std::mem::take(&mut results.failed);
    }
}

impl RunResults {
    /// Reports the problems of objects that are still in use, and drops unused templates. Returns the runs that ran.
    pub(super) fn finish(
        self,
        scene: &Scene,
        bakers: &Bakers,
        conversion: &mut ConversionMut<'_>,
        report: &mut Report,
    ) -> Vec<RunId> {
        let templates = conversion.review_templates();
        for ((object, baker), problem) in self.problems {
            if !scene.objects().is_alive(object) || !templates.is_wanted(scene.objects()[object].root_file) {
                continue;
            }
            let blamed = |problem| scene.blame(problem, object, Some(bakers[baker].of_type));
            match problem.severity() {
                Severity::Error => report.add_error(|| blamed(problem)),
                _ => report.add_warning(|| blamed(problem)),
            }
        }
        // A failed baker may ask for its templates again once it is fixed.
        if !report.has_errors() {
            conversion.drop_unwanted_templates();
        }
        self.ran
    }
}

/// Cuts sorted runs into batches, never between two runs of one object.
fn batches(mut rest: &[RunId]) -> impl Iterator<Item = &[RunId]> {
    std::iter::from_fn(move || {
        let &(last, _) = rest.get(RUNS_PER_BATCH).or(rest.last())?;
        rest.split_off(..rest.partition_point(|&(object, _)| object <= last))
    })
}

/// The output of each run, or `None` if its component is gone or disabled.
fn run_in_parallel(
    scene: &Scene,
    bakers: &Bakers,
    answers: &Answers<'_>,
    conversion: &ConversionMut<'_>,
    batch: &[RunId],
) -> impl Iterator<Item = Option<RunOutput>> + use<> {
    let entities = conversion.entities();
    let runs = conversion.runs();
    let run = |&(object, baker): &RunId| {
        let earlier_cost = runs.get((object, baker)).map_or(0, |run| run.extras.cost);
        let component = scene.objects()[object].component(bakers[baker].of_type)?;
        let baker = bakers[baker].baker;
        if !component.is_enabled && !baker.includes_disabled || scene.budget().is_exhausted() {
            return None;
        }
        let bake = |context: &mut Baker<'_>| (baker.bake)(&*component.value, context);
        Some(Baker::run(
            baker.name,
            bake,
            scene,
            object,
            &|object| entities.of(object),
            answers,
            earlier_cost,
        ))
    };
    let parts: Vec<_> = batch.chunks(RUNS_PER_PART).collect();
    let outputs =
        conversion.workers().map(parts.len(), |part| parts[part].iter().map(run).collect::<Vec<_>>());
    outputs.into_iter().flatten()
}

/// What ran during one pass, and what went wrong.
#[derive(Default)]
pub(super) struct RunResults {
    ran: Vec<RunId>,
    problems: Vec<(RunId, Diagnostic)>,
    failed: Vec<RunId>,
}

impl RunResults {
    /// Records that the scene has refused the prefab copies that the bakers of `object` placed.
    pub(super) fn refuse_placed(&mut self, runs: &Runs, object: Object, reason: String) {
        let placer = runs.of(object).iter().find(|run| !run.extras.placed.is_empty());
        self.problems.extend(placer.map(|run| ((object, run.baker), Diagnostic::error(reason))));
    }

    /// An object's due runs are all withdrawn before any is applied, so that a component can pass from one baker to
    /// another.
    fn apply_batch(
        &mut self,
        bakers: &Bakers,
        conversion: &mut ConversionMut<'_>,
        batch: &[RunId],
        mut outputs: impl Iterator<Item = Option<RunOutput>>,
    ) {
        let (mut withdrawn, mut left_over) = (Vec::new(), Vec::new());
        for runs in batch.chunk_by(|(left, _), (right, _)| left == right) {
            let (object, _) = runs[0];
            for &run in runs {
                let (added, additional) = conversion.withdraw(run).unzip();
                withdrawn.extend_from_slice(added.as_deref().unwrap_or_default());
                left_over.push(additional.unwrap_or_default());
            }
            for ((&run, earlier), output) in runs.iter().zip(left_over.drain(..)).zip(&mut outputs) {
                match output.and_then(|output| self.unless_failed(bakers, conversion, run, output)) {
                    Some(output) => conversion.apply(run, output, earlier),
                    None => conversion.despawn_additional(earlier),
                }
            }
            for ty in withdrawn.drain(..) {
                conversion.remove_withdrawn(object, ty);
            }
        }
    }

    /// Takes the problems out of `output`, and returns it if it can be applied.
    fn unless_failed(
        &mut self,
        bakers: &Bakers,
        conversion: &ConversionMut<'_>,
        run: RunId,
        mut output: RunOutput,
    ) -> Option<RunOutput> {
        let (object, baker) = run;
        self.ran.push(run);
        for ty in output.components.iter().map(|added| added.value.ty()) {
            if let Some(rival) = conversion.runs().adder_of(object, ty) {
                let mut names = [baker, rival.baker].map(|baker| bakers[baker].baker.name);
                names.stable_sort();
                let clash =
                    Diagnostic::error(format!("`{ty}` is added by both `{}` and `{}`", names[0], names[1]))
                        .with_help(
                            "let one baker add it, and the other's data reach it by `baker.component`",
                        );
                output.problems.push(clash);
            }
        }
        let has_failed = output.has_failed();
        self.problems.extend(output.problems.drain(..).map(|problem| (run, problem)));
        self.failed.extend(has_failed.then_some(run));
        (!has_failed).then_some(output)
    }
}
