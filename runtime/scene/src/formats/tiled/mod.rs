//! Tiled's `.tmx` maps, with their tilesets and templates, as scenes.
//!
//! `xml` gives elements that know their place. `tilesets` reads the tilesets first, `layers` then walks the tree, with
//! `cells` for the data of tile layers and `objects` for the rest. Everything is in the editor's pixels, with y down,
//! until it is stored in what a baker sees.
//!
//! The `tiled` crate is not used: its errors have no line, and it decompresses without a limit.

mod cells;
mod grid;
mod layers;
mod objects;
mod outline;
mod settings;
mod tilesets;
mod xml;

use kiln_ecs_base::diagnostic::Result;

use crate::import::{Import, ImportedObject, importer};

#[importer("tmx")]
fn import_tiled(import: &mut Import<'_>) -> Result<ImportedObject> {
    xml::with_root(&import.source(), "map", |map| layers::read_map(map, import))
}
