//! One warning for each kind of thing in a file that a game could want, and that no baker can read.

use foldhash::HashSet;
use kiln_ecs_base::diagnostic::Result;

use super::pose::INSTANCING;
use super::rendering::LIGHTS;
use crate::formats::json::Json;
use crate::import::Import;
use crate::syntax::shortened;

/// The extensions that are read, or have no bearing on a game, other than those of materials and textures.
const KNOWN_EXTENSIONS: [&str; 10] = [
    "BEVY_skein",
    "EXT_meshopt_compression",
    INSTANCING,
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    LIGHTS,
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_transform",
    "KHR_xmp_json_ld",
];
const KNOWN_ATTRIBUTES: [&str; 6] = ["POSITION", "NORMAL", "TANGENT", "TEXCOORD_0", "TEXCOORD_1", "COLOR_0"];

pub(super) fn warn(file: Json<'_>, import: &mut Import<'_>) -> Result<()> {
    let mut said = HashSet::default();
    let mut warn = |at: Json<'_>, message: String| {
        if said.insert(message.clone()) {
            import.report(at.spot().warning(message));
        }
    };
    let mut owners = Vec::from_iter(file.list("nodes")?);
    for mesh in file.list("meshes")? {
        owners.extend(mesh.list("primitives")?);
    }
    unknown_extensions(file, &mut |extension| {
        warn(extension, format!("the extension `{}` is passed over", shortened(extension.key)));
    });
    for owner in owners {
        let members = |key| owner.get(key).into_iter().flat_map(Json::members);
        let of_instances = owner.extension(INSTANCING).and_then(|instancing| instancing.get("attributes"));
        for attribute in of_instances.into_iter().flat_map(Json::members) {
            if !matches!(attribute.key, "TRANSLATION" | "ROTATION" | "SCALE") {
                warn(
                    attribute,
                    format!("the instance attribute `{}` is passed over", shortened(attribute.key)),
                );
            }
        }
        let is_of_skin = |name: &str| name.starts_with("JOINTS_") || name.starts_with("WEIGHTS_");
        for attribute in
            members("attributes").filter(|it| !KNOWN_ATTRIBUTES.contains(&it.key) && !is_of_skin(it.key))
        {
            warn(attribute, format!("the vertex attribute `{}` is passed over", shortened(attribute.key)));
        }
        if let Some(skin) = owner.get("skin") {
            warn(skin, "a skinned mesh is read at rest, without its joints and weights".to_owned());
        }
        if let Some(targets) = owner.get("targets") {
            warn(
                targets,
                "a mesh with morph targets is read at its default weights, without the targets".to_owned(),
            );
        }
        if let Some(mode) = owner.get("mode").filter(|mode| mode.decode::<u32>().is_ok_and(|mode| mode < 4)) {
            warn(mode, "points and lines are read as vertices only".to_owned());
        }
    }
    Ok(())
}

/// Calls `found` with each extension in or under `owner` that is not read. Any object of a file may have extensions.
fn unknown_extensions<'v>(owner: Json<'v>, found: &mut impl FnMut(Json<'v>)) {
    if owner.value.items().is_some() {
        owner.items().into_iter().flatten().for_each(|item| unknown_extensions(item, found));
    }
    for member in owner.members() {
        match (owner.key, member.key) {
            // A baker gets all the extensions of a material.
            (_, "extras") | ("materials", "extensions") => {}
            (_, "extensions") => {
                for extension in member.members() {
                    let names_image = owner.key == "textures" && extension.get("source").is_some();
                    if !names_image && !KNOWN_EXTENSIONS.contains(&extension.key) {
                        found(extension);
                    } else if extension.key == LIGHTS {
                        unknown_extensions(extension, found);
                    }
                }
            }
            _ => unknown_extensions(member, found),
        }
    }
}
