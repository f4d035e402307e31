//! The scenes of a match.
//!
//! A tick may be played again, and on a machine that has no scene files. So a tick never opens a file directly: it takes the
//! scene's baked *edition* from the library. Only the app that writes the log reads files, and it announces each edition
//! there.

use std::sync::Arc;
use std::task::Poll;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::diff::Precedence;
use kiln_ecs_core::entity_scene::{
    Baseline, EntityScene, OpenScene, OpenScenes, SceneId, SceneOrigin, Sections,
};
use kiln_ecs_core::scenes::{CatchUpReport, Deadline, Pace, SceneRequests, Task, Work, open, shortest};

use super::App;
use super::source::SceneSource;
#[cfg(feature = "live")]
use crate::live::{Reload, ReloadReport};

/// How long after its request a streamed scene appears. If it has not been read by then, the tick waits.
const STREAMING_TICKS: u32 = 30;

/// A scene as it was baked, or why it could not be.
pub(crate) type Content = std::result::Result<EntityScene, Arc<str>>;

/// What a scene's file holds, from some tick on.
#[derive(Clone, Debug)]
pub(crate) struct Edition {
    pub(crate) origin: SceneOrigin,
    pub(crate) content: Content,
}

impl Edition {
    /// The bytes of its path and its content.
    pub(crate) fn size(&self) -> usize {
        let path = self.origin.path().map_or(0, |path| path.as_os_str().len());
        path + self.content.as_ref().map_or_else(|error| error.len(), |file| file.as_bytes().len())
    }

    pub(crate) fn has(&self, content: &Content) -> bool {
        match (&self.content, content) {
            (Ok(own), Ok(other)) => own.is(other),
            (own, other) => own.as_ref().err() == other.as_ref().err(),
        }
    }
}

/// A save of a live scene that has been baked, and has yet to reach the world.
#[cfg(feature = "live")]
struct Save {
    origin: SceneOrigin,
    pass: crate::baking::Pass,
    started: kiln_ecs_base::clock::Instant,
}

#[derive(Default)]
pub(super) struct Library {
    /// The latest of each origin.
    pub(super) editions: Vec<Edition>,
    pub(super) reads_files: bool,
    /// Those that the log has yet to hear of: files that were read, and then edits.
    unannounced: Vec<Edition>,
    /// Whether a tick has asked for a scene that the log has yet to bring.
    pub(super) lacks_scene: bool,
    pub(super) sources: Vec<SceneSource>,
    reading: Vec<(SceneOrigin, Task<(SceneSource, EntityScene)>)>,
    #[cfg(feature = "live")]
    saves: Vec<Save>,
}

impl Library {
    pub(super) fn edition(&self, origin: &SceneOrigin) -> Option<&Edition> {
        self.editions.iter().find(|edition| edition.origin == *origin)
    }

    pub(super) fn source_of(&self, origin: &SceneOrigin) -> Option<&SceneSource> {
        self.sources.iter().find(|source| source.origin == *origin)
    }

    /// Returns false if it had that edition already.
    pub(super) fn shelve(&mut self, new: &Edition) -> bool {
        match self.editions.iter_mut().find(|edition| edition.origin == new.origin) {
            Some(old) if old.has(&new.content) => return false,
            Some(old) => old.clone_from(new),
            None => self.editions.push(new.clone()),
        }
        true
    }

    fn finish_reading(&mut self, origin: SceneOrigin, read: Result<(SceneSource, EntityScene)>) {
        let content = read.map_err(|error| error.to_string().into()).map(|(source, scene)| {
            self.sources.push(source);
            scene
        });
        let edition = Edition { origin, content };
        // One that replaces a failure is an edit, which takes effect only when the log has it.
        if self.edition(&edition.origin).is_none() {
            self.shelve(&edition);
        }
        self.unannounced.push(edition);
    }
}

/// The origin of a requested path. Unlike outside a match, it must not depend on where the scene folder is.
fn origin_of_request(path: &str) -> SceneOrigin {
    SceneOrigin::InFolder(shortest(path))
}

const IN_MATCH: &str = "the app is in a match";

impl App {
    pub(super) fn library(&mut self) -> &mut Library {
        self.scenes.library.as_mut().expect(IN_MATCH)
    }

    /// Starts to read a requested scene in the background, unless that has been done.
    fn start_reading(&mut self, origin: &SceneOrigin) {
        let library = self.library();
        let is_known = library.edition(origin).is_some_and(|edition| edition.content.is_ok())
            || library.reading.iter().any(|(own, _)| own == origin)
            || library.unannounced.iter().any(|edition| edition.origin == *origin);
        let (false, true, SceneOrigin::InFolder(path)) = (is_known, library.reads_files, origin) else {
            return;
        };
        let (job, registry, own) = (self.read_job(path), self.world.registry().clone(), origin.clone());
        let task = self.streams.background.start(move || {
            let mut source = job?.1()?.without_first_changes();
            source.origin = own;
            EntityScene::from_baseline(&source.output(), &registry).map(|scene| (source, scene))
        });
        self.library().reading.push((origin.clone(), task));
    }

    /// Whether the waiting request at index `at` is a streamed one that a match holds back for this tick.
    pub(super) fn hold_back(&mut self, at: usize) -> bool {
        let requests = self.scenes.library.as_ref().and_then(|_| self.world.resource_mut::<SceneRequests>());
        let Some(request) = requests.and_then(|requests| requests.waiting.get_mut(at)) else { return false };
        let (Work::Open { path, .. }, Pace::Streamed, ..STREAMING_TICKS) =
            (&request.work, request.pace, request.waited)
        else {
            return false;
        };
        let origin = origin_of_request(path);
        request.waited += 1;
        if self.library().edition(&origin).is_none() {
            self.start_reading(&origin);
        }
        true
    }

