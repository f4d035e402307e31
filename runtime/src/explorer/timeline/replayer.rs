//! Playing recorded frames again, in an app that has no presentation.

use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::selection::Selection;
use kiln_ecs_core::component::ComponentType;
use kiln_ecs_core::system::Tick;
use kiln_ecs_core::world::World;
use serde_json::Value;

use super::{Cause, Step, Stretch, Timeline};
use crate::app::{App, Checkpoint, MatchRules};
use crate::matches::{Blame, Inquiry};

/// What it takes to make another app with a game's rules, on any thread.
#[derive(Clone)]
pub(in crate::explorer) struct Blueprint {
    selection: Selection,
    types: Vec<ComponentType>,
}

impl Blueprint {
    pub(in crate::explorer) fn of(app: &App) -> Self {
        let selection = app.schedule().without_presentation(app.world().selection().clone());
        Self { selection, types: app.world().registry().types().to_vec() }
    }

    pub(super) fn build(&self) -> Result<App> {
        let mut world = World::with_selection(self.selection.clone());
        self.types.iter().for_each(|&ty| world.register(ty));
        catch_unwind(AssertUnwindSafe(|| App::with_world(world))).unwrap_or_else(|_| {
            Err(Error::new(
                ErrorKind::InvalidOperation,
                "an `on_create` hook panics in a second app, so frames cannot be played again",
            ))
        })
    }
}

/// An app whose end is not the game's, and so runs no hook.
pub(in crate::explorer) struct Headless(App);

impl Headless {
    pub(in crate::explorer) fn new(blueprint: &Blueprint, rules: Option<MatchRules>) -> Result<Self> {
        let mut app = Self(blueprint.build()?);
        if let Some(rules) = rules {
            app.world_mut().register((rules.input.resource)());
            app.enter_match(false)?;
        }
        app.match_rules = rules;
        Ok(app)
    }

    /// Returns false if a system has panicked. Errors are as they were in the game.
    fn play(&mut self, Step { cause, written }: &Step) -> bool {
        let play = AssertUnwindSafe(|| {
            match (cause, self.match_rules) {
                (Cause::Tick(record), Some(MatchRules { input, tick_length })) => {
                    let set_inputs = |world: &mut World| {
                        (input.set)(
                            world,
                            &mut record.inputs.iter().map(|(player, input)| (player, input.as_bytes())),
                        )
                    };
                    self.run_tick(tick_length, &record.editions, &set_inputs);
                }
                (Cause::Frame(delta), _) => _ = self.update_by(*delta),
                (Cause::Tick(_), None) => unreachable!("a timeline with ticks has rules"),
            }
            written.iter().for_each(|value| _ = self.world_mut().insert_copy(value));
        });
        catch_unwind(play).is_ok()
    }

    /// Takes the app from the timeline's present frame to the next. Returns false if there is none.
    pub(in crate::explorer) fn play_on(&mut self, timeline: &mut Timeline) -> bool {
        let at = timeline.stretch_at(timeline.now);
        let (stretch, next) = (&timeline.stretches[at], timeline.stretches.get(at + 1));
        let step = stretch.steps.get((timeline.now - stretch.first) as usize);
        match (step, next.filter(|next| step.is_none() || next.first == timeline.now + 1)) {
            (_, Some(next)) => {
                timeline.now = next.first;
                self.go_to(&next.key).is_ok()
            }
            (Some(step), None) => {
                timeline.now += 1;
                self.play(step)
            }
            (None, None) => false,
        }
    }
}

impl Deref for Headless {
    type Target = App;

    fn deref(&self) -> &App {
        &self.0
    }
}

impl DerefMut for Headless {
    fn deref_mut(&mut self) -> &mut App {
        &mut self.0
    }
}

impl Drop for Headless {
    fn drop(&mut self) {
        self.0.schedule_mut().abandon();
    }
}

/// A value that something took.
pub(in crate::explorer) struct Change {
    /// The first frame that has it.
    pub(in crate::explorer) frame: u64,
    pub(in crate::explorer) system: Option<String>,
    pub(in crate::explorer) value: Option<Value>,
    /// False if the frames before could not be played again, so that any of them may have brought it about.
    pub(in crate::explorer) is_exact: bool,
}

