//! A file's text while one object in it is being edited.

use std::ops::Range;
use std::path::PathBuf;

use glam::Vec3;
use kiln_ecs_base::diagnostic::{Error, Result};
use serde_json::Value as Json;

use super::refuse;
use crate::handles::FileId;
use crate::syntax::{Dialect, append, erase, insert_after, parts_at, splice, value_at};

/// Its methods take a path of keys from the object.
#[derive(Clone)]
pub(super) struct Draft {
    pub(super) file: FileId,
    pub(super) path: PathBuf,
    pub(super) dialect: Dialect,
    pub(super) text: String,
    /// Where the object begins; for an override, where its instance does.
    pub(super) start: usize,
    /// For an override, its target. It need not be written yet.
    pub(super) target: Option<String>,
}

pub(super) fn cannot_write() -> Error {
    refuse("the value cannot be written there", "edit the file by hand")
}

/// A number as a person would type it. What lies beyond four decimals is the noise of matrices.
fn rounded(number: f32) -> String {
    ((f64::from(number) * 1e4).round() / 1e4 + 0.0).to_string()
}

impl Draft {
    fn whole<'p>(&'p self, path: &[&'p str]) -> Vec<&'p str> {
        self.target.iter().flat_map(|target| ["overrides", target]).chain(path.iter().copied()).collect()
    }

    fn take(&mut self, text: Option<String>) -> Result<()> {
        self.text = text.ok_or_else(cannot_write)?;
        Ok(())
    }

    pub(super) fn range(&self, path: &[&str]) -> Option<Range<usize>> {
        value_at(&self.text, self.start, &self.whole(path))
    }

    pub(super) fn parts(&self, path: &[&str]) -> Vec<(String, Range<usize>)> {
        parts_at(&self.text, self.start, &self.whole(path))
    }

    pub(super) fn set(&mut self, path: &[&str], value: &str) -> Result<()> {
        self.take(splice(&self.text, self.start, &self.whole(path), value, self.dialect))
    }

    /// Appends to a list that is written.
    pub(super) fn append(&mut self, path: &[&str], value: &str) -> Result<()> {
        self.take(append(&self.text, self.start, &self.whole(path), value))
    }

    /// Appends to a list that is empty unless it is written.
    pub(super) fn push(&mut self, path: &[&str], value: &str) -> Result<()> {
        self.append(path, value).or_else(|_| self.set(path, &format!("[{value}]")))
    }

    pub(super) fn insert_after(&mut self, path: &[&str], index: usize, value: &str) -> Result<()> {
        self.take(insert_after(&self.text, self.start, &self.whole(path), index, value))
    }

    pub(super) fn erase(&mut self, path: &[&str]) -> Result<()> {
        self.take(erase(&self.text, self.start, &self.whole(path)))
    }

    /// Erases what is at `path`, and whatever held nothing else, not even a comment.
    pub(super) fn prune(&mut self, path: &[&str]) -> Result<()> {
        self.erase(path)?;
        let whole: Vec<_> = self.whole(path).into_iter().map(str::to_owned).collect();
        for end in (1..whole.len()).rev() {
            let holder: Vec<_> = whole[..end].iter().map(String::as_str).collect();
            let is_empty = |range: Range<usize>| {
                self.text[range]
                    .trim_start_matches(char::is_alphanumeric)
                    .chars()
                    .all(|c| c.is_whitespace() || "()[]{}".contains(c))
            };
            if value_at(&self.text, self.start, &holder).is_some_and(is_empty) {
                self.take(erase(&self.text, self.start, &holder))?;
            }
        }
        Ok(())
    }

    /// Changes only the numbers that differ, so that the comments between them stay.
    pub(super) fn set_vector(&mut self, key: &str, old: Vec3, new: Vec3) -> Result<()> {
        if !new.is_finite() {
            return Err(refuse(
                "no finite value puts the object there",
                "give its ancestors a scale that is not 0",
            ));
        }
        let lanes = new.to_array().map(rounded);
        let is_noise = |lane: usize| (old[lane] - new[lane]).abs() <= 5e-5_f32.max(old[lane].abs() * 1e-6);
        let mut changed = (0..3).filter(|&lane| !is_noise(lane));
        changed.try_for_each(|lane| self.set(&[key, &lane.to_string()], &lanes[lane])).or_else(|_| match self
            .dialect
        {
            Dialect::Ron => self.set(&[key], &format!("({})", lanes.join(", "))),
            Dialect::Json => self.set(&[key], &format!("[{}]", lanes.join(", "))),
        })
    }

    /// A draft of one object's `text` by itself, for this file.
    pub(super) fn loose(&self, text: String) -> Self {
        Self { file: self.file, path: self.path.clone(), dialect: self.dialect, text, start: 0, target: None }
    }

    /// `text` in quotes.
    pub(super) fn quoted(&self, text: &str) -> String {
        match self.dialect {
            Dialect::Ron => format!("{text:?}"),
            Dialect::Json => Json::from(text).to_string(),
        }
    }
}
