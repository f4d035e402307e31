//! Running the bakers that are due.
//!
//! Runs are taken in order, a batch at a time. The bakers of a batch run in parallel, since they only read. Their
//! outputs are then applied on one thread and in order, so the result does not depend on the threads. A run that
//! fails is withdrawn, and stays due for the next pass.

use kiln_ecs_base::diagnostic::{Diagnostic, Severity};
use kiln_ecs_scene::{Object, Report, Scene};

use super::ledger::Ledger;
use super::readers::RunId;
use super::runs::Runs;
use crate::baking::baker::{Baker, RunOutput};
use crate::baking::reads::Answers;
use crate::baking::registry::Bakers;

/// Runs that one thread takes at a time. Fewer in all are not worth waking another for.
const RUNS_PER_PART: usize = 64;
/// Runs whose outputs wait together, few enough to stay in the cache.
const RUNS_PER_BATCH: usize = 4096;

#[derive(Default)]
pub(super) struct Agenda {
    /// In no order, and with repeats.
    due: Vec<RunId>,
}

impl Agenda {
    pub(super) fn add(&mut self, runs: Vec<RunId>) {
        self.due.extend(runs);
    }

    /// Runs what is due, then the bakers of the templates that those asked for, and so on.
    ///
    /// A pass has one such round, and another whenever bakers have placed prefabs. That may mend what failed, so each
    /// round tries it again.
    pub(super) fn run_all(
        &mut self,
        scene: &Scene,
        bakers: &Bakers,
        answers: &Answers<'_>,
        ledger: &mut Ledger<'_>,
        tally: &mut Tally,
    ) {
        self.due.sort_unstable();
        tally.problems.retain(|(run, _)| self.due.binary_search(run).is_err());
        let mut due = ledger.take_called_for();
        due.append(&mut self.due);
        while !due.is_empty() {
            due.retain(|&(object, _)| ledger.entities().is_baking(object));
            due.sort_unstable();
            due.dedup();
            for batch in batches(&due) {
                let outputs = run_in_parallel(scene, bakers, answers, ledger, batch);
                tally.apply_batch(bakers, ledger, batch, outputs);
            }
            due = ledger.take_called_for();
        }
        self.due = std::mem::take(&mut tally.failed);
    }
}

impl Tally {
    /// Reports the problems that still matter, and drops the templates that do not. Gives all that ran.
    pub(super) fn conclude(
        self,
        scene: &Scene,
        bakers: &Bakers,
        ledger: &mut Ledger<'_>,
        report: &mut Report,
    ) -> Vec<RunId> {
        let templates = ledger.review_templates();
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
        // A baker that failed has not let go of its templates for good.
        if !report.has_errors() {
            ledger.drop_unwanted_templates();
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
    ledger: &Ledger<'_>,
    batch: &[RunId],
) -> impl Iterator<Item = Option<RunOutput>> + use<> {
    let entities = ledger.entities();
    let run = |&(object, baker): &RunId| {
        let component = scene.objects()[object].component(bakers[baker].of_type)?;
        let baker = bakers[baker].baker;
        if !component.is_enabled && !baker.includes_disabled {
            return None;
        }
        let bake = |context: &mut Baker<'_>| (baker.bake)(&*component.value, context);
        Some(Baker::run(baker.name, bake, scene, object, &|object| entities.of(object), answers))
    };
    let parts: Vec<_> = batch.chunks(RUNS_PER_PART).collect();
    let outputs = ledger.workers().map(parts.len(), |part| parts[part].iter().map(run).collect::<Vec<_>>());
    outputs.into_iter().flatten()
}

/// What the bakers of one pass came to.
#[derive(Default)]
pub(super) struct Tally {
    ran: Vec<RunId>,
    problems: Vec<(RunId, Diagnostic)>,
    failed: Vec<RunId>,
}

impl Tally {
    /// Notes that the scene refuses what the runs of `object` place.
    pub(super) fn refuse_placed(&mut self, runs: &Runs, object: Object, reason: String) {
        let placer = runs.of(object).iter().find(|run| !run.extras.placed.is_empty());
        self.problems.extend(placer.map(|run| ((object, run.baker), Diagnostic::error(reason))));
    }

    /// All the due runs of an object are withdrawn before any is applied, so a type can pass from one to another.
    fn apply_batch(
        &mut self,
        bakers: &Bakers,
        ledger: &mut Ledger<'_>,
        batch: &[RunId],
        mut outputs: impl Iterator<Item = Option<RunOutput>>,
    ) {
        let mut withdrawn = Vec::new();
        for runs in batch.chunk_by(|(left, _), (right, _)| left == right) {
            let (object, _) = runs[0];
            for &run in runs {
                withdrawn.extend_from_slice(ledger.withdraw(run).as_deref().unwrap_or_default());
            }
            for (&run, output) in runs.iter().zip(&mut outputs) {
                if let Some(output) = output {
                    self.apply_unless_failed(bakers, ledger, run, output);
                }
            }
            for ty in withdrawn.drain(..) {
                ledger.remove_withdrawn(object, ty);
            }
        }
    }

    fn apply_unless_failed(
        &mut self,
        bakers: &Bakers,
        ledger: &mut Ledger<'_>,
        run: RunId,
        mut output: RunOutput,
    ) {
        let (object, baker) = run;
        self.ran.push(run);
        for ty in output.components.iter().map(|added| added.value.ty()) {
            if let Some(rival) = ledger.runs().adder_of(object, ty) {
                let mut names = [baker, rival.baker].map(|baker| bakers[baker].baker.name);
                names.sort_unstable();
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
        if has_failed {
            self.failed.push(run);
        } else {
            ledger.apply(run, output);
        }
    }
}
