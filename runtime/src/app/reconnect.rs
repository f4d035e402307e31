//! Pairing the app's scene sources with the world's scenes, after a restore or resume has replaced the world.
//!
//! Each scene takes the first source in this list that exists, and catches up with it:
//!
//! 1. the source that the scene had, unless the program has closed it since;
//! 2. an unpaired source of the same file, as after closing and reopening the scene;
//! 3. a source whose file has only moved, which the resume has detected and recorded as an alias of the scene's id;
//! 4. with `match_by_order`, the source at the same position in the order of opening;
//! 5. a new source, if reading the file is permitted.
//!
//! Sources that stay unpaired belong to scenes that the world no longer has, and are dropped.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::diff::{Precedence, Timeline};
use kiln_ecs_core::entity_scene::{OpenScenes, SceneId, SceneOrigin};
use kiln_ecs_core::scenes::CatchUp;

use super::folder::{location_of, origin_of, permitted_location};
use super::source::{SceneReader, SceneSource};
use super::{App, SceneFolder};

/// Why the world was replaced.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    /// A rollback must be quick, so only the files of live scenes are read again.
    Restore,
    Resume {
        precedence: Option<Precedence>,
        matches_by_order: bool,
    },
}

impl App {
    /// Reconnects the scenes if the world was restored or resumed directly, rather than through the app.
    pub(super) fn reconnect_if_replaced(&mut self) {
        let before = self.scenes.timeline.replace(Timeline::of(&self.world));
        if before.is_some() && before != self.scenes.timeline {
            let resume = Reason::Resume { precedence: None, matches_by_order: false };
            self.reconnect_scenes(if self.world.was_resumed { resume } else { Reason::Restore });
        }
    }

    /// Gives every open scene a source, catches the scene up, and writes a new resume report.
    pub(super) fn reconnect_scenes(&mut self, reason: Reason) {
        self.scenes.timeline = Some(Timeline::of(&self.world));
        if self.scenes.library.is_some() {
            // In a match, scenes change only when the log says so.
            return;
        }
        self.scenes.report = Default::default();
        self.streams.forget();
        let open = self.world.resource::<OpenScenes>().into_iter().flat_map(|open| &open.0);
        let scenes: Vec<_> = open.map(|(&id, scene)| (id, scene.origin.clone())).collect();
        let mut sources = self.match_sources(&scenes, reason);
        let mut read = BTreeMap::new();
        for (id, origin) in scenes {
            let Some(source) =
                sources.remove(&id).map(Ok).or_else(|| self.reopen(&origin, reason, &mut read))
            else {
                continue;
            };
            let precedence = match reason {
                Reason::Restore => Some(Precedence::Scene),
                Reason::Resume { precedence, .. } => precedence,
            };
            let outcome = source.and_then(|mut source| {
                let outcome = source.take_over(&mut self.world, id, precedence);
                self.scenes.sources.insert(id, source);
                outcome
            });
            let path = id.path(&self.world).map(PathBuf::from);
            self.scenes.report.scenes.push(CatchUp::new(id, path, outcome));
        }
    }

    /// Takes all sources out of the app, and returns each under the id of its scene. The rest are dropped.
    fn match_sources(
        &mut self,
        scenes: &[(SceneId, SceneOrigin)],
        reason: Reason,
    ) -> BTreeMap<SceneId, SceneSource> {
        let folder = self.scenes.folder.as_ref();
        let by_order = matches!(reason, Reason::Resume { matches_by_order: true, .. });
        let rules: [&dyn Fn(&SceneSource, SceneId, &SceneOrigin) -> bool; 4] = [
            &|source, id, origin| source.ids.contains(&id) && source.is_of(origin, folder),
            &|source, _, origin| source.is_of(origin, folder),
            &|source, id, _| source.ids.iter().any(|&known| known != id && known.current(&self.world) == id),
            &|source, id, _| by_order && source.ids.iter().any(|known| known.0.serial == id.0.serial),
        ];
        let mut unpaired: Vec<_> = std::mem::take(&mut self.scenes.sources).into_values().collect();
        let mut matched = BTreeMap::new();
        for belongs in rules {
            for (id, origin) in scenes {
                if !matched.contains_key(id)
                    && let Some(at) = unpaired.iter().position(|source| belongs(source, *id, origin))
                {
                    matched.insert(*id, unpaired.remove(at));
                }
            }
        }
        matched
    }

    /// Reads a new source for `origin`, or returns `None` where a restore leaves the scene as it is. `read` caches the
    /// results, so that many copies of a scene cost one read.
    fn reopen(
        &self,
        origin: &SceneOrigin,
        reason: Reason,
        read: &mut BTreeMap<PathBuf, Result<SceneSource>>,
    ) -> Option<Result<SceneSource>> {
        let folder = self.scenes.folder.as_ref();
        let named = location_of(origin, folder);
        let mut opened_live = self.scenes.opened_live.iter();
        let followed =
            opened_live.find(|&(location, known)| known == origin || Some(location) == named.as_ref());
        let followed = followed.map(|(location, _)| location.clone());
        let is_live = followed.is_some() || folder.is_some_and(|folder| folder.is_live);
        let location = match (followed.map_or_else(|| permitted_location(origin, folder), Ok), reason) {
            (Ok(location), Reason::Resume { .. }) => location,
            (Ok(location), Reason::Restore) if is_live => location,
            (Err(error), Reason::Resume { .. }) => return Some(Err(error)),
            (_, Reason::Restore) => return None,
        };
        match read.get(&location) {
            Some(Err(error)) => return Some(Err(error.clone())),
            Some(Ok(source)) => return source.try_clone().map(Ok),
            None => {}
        }
        let source =
            SceneReader::of(&self.world, folder).read(&location, origin_of(&location, folder), is_live);
        let copy = source.as_ref().map_err(Clone::clone).map(SceneSource::try_clone).transpose();
        read.extend(copy.map(|copy| (location, copy)));
        Some(source)
    }
}

impl SceneSource {
    fn is_of(&self, origin: &SceneOrigin, folder: Option<&SceneFolder>) -> bool {
        match (location_of(origin, folder), origin) {
            _ if self.origin == *origin => true,
            (Some(location), _) => location == self.location,
            // The program that saved the game had a scene folder, and this program has none.
            (None, SceneOrigin::InFolder(path)) => self.location.ends_with(path),
            (None, _) => false,
        }
    }
}
