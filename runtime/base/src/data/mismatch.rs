//! Why stored bytes cannot become a value of the program's type.

use super::Malformed;

/// Sound data that does not fit the type as it is now.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// Such as `.stats.speed`.
    pub path: String,
    /// Goes on from the path: "was stored as…".
    pub problem: String,
    pub remedy: &'static str,
}

impl Mismatch {
    pub(super) fn new(problem: String, remedy: &'static str) -> Self {
        Self { path: String::new(), problem, remedy }
    }

    /// The same, seen from the value that has the field or variant `name`.
    pub(super) fn under(mut self, name: &str) -> Self {
        self.path.insert_str(0, &format!(".{name}"));
        self
    }
}

/// The bytes are at fault, or the type has changed.
#[derive(Debug)]
pub enum Unreadable {
    Damaged(Malformed),
    Unfit(Box<Mismatch>),
}

impl Unreadable {
    pub(super) fn under(self, name: &str) -> Self {
        match self {
            Self::Damaged(_) => self,
            Self::Unfit(mismatch) => mismatch.under(name).into(),
        }
    }
}

impl From<Malformed> for Unreadable {
    fn from(fault: Malformed) -> Self {
        Self::Damaged(fault)
    }
}

impl From<Mismatch> for Unreadable {
    fn from(mismatch: Mismatch) -> Self {
        Self::Unfit(Box::new(mismatch))
    }
}
