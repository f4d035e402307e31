//! The window's one saved game.

use std::path::PathBuf;

use kiln_ecs::Error;
use kiln_ecs::prelude::*;

use super::IS_IN_BROWSER;
use crate::game::Game;
use crate::options::Options;

pub struct QuickSave {
    last: Option<SavedWorld>,
    /// Where each save is written as well.
    pub file: Option<PathBuf>,
}

impl QuickSave {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            last: options.resume.as_ref().map(SavedWorld::read).transpose()?,
            file: options.save.clone(),
        })
    }

    /// Says what it did.
    pub fn save(&mut self, game: &mut Game) -> Result<String> {
        let saved = self.last.insert(game.save()?);
        if IS_IN_BROWSER {
            return Ok("saved until the page is closed".to_owned());
        }
        let Some(path) = &self.file else { return Ok("saved in memory; `--save F` names a file".to_owned()) };
        saved.write(path)?;
        Ok(format!("saved to {}", path.display()))
    }

    /// Says what it did.
    pub fn resume(&self, game: &mut Game) -> Result<String> {
        let saved =
            self.last.as_ref().ok_or_else(|| Error::other("nothing has been saved").with_help("press F5"))?;
        Ok(format!("resumed\n{}", game.resume(saved)?))
    }
}
