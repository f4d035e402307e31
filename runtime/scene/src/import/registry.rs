//! Which importer reads a file.

use std::any::TypeId;
use std::path::Path;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::registration::registered;
use kiln_ecs_base::selection::{Selection, is_built_in};
use kiln_ecs_base::sorting::StableSort;

use super::object::ImportedObject;
use super::source::Import;
use crate::syntax::Parser;

/// The extensions of Kiln's own importers, with the feature that each needs.
const FEATURES: [(&str, &str); 5] =
    [("gltf", "gltf"), ("glb", "gltf"), ("tmx", "tiled"), ("tmj", "tiled"), ("ldtk", "ldtk")];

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
        None if extension == "xml" => with_extension("tmx", selection),
        None if let Some(editors) = (extension == "json").then(|| editor_of_json(bytes)).flatten() => {
            with_extension(editors, selection)
        }
        found => Ok(found),
    }
}

/// Tiled and LDtk save maps as `.json` too. Returns their own extension if the keys at the top of the file are theirs.
fn editor_of_json(bytes: &[u8]) -> Option<&'static str> {
    // A scene shows what it is in its first keys, and may be too long to decode twice.
    const FIRST_BYTES: usize = 4096;
    let decide = |bytes: &[u8]| {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let mut parser = Parser::new(&text);
        parser.open_fields("").ok()?;
        loop {
            match &*parser.key().ok()?.0 {
                "objects" | "resources" => return Some(None),
                "layers" | "tilesets" => return Some(Some("tmj")),
                "__header__" | "jsonVersion" => return Some(Some("ldtk")),
                _ => parser.skip_value().and_then(|_| parser.separator(b'}')).ok()?,
            }
        }
    };
    decide(&bytes[..bytes.len().min(FIRST_BYTES)]).or_else(|| decide(bytes))?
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
