//! A system or group in a schedule: what it accesses, and what it keeps between runs.

use std::time::Duration;

use kiln_ecs_base::clock::Instant;
use kiln_ecs_base::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use kiln_ecs_base::workers::{WORTH_SHARING, loops_shared_here};

use super::conditions::Conditions;
use super::declaration::{System, SystemId, TransformHooks};
use super::function::{ErasedFunction, Failure, FunctionFactory};
use super::order::Place;
use super::param::{ParamStorage, Setup};
use super::states::{StateTest, StateTrigger};
use crate::commands::Playback;
use crate::component::{ComponentType, short_type_name};
use crate::query::{Access, CheckedUses, Identities, Plan, Subject, Term};
use crate::storage::Version;

// What each turn reads comes first, so that a frame of many light systems stays in the cache.
#[repr(C, align(64))]
pub(super) struct Node {
    pub(super) body: Option<Box<dyn ErasedFunction>>,
    pub(super) last_run: Version,
    pub(super) conditions: Conditions,
    /// The timer of `every`, which returns whether the node is due.
    pub(super) interval: Option<Box<dyn ErasedFunction>>,
    pub(super) stopwatch: Stopwatch,
    /// Whether the node was running and due in its latest turn.
    pub(super) is_due: bool,
    /// Whether the node can take the fast path: it shares the world, and only its switch and stateless conditions gate it.
    pub(super) is_plain: bool,
    pub(super) is_enabled: bool,
    pub(super) is_running: bool,
    pub(super) takes_commands: bool,
    /// Whether the node needs the world to itself, or must stay on the main thread.
    pub(super) runs_alone: bool,

    /// With `require_any_query`, the plans of the body's queries.
    pub(super) required_queries: Option<Vec<Plan>>,
    pub(super) state_tests: Vec<StateTest>,
    /// The transitions that the node runs on. Empty for a member of a group.
    pub(super) state_triggers: Vec<StateTrigger>,
    /// The relations that the node's queries can retarget. Their indexes catch up after the node has run.
    pub(super) written_relations: Vec<ComponentType>,
    /// Whether the memory of the node's watchers stays out of snapshots and saves: it is a mirror, or part of presentation.
    pub(super) watches_for_view: bool,
    /// Whether it is the presentation group, or lies in it.
    pub(super) is_presentation: bool,
    /// Whether it runs only at start-up or on a transition, so that a skipped run is not made up for.
    pub(super) is_one_shot: bool,
    /// Whether a condition can use up changes or events, and something after it can still prevent the run.
    pub(super) needs_checkpoint: bool,
    /// Whether the node takes `&World` and writes nothing, so that it can run beside other such nodes.
    pub(super) only_reads_world: bool,
    /// Whether the body, a hook or a condition takes `&mut World`.
    pub(super) writes_world: bool,
    pub(super) transform_hooks: Option<TransformHooks>,
    pub(super) storage: ParamStorage,
    pub(super) hooks: Box<[Option<Box<dyn ErasedFunction>>; 4]>,
    /// What last kept the node from running, although it was switched on.
    pub(super) obstacle: Option<Obstacle>,
    /// The conditions in the order they are asked, in words.
    pub(super) condition_labels: Vec<String>,
    /// The queries of the body.
    pub(super) queries: Vec<Term>,
    /// The accesses of the body, and of each hook, condition and watcher.
    pub(super) uses: Vec<CheckedUses>,
    /// The default playback point of the node's commands; `None` plays them at once.
    pub(super) playback: Option<Playback>,
    pub(super) id: SystemId,
    pub(super) name: String,
    pub(super) place: Place,
}

#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    NoQueryMatches,
    /// The index of the condition that said no.
    Condition(usize),
    /// A parameter could not be fetched at this version.
    Parameter(Version),
}

