//! One system or group in a schedule: what it uses, and what it keeps between runs.

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

use super::conditions::Conditions;
use super::declaration::{FrameWork, System};
use super::function::{Blueprint, Failure, Routine};
use super::id::SystemId;
use super::order::Place;
use super::param::{Own, Setup};
use super::states::{Edge, StateTest};
use super::stopwatch::Stopwatch;
use crate::commands::Playback;
use crate::component::ComponentType;
use crate::query::{Access, CheckedUses, Identities, Plan, Subject};
use crate::storage::Version;

// What each turn reads comes first, so that a frame of many light systems stays in the cache.
#[repr(C, align(64))]
pub(super) struct Node {
    pub(super) body: Option<Box<dyn Routine>>,
    pub(super) last_run: Version,
    pub(super) conditions: Conditions,
    /// Says whether a running node's turn counts.
    pub(super) interval: Option<Box<dyn Routine>>,
    pub(super) stopwatch: Stopwatch,
    /// Whether its latest turn counted.
    pub(super) is_due: bool,
    /// Whether only its switch and conditions decide if it runs, and it can share the world.
    pub(super) is_plain: bool,
    pub(super) is_enabled: bool,
    pub(super) is_running: bool,
    pub(super) takes_commands: bool,
    /// Whether it has the world to itself, or must stay on the main thread.
    pub(super) runs_alone: bool,

    /// With `require_any_query`, the plans of the body's queries.
    pub(super) required_queries: Option<Vec<Plan>>,
    /// Whether a condition can use up changes or events, and something after it can still prevent the run.
    pub(super) needs_checkpoint: bool,
    pub(super) state_tests: Vec<StateTest>,
    /// The transitions that it runs on, if it is in no ordinary group.
    pub(super) edges: Vec<Edge>,
    /// Whether it takes `&World`, and could otherwise run beside others.
    pub(super) only_reads_world: bool,
    /// The relations that its queries can retarget, whose indexes catch up after it.
    pub(super) written_relations: Vec<ComponentType>,
    /// Whether what it has seen stays out of snapshots and saves.
    pub(super) is_mirror: bool,
    pub(super) frame_work: Option<FrameWork>,
    /// Whether one of its functions takes `&mut World`.
    pub(super) writes_world: bool,
    pub(super) own: Own,
    pub(super) hooks: [Option<Box<dyn Routine>>; 4],
    /// Those of the body, and of each hook, condition and watcher.
    pub(super) uses: Vec<CheckedUses>,
    /// When its commands play back unless they say otherwise; `None` for at once.
    pub(super) playback: Option<Playback>,
    pub(super) id: SystemId,
    pub(super) name: String,
    pub(super) place: Place,
}

impl Node {
    /// Adds the resources that it needs to `resources`.
    pub(super) fn new(
        (system, place): (System, Place),
        playback: Option<Playback>,
        identities: &mut Identities,
        resources: &mut Vec<ComponentType>,
    ) -> Result<Self> {
        let name = system.id.to_string();
        let blueprints = system.body.iter().chain(system.hooks.iter().flatten());
        let requirements = system.requirements.iter().map(|requirement| (requirement, true));
        let conditions = system.conditions.iter().map(|(condition, wanted)| (condition, *wanted));
        let conditions: Vec<_> = requirements.chain(conditions).collect();
        let tests = || conditions.iter().map(|&(condition, _)| condition).chain(&system.interval);
        if let Some(reason) = tests().find_map(|condition| condition.term.unfit_for_conditions()) {
            return Err(Error::new(ErrorKind::Setup, reason).in_system(&name));
        }
        let blueprints = blueprints.chain(tests());
        let uses = blueprints.map(|blueprint| identities.check(&blueprint.term)).collect::<Result<Vec<_>>>();
        let mut uses = uses.map_err(|error| error.in_system(&name))?;
        let mut setup = Setup::default();
        let prepare =
            |blueprint: &Option<Blueprint>, setup: &mut Setup| Some((blueprint.as_ref()?.prepare)(setup));
        let body = prepare(&system.body, &mut setup);
        let body_can_skip = setup.can_skip;
        let required_queries = system.needs_any_query.then(|| setup.queries.iter().map(Plan::new).collect());
        let hooks = system.hooks.each_ref().map(|hook| prepare(hook, &mut setup));
        let conditions = Conditions::new(&conditions, &mut setup);
        setup.own.kept.stop_sharing();
        let interval = prepare(&system.interval, &mut setup);
        resources.extend(system.edges.iter().map(|edge| edge.resource));
        if !setup.subscriptions.is_empty() {
            let error = Error::new(ErrorKind::Setup, "only an observer can take `On`");
            return Err(error
                .with_help("declare it with `#[observer]` in place of `#[system]`")
                .in_system(&name));
        }
        let watched = setup.own.watchers.check(&uses, identities).map_err(|error| error.in_system(&name))?;
        uses.extend(watched);
        resources.append(&mut setup.resources);
        let all_uses = || uses.iter().flat_map(CheckedUses::iter);
        let takes_commands =
            all_uses().any(|used| matches!(used.subject, Subject::Own(crate::query::Holding::Commands)));
        let playback = playback.filter(|_| !system.plays_commands_at_once);
        let is_exclusive = all_uses().any(|used| {
            matches!(
                (used.subject, used.access),
                (Subject::World, Access::Read | Access::Write) | (Subject::NonSend, _)
            )
        });
        let written_relations: Vec<_> = all_uses().filter_map(|used| used.written_relation()).collect();
        let is_bound =
            system.stays_on_main_thread || !system.edges.is_empty() || (takes_commands && playback.is_none());
        let only_reads = all_uses().all(|used| match used.subject {
            Subject::NonSend => false,
            Subject::Own(_) => true,
            _ => matches!(used.access, Access::Peek | Access::Read),
        });
        let only_reads_world = is_exclusive && only_reads && !is_bound && !takes_commands && body.is_some();
        let writes_world =
            all_uses().any(|used| matches!((used.subject, used.access), (Subject::World, Access::Write)));
        let consumes_changes = conditions.consume_changes(&setup.own);
        let runs_alone = is_exclusive || !written_relations.is_empty() || is_bound;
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
            frame_work: system.frame_work,
            required_queries,
            last_run: Version::START,
            is_enabled: true,
            is_running: false,
            stopwatch: Stopwatch::default(),
            takes_commands,
            runs_alone,
            only_reads_world,
            written_relations,
            is_mirror: system.is_mirror,
            own: setup.own,
            hooks,
            uses,
            playback,
            id: system.id,
            name,
            place,
            edges: system.edges,
        })
    }

    pub(super) fn is_group(&self) -> bool {
        self.body.is_none()
    }

    /// Whether another thread could usefully take it.
    pub(super) fn is_heavy(&self) -> bool {
        self.is_running && self.stopwatch.is_heavy()
    }

    /// The types that keep it from running beside `other`.
    pub(super) fn conflicts_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'static str> {
        self.uses.iter().flat_map(|own| other.uses.iter().flat_map(|theirs| own.conflicts_with(theirs)))
    }

    #[cold]
    pub(super) fn blame(&self, failure: Failure, outcome: &mut Result<()>) {
        if let Some(error) = failure.into_error() {
            error.in_system(&self.name).add_to(outcome);
        }
    }
}
