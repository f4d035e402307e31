//! Serving systems' requests to open, close, load and unload scenes, between two frames.
//!
//! Requests are served in order. An unfinished streamed request stays in the queue and keeps its section, or its whole
//! scene, busy; later requests for a busy part wait too. A blocking request cannot wait, so earlier requests for the
//! same scene are finished first, without a deadline.

use std::task::Poll;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::ComponentType;
use kiln_ecs_core::entity_scene::{Ending, OpenScenes, SceneId, SceneOrigin, SceneSection};
use kiln_ecs_core::scenes::{
    Background, Deadline, Pace, Request, SceneEvent, SceneRequests, Work, close, load_section,
    release_handles, remember,
};
use kiln_ecs_core::system::{BegunFrame, EventQueue};

use super::App;
use super::folder::{origin_of, permitted_location};
use super::source::{SceneReader, SceneSource};
use super::stream::Stream;

/// Bounds memory: each stream holds its decoded values until it is done.
const MAX_STREAMS: usize = 32;

#[derive(Default)]
pub(super) struct Streams {
    in_progress: Vec<(Request, Stream)>,
    /// How often there was something to serve.
    pub(super) servings: u64,
    /// The errors of the requests that have failed since the last frame.
    pub(super) failures: Vec<Error>,
    /// Declared last, so that the streams cancel their jobs before the background thread is dropped.
    pub(super) background: Background,
}

impl Streams {
    /// Drops the streams without cleaning up, because the world that held their dormant tables has been replaced.
    pub(super) fn forget(&mut self) {
        if !self.in_progress.is_empty() {
            self.background.discard(std::mem::take(&mut self.in_progress));
        }
    }
}

/// The sections that unfinished requests keep busy, by scene. `None` stands for the whole scene.
#[derive(Default)]
struct BusyParts(HashMap<SceneId, HashSet<Option<SceneSection>>>);

impl BusyParts {
    /// The section that `work` concerns. Section 0 counts as the whole scene, since the others depend on it.
    fn part_of(work: &Work) -> Option<SceneSection> {
        work.section().filter(|&section| section != SceneSection::MAIN)
    }

    fn add(&mut self, scene: SceneId, work: &Work) {
        self.0.entry(scene).or_default().insert(Self::part_of(work));
    }

    fn blocks(&self, scene: SceneId, work: &Work) -> bool {
        let part = Self::part_of(work);
        self.0.get(&scene).is_some_and(|busy| part.is_none() || busy.contains(&None) || busy.contains(&part))
    }
}

impl App {
    /// Serves every waiting [request](SceneRequests) now, as if it were blocking.
    ///
    /// This suits a loading screen, or a test.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// app.finish_scene_requests(); // behind a loading screen
    /// assert_eq!(app.world_mut().resource_or_default::<SceneRequests>().waiting(), 0);
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn finish_scene_requests(&mut self) {
        self.reconnect_if_replaced();
        self.serve_requests(Pace::Blocking);
    }

    /// Asks for the scenes of a state that has ended to go, ahead of the requests from index `first` on. Those come from
    /// the transition, which may open the same file again.
    pub(super) fn end_scenes(&mut self, scenes: &[(SceneId, Ending)], first: usize) {
        for &(scene, ending) in scenes.iter().rev() {
            let work = if ending == Ending::Close { Work::Close } else { Work::PutAway };
            let waiting = &mut self.world.resource_or_default::<SceneRequests>().waiting;
            let after_own = waiting.iter().rposition(|request| request.scene == scene).map_or(0, |at| at + 1);
            waiting
                .insert(first.max(after_own).min(waiting.len()), Request::new(scene, work, Pace::Blocking));
        }
    }

    pub(crate) fn has_scene_work(&self) -> bool {
        self.waiting_requests().len() > 0
            || !self.streams.in_progress.is_empty()
            || self.world.store().has_handles_to_release()
    }