    pub(super) fn open_from_library(&mut self, id: SceneId, path: &str, sections: Sections) -> Result<()> {
        let origin = origin_of_request(path);
        self.start_reading(&origin);
        let library = self.library();
        if let Some(at) = library.reading.iter().position(|(own, _)| *own == origin)
            && let Poll::Ready(read) = library.reading.swap_remove(at).1.poll(Deadline::Never)
        {
            library.finish_reading(origin.clone(), read);
        }
        let content = library.edition(&origin).map(|edition| edition.content.clone());
        library.lacks_scene |= content.is_none();
        let content = content.unwrap_or_else(|| Err("the log does not have the scene".into()));
        let file = content
            .map_err(|error| Error::new(ErrorKind::Scene, error.strip_prefix("error: ").unwrap_or(&error)))?;
        let scene = OpenScene::new(origin, sections, Baseline::File(file));
        open(&mut self.world, Some(id), scene, (None, None), Precedence::Game).map(drop)
    }

    /// The editions that ticks can open.
    pub(crate) fn editions(&self) -> &[Edition] {
        &self.scenes.library.as_ref().expect(IN_MATCH).editions
    }

    /// Whether one of `editions` replaces another, so that a tick which was played without it is wrong.
    pub(crate) fn is_edited_by(&self, editions: &[Edition]) -> bool {
        let library = self.scenes.library.as_ref().expect(IN_MATCH);
        editions.iter().enumerate().any(|(at, new)| {
            let earlier = editions[..at].iter().find(|earlier| earlier.origin == new.origin);
            earlier.or_else(|| library.edition(&new.origin)).is_some_and(|old| !old.has(&new.content))
        })
    }

    /// Takes note of editions that no tick has used yet.
    pub(crate) fn shelve(&mut self, editions: &[Edition]) {
        editions.iter().for_each(|edition| _ = self.library().shelve(edition));
    }

    /// Shelves `editions`, and brings the open scenes up to them.
    pub(super) fn apply_editions(&mut self, editions: &[Edition]) -> Result<()> {
        self.shelve(editions);
        let mut outcome = Ok(());
        let open = self.world.resource::<OpenScenes>().filter(|_| !editions.is_empty());
        let open: Vec<_> = open
            .into_iter()
            .flat_map(|open| &open.0)
            .map(|(&id, scene)| (id, scene.origin.clone()))
            .collect();
        for (id, origin) in open {
            if let Some(Edition { content: Ok(file), .. }) =
                editions.iter().rfind(|edition| edition.origin == origin)
            {
                let report = file.catch_up(&mut self.world, id, Precedence::Scene);
                self.report_reload(id, &origin, report).unwrap_or_else(|error| error.add_to(&mut outcome));
            }
        }
        outcome
    }

    /// Gives the error back unless a `Reload` carries it.
    #[cfg_attr(not(feature = "live"), expect(unused_variables))]
    fn report_reload(
        &mut self,
        scene: SceneId,
        origin: &SceneOrigin,
        report: Result<CatchUpReport>,
    ) -> Result<()> {
        #[cfg(feature = "live")]
        for Save { pass, started, .. } in
            self.library().saves.extract_if(.., |save| save.origin == *origin).collect::<Vec<_>>()
        {
            let outcome = report.clone().map(|CatchUpReport { changes, patch, .. }| ReloadReport {
                pass: crate::baking::Pass { changes, ..pass },
                patch,
                duration: started.elapsed(),
            });
            self.scenes.reloads.push(Reload { scene, outcome });
        }
        #[cfg(feature = "live")]
        if self.scenes.reloads.iter().any(|reload| reload.scene == scene) {
            return Ok(());
        }
        report.map(drop)
    }

    /// Takes the editions that the log has yet to hear of. With `looks_for_more`, it first polls the background thread and
    /// the live scenes; without, it leaves edits for later.
    pub(crate) fn announce_editions(&mut self, looks_for_more: bool) -> Vec<Edition> {
        if !looks_for_more {
            let Library { editions, unannounced, .. } = self.library();
            let is_shelved = |new: &mut Edition| {
                editions.iter().any(|old| old.origin == new.origin && old.has(&new.content))
            };
            return unannounced.extract_if(.., is_shelved).collect();
        }
        let library = self.library();
        for (origin, task) in std::mem::take(&mut library.reading) {
            match task.poll(Deadline::for_this_frame()) {
                Poll::Ready(read) => library.finish_reading(origin, read),
                Poll::Pending => library.reading.push((origin, task)),
            }
        }
        #[cfg(feature = "live")]
        self.receive_saves();
        std::mem::take(&mut self.library().unannounced)
    }

    #[cfg(feature = "live")]
    fn receive_saves(&mut self) {
        let Library { sources, unannounced, saves, .. } = self.scenes.library.as_mut().expect(IN_MATCH);
        saves.clear();
        for SceneSource { origin, content, .. } in sources {
            let super::source::Content::Live(live) = content else { continue };
            while let Some((pass, started)) = live.receive() {
                match pass.and_then(|pass| {
                    Ok((pass, EntityScene::from_baseline(&live.output(), self.world.registry())?))
                }) {
                    Ok((pass, file)) => {
                        unannounced.push(Edition { origin: origin.clone(), content: Ok(file) });
                        saves.push(Save { origin: origin.clone(), pass, started });
                    }
                    Err(error) => {
                        let has_origin =
                            |id: &SceneId| id.state(&self.world).is_some_and(|scene| scene.origin == *origin);
                        let scenes = self.world.scenes().filter(has_origin);
                        self.scenes
                            .reloads
                            .extend(scenes.map(|scene| Reload { scene, outcome: Err(error.clone()) }));
                    }
                }
            }
        }
    }
}
