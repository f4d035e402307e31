//! Serving what systems have asked for, between two frames.
//!
//! The waiting requests are gone through in order. One that is streamed and not done stays in the queue, and *holds*
//! its section, or its whole scene; a later request for what is held waits too. A blocking request cannot wait, so
//! those before it of the same scene are finished without a deadline.

use std::task::Poll;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::entity_scene::{OpenScenes, SceneId, SceneOrigin, SceneSection};
use kiln_ecs_core::scenes::{
    Background, Deadline, Pace, Request, SceneEvent, SceneRequests, Work, depart, load_section,
    release_handles,
};

use super::App;
use super::feed::{Feed, SceneReader};
use super::folder::{origin_of, permitted_location};
use super::stream::Stream;

/// Each holds its decoded values until it is done.
const MOST_STREAMS: usize = 32;

#[derive(Default)]
pub(super) struct Streams {
    under_way: Vec<(Request, Stream)>,
    /// It is dropped after them, so that their jobs are called off.
    background: Background,
}

impl Streams {
    /// For when the world has been replaced, and their dormant tables with it.
    pub(super) fn forget(&mut self) {
        if !self.under_way.is_empty() {
            self.background.discard(std::mem::take(&mut self.under_way));
        }
    }
}

/// What the requests that are still waiting hold, by scene. `None` is all of it.
#[derive(Default)]
struct Held(HashMap<SceneId, HashSet<Option<SceneSection>>>);

impl Held {
    /// The other sections depend on section 0.
    fn part_of(work: &Work) -> Option<SceneSection> {
        work.section().filter(|&section| section != SceneSection::MAIN)
    }

    fn add(&mut self, scene: SceneId, work: &Work) {
        self.0.entry(scene).or_default().insert(Self::part_of(work));
    }

    fn stops(&self, scene: SceneId, work: &Work) -> bool {
        let part = Self::part_of(work);
        self.0.get(&scene).is_some_and(|held| part.is_none() || held.contains(&None) || held.contains(&part))
    }
}

impl App {
    /// Serves every waiting [request](SceneRequests) now, as if it were blocking.
    ///
    /// That suits a loading screen. Called before each frame, it makes a game that streams deterministic, for a
    /// replay or a test.
    pub fn finish_scene_requests(&mut self) {
        self.notice_replaced_world();
        self.serve_requests(Pace::Blocking);
    }

    /// No request is served more slowly than `slowest`.
    pub(super) fn serve_requests(&mut self, slowest: Pace) {
        let count = self.world.resource::<SceneRequests>().map_or(0, SceneRequests::waiting);
        if count == 0 && self.streams.under_way.is_empty() && !self.world.store.has_handles_to_release() {
            return;
        }
        let deadline = match slowest {
            Pace::Blocking => Deadline::Never,
            _ => Deadline::for_this_frame(),
        };
        self.end_unwanted_streams();
        release_handles(&mut self.world, &mut self.streams.background, deadline);

        let mut last_blocking = HashMap::default();
        for (turn, request) in self.waiting_requests().enumerate() {
            if request.pace == Pace::Blocking {
                last_blocking.insert(request.scene.current(&self.world), turn);
            }
        }
        let mut held = Held::default();
        let mut left_waiting = 0;
        for turn in 0..count {
            let Some(request) = self.waiting_requests().nth(left_waiting).cloned() else { break };
            if matches!(request.work, Work::Open { .. }) {
                self.forget_alias(request.scene);
            }
            let scene = request.scene.current(&self.world);
            let is_urgent =
                request.pace == Pace::Blocking || last_blocking.get(&scene).is_some_and(|&last| turn < last);
            let deadline = if is_urgent { Deadline::Never } else { deadline };
            let has_to_wait = held.stops(scene, &request.work) || deadline.has_passed();
            let progress = if has_to_wait { Poll::Pending } else { self.advance(&request, deadline) };
            match progress {
                Poll::Ready(outcome) => self.answer(left_waiting, &request, outcome),
                Poll::Pending => {
                    held.add(scene, &request.work);
                    left_waiting += 1;
                }
            }
        }
    }

