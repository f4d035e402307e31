//! What only a renderer needs: materials, the paths of their textures, lights and cameras.

use std::f32::consts::FRAC_PI_4;

use glam::{Vec2, Vec3, Vec4};
use kiln_ecs_base::diagnostic::{Diagnostic, Result};

use super::buffers::local_path;
use crate::formats::json::Json;
use crate::import::Import;
use crate::imported::{AlphaMode, Camera, Light, LightKind, Material, Projection, Texture};
use crate::syntax::shortened;
use crate::value::Authoring;

/// What only a renderer needs never stops a file from loading: a fault in it becomes a warning.
pub(super) fn or_warn<T>(what: &str, outcome: Result<T>, import: &mut Import<'_>) -> Option<T> {
    for fault in outcome.as_ref().err().into_iter().flat_map(|error| error.diagnostics()) {
        let warning = Diagnostic::warning(format!("{what} is passed over: {}", fault.message()));
        import.report(fault.place().cloned().into_iter().fold(warning, Diagnostic::at));
    }
    outcome.ok()
}

fn setting<T: Authoring>(owner: Option<Json<'_>>, key: &str, import: &mut Import<'_>) -> Option<T> {
    or_warn("a material's setting", owner?.optional(key), import)?
}

pub(super) fn material<'v>(
    file: Json<'v>,
    index: usize,
    written: Json<'v>,
    import: &mut Import<'_>,
) -> Material {
    let own = Some(written);
    let surface = written.get("pbrMetallicRoughness");
    let strength = setting(written.extension("KHR_materials_emissive_strength"), "emissiveStrength", import);
    let alpha_mode = match setting::<String>(own, "alphaMode", import).as_deref() {
        Some("MASK") => AlphaMode::Mask(setting(own, "alphaCutoff", import).unwrap_or(0.5)),
        Some("BLEND") => AlphaMode::Blend,
        _ => AlphaMode::Opaque,
    };
    let texture = |owner: Option<Json<'v>>, key: &str, import: &mut Import<'_>| {
        or_warn("a texture", read_texture(file, owner?.get(key)?), import)
    };
    Material {
        name: setting(own, "name", import),
        index,
        base_color: setting(surface, "baseColorFactor", import).unwrap_or(Vec4::ONE),
        metallic: setting(surface, "metallicFactor", import).unwrap_or(1.0),
        roughness: setting(surface, "roughnessFactor", import).unwrap_or(1.0),
        emissive: setting(own, "emissiveFactor", import).unwrap_or(Vec3::ZERO) * strength.unwrap_or(1.0_f32),
        alpha_mode,
        is_double_sided: setting(own, "doubleSided", import).unwrap_or(false),
        base_color_texture: texture(surface, "baseColorTexture", import),
        metallic_roughness_texture: texture(surface, "metallicRoughnessTexture", import),
        normal_texture: texture(own, "normalTexture", import),
        occlusion_texture: texture(own, "occlusionTexture", import),
        emissive_texture: texture(own, "emissiveTexture", import),
    }
}

fn read_texture<'v>(file: Json<'v>, usage: Json<'v>) -> Result<Texture> {
    let (index, texture) = file.item("textures", usage.require("index")?)?;
    // The extensions for WebP, KTX and the like each name an image of their own.
    let mut extensions = texture.get("extensions").into_iter().flat_map(Json::members);
    let in_extension = extensions.find_map(|extension| extension.get("source"));
    let source = texture.require("source").or_else(|missing| in_extension.ok_or(missing))?;
    let (image, written) = file.item("images", source)?;
    let path = written.get("uri").map(Json::text).transpose()?.and_then(local_path);
    Ok(Texture {
        index,
        image_index: image,
        image: path.map(|path| usage.spot().source().path_from_scene(&path)),
        uv_set: usage.optional("texCoord")?.unwrap_or(0),
    })
}

pub(super) const LIGHTS: &str = "KHR_lights_punctual";

/// `usage` is a node's extension.
pub(super) fn light<'v>(file: Json<'v>, usage: Json<'v>) -> Result<Light> {
    let written = file.require("extensions")?.require(LIGHTS)?.item("lights", usage.require("light")?)?.1;
    let cone = written.get("spot").unwrap_or(written);
    let kind = match written.require("type")?.text()? {
        "directional" => LightKind::Directional,
        "point" => LightKind::Point,
        "spot" => LightKind::Spot {
            inner_angle: cone.optional("innerConeAngle")?.unwrap_or(0.0),
            outer_angle: cone.optional("outerConeAngle")?.unwrap_or(FRAC_PI_4),
        },
        other => return Err(written.fault(format!("`{}` is not a type of light", shortened(other)))),
    };
    Ok(Light {
        name: written.optional("name")?,
        kind,
        color: written.optional("color")?.unwrap_or(Vec3::ONE),
        intensity: written.optional("intensity")?.unwrap_or(1.0),
        range: written.optional("range")?,
    })
}

pub(super) fn camera<'v>(file: Json<'v>, index: Json<'v>) -> Result<Camera> {
    let written = file.item("cameras", index)?.1;
    let kind = written.require("type")?.text()?;
    let lens = written.require(kind)?;
    let projection = match kind {
        "orthographic" => {
            Projection::Orthographic { half_size: Vec2::new(lens.required("xmag")?, lens.required("ymag")?) }
        }
        _ => Projection::Perspective {
            vertical_angle: lens.required("yfov")?,
            aspect_ratio: lens.optional("aspectRatio")?,
        },
    };
    Ok(Camera {
        name: written.optional("name")?,
        projection,
        near: lens.required("znear")?,
        far: lens.optional("zfar")?,
    })
}