/// A timeline, with an app in which to play it.
pub(in crate::explorer) struct Replayer<'r> {
    pub(in crate::explorer) timeline: &'r Timeline,
    pub(in crate::explorer) app: &'r mut Headless,
}

impl Replayer<'_> {
    /// Plays the rest of a stretch, from the step `from` on, and says whether all of it went as it did in the game.
    fn finish(&mut self, stretch: &Stretch, from: usize, before_step: &mut dyn FnMut(&mut App, u64)) -> bool {
        let is_played = stretch.steps.iter().zip(stretch.first + 1..).skip(from).all(|(step, frame)| {
            before_step(self.app, frame);
            self.app.play(step)
        });
        // Ticks depend on nothing but their record. The frames of a plain app may, so they need proof.
        let is_trusted = self.timeline.rules.is_some()
            || stretch.steps.is_empty()
            || stretch.is_exact.get() == Some(&true);
        is_played && stretch.end_hash.map_or(is_trusted, |hash| hash == self.app.world().state_hash())
    }

    /// The state of `frame`, which its `tick` names. Where that is not recorded, or cannot be played again exactly, it is the
    /// nearest state that is known: the next if `looks_ahead`, and otherwise the one before.
    pub(in crate::explorer) fn state_at(&mut self, frame: u64, looks_ahead: bool) -> Result<Checkpoint> {
        let (timeline, at) = (self.timeline, self.timeline.stretch_at(frame));
        let stretch = timeline.stretches.get(at).ok_or_else(|| {
            Error::new(ErrorKind::InvalidOperation, "no frame is recorded")
                .with_help("press Record, or pause and step")
        })?;
        let key_of = |stretch: &Stretch| Checkpoint { tick: Tick(stretch.first), ..stretch.key.clone() };
        let next = timeline.stretches.get(at + 1).filter(|_| looks_ahead && frame > stretch.first);
        let count = (frame.clamp(stretch.first, stretch.last()) - stretch.first) as usize;
        if count > 0 && stretch.is_exact.get() != Some(&false) && (frame <= stretch.last() || next.is_none())
        {
            self.app.go_to(&stretch.key)?;
            if stretch.steps[..count].iter().all(|step| self.app.play(step)) {
                let state = self.app.checkpoint(Tick(stretch.first + count as u64))?;
                if *stretch.is_exact.get_or_init(|| self.finish(stretch, count, &mut |_, _| {})) {
                    return Ok(state);
                }
            }
        }
        Ok(key_of(next.unwrap_or(stretch)))
    }

    /// The values that `read` gives from the key frame before `frame` up to the next. The first is that key frame's.
    pub(in crate::explorer) fn changes_before(
        &mut self,
        frame: u64,
        read: impl Fn(&World) -> Option<Value> + Clone + Send + 'static,
    ) -> Result<Vec<Change>> {
        let (timeline, at) = (self.timeline, self.timeline.stretch_at(frame.saturating_sub(1)));
        let Some(stretch) = timeline.stretches.get(at) else { return Ok(Vec::new()) };
        self.app.go_to(&stretch.key)?;
        let inquiry = Inquiry::new(Tick(stretch.first), read.clone());
        let is_exact = self.finish(stretch, 0, &mut |app, frame| {
            inquiry.look(app.world(), None);
            inquiry.watch(app, Tick(frame));
        });
        inquiry.look(self.app.world(), None);
        let change = |Blame { tick, system, value }| Change { frame: tick.0, system, value, is_exact: true };
        let found = inquiry.finish(self.app).into_iter().take(if is_exact { usize::MAX } else { 1 });
        let mut changes: Vec<_> = found.map(change).collect();
        if let Some(next) = timeline.stretches.get(at + 1) {
            self.app.go_to(&next.key)?;
            let value = read(self.app.world());
            if changes.last().is_some_and(|last| last.value != value) {
                changes.push(Change {
                    frame: next.first,
                    system: None,
                    value,
                    is_exact: is_exact && next.first == stretch.last(),
                });
            }
        }
        Ok(changes)
    }
}