    fn waiting_requests(&self) -> std::collections::vec_deque::Iter<'_, Request> {
        self.world.resource::<SceneRequests>().map(|requests| requests.waiting.iter()).unwrap_or_default()
    }

    /// The count of requests goes back with the world, so a file can be asked for under an id that it had before.
    fn forget_alias(&mut self, id: SceneId) {
        let current = id.current(&self.world);
        if current != id {
            current
                .state_mut(&mut self.world)
                .into_iter()
                .for_each(|scene| scene.aliases.retain(|&alias| alias != id));
            self.scenes.feeds.values_mut().for_each(|feed| feed.ids.retain(|&known| known != id));
        }
    }

    /// A request is gone unanswered if the program has replaced the resource.
    fn end_unwanted_streams(&mut self) {
        for (request, stream) in std::mem::take(&mut self.streams.under_way) {
            match self.waiting_requests().any(|waiting| *waiting == request) {
                true => self.streams.under_way.push((request, stream)),
                false => stream.end(&mut self.world, &mut self.streams.background),
            }
        }
    }

    fn advance(&mut self, request: &Request, deadline: Deadline) -> Poll<Result<()>> {
        let scene = request.scene.current(&self.world);
        let under_way = &mut self.streams.under_way;
        let mut stream = match under_way.iter().position(|(own, _)| own == request) {
            Some(at) => under_way.swap_remove(at).1,
            None if deadline == Deadline::Never => return Poll::Ready(self.serve_at_once(request)),
            None if under_way.len() >= MOST_STREAMS => return Poll::Pending,
            None => match self.start_streaming(request)? {
                Some(stream) => stream,
                None => return Poll::Ready(Ok(())),
            },
        };
        let background = &mut self.streams.background;
        let Poll::Ready(outcome) = stream.advance(&mut self.world, scene, background, deadline) else {
            self.streams.under_way.push((request.clone(), stream));
            return Poll::Pending;
        };
        stream.end(&mut self.world, background);
        Poll::Ready(outcome.map(|feed| self.scenes.feeds.extend(feed.map(|feed| (scene, feed)))))
    }

    fn serve_at_once(&mut self, request: &Request) -> Result<()> {
        let scene = request.scene.current(&self.world);
        match &request.work {
            Work::Open { path, sections } => {
                let feed = self.reading_of(scene, path)?()?;
                self.open_feed(feed, Some(scene), sections.clone())?;
            }
            Work::Close => self.close(scene),
            &Work::Load(section) => load_section(&mut self.world, scene, section)?,
            &Work::Unload(section) => scene.unload_section(&mut self.world, section)?,
        }
        Ok(())
    }

    /// `None` if nothing is left to do that systems could see.
    fn start_streaming(&mut self, request: &Request) -> Result<Option<Stream>> {
        let scene = request.scene.current(&self.world);
        match &request.work {
            Work::Open { path, sections } => {
                let read = self.reading_of(scene, path)?;
                Ok(Some(Stream::opening(read, sections.clone(), &mut self.streams.background)))
            }
            &Work::Load(section) => {
                let state = scene.require_state(&self.world)?;
                Ok(Some(Stream::loading(state, section, &mut self.streams.background)))
            }
            Work::Close => {
                depart(&mut self.world, scene, None, &mut self.streams.background)?;
                self.streams.background.discard(self.scenes.feeds.remove(&scene));
                Ok(None)
            }
            &Work::Unload(section) => {
                scene.check_unloadable(&self.world, section)?;
                depart(&mut self.world, scene, Some(section), &mut self.streams.background)?;
                Ok(None)
            }
        }
    }

    /// Checks a request to open `path`, and gives the work of reading it, which any thread can do.
    fn reading_of(&self, scene: SceneId, path: &str) -> Result<impl FnOnce() -> Result<Feed> + use<>> {
        if self.world.resource::<OpenScenes>().is_some_and(|open| open.0.contains_key(&scene)) {
            let error = Error::new(ErrorKind::InvalidOperation, format!("the id for `{path}` is in use"));
            return Err(error.with_help("never replace or remove the resource `SceneRequests`"));
        }
        let folder = self.scenes.folder.as_ref();
        let location = permitted_location(&SceneOrigin::InFolder(path.to_owned()), folder)?;
        let origin = origin_of(&location, folder);
        let is_live = folder.is_some_and(|folder| folder.is_live);
        let reader = SceneReader::of(&self.world, folder);
        Ok(move || reader.read(&location, origin, is_live))
    }

    /// `at` is the request's place in the queue, which it leaves.
    fn answer(&mut self, at: usize, request: &Request, outcome: Result<()>) {
        if let Some(requests) = self.world.resource_mut::<SceneRequests>() {
            requests.waiting.remove(at);
        }
        let scene = request.scene;
        self.world.send(match (outcome, &request.work) {
            (Err(error), work) => SceneEvent::failed(scene, work.section(), &error),
            (Ok(()), Work::Open { .. }) => SceneEvent::Opened(scene),
            (Ok(()), Work::Close) => SceneEvent::Closed(scene),
            (Ok(()), &Work::Load(section)) => SceneEvent::SectionLoaded(scene, section),
            (Ok(()), &Work::Unload(section)) => SceneEvent::SectionUnloaded(scene, section),
        });
    }
}
