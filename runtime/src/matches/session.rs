//! An app at one place in a match's log: playing ticks, predicting them, and taking them back.

use std::collections::VecDeque;
use std::fmt;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use kiln_ecs_base::data::dynamic::write_schema;
use kiln_ecs_base::data::{Encoder, Identity};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::component::ComponentType;
use kiln_ecs_core::entity_scene::SavedWorld;
use kiln_ecs_core::system::{Input, InputType, Presenter, Tick, Time, Trace};
use kiln_ecs_core::world::{Difference, Snapshot, StateHash, World};
use xxhash_rust::xxh3::xxh3_64;

use super::history::History;
use super::log::LogEntry;
use super::recorder::Recorder;
use crate::app::{App, Edition, LogNews, MatchRules};
use crate::app::{Checkpoint, EncodedInput, KeyFrame, TickInputs, TickRecord};

/// A tick that was played ahead of the log.
struct Prediction {
    inputs: TickInputs,
    after: Arc<Snapshot>,
    hash: Option<StateHash>,
    /// Its systems' errors, which count only if it is confirmed.
    outcome: Result<()>,
}

/// An app in a match, as a [`Driver`](super::Driver) sees it.
///
/// The ticks before [`confirmed_tick`](Self::confirmed_tick) are those of the log. From there up to [`tick`](Self::tick)
/// they are predictions, which are taken back if the log turns out otherwise.
///
/// An error from one of the game's systems does not stop a session. It is kept, and the match returns it from that frame.
pub struct Session {
    /// `None` only once the session has been taken apart.
    app: Option<App>,
    presenter: Presenter,
    input: InputType,
    writes_log: bool,
    has_started: bool,
    tick_length: Duration,
    confirmed: Tick,
    end: Option<Tick>,
    /// The latest snapshot of a confirmed state. Even an old one lets the next share its chunks and their hashes.
    base: Option<Arc<Snapshot>>,
    is_base_current: bool,
    /// Of the confirmed state, if it was taken.
    hash: Option<StateHash>,
    predictions: VecDeque<Prediction>,
    hash_interval: Option<u64>,
    is_sync_test: bool,
    is_silent: bool,
    recorder: Option<Recorder>,
    history: Option<History>,
    rollbacks: u64,
    interventions: u64,
    outcome: Result<()>,
}

/// A key frame whose clock asks for more than this would stall whoever follows the log.
const MOST_FIXED_STEPS_IN_A_TICK: usize = 10_000;

const WHOLE: &str = "the session has its app";

fn desync(message: String) -> Error {
    Error::new(ErrorKind::Desync, message)
}

impl Session {
    /// A session that writes the log of a new match, which starts from the app's present state. Its ticks last the app's
    /// [fixed step](Time::fixed_step).
    ///
    /// # Errors
    /// If a presentation system takes a resource of the state for writing, or sends an event that ticks read.
    pub fn lead<I: Input>(app: App) -> Result<Self> {
        Self::new(app, InputType::of::<I>(), true)
    }

    /// A session that follows a log from elsewhere. It starts with its first [`jump`](Self::jump), and reads no file.
    ///
    /// # Errors
    /// As for [`lead`](Self::lead).
    pub fn follow<I: Input>(app: App) -> Result<Self> {
        Self::new(app, InputType::of::<I>(), false)
    }

    pub(super) fn new(mut app: App, input: InputType, writes_log: bool) -> Result<Self> {
        app.world_mut().register((input.resource)());
        let presenter = app.enter_match(writes_log)?;
        let tick_length = app.world_mut().resource_or_default::<Time>().fixed_step();
        app.match_rules = Some(MatchRules { input, tick_length });
        Ok(Self {
            tick_length,
            app: Some(app),
            presenter,
            input,
            writes_log,
            has_started: writes_log,
            confirmed: Tick(0),
            end: None,
            base: None,
            is_base_current: false,
            hash: None,
            predictions: VecDeque::new(),
            hash_interval: None,
            is_sync_test: false,
            is_silent: false,
            recorder: None,
            history: None,
            rollbacks: 0,
            interventions: 0,
            outcome: Ok(()),
        })
    }

    /// The app, as of the last tick that was played.
    pub fn app(&self) -> &App {
        self.app.as_ref().expect(WHOLE)
    }