impl Node {
    /// Adds the resources that the node's parameters need to `resources`. `namesakes` counts the earlier systems
    /// that have its path.
    pub(super) fn new(
        (system, place): (System, Place),
        namesakes: u64,
        playback: Option<Playback>,
        identities: &mut Identities,
        resources: &mut Vec<ComponentType>,
    ) -> Result<Self> {
        let name = system.id.to_string();
        let factories = system.body.iter().chain(system.hooks.iter().flatten());
        let requirements = system.requirements.iter().map(|requirement| (requirement, true));
        let conditions = system.conditions.iter().map(|(condition, wanted)| (condition, *wanted));
        let conditions: Vec<_> = requirements.chain(conditions).collect();
        let tests = || conditions.iter().map(|&(condition, _)| condition).chain(&system.interval);
        if let Some(reason) = tests().find_map(|condition| condition.term.unfit_for_conditions()) {
            return Err(Error::new(ErrorKind::Setup, reason).in_system(&name));
        }
        let factories = factories.chain(tests());
        let uses = factories.map(|factory| identities.check(&factory.term)).collect::<Result<Vec<_>>>();
        let mut uses = uses.map_err(|error| error.in_system(&name))?;
        let mut setup = Setup { name: name.clone(), next_dice: namesakes << 32, ..Setup::default() };
        let prepare =
            |factory: &Option<FunctionFactory>, setup: &mut Setup| Some((factory.as_ref()?.prepare)(setup));
        let body = prepare(&system.body, &mut setup);
        let body_can_skip = setup.can_skip;
        let queries = setup.queries.clone();
        let required =
            system.requirements.iter().map(|own| format!("its requirement `{}`", short_type_name(own.label)));
        let asked = system.conditions.iter().map(|(own, wanted)| {
            format!("its condition `{}{}`", if *wanted { "" } else { "!" }, short_type_name(own.label))
        });
        let condition_labels = required.chain(asked).collect();
        let required_queries = system.needs_any_query.then(|| setup.queries.iter().map(Plan::new).collect());
        let hooks = system.hooks.each_ref().map(|hook| prepare(hook, &mut setup));
        let conditions = Conditions::new(&conditions, &mut setup);
        setup.storage.locals.stop_sharing();
        let interval = prepare(&system.interval, &mut setup);
        resources.extend(system.state_triggers.iter().map(|trigger| trigger.resource));
        if !setup.subscriptions.is_empty() {
            let error = Error::new(ErrorKind::Setup, "only an observer can take `On`");
            return Err(error
                .with_help("declare it with `#[observer]` in place of `#[system]`")
                .in_system(&name));
        }
        let watched =
            setup.storage.watchers.check(&uses, identities).map_err(|error| error.in_system(&name))?;
        uses.extend(watched);
        let is_presentation = playback == Some(Playback::EndPresentation);
        let watches_for_view = system.is_mirror || is_presentation;
        if !watches_for_view {
            setup.storage.watchers.skip_returns();
        }
        resources.append(&mut setup.resources);
        let all_uses = || uses.iter().flat_map(CheckedUses::iter);
        let takes_commands =
            all_uses().any(|used| matches!(used.subject, Subject::Own(crate::query::SystemPart::Commands)));
        let playback = playback.filter(|_| !system.plays_commands_at_once);
        let is_exclusive = all_uses().any(|used| {
            matches!(
                (used.subject, used.access),
                (Subject::World, Access::Read | Access::Write) | (Subject::NonSend, _)
            )
        });
        let written_relations: Vec<_> = all_uses().filter_map(|used| used.written_relation()).collect();
        let stays_on_main_thread = system.stays_on_main_thread
            || !system.state_triggers.is_empty()
            || (takes_commands && playback.is_none());
        let only_reads = all_uses().all(|used| match used.subject {
            Subject::NonSend => false,
            Subject::Own(_) => true,
            _ => matches!(used.access, Access::Peek | Access::Read),
        });
        let only_reads_world =
            is_exclusive && only_reads && !stays_on_main_thread && !takes_commands && body.is_some();
        let writes_world =
            all_uses().any(|used| matches!((used.subject, used.access), (Subject::World, Access::Write)));
        let consumes_changes = conditions.consume_changes(&setup.storage);
        let runs_alone = is_exclusive || !written_relations.is_empty() || stays_on_main_thread;
        Ok(Self {
            is_plain: required_queries.is_none() && interval.is_none() && !consumes_changes && !runs_alone,
            needs_checkpoint: consumes_changes
                && (conditions.len() > 1 || interval.is_some() || body_can_skip),
            state_tests: system.state_tests,
            body,
            conditions,
            interval,
            is_due: false,
            writes_world,
            transform_hooks: system.transform_hooks,
            required_queries,
            last_run: Version::START,
            is_enabled: true,
            is_running: false,
            stopwatch: Stopwatch::default(),
            takes_commands,
            runs_alone,
            only_reads_world,
            written_relations,
            watches_for_view,
            is_presentation,
            is_one_shot: false,
            storage: setup.storage,
            hooks: Box::new(hooks),
            obstacle: None,
            condition_labels,
            queries,
            uses,
            playback,
            id: system.id,
            name,
            place,
            state_triggers: system.state_triggers,
        })
    }

