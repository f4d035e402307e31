//! The error type of all of Kiln.

use std::fmt;

use super::Diagnostic;

/// The result of anything in Kiln that can fail.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system]
/// fn report(heroes: Query<&Name, With<Player>>) -> Result<()> {
///     println!("the hero is {}", heroes.single()?);
///     Ok(())
/// }
/// ```
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// let error = SavedWorld::read("no such file").unwrap_err();
/// assert_eq!(error.kind(), kiln_ecs::ErrorKind::Io);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A handle refers to no living entity.
    DeadEntity,
    /// An entity lacks a component, or does not match a query.
    MissingComponent,
    /// A world lacks a resource.
    MissingResource,
    /// A single match was asked for, and there were none or several.
    NotSingle,
    /// A call is not valid with these arguments, or in this state.
    InvalidOperation,
    /// Registered items cannot be put together: an ordering cycle, a clash of names, aliased access.
    Setup,
    /// A scene cannot be read or baked.
    Scene,
    /// An entity scene, saved world, change set or replay is damaged or does not fit the program's types.
    Format,
    /// A file cannot be read or written.
    Io,
    /// Two runs of a match that had the same inputs have come to different states.
    Desync,
    /// A connection to other players was refused or lost.
    Network,
    /// An error from the game's own code.
    Other,
}

/// A failure, as one or more [`Diagnostic`]s.
///
/// `Debug` prints as `Display` does, without the first `error: `, so that an error returned from `main` is readable.
///
/// ```
/// use kiln_ecs::{Error, ErrorKind};
///
/// let error = Error::other("the door has no key").with_help("give it a `Key`");
/// assert_eq!(error.kind(), ErrorKind::Other);
/// assert_eq!(error.diagnostics()[0].message(), "the door has no key");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<ErrorContent>);

#[derive(Clone, PartialEq, Eq)]
struct ErrorContent {
    kind: ErrorKind,
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// An error from the game's own code, for a system or a baker to return.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Resource, Clone, Default)] struct Score(u32);
    /// #[system]
    /// fn check_score(score: Res<Score>) -> Result<()> {
    ///     if score.0 > 999 {
    ///         return Err(kiln_ecs::Error::other("the score does not fit the display"));
    ///     }
    ///     Ok(())
    /// }
    /// ```
    pub fn other(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Other, message.to_string())
    }

    /// An error with one diagnostic.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::from_diagnostics(kind, vec![Diagnostic::error(message)])
    }

    /// An error with these diagnostics.
    #[cold]
    #[doc(hidden)]
    pub fn from_diagnostics(kind: ErrorKind, diagnostics: Vec<Diagnostic>) -> Self {
        Self(Box::new(ErrorContent { kind, diagnostics }))
    }

    /// Not a failure: a system parameter returns this to have its system skipped.
    #[doc(hidden)]
    pub fn skip_system() -> Self {
        Self::from_diagnostics(ErrorKind::NotSingle, Vec::new())
    }

    /// Whether this is [`Self::skip_system`].
    #[doc(hidden)]
    pub fn is_skip(&self) -> bool {
        self.0.diagnostics.is_empty()
    }

    /// Adds the remedy to each diagnostic that has none.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        let help = help.into();
        for diagnostic in &mut self.0.diagnostics {
            diagnostic.help.get_or_insert_with(|| help.clone());
        }
        self
    }

    /// Names the system in each diagnostic that names none.
    #[must_use]
    #[doc(hidden)]
    pub fn in_system(mut self, name: &str) -> Self {
        for diagnostic in &mut self.0.diagnostics {
            diagnostic.system.get_or_insert_with(|| name.to_owned());
        }
        self
    }

    /// Appends this error to `outcome`, for work that continues after an error.
    #[cold]
    #[doc(hidden)]
    pub fn add_to(self, outcome: &mut Result<()>) {
        match outcome {
            Ok(()) => *outcome = Err(self),
            Err(earlier) => earlier.0.diagnostics.extend(self.0.diagnostics),
        }
    }

    /// The kind of the first failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Every problem that was found.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.diagnostics().iter().enumerate() {
            write!(f, "{}{diagnostic}", if index == 0 { "" } else { "\n\n" })?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.to_string();
        f.write_str(text.strip_prefix("error: ").unwrap_or(&text))
    }
}

impl std::error::Error for Error {}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::from_diagnostics(ErrorKind::Other, vec![diagnostic])
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, error.to_string())
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self::other(message)
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Self {
        Self::other(message)
    }
}

impl From<Box<dyn std::error::Error + Send + Sync>> for Error {
    fn from(error: Box<dyn std::error::Error + Send + Sync>) -> Self {
        error.downcast::<Self>().map_or_else(Self::other, |error| *error)
    }
}

macro_rules! from_ordinary_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::other(error)
            }
        }
    )*};
}

from_ordinary_errors!(
    Box<dyn std::error::Error>,
    std::num::ParseIntError,
    std::num::ParseFloatError,
    std::num::TryFromIntError,
    std::str::ParseBoolError,
    std::str::Utf8Error,
    std::string::FromUtf8Error,
    fmt::Error
);