    pub(super) fn app_mut(&mut self) -> &mut App {
        self.app.as_mut().expect(WHOLE)
    }

    /// How many ticks have been played, which is also the number of the next.
    pub fn tick(&self) -> Tick {
        self.confirmed.after(self.predictions.len() as u64)
    }

    /// How many ticks are final.
    pub fn confirmed_tick(&self) -> Tick {
        self.confirmed
    }

    /// The game time of one tick.
    pub fn tick_length(&self) -> Duration {
        self.tick_length
    }

    /// The tick before which the match is to stop, if there is one.
    pub fn end(&self) -> Option<Tick> {
        self.end
    }

    pub(super) fn set_end(&mut self, end: Tick) {
        self.end = Some(end);
    }

    /// Whether every tick up to the [`end`](Self::end) is final.
    pub fn has_reached_end(&self) -> bool {
        self.has_started && self.end.is_some_and(|end| self.confirmed >= end)
    }

    /// Whether it has a state of the match: from the beginning if it writes the log, and otherwise after a jump.
    pub fn has_started(&self) -> bool {
        self.has_started
    }

    /// How often predictions were taken back.
    pub fn rollbacks(&self) -> u64 {
        self.rollbacks
    }

    /// How often the game has changed the state from outside. After each time, whoever follows the log needs a key frame.
    pub fn interventions(&self) -> u64 {
        self.interventions
    }

    /// The default of the match's input.
    pub fn default_input(&self) -> EncodedInput {
        let mut bytes = Vec::new();
        (self.input.encode_default)(&mut Encoder::new(&mut bytes, &mut Identity::default()));
        EncodedInput::from_bytes(&bytes)
            .or_else(|| EncodedInput::from_bytes(&[]))
            .expect("nothing is short enough")
    }

    /// What two programs must both have to play together, each in words and with a digest: the version of Kiln, the input,
    /// and the systems of the ticks in their order.
    pub fn rule_digests(&self) -> Vec<(String, u64)> {
        let rules = self.app().schedule().rules();
        let names = [
            format!("Kiln {}", env!("CARGO_PKG_VERSION")),
            format!("the input `{}`", (self.input.resource)().name()),
        ];
        let names = names.into_iter().chain(rules.iter().map(|name| format!("the system `{name}`")));
        let order = ("the order of the systems".to_owned(), xxh3_64(rules.join(" ").as_bytes()));
        names.map(|name| (name, 0)).chain([order]).collect()
    }

    /// Each type that the state could hold, in words, with a digest of its fields.
    pub fn type_digests(&self) -> Vec<(String, u64)> {
        let types = self.app().world().registry().types().iter().filter(|ty| !ty.is_attached());
        let digest = |ty: &ComponentType| {
            let mut bytes = Vec::new();
            write_schema(&ty.try_data()?.schema, &mut Encoder::plain(&mut bytes));
            Some((format!("the type `{ty}`"), xxh3_64(&bytes)))
        };
        types.filter_map(digest).collect()
    }

    /// The file name of each scene that it knows, with a digest of what that bakes to.
    pub fn scene_digests(&self) -> Vec<(String, u64)> {
        let digest = |edition: &Edition| {
            let name = edition.origin.path()?.file_name()?.to_string_lossy().into_owned();
            Some((name, xxh3_64(edition.content.as_ref().ok()?.as_bytes())))
        };
        self.app().editions().iter().filter_map(digest).collect()
    }

    /// Hashes the state after every tick whose following tick is a multiple of `ticks`. While it records, it hashes all.
    pub fn set_hash_interval(&mut self, ticks: u64) {
        self.hash_interval = Some(ticks.max(1));
    }

    pub(super) fn set_sync_test(&mut self, is_on: bool) {
        self.is_sync_test = is_on;
    }

    /// While it is silent, presentation does not hear the events of the ticks that are played. That suits catching up.
    pub fn set_silent(&mut self, is_silent: bool) {
        self.is_silent = is_silent;
    }

    /// From now on it remembers enough for [`recent_replay`](Self::recent_replay).
    pub fn keep_history(&mut self) {
        self.history.get_or_insert_default();
    }