    pub(super) fn is_group(&self) -> bool {
        self.body.is_none()
    }

    /// Whether a query of the node can write a component that world matrices are made from.
    pub(super) fn writes_poses(&self, hooks: TransformHooks) -> bool {
        let written =
            self.uses.iter().flat_map(CheckedUses::iter).filter(|used| used.access == Access::Write);
        written.filter_map(|used| used.component()).any(hooks.is_pose)
    }

    /// Whether the node is worth handing to another thread.
    pub(super) fn is_heavy(&self) -> bool {
        self.is_running && self.stopwatch.is_heavy()
    }

    /// The names of the types over which this node conflicts with `other`.
    pub(super) fn conflicts_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'static str> {
        self.uses.iter().flat_map(|ours| other.uses.iter().flat_map(|theirs| ours.conflicts_with(theirs)))
    }

    /// Reports a parameter that could not be fetched. A `Single` may skip any system, so that is no error, but a system that
    /// gets no second chance prints a warning the first time.
    #[cold]
    pub(super) fn report_missing(&mut self, error: Error, now: Version, outcome: &mut Result<()>) {
        let earlier = self.obstacle.replace(Obstacle::Parameter(now));
        if self.is_one_shot && error.is_skip() && !matches!(earlier, Some(Obstacle::Parameter(_))) {
            let warning = Diagnostic::warning(
                "a system that runs once was skipped, since its `Single` matches no entity",
            );
            let help = "a level that is asked for at start-up or in `on_enter` opens after those systems, so use it in a \
                        system with `in_state`; if the entity may be missing, take an `Option<Single<…>>`";
            eprintln!("{}", warning.in_system(&self.name).with_help(help));
        }
        self.report(Failure::MissingParameter(error), outcome);
    }

    #[cold]
    pub(super) fn report(&self, failure: Failure, outcome: &mut Result<()>) {
        if let Some(error) = failure.into_error() {
            error.in_system(&self.name).add_to(outcome);
        }
    }
}

/// What never changes about a node.
pub(super) struct Outline {
    pub(super) id: SystemId,
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) is_group: bool,
}

impl Outline {
    pub(super) fn of(node: &Node) -> Self {
        Self { id: node.id, name: node.name.clone(), place: node.place.clone(), is_group: node.is_group() }
    }
}

/// Reading the clock would be a large share of a quicker run, so quicker systems are timed only now and then.
const ALWAYS_TIMED: Duration = Duration::from_micros(5);
const RUNS_BETWEEN_TIMINGS: u8 = 127;

#[derive(Clone, Copy, Default)]
pub(super) struct Stopwatch {
    /// The length of the latest timed run.
    pub(super) time: Duration,
    untimed_runs_left: u8,
    /// Whether that run kept the threads busy by itself.
    ran_parallel_loops: bool,
}

impl Stopwatch {
    /// Whether the next run should be timed.
    #[inline(always)]
    pub(super) fn is_due(&self) -> bool {
        self.untimed_runs_left == 0
    }

    #[inline(always)]
    pub(super) fn count_untimed_run(&mut self) {
        self.untimed_runs_left -= 1;
    }

    #[inline(never)]
    pub(super) fn timing(run: impl FnOnce()) -> Self {
        let shared_before = loops_shared_here();
        let start = Instant::now();
        run();
        let time = start.elapsed();
        Self {
            time,
            untimed_runs_left: if time < ALWAYS_TIMED { RUNS_BETWEEN_TIMINGS } else { 0 },
            ran_parallel_loops: loops_shared_here() != shared_before,
        }
    }

    /// Whether the system is worth handing to another thread.
    pub(super) fn is_heavy(&self) -> bool {
        self.time >= WORTH_SHARING && !self.ran_parallel_loops
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn the_first_lines_of_nodes_do_not_crowd_into_a_few_sets_of_the_cache() {
    assert_ne!(size_of::<Node>() % 256, 0, "box a field that is seldom read");
}