    /// Serves the waiting requests. With a `slowest` of `Pace::Blocking`, all of them are finished now.
    pub(super) fn serve_requests(&mut self, slowest: Pace) {
        if !self.has_scene_work() {
            return;
        }
        self.streams.servings += 1;
        let count = self.waiting_requests().len();
        let deadline = match slowest {
            Pace::Blocking => Deadline::Never,
            _ => Deadline::for_this_frame(),
        };
        self.end_unwanted_streams();
        release_handles(&mut self.world, &mut self.streams.background, deadline);

        let mut last_blocking = HashMap::default();
        for (position, request) in self.waiting_requests().enumerate() {
            if request.pace == Pace::Blocking {
                last_blocking.insert(request.scene.current(&self.world), position);
            }
        }
        let mut busy = BusyParts::default();
        let mut left_waiting = 0;
        for position in 0..count {
            let Some(request) = self.waiting_requests().nth(left_waiting).cloned() else { break };
            if matches!(request.work, Work::Open { .. }) {
                self.forget_alias(request.scene);
            }
            let scene = request.scene.current(&self.world);
            let is_urgent = request.pace == Pace::Blocking
                || last_blocking.get(&scene).is_some_and(|&last| position < last);
            let deadline = if is_urgent { Deadline::Never } else { deadline };
            let has_to_wait = busy.blocks(scene, &request.work)
                || deadline.has_passed()
                || !is_urgent && self.hold_back(left_waiting);
            let progress = if has_to_wait { Poll::Pending } else { self.advance(&request, deadline) };
            match progress {
                Poll::Ready(outcome) => self.answer(left_waiting, &request, outcome),
                Poll::Pending => {
                    busy.add(scene, &request.work);
                    left_waiting += 1;
                }
            }
        }
    }

    /// Runs the groups of a frame. Requests that have failed come first among its errors, unless a system is there to hear
    /// of them.
    #[inline]
    pub(super) fn finish_frame(&mut self, frame: BegunFrame) -> Result<()> {
        let mut outcome = Ok(());
        for error in std::mem::take(&mut self.streams.failures) {
            if !self.schedule.has_reader(ComponentType::of_resource::<EventQueue<SceneEvent>>(), &self.world)
            {
                error.add_to(&mut outcome);
            }
        }
        self.schedule.finish_frame(&mut self.world, frame).unwrap_or_else(|error| error.add_to(&mut outcome));
        outcome
    }

