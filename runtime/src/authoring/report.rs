//! Gathering the problems of one run.

use super::limits::MAX_REPORTED;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result, Severity};

/// Problems without repeats, and a count of those that did not fit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Report {
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    errors_left_out: usize,
}

impl Report {
    pub(crate) fn add(&mut self, diagnostic: Diagnostic) {
        match diagnostic.severity() {
            Severity::Error => self.add_error(|| diagnostic),
            Severity::Warning if self.warnings.len() == MAX_REPORTED || self.warnings.contains(&diagnostic) => {}
            Severity::Warning => self.warnings.push(diagnostic),
        }
    }

    /// Calls `error` only while there is room for it.
    pub(crate) fn add_error(&mut self, error: impl FnOnce() -> Diagnostic) {
        if self.errors.len() == MAX_REPORTED {
            self.errors_left_out += 1;
            return;
        }
        let error = error();
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
    }

    pub(crate) fn include(&mut self, other: &Self) {
        other.errors.iter().chain(&other.warnings).for_each(|diagnostic| self.add(diagnostic.clone()));
        self.errors_left_out += other.errors_left_out;
    }

    pub(crate) fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// The warnings, or if there are errors everything, in the order of the files.
    pub(crate) fn finish(mut self) -> Result<Vec<Diagnostic>> {
        if self.errors.is_empty() {
            return Ok(self.warnings);
        }
        self.errors.sort_by_cached_key(|error| {
            error.place().map(|place| (place.file().to_owned(), place.line(), place.column()))
        });
        if self.errors_left_out > 0 {
            self.errors.push(Diagnostic::error(format!("{} more errors are not shown", self.errors_left_out)));
        }
        self.errors.append(&mut self.warnings);
        Err(Error::from_diagnostics(ErrorKind::Scene, self.errors))
    }
}

impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Self {
        let mut report = Self::default();
        report.add(diagnostic);
        report
    }
}
