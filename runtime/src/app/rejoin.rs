//! Joining the feeds to the scenes again, after the world has been replaced.
//!
//! Each scene of the world takes the first of these that there is, and catches up with it:
//!
//! 1. the feed that it had, if the program has not closed it since;
//! 2. a feed of the same file that is left over, as after closing and opening the scene again;
//! 3. a feed of which the resume found that its file had only moved, and whose id it made an alias;
//! 4. if the options say so, the feed that was opened in the same turn;
//! 5. a new feed, if the file may be read.
//!
//! Feeds that are then left over belong to scenes that the world no longer has, and are dropped.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_core::diff::{Precedence, Timeline};
use kiln_ecs_core::entity_scene::{OpenScenes, SceneId, SceneOrigin};
use kiln_ecs_core::scenes::CatchUp;

use super::feed::{Feed, SceneReader};
use super::folder::{location_of, origin_of, permitted_location};
use super::{App, SceneFolder};

/// Why the world was replaced.
#[derive(Clone, Copy)]
pub(super) enum Occasion {
    /// A rollback must be quick, so only files that are followed live are read again.
    Restore,
    Resume {
        precedence: Option<Precedence>,
        matches_by_order: bool,
    },
}

impl App {
    /// Deals with a restore or resume that was done to the world directly.
    pub(super) fn notice_replaced_world(&mut self) {
        let before = self.scenes.timeline.replace(Timeline::of(&self.world));
        if before.is_some() && before != self.scenes.timeline {
            self.rejoin_scenes(Occasion::Restore);
        }
    }

    /// Starts the report anew.
    pub(super) fn rejoin_scenes(&mut self, occasion: Occasion) {
        self.scenes.timeline = Some(Timeline::of(&self.world));
        self.scenes.report = Default::default();
        self.streams.forget();
        let open = self.world.resource::<OpenScenes>().into_iter().flat_map(|open| &open.0);
        let scenes: Vec<_> = open.map(|(&id, scene)| (id, scene.origin.clone())).collect();
        let mut feeds = self.match_feeds(&scenes, occasion);
        let mut read = BTreeMap::new();
        for (id, origin) in scenes {
            let Some(feed) = feeds.remove(&id).map(Ok).or_else(|| self.reopen(&origin, occasion, &mut read))
            else {
                continue;
            };
            let precedence = match occasion {
                Occasion::Restore => Some(Precedence::Scene),
                Occasion::Resume { precedence, .. } => precedence,
            };
            let outcome = feed.and_then(|mut feed| {
                let outcome = feed.take_over(&mut self.world, id, precedence);
                self.scenes.feeds.insert(id, feed);
                outcome
            });
            let path = id.path(&self.world).map(PathBuf::from);
            self.scenes.report.scenes.push(CatchUp::new(id, path, outcome));
        }
    }

    /// Takes all feeds, and gives those that belong to one of `scenes`.
    fn match_feeds(
        &mut self,
        scenes: &[(SceneId, SceneOrigin)],
        occasion: Occasion,
    ) -> BTreeMap<SceneId, Feed> {
        let folder = self.scenes.folder.as_ref();
        let by_order = matches!(occasion, Occasion::Resume { matches_by_order: true, .. });
        let ways: [&dyn Fn(&Feed, SceneId, &SceneOrigin) -> bool; 4] = [
            &|feed, id, origin| feed.ids.contains(&id) && feed.is_of(origin, folder),
            &|feed, _, origin| feed.is_of(origin, folder),
            &|feed, id, _| feed.ids.iter().any(|&known| known != id && known.current(&self.world) == id),
            &|feed, id, _| by_order && feed.ids.iter().any(|known| known.0.serial == id.0.serial),
        ];
        let mut left: Vec<_> = std::mem::take(&mut self.scenes.feeds).into_values().collect();
        let mut matched = BTreeMap::new();
        for belongs in ways {
            for (id, origin) in scenes {
                if !matched.contains_key(id)
                    && let Some(at) = left.iter().position(|feed| belongs(feed, *id, origin))
                {
                    matched.insert(*id, left.remove(at));
                }
            }
        }
        matched
    }

    /// `None` if it is not tried. `read` remembers what was, so that many copies of a scene cost one reading.
    fn reopen(
        &self,
        origin: &SceneOrigin,
        occasion: Occasion,
        read: &mut BTreeMap<PathBuf, Result<Feed>>,
    ) -> Option<Result<Feed>> {
        let folder = self.scenes.folder.as_ref();
        let followed = location_of(origin, folder).filter(|location| self.scenes.followed.contains(location));
        let is_live = followed.is_some() || folder.is_some_and(|folder| folder.is_live);
        let location = match (followed.map_or_else(|| permitted_location(origin, folder), Ok), occasion) {
            (Ok(location), Occasion::Resume { .. }) => location,
            (Ok(location), Occasion::Restore) if is_live => location,
            (Err(error), Occasion::Resume { .. }) => return Some(Err(error)),
            (_, Occasion::Restore) => return None,
        };
        match read.get(&location) {
            Some(Err(error)) => return Some(Err(error.clone())),
            Some(Ok(feed)) => return feed.try_clone().map(Ok),
            None => {}
        }
        let feed =
            SceneReader::of(&self.world, folder).read(&location, origin_of(&location, folder), is_live);
        let copy = feed.as_ref().map_err(Clone::clone).map(Feed::try_clone).transpose();
        read.extend(copy.map(|copy| (location, copy)));
        Some(feed)
    }
}

impl Feed {
    fn is_of(&self, origin: &SceneOrigin, folder: Option<&SceneFolder>) -> bool {
        match (location_of(origin, folder), origin) {
            _ if self.origin == *origin => true,
            (Some(location), _) => location == self.location,
            // The program that saved had a scene folder, and this one has none.
            (None, SceneOrigin::InFolder(path)) => self.location.ends_with(path),
            (None, _) => false,
        }
    }
}
