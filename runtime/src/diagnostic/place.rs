//! Where in a file a problem lies.

use std::fmt;
use std::path::{Path, PathBuf};

use unicode_width::UnicodeWidthStr;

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
#[cfg(feature = "baking")]
const EXCERPT_REACH: usize = 70;

impl Place {
    pub(crate) fn whole_file(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), position: None }
    }

    /// The place of byte `offset` of `text`. Costs a scan of the text before it.
    #[cfg(feature = "baking")]
    pub(crate) fn in_text(file: impl Into<PathBuf>, text: &str, offset: usize) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let line_start = before.rsplit('\n').next().unwrap_or_default();
        let column = line_start.chars().count() + 1;
        let position = Position {
            line: before.bytes().filter(|&byte| byte == b'\n').count() + 1,
            column,
            before_caret: line_start.chars().skip(column.saturating_sub(EXCERPT_REACH)).collect(),
            from_caret: after.chars().take_while(|c| !matches!(c, '\r' | '\n')).take(EXCERPT_REACH).collect(),
        };
        Self { file: file.into(), position: Some(position) }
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

    pub(super) fn write_excerpt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(position) = &self.position else { return Ok(()) };
        let shown = |text: &str| printable(&text.replace('\t', "    ")).into_owned();
        let before = shown(&position.before_caret);
        let after = shown(&position.from_caret);
        let line = format!("{:>2}", position.line);
        write!(f, "\n{line} | {before}{after}")?;
        write!(f, "\n{} | {}^", " ".repeat(line.len()), " ".repeat(before.width()))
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
