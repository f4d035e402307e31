//! What a system or group is known by.

use std::any::{TypeId, type_name};
use std::fmt;

use kiln_ecs_base::selection::is_built_in;

/// A system or group, known by the type of its function or struct.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SystemId {
    pub(super) ty: TypeId,
    path: &'static str,
}

impl SystemId {
    pub(super) fn of<T: 'static>() -> Self {
        Self { ty: TypeId::of::<T>(), path: type_name::<T>() }
    }
}

/// The full path. Kiln's own items show the public one, so that neither order nor saved games depend on its files.
impl fmt::Display for SystemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.rsplit_once("::") {
            Some((_, name)) if is_built_in(self.path) => write!(f, "kiln_ecs::{name}"),
            _ => f.write_str(self.path),
        }
    }
}
