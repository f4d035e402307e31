//! glTF 2.0 files, text and binary, as scenes.
//!
//! The structure of the file is checked as it is read. The numbers of a mesh are only hashed then, and are decoded when a
//! baker asks for them. A fault in what only a renderer uses (a material, a light, a camera) is a warning.

mod accessor;
mod animation;
mod buffers;
mod deformation;
mod extras;
mod geometry;
mod ids;
mod materials;
mod mesh;
mod nodes;
mod pose;
mod rendering;
mod unread;

use buffers::Container;
use kiln_ecs_base::diagnostic::Result;

use super::json::{Json, Origin};
use crate::import::{Import, ImportedObject, importer};
use crate::syntax::{into_text, shortened};

/// Reads the default scene.
#[importer("gltf", "glb")]
fn import_gltf(import: &mut Import<'_>) -> Result<ImportedObject> {
    let source = import.source();
    let container = Container::open(source.bytes()).map_err(|problem| source.whole().error(problem))?;
    let chunk;
    let text = if container.is_binary {
        chunk = into_text(container.json.to_vec(), "".as_ref())
            .map_err(|problem| source.whole().blame(*problem))?;
        &chunk
    } else {
        source.text()?
    };
    let origin = Origin::new(&source, !container.is_binary);
    // Some writers pad the JSON of a binary file with zeros.
    let value = origin.parse(text.trim_end_matches('\0'), import)?;
    let file = Json::new(&value, &origin);
    check_version(file)?;
    unread::warn(file, import)?;
    let buffers = buffers::load(file, container.binary, import)?;
    let mut root = nodes::read_scene(file, accessor::Accessors::new(file, buffers, text.len()), import)?;
    ids::disambiguate_copies(&mut root, import)?;
    Ok(root)
}

fn check_version(file: Json<'_>) -> Result<()> {
    let asset = file.require("asset")?;
    let version = asset.require("version")?;
    if version.text()?.split('.').next() != Some("2") {
        let text = shortened(version.text()?);
        return Err(version.fault(format!("the file is glTF {text}, and this program reads glTF 2")));
    }
    match asset.get("minVersion") {
        Some(least) if !matches!(least.text()?, "2" | "2.0" | "2.0.0") => {
            let text = shortened(least.text()?);
            Err(least
                .fault(format!("the file needs a reader of glTF {text}, and this program reads glTF 2.0")))
        }
        _ => Ok(()),
    }
}
