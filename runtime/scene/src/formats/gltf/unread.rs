//! One warning for each kind of thing in a file that a game could want, and that no baker can read.

use foldhash::HashSet;
use kiln_ecs_base::diagnostic::Result;

use crate::formats::json::Json;
use crate::import::Import;
use crate::syntax::shortened;

/// The extensions of the file, its scenes, nodes and primitives that are read, or have no bearing on a game. Every
/// extension of a material or a texture is read.
const KNOWN_EXTENSIONS: [&str; 6] = [
    "BEVY_skein",
    "EXT_mesh_gpu_instancing",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_node_visibility",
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
    let mut owners = Vec::from_iter(file.list("scenes")?.chain(file.list("nodes")?));
    for mesh in file.list("meshes")? {
        owners.push(mesh);
        owners.extend(mesh.list("primitives")?);
    }
    for owner in owners.into_iter().chain([file]) {
        let members = |key| owner.get(key).into_iter().flat_map(Json::members);
        for extension in members("extensions").filter(|extension| !KNOWN_EXTENSIONS.contains(&extension.key))
        {
            warn(extension, format!("the extension `{}` is passed over", shortened(extension.key)));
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