    /// Adds an error to those that the frame will return.
    pub fn report(&mut self, error: Error) {
        error.add_to(&mut self.outcome);
    }

    /// The errors since the last call.
    pub(super) fn take_outcome(&mut self) -> Result<()> {
        std::mem::replace(&mut self.outcome, Ok(()))
    }

    /// The snapshot of the confirmed state. It can be taken only while there are no predictions, so those take it first.
    fn base(&mut self) -> Result<Arc<Snapshot>> {
        if !self.is_base_current {
            self.base = Some(Arc::new(self.app().snapshot()?));
            self.is_base_current = true;
        }
        Ok(self.base.clone().expect("it is current"))
    }

    /// The snapshot of the state as it is.
    fn latest(&mut self) -> Result<Arc<Snapshot>> {
        self.predictions.back().map(|last| Ok(last.after.clone())).unwrap_or_else(|| self.base())
    }

    /// Takes back all but the first `kept` predictions.
    fn roll_back(&mut self, kept: usize) {
        if self.predictions.len() > kept {
            // The snapshots that go tell the restore which chunks it can leave alone.
            let _abandoned = self.predictions.split_off(kept);
            self.rollbacks += 1;
            self.go_back();
        }
    }

    /// Restores the state after the last prediction, or else the confirmed one.
    fn go_back(&mut self) {
        let latest = self.latest().expect("a tick that can be taken back has a snapshot before it");
        self.app_mut().restore(&latest);
        self.presenter.roll_back(self.tick());
    }

    /// Plays the next tick once. `None` if that needs a scene which the log has yet to bring.
    fn play_once(&mut self, inputs: &TickInputs, editions: &[Edition]) -> Option<Result<()>> {
        let (tick, set) = (self.tick(), self.input.set);
        let app = self.app.as_mut().expect(WHOLE);
        self.presenter.begin_tick(app.world_mut());
        let set_inputs = |world: &mut World| {
            set(world, &mut inputs.iter().map(|(player, input)| (player, input.as_bytes())))
        };
        let outcome = app.run_tick(self.tick_length, editions, &set_inputs)?;
        if !self.is_silent {
            self.presenter.end_tick(app.world_mut(), tick);
        }
        Some(outcome)
    }

    /// As [`Session::play_once`], but twice in a sync test.
    fn play(&mut self, inputs: &TickInputs, editions: &[Edition]) -> Result<Option<Result<()>>> {
        if !self.is_sync_test {
            return Ok(self.play_once(inputs, editions));
        }
        self.latest()?;
        let Some((_, first_trace, first)) = self.play_traced(inputs, editions)? else { return Ok(None) };
        self.go_back();
        self.app_mut().schedule_mut().clear_scratch();
        let Some((mut outcome, second_trace, second)) = self.play_traced(inputs, editions)? else {
            return Ok(None);
        };
        if let Some(at_the_end) = first.difference(&second) {
            let message = |difference: &Difference| {
                format!("tick {} is not the same when it is played again. {difference}", self.tick())
            };
            let error = match first_trace.divergence(&second_trace) {
                Some((system, difference)) => {
                    desync(message(difference.as_ref().unwrap_or(&at_the_end))).in_system(system)
                }
                None => desync(message(&at_the_end)),
            };
            let help = "a tick may depend only on the state and the inputs; look for a `static`, a `Scratch` or a transient value \
                        that is relied on, a loop over a `HashMap`, or the real time";
            error.with_help(help).add_to(&mut outcome);
        }
        Ok(Some(outcome))
    }

    fn play_traced(
        &mut self,
        inputs: &TickInputs,
        editions: &[Edition],
    ) -> Result<Option<(Result<()>, Trace, Snapshot)>> {
        self.app_mut().schedule_mut().begin_trace(Trace::default());
        let outcome = self.play_once(inputs, editions);
        let trace = self.app_mut().schedule_mut().end_trace();
        outcome.map(|outcome| Ok((outcome, trace, self.app().snapshot()?))).transpose()
    }

    /// Whether the state before `tick` is hashed.
    fn wants_hash(&self, tick: Tick) -> bool {
        self.recorder.is_some() || self.hash_interval.is_some_and(|interval| tick.0.is_multiple_of(interval))
    }

