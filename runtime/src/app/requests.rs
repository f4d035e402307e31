//! Serving what systems have asked for, between two frames.

use super::App;
use super::feed::{Feed, Reader};
use super::folder::{origin_of, permitted_location};
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::entity_scene::{Baseline, OpenScenes, Origin, SceneId, SceneSection};
use crate::scenes::{Request, SceneEvent, SceneRequests, Work, load_baked_section};

impl App {
    pub(super) fn serve_requests(&mut self) {
        while let Some(request) =
            self.world.resource_mut::<SceneRequests>().and_then(|all| all.waiting.pop_front())
        {
            let outcome = self.serve(&request);
            self.answer(&request, outcome);
        }
    }

    pub(super) fn serve(&mut self, request: &Request) -> Result<()> {
        let scene = request.scene;
        match &request.work {
            Work::Open { path, sections } => {
                let feed = self.reading_of(scene, path)?()?;
                self.open_feed(feed, Some(scene), sections.clone())?;
            }
            Work::Close => self.close(scene),
            &Work::Load(section) => self.load_section(scene.current(&self.world), section)?,
            &Work::Unload(section) => scene.unload_section(&mut self.world, section)?,
        }
        Ok(())
    }

    /// Checks a request to open `path`, and gives the work of reading it, which any thread can do.
    pub(super) fn reading_of(
        &self,
        scene: SceneId,
        path: &str,
    ) -> Result<impl FnOnce() -> Result<Feed> + use<>> {
        if self.world.resource::<OpenScenes>().is_some_and(|open| open.0.contains_key(&scene)) {
            let error = Error::new(ErrorKind::InvalidOperation, format!("the id for `{path}` is in use"));
            return Err(error.with_help("never replace or remove the resource `SceneRequests`"));
        }
        let folder = self.scenes.folder.as_ref();
        let location = permitted_location(&Origin::InFolder(path.to_owned()), folder)?;
        let origin = origin_of(&location, folder);
        let is_live = folder.is_some_and(|folder| folder.is_live);
        let reader = Reader::of(&self.world);
        Ok(move || reader.read(&location, origin, is_live))
    }

    /// The section comes from the world's baseline, so that it fits the others.
    fn load_section(&mut self, scene: SceneId, section: SceneSection) -> Result<()> {
        let state = scene.require_state(&self.world)?;
        match state.baseline.clone() {
            Baseline::File(file) => file.load_section(&mut self.world, scene, section),
            Baseline::Baked(records) => load_baked_section(&mut self.world, scene, &records, section),
            Baseline::Resumed(_) if state.sections.contains(section) => Ok(()),
            Baseline::Resumed(_) => {
                let message =
                    format!("section {} cannot be loaded, since the scene's file is not open", section.0);
                let help = "the saved game could not reopen it; `App::resume_report` says why";
                Err(Error::new(ErrorKind::InvalidOperation, message).with_help(help))
            }
        }
    }

    pub(super) fn answer(&mut self, request: &Request, outcome: Result<()>) {
        let scene = request.scene;
        self.world.send(match (outcome, &request.work) {
            (Err(error), work) => {
                SceneEvent::Failed { scene, section: work.section(), error: error.to_string() }
            }
            (Ok(()), Work::Open { .. }) => SceneEvent::Opened(scene),
            (Ok(()), Work::Close) => SceneEvent::Closed(scene),
            (Ok(()), &Work::Load(section)) => SceneEvent::SectionLoaded(scene, section),
            (Ok(()), &Work::Unload(section)) => SceneEvent::SectionUnloaded(scene, section),
        });
    }
}
