//! Lets `?` in a baker take any error.
//!
//! [`Error`] is a standard error itself, so it cannot have `From` for all of them. `#[baker]` therefore passes each error
//! through `(&Failed(&error)).kiln_conversion().convert(error)`. Method look-up finds [`ByInto`] first if there is a `From`, and
//! otherwise, one reference further on, [`ByDisplay`].

use std::fmt::Display;

use kiln_ecs_base::diagnostic::Error;

#[doc(hidden)]
pub struct UsingInto;

#[doc(hidden)]
pub struct UsingDisplay;

#[doc(hidden)]
pub trait ByInto {
    fn kiln_conversion(&self) -> UsingInto {
        UsingInto
    }
}

#[doc(hidden)]
pub trait ByDisplay {
    fn kiln_conversion(&self) -> UsingDisplay {
        UsingDisplay
    }
}

/// Stands for an error whose type may not be inferred yet, so that a method can be called on it.
#[doc(hidden)]
pub struct Failed<'e, E>(pub &'e E);

impl<E: Into<Error>> ByInto for Failed<'_, E> {}
impl<E: Display> ByDisplay for &Failed<'_, E> {}

#[doc(hidden)]
impl UsingInto {
    pub fn convert(self, error: impl Into<Error>) -> Error {
        error.into()
    }
}

#[doc(hidden)]
impl UsingDisplay {
    pub fn convert(self, error: impl Display) -> Error {
        Error::other(error)
    }
}