    /// Makes the next tick final, by its prediction if that was right.
    fn confirm(&mut self, inputs: &TickInputs, editions: &[Edition], needs_hash: bool) -> Result<()> {
        if self.history.as_ref().is_some_and(|history| history.wants_checkpoint(self.confirmed)) {
            let checkpoint = self.checkpoint()?;
            self.history.iter_mut().for_each(|history| history.add_checkpoint(checkpoint.clone()));
        }
        if self.app().tools_want_checkpoint() {
            let checkpoint = self.checkpoint();
            self.app_mut().tell_tools(&LogNews::Checkpoint(&checkpoint));
        }
        let is_edited = self.app().is_edited_by(editions);
        let outcome = if let Some(right) =
            self.predictions.pop_front_if(|first| !is_edited && first.inputs == *inputs)
        {
            self.app_mut().shelve(editions);
            (self.base, self.hash) = (Some(right.after), right.hash);
            right.outcome
        } else {
            self.roll_back(0);
            let outcome = self.play(inputs, editions);
            (self.is_base_current, self.hash) = (false, None);
            let lacks_scene = || {
                Error::new(
                    ErrorKind::Format,
                    format!("tick {} opens a scene that the log does not have", self.confirmed),
                )
            };
            let outcome = outcome?.ok_or_else(lacks_scene)?;
            if needs_hash || self.wants_hash(self.confirmed.after(1)) {
                // The tick has been played, so it counts even if its state cannot be copied.
                self.base().map_or_else(|error| self.report(error), drop);
                self.hash = Some(self.app().world().state_hash());
            }
            outcome
        };
        self.confirmed = self.confirmed.after(1);
        outcome.unwrap_or_else(|error| self.report(error));
        Ok(())
    }

    /// Passes a confirmed tick on to the history, the tools and the recording.
    fn remember(&mut self, record: &TickRecord) {
        self.history.iter_mut().for_each(|history| history.add_tick(record));
        let (tick_length, next) = (self.tick_length, self.confirmed);
        self.app_mut().tell_tools(&LogNews::Tick(record, next));
        self.record_with(|recorder| recorder.add_tick(record.clone(), tick_length));
        if self.recorder.as_ref().is_some_and(Recorder::wants_key_frame) {
            match self.key_frame() {
                Ok(frame) => self.record_with(|recorder| recorder.add_state(&LogEntry::KeyFrame(frame))),
                // The state cannot be saved just now, which only makes seeking slower.
                Err(_) => self.recorder.iter_mut().for_each(Recorder::skip_key_frame),
            }
        }
    }

    /// A recording that fails ends, and the match goes on.
    fn record_with(&mut self, write: impl FnOnce(&mut Recorder) -> Result<()>) {
        if let Some(Err(error)) = self.recorder.as_mut().map(write) {
            self.recorder = None;
            self.report(error);
        }
    }

    /// Adds the next tick to the log, and gives its record for those who follow.
    ///
    /// # Errors
    /// If the session follows another's log, or the state has to be copied and cannot be.
    pub fn write_tick(&mut self, inputs: TickInputs) -> Result<TickRecord> {
        self.check_writes_log()?;
        let mut editions = self.app_mut().announce_editions(true);
        self.confirm(&inputs, &editions, false)?;
        editions.append(&mut self.app_mut().announce_editions(false));
        let record = TickRecord { inputs, hash: self.hash, editions };
        self.remember(&record);
        Ok(record)
    }