    fn waiting_requests(&self) -> std::collections::vec_deque::Iter<'_, Request> {
        self.world.resource::<SceneRequests>().map(|requests| requests.waiting.iter()).unwrap_or_default()
    }

    /// Frees `id` for a new scene. A restore rewinds the counter of ids, so `id` may still be an alias of an open
    /// scene.
    fn forget_alias(&mut self, id: SceneId) {
        let current = id.current(&self.world);
        if current != id {
            current
                .state_mut(&mut self.world)
                .into_iter()
                .for_each(|scene| scene.aliases.retain(|&alias| alias != id));
            self.scenes.sources.values_mut().for_each(|source| source.ids.retain(|&known| known != id));
        }
    }

    /// Calls every stream off. Their requests stay.
    pub(super) fn end_streams(&mut self) {
        for (_, stream) in std::mem::take(&mut self.streams.in_progress) {
            stream.end(&mut self.world, &mut self.streams.background);
        }
        release_handles(&mut self.world, &mut self.streams.background, Deadline::Never);
    }

    /// Ends the streams whose requests have vanished, as happens if the program replaces `SceneRequests`.
    fn end_unwanted_streams(&mut self) {
        for (request, stream) in std::mem::take(&mut self.streams.in_progress) {
            match self.waiting_requests().any(|waiting| *waiting == request) {
                true => self.streams.in_progress.push((request, stream)),
                false => stream.end(&mut self.world, &mut self.streams.background),
            }
        }
    }

    fn advance(&mut self, request: &Request, deadline: Deadline) -> Poll<Result<()>> {
        let scene = request.scene.current(&self.world);
        let in_progress = &mut self.streams.in_progress;
        let mut stream = match in_progress.iter().position(|(own, _)| own == request) {
            Some(at) => in_progress.swap_remove(at).1,
            None if deadline == Deadline::Never => return Poll::Ready(self.serve_at_once(request)),
            None if in_progress.len() >= MAX_STREAMS => return Poll::Pending,
            None => match self.start_streaming(request)? {
                Some(stream) => stream,
                None => return Poll::Ready(Ok(())),
            },
        };
        let background = &mut self.streams.background;
        let Poll::Ready(outcome) = stream.advance(&mut self.world, scene, background, deadline) else {
            self.streams.in_progress.push((request.clone(), stream));
            return Poll::Pending;
        };
        stream.end(&mut self.world, background);
        Poll::Ready(outcome.map(|source| self.scenes.sources.extend(source.map(|source| (scene, source)))))
    }

    fn serve_at_once(&mut self, request: &Request) -> Result<()> {
        let scene = request.scene.current(&self.world);
        match &request.work {
            Work::Open { path, sections } if self.scenes.library.is_some() => {
                self.check_unused(scene, path)?;
                self.open_from_library(scene, path, sections.clone())?;
            }
            Work::Open { path, sections } => {
                self.check_unused(scene, path)?;
                let source = self.read_job(path)?.1()?;
                self.open_source(source, Some(scene), sections.clone())?;
            }
            Work::Close => self.close(scene),
            Work::PutAway => self.put_away(scene)?,
            Work::CloseAllPutAway => {
                for scene in self.world.scenes_put_away().collect::<Vec<_>>() {
                    self.close(scene);
                    self.world.send(SceneEvent::Closed(scene));
                }
            }
            &Work::Load(section) => load_section(&mut self.world, scene, section)?,
            &Work::Unload(section) => {
                let background = &mut self.streams.background;
                remember(&mut self.world, scene, Some(section), background)?;
                release_handles(&mut self.world, background, Deadline::Never);
            }
        }
        Ok(())
    }

    /// Returns `None` if the request is already done, as far as systems can see.
    fn start_streaming(&mut self, request: &Request) -> Result<Option<Stream>> {
        let scene = request.scene.current(&self.world);
        match &request.work {
            Work::Open { path, sections } => {
                self.check_unused(scene, path)?;
                let (origin, read) = self.read_job(path)?;
                let background = &mut self.streams.background;
                Ok(Some(Stream::opening(read, (origin, sections.clone()), &self.world, background)))
            }
            &Work::Load(section) => {
                let state = scene.require_state(&self.world)?;
                Ok(Some(Stream::loading(state, section, &mut self.streams.background)))
            }
            Work::CloseAllPutAway => self.serve_at_once(request).map(|()| None),
            Work::Close | Work::PutAway => {
                match request.work {
                    Work::Close => close(&mut self.world, scene, &mut self.streams.background)?,
                    _ => remember(&mut self.world, scene, None, &mut self.streams.background)?,
                }
                self.streams.background.discard(self.scenes.sources.remove(&scene));
                Ok(None)
            }
            &Work::Unload(section) => {
                remember(&mut self.world, scene, Some(section), &mut self.streams.background)?;
                Ok(None)
            }
        }
    }

    fn check_unused(&self, scene: SceneId, path: &str) -> Result<()> {
        if self.world.resource::<OpenScenes>().is_some_and(|open| open.0.contains_key(&scene)) {
            let error = Error::new(ErrorKind::InvalidOperation, format!("the id for `{path}` is in use"));
            return Err(error.with_help("never replace or remove the resource `SceneRequests`"));
        }
        Ok(())
    }

    /// Checks a request to open `path`, and returns its origin and a job that reads the file on any thread.
    pub(super) fn read_job(
        &self,
        path: &str,
    ) -> Result<(SceneOrigin, impl FnOnce() -> Result<SceneSource> + use<>)> {
        let folder = self.scenes.folder.as_ref();
        let location = permitted_location(&SceneOrigin::InFolder(path.to_owned()), folder)?;
        let origin = origin_of(&location, folder);
        let is_live = folder.is_some_and(|folder| folder.is_live);
        let reader = SceneReader::of(&self.world, folder);
        Ok((origin.clone(), move || reader.read(&location, origin, is_live)))
    }

    /// Removes the request at index `at` from the queue, and sends the event that reports its outcome.
    fn answer(&mut self, at: usize, request: &Request, outcome: Result<()>) {
        if let Some(requests) = self.world.resource_mut::<SceneRequests>() {
            requests.waiting.remove(at);
        }
        let scene = request.scene;
        self.world.send(match (outcome, &request.work) {
            (Err(error), work) => {
                let event = SceneEvent::failed(scene, work.section(), &error);
                self.streams.failures.push(error);
                event
            }
            (Ok(()), Work::Open { .. }) => SceneEvent::Opened(scene),
            (Ok(()), Work::CloseAllPutAway) => return,
            (Ok(()), Work::PutAway) => SceneEvent::PutAway(scene),
            (Ok(()), Work::Close) => SceneEvent::Closed(scene),
            (Ok(()), &Work::Load(section)) => SceneEvent::SectionLoaded(scene, section),
            (Ok(()), &Work::Unload(section)) => SceneEvent::SectionUnloaded(scene, section),
        });
    }
}
