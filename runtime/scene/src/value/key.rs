//! What a baker tells its additional entities and placed prefabs apart by.

use super::{Authoring, as_ron};

/// A key is taken as a scene file would write it, which is the same on every platform and in every build.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key",
    note = "a key is text, a number, a vector, an authoring type, or a tuple of those"
)]
pub trait Key {
    fn into_text(self) -> String;
}

impl<T: Authoring> Key for T {
    fn into_text(self) -> String {
        as_ron(&self)
    }
}

impl Key for &str {
    fn into_text(self) -> String {
        as_ron(&self.to_owned())
    }
}
