//! Gathering the problems of one run.

use kiln_ecs_base::diagnostic::{Diagnostic, Error, ErrorKind, Result, Severity};
use kiln_ecs_base::sorting::StableSort;

use super::limits::MAX_REPORTED;

/// The errors and warnings of one run, without repeats, and a count of the errors beyond the limit.
#[derive(Clone, Debug, Default)]
pub struct Report {
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    errors_left_out: usize,
}

impl Report {
    pub(crate) fn add(&mut self, diagnostic: Diagnostic) {
        match diagnostic.severity() {
            Severity::Error => self.add_error(|| diagnostic),
            _ => self.add_warning(|| diagnostic),
        }
    }

    /// Calls `locate` only while there is room for the problem.
    pub(crate) fn add_located(
        &mut self,
        problem: &Diagnostic,
        locate: impl FnOnce(Diagnostic) -> Diagnostic,
    ) {
        match problem.severity() {
            Severity::Error => self.add_error(|| locate(problem.clone())),
            _ => self.add_warning(|| locate(problem.clone())),
        }
    }

    /// Calls `warning` only while there is room for it.
    pub fn add_warning(&mut self, warning: impl FnOnce() -> Diagnostic) {
        if self.warnings.len() < MAX_REPORTED {
            let warning = warning();
            self.warnings.extend((!self.warnings.contains(&warning)).then_some(warning));
        }
    }

    /// Calls `error` only while there is room for it.
    pub fn add_error(&mut self, error: impl FnOnce() -> Diagnostic) {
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

    pub(crate) fn is_empty(&self) -> bool {
        self.errors.is_empty() && self.warnings.is_empty()
    }

    /// Whether any error was added.
    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// Returns the warnings, or an error with every problem if there is any error.
    pub fn finish(self) -> Result<Vec<Diagnostic>> {
        if self.has_errors() { Err(self.into_error()) } else { Ok(self.warnings) }
    }

    /// The errors in the order of the files, then the warnings.
    pub fn into_error(mut self) -> Error {
        self.errors.stable_sort_by_key(|error| {
            error.place().map(|place| (place.file().to_owned(), place.line(), place.column()))
        });
        if self.errors_left_out > 0 {
            self.errors
                .push(Diagnostic::error(format!("{} more errors are not shown", self.errors_left_out)));
        }
        self.errors.append(&mut self.warnings);
        Error::from_diagnostics(ErrorKind::Scene, self.errors)
    }
}

impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Self {
        let mut report = Self::default();
        report.add(diagnostic);
        report
    }
}
