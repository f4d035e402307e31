//! LDtk's `.ldtk` projects, with their separate level files, as scenes.
//!
//! `definitions` reads the tilesets and the names of int grid values. `levels` then walks worlds, levels, layers and
//! entities, with `tiles` for what is painted and `fields` for what is typed.

mod definitions;
mod fields;
mod levels;
mod tiles;

use kiln_ecs_base::diagnostic::Result;

use super::json::{Json, Origin};
use crate::import::{Import, ImportedObject, importer};
use crate::syntax::shortened;

#[importer("ldtk")]
fn import_ldtk(import: &mut Import<'_>) -> Result<ImportedObject> {
    let source = import.source();
    let origin = Origin { source: &source, is_text: true };
    let value = origin.parse(source.text()?)?;
    let project = Json::new(&value, origin);
    let version = project.require("jsonVersion")?;
    if !version.text()?.starts_with("1.") {
        let message =
            format!("the project is from LDtk {}, and this program reads LDtk 1", shortened(version.text()?));
        return Err(version.fault(message).with_help("open it in LDtk 1, and save it"));
    }
    levels::read_project(project, import)
}
