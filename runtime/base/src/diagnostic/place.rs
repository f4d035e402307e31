//! Where in a file a problem lies.

use std::fmt;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Snippet};

use super::printable;

/// A file, and where known a line and column in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    file: PathBuf,
    position: Option<Position>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Position {
    line: usize,
    column: usize,
    before_caret: String,
    from_caret: String,
}

/// Characters shown on each side of the caret; a whole scene can be one line.
const EXCERPT_CHARS: usize = 70;

/// A byte offset in a text, with its line and column.
#[derive(Clone, Copy, Debug)]
struct Checkpoint {
    offset: usize,
    line: usize,
    column: usize,
}

impl Checkpoint {
    const START: Self = Self { offset: 0, line: 1, column: 1 };

    /// The checkpoint at the later byte `offset`, or at the start of the character that contains that byte.
    fn advanced(self, text: &str, offset: usize) -> Self {
        let offset = text.floor_char_boundary(offset);
        let passed = &text[self.offset..offset];
        let line = self.line + passed.bytes().filter(|&byte| byte == b'\n').count();
        let column = match passed.rsplit_once('\n') {
            Some((_, last_line)) => 1 + last_line.chars().count(),
            None => self.column + passed.chars().count(),
        };
        Self { offset, line, column }
    }
}

/// Checkpoints at even steps through a text, so that finding a line and column takes constant time.
#[derive(Clone, Debug)]
pub struct LineIndex(Vec<Checkpoint>);

impl LineIndex {
    const STEP: usize = 2048;

    /// Indexes `text`.
    pub fn new(text: &str) -> Self {
        let mut checkpoint = Checkpoint::START;
        let advance = |offset| {
            checkpoint = checkpoint.advanced(text, offset);
            checkpoint
        };
        Self((0..=text.len()).step_by(Self::STEP).map(advance).collect())
    }

    /// As [`Place::in_text`]. `text` must be the text that was indexed.
    pub fn place(&self, file: &Path, text: &str, offset: usize) -> Place {
        Place::after_checkpoint(file.to_owned(), text, self.0[offset.min(text.len()) / Self::STEP], offset)
    }
}

impl Place {
    /// A file, with no position in it.
    #[doc(hidden)]
    pub fn whole_file(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), position: None }
    }

    /// The place of byte `offset` of `text`. Costs a scan of the text before it.
    #[doc(hidden)]
    pub fn in_text(file: impl Into<PathBuf>, text: &str, offset: usize) -> Self {
        Self::after_checkpoint(file.into(), text, Checkpoint::START, offset)
    }

    fn after_checkpoint(file: PathBuf, text: &str, checkpoint: Checkpoint, offset: usize) -> Self {
        let Checkpoint { offset, line, column } = checkpoint.advanced(text, offset);
        let (before, after) = text.split_at(offset);
        let shown_before = before.char_indices().rev().take(column.min(EXCERPT_CHARS) - 1).last();
        let position = Position {
            line,
            column,
            before_caret: before[shown_before.map_or(offset, |(start, _)| start)..].to_owned(),
            from_caret: after.chars().take_while(|c| !matches!(c, '\r' | '\n')).take(EXCERPT_CHARS).collect(),
        };
        Self { file, position: Some(position) }
    }

    /// The file.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The line, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.position.as_ref().map(|position| position.line)
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> Option<usize> {
        self.position.as_ref().map(|position| position.column)
    }

    /// Adds the file's name to `group`, and the source line with a caret if the position is known. Returns the group
    /// that notes should follow in, after moving any finished group to `report`.
    pub(super) fn add_to<'r>(&self, group: Group<'r>, report: &mut Vec<Group<'r>>) -> Group<'r> {
        let path = printable(&self.file.to_string_lossy()).into_owned();
        let Some(Position { line, column, before_caret, from_caret }) = &self.position else {
            return group.element(Origin::path(path));
        };
        let shown = |text: &str| printable(&text.replace('\t', " ")).into_owned();
        let before = shown(before_caret);
        let caret = AnnotationKind::Primary.span(before.len()..before.len());
        let starts_its_line = before.chars().count() + 1 == *column;
        let excerpt = Snippet::source(before + &shown(from_caret)).line_start(*line).annotation(caret);
        if starts_its_line {
            return group.element(excerpt.path(path));
        }
        // The renderer would count the column from the start of the excerpt.
        report.push(group.element(Origin::path(path).line(*line).char_column(*column)));
        Group::with_level(Level::ERROR).element(excerpt)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.file.to_string_lossy()))?;
        match &self.position {
            Some(position) => write!(f, ":{}:{}", position.line, position.column),
            None => Ok(()),
        }
    }
}
