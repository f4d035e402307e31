//! What reading or writing a file needs to know beyond its text.

use std::path::Path;

use kiln_ecs_base::workers::Workers;

use crate::files::Files;
use crate::handles::FileId;
use crate::value::AuthoringTypes;

/// The file that is being read, and what its names can mean.
#[derive(Clone, Copy)]
pub(crate) struct FileContext<'s> {
    pub(crate) file: FileId,
    pub(crate) path: &'s Path,
    pub(crate) files: &'s Files,
    pub(crate) registry: &'s AuthoringTypes,
    /// For a file that may be long.
    pub(crate) workers: Option<&'s Workers>,
}
