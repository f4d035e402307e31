//! Errors that name the culprit and the remedy.

mod error;
mod place;
mod text;

use std::fmt;

use annotate_snippets::{Group, Level, Renderer};
pub use error::{Error, ErrorKind, Result};
pub use place::{LineIndex, Place};
pub use text::{json_text, nearest, printable};

/// Whether a [`Diagnostic`] stops the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The work continued.
    Warning,
    /// The work failed.
    Error,
}

/// One problem: what is wrong, where, and what to do about it.
///
/// `Display` prints every part, with the source line and a caret where the place is known.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// let error = SavedWorld::read("no such file").unwrap_err();
/// for problem in error.diagnostics() {
///     println!("{} (help: {:?})", problem.message(), problem.help());
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    severity: Severity,
    message: String,
    help: Option<String>,
    place: Option<Place>,
    object: Option<String>,
    system: Option<String>,
}

impl Diagnostic {
    /// An error that says `message`.
    pub fn error(message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity: Severity::Error, message, help: None, place: None, object: None, system: None }
    }

    /// A warning that says `message`.
    pub fn warning(message: impl Into<String>) -> Self {
        Self::error(message).into_warning()
    }

    /// The same, as a warning.
    #[must_use]
    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Adds the remedy.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Sets the place in a file.
    #[must_use]
    #[doc(hidden)]
    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    /// Sets the path of the scene object.
    #[must_use]
    #[doc(hidden)]
    pub fn in_object(self, path: impl Into<String>) -> Self {
        Self { object: Some(path.into()), ..self }
    }

    /// Sets the path of the system.
    #[must_use]
    #[doc(hidden)]
    pub fn in_system(self, name: &str) -> Self {
        Self { system: Some(name.to_owned()), ..self }
    }

    /// Whether this is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The file, line and column.
    pub fn place(&self) -> Option<&Place> {
        self.place.as_ref()
    }

    /// The scene object, as a path of names.
    pub fn object(&self) -> Option<&str> {
        self.object.as_deref()
    }

    /// The path of the system that failed.
    pub fn system(&self) -> Option<&str> {
        self.system.as_deref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.severity {
            Severity::Warning => Level::WARNING,
            Severity::Error => Level::ERROR,
        };
        let mut report = Vec::new();
        let mut group = Group::with_title(level.primary_title(printable(&self.message)));
        if let Some(place) = &self.place {
            group = place.add_to(group, &mut report);
        }
        let notes = [("object", &self.object), ("system", &self.system), ("help", &self.help)].into_iter();
        let notes = notes.filter_map(|(label, note)| {
            Some(Level::NOTE.with_name(label).message(printable(note.as_ref()?)))
        });
        report.push(group.elements(notes));
        let text = Renderer::plain().render(&report);
        let mut lines: Vec<_> = text.split('\n').collect();
        // Where two groups meet, each brings an empty line of margin.
        lines.dedup_by(|line, above| line.trim() == "|" && above.trim() == "|");
        f.write_str(&lines.join("\n"))
    }
}
