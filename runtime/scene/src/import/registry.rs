//! Which importer reads a file.

use std::any::TypeId;
use std::path::Path;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::registration::registered;
use kiln_ecs_base::selection::{Selection, is_built_in};
use kiln_ecs_base::sorting::StableSort;

use super::object::ImportedObject;
use super::source::Import;

/// The extensions of Kiln's own importers, with the feature that each needs.
const FEATURES: [(&str, &str); 4] = [("gltf", "gltf"), ("glb", "gltf"), ("tmx", "tiled"), ("ldtk", "ldtk")];

/// What `#[importer]` registers.
pub struct ImporterType {
    pub(crate) name: &'static str,
    module: &'static str,
    extensions: &'static [&'static str],
    id: fn() -> TypeId,
    pub(crate) import: fn(&mut Import<'_>) -> Result<ImportedObject>,
}

impl ImporterType {
    /// Describes an importer.
    pub const fn new(
        name: &'static str,
        module: &'static str,
        extensions: &'static [&'static str],
        id: fn() -> TypeId,
        import: fn(&mut Import<'_>) -> Result<ImportedObject>,
    ) -> Self {
        Self { name, module, extensions, id, import }
    }
}

/// The importer of a file, or `None` for RON and JSON. A program's importer is preferred to a built-in one.
pub(crate) fn importer_for(
    path: &Path,
    bytes: &[u8],
    selection: &Selection,
) -> Result<Option<&'static ImporterType>> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match with_extension(&extension, selection)? {
        None if bytes.starts_with(b"glTF") => with_extension("glb", selection),
        found => Ok(found),
    }
}

fn with_extension(extension: &str, selection: &Selection) -> Result<Option<&'static ImporterType>> {
    let mut found: Vec<_> = registered::<ImporterType>()
        .filter(|importer| importer.extensions.iter().any(|known| known.to_lowercase() == extension))
        .filter(|importer| selection.includes(importer.module, (importer.id)()))
        .collect();
    found.stable_sort_by_key(|importer| (is_built_in(importer.module), importer.module, importer.name));
    match found[..] {
        [first, second, ..] if !is_built_in(second.module) => {
            let [first, second] =
                [first, second].map(|importer| format!("{}::{}", importer.module, importer.name));
            let message = format!("both `{first}` and `{second}` import `.{extension}` files");
            Err(Error::new(ErrorKind::Scene, message).with_help("leave one out of the `Selection`"))
        }
        [first, ..] => Ok(Some(first)),
        [] => match FEATURES.iter().find(|(known, _)| *known == extension) {
            Some((_, feature)) => {
                let message = format!("this program was built without support for `.{extension}` files");
                Err(Error::new(ErrorKind::Scene, message)
                    .with_help(format!("turn on the `{feature}` feature of `kiln-ecs`")))
            }
            None => Ok(None),
        },
    }
}