    fn check_writes_log(&self) -> Result<()> {
        if self.writes_log {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::InvalidOperation,
            "only a local match, or its host, can change the game from outside",
        )
        .with_help("let the player ask for it in their input"))
    }

    /// Plays the next tick of a log from elsewhere.
    ///
    /// # Errors
    /// [`ErrorKind::Desync`] if the state then has another hash than the record says; the tick is confirmed all the same.
    /// Also if the session has not started, the log lacks a scene, or the state has to be copied and cannot be.
    pub fn read_tick(&mut self, record: &TickRecord) -> Result<()> {
        if !self.has_started {
            return Err(Error::new(ErrorKind::Format, "the log does not begin with a key frame"));
        }
        self.confirm(&record.inputs, &record.editions, record.hash.is_some())?;
        self.remember(&TickRecord { hash: self.hash, ..record.clone() });
        match self.hash.zip(record.hash).filter(|(own, logged)| own != logged) {
            Some((own, logged)) => Err(desync(format!(
                "after tick {} the state's hash is {own}, but the log has {logged}",
                self.confirmed.0 - 1
            ))),
            None => Ok(()),
        }
    }

    /// Plays ahead of the log, up to the tick before `until`, with the inputs that `guess` gives. Predictions that it now
    /// guesses otherwise are played again. It stops early at a tick that needs a scene which the log has yet to bring.
    ///
    /// # Errors
    /// If the state cannot be copied.
    pub fn predict(&mut self, until: Tick, guess: &mut dyn FnMut(Tick) -> TickInputs) -> Result<()> {
        let ticks = (self.confirmed.0..).map(Tick);
        self.roll_back(
            self.predictions.iter().zip(ticks).take_while(|(own, tick)| own.inputs == guess(*tick)).count(),
        );
        while self.has_started && self.tick() < self.end.map_or(until, |end| end.min(until)) {
            self.latest()?;
            let inputs = guess(self.tick());
            let played = self
                .play(&inputs, &[])
                .and_then(|outcome| outcome.map(|outcome| Ok((outcome, self.app().snapshot()?))).transpose());
            let Ok(Some((outcome, after))) = played else {
                self.go_back();
                return played.map(drop);
            };
            let hash = self.wants_hash(self.tick().after(1)).then(|| self.app().world().state_hash());
            self.predictions.push_back(Prediction { inputs, after: Arc::new(after), hash, outcome });
        }
        Ok(())
    }

    pub(super) fn checkpoint(&mut self) -> Result<Checkpoint> {
        let state = self.base()?;
        let hash = self.hash.or_else(|| self.predictions.is_empty().then(|| self.app().world().state_hash()));
        Ok(Checkpoint { tick: self.confirmed, state, hash, editions: self.app().editions().to_vec() })
    }

    /// The confirmed state, for whoever is to follow the log from here.
    ///
    /// # Errors
    /// If the state cannot be [saved](App::save).
    pub fn key_frame(&mut self) -> Result<KeyFrame> {
        KeyFrame::new(&self.checkpoint()?, self.tick_length, self.app().world())
    }

    /// The bytes of a [`Replay`](super::Replay) of the last five to ten seconds, as this session played them. It needs
    /// [`keep_history`](Self::keep_history).
    ///
    /// # Errors
    /// If the state cannot be [saved](App::save).
    pub fn recent_replay(&mut self) -> Result<Vec<u8>> {
        let (now, none) = (self.checkpoint()?, History::default());
        self.history.as_ref().unwrap_or(&none).to_replay(
            &now,
            self.input,
            self.tick_length,
            self.app().world(),
        )
    }

    /// Goes on from a key frame. If the session was at the same tick, it returns how its own state differed.
    ///
    /// # Errors
    /// If the key frame is damaged, or does not fit this program.
    pub fn jump(&mut self, frame: &KeyFrame) -> Result<Option<Difference>> {
        let own = (self.has_started && self.confirmed == frame.tick).then(|| self.base().ok()).flatten();
        let baselines: Vec<_> = frame.baselines.iter().map(|(id, _, file)| (*id, file.clone())).collect();
        self.app_mut().resume_match(&frame.saved, &frame.editions, &baselines)?;
        self.presenter.judge(Tick(0), self.confirmed);
        self.presenter.roll_back(self.confirmed);
        self.predictions.clear();
        (self.has_started, self.confirmed, self.tick_length) = (true, frame.tick, frame.tick_length);
        self.note_jump();
        let time = self.app().world().resource::<Time>().copied().unwrap_or_default();
        if time.owes_more_ticks_than(MOST_FIXED_STEPS_IN_A_TICK, frame.tick_length) {
            let message = format!(
                "the clock asks for more than {MOST_FIXED_STEPS_IN_A_TICK} fixed steps in tick {}",
                frame.tick
            );
            return Err(Error::new(ErrorKind::Format, message));
        }
        let (state, hash) = (self.base()?, self.app().world().state_hash());
        if frame.hash.is_some_and(|logged| logged != hash) {
            return Err(desync(format!("before tick {} the state is not the same in this program as it was logged", frame.tick))
                .with_help("a type or a system's `Local` has changed since, or this program has a resource that the other lacked"));
        }
        Ok(own.and_then(|own| own.difference(&state)))
    }

    /// Notes that the confirmed state has become another.
    fn note_jump(&mut self) {
        (self.is_base_current, self.hash) = (false, None);
        self.history = self.history.take().map(|_| History::default());
        let (tick, rules) = (self.confirmed, MatchRules { input: self.input, tick_length: self.tick_length });
        self.app_mut().match_rules = Some(rules);
        self.app_mut().tell_tools(&LogNews::Jump(tick));
        if self.recorder.is_some() {
            let frame = self.key_frame();
            self.record_with(|recorder| recorder.add_state(&LogEntry::Jump(frame?)));
        }
    }

    pub(super) fn intervene<R>(&mut self, change: impl FnOnce(&mut App) -> R) -> Result<R> {
        self.check_writes_log()?;
        self.roll_back(0);
        self.app_mut().leave_match();
        let result = change(self.app_mut());
        let entered = self.app_mut().enter_match(true).map(|presenter| {
            let earlier = std::mem::replace(&mut self.presenter, presenter);
            self.presenter.take_over(earlier);
        });
        self.interventions += 1;
        self.note_jump();
        entered.map(|()| result)
    }

    /// Takes predictions back if a tool is about to work, since an edit has to be made to the final state.
    pub(super) fn prepare_for_tools(&mut self) {
        if self.app_mut().gather_for_tools() && self.writes_log {
            self.roll_back(0);
        }
    }

    /// Notes that a tool has changed the state behind the log's back.
    pub(super) fn note_tampering(&mut self) {
        if self.writes_log && self.predictions.is_empty() {
            self.interventions += 1;
            self.note_jump();
        }
    }

    pub(super) fn record(&mut self, out: Box<dyn Write + Send>) -> Result<()> {
        self.stop_recording()?;
        let mut recorder = Recorder::new(out, self.input)?;
        if self.has_started {
            // Predictions have no hashes yet.
            self.roll_back(0);
            recorder.add_state(&LogEntry::Jump(self.key_frame()?))?;
        }
        self.recorder = Some(recorder);
        Ok(())
    }

    pub(super) fn stop_recording(&mut self) -> Result<()> {
        self.recorder.take().map_or(Ok(()), |recorder| recorder.finish().map(drop))
    }

    /// Lets `change` add to the view: transient resources and components, and `Transient` entities.
    ///
    /// # Errors
    /// If it has changed the state, as only ticks may.
    pub fn view<R>(&mut self, change: impl FnOnce(&mut World) -> R) -> Result<R> {
        self.presenter.in_view(self.app.as_mut().expect(WHOLE).world_mut(), |world, queues| {
            let mark = world.mark_state();
            let result = change(world);
            match world.state_written_since(&mark, &|ty| queues.contains(&ty)) {
                Some(deed) => Err(Error::new(
                    ErrorKind::InvalidOperation,
                    format!("`view` may change only the view, but it {deed}"),
                )
                .with_help("change the game by an input, or use `intervene`")),
                None => Ok(result),
            }
        })
    }

    pub(super) fn present(&mut self, delta: Duration, since_tick: Duration) {
        self.presenter.judge(self.tick(), self.confirmed);
        let outcome = self.app.as_mut().expect(WHOLE).present(&mut self.presenter, delta, since_tick);
        outcome.unwrap_or_else(|error| self.report(error));
    }

    /// The confirmed state, as a saved game.
    pub(super) fn save(&mut self) -> Result<SavedWorld> {
        self.key_frame().map(|frame| frame.saved)
    }

    /// Ends the match at its confirmed state.
    pub(super) fn into_app(mut self) -> App {
        self.roll_back(0);
        self.app_mut().leave_match();
        self.app_mut().match_rules = None;
        self.app.take().expect(WHOLE)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        match self.recorder.take() {
            Some(recorder) if std::thread::panicking() => recorder.abandon(),
            // `Match::finish` is the way to learn of an error here.
            recorder => _ = recorder.map(Recorder::finish),
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("tick", &self.tick())
            .field("confirmed", &self.confirmed)
            .finish_non_exhaustive()
    }
}
