//! Lights and cameras.

use std::f32::consts::FRAC_PI_4;

use glam::{Vec2, Vec3};
use kiln_ecs_base::diagnostic::Result;

use crate::formats::json::Json;
use crate::imported::{Camera, Light, LightKind, Projection};
use crate::syntax::shortened;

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
        "orthographic" => Projection::Orthographic {
            half_size: Vec2::new(lens.require("xmag")?.decode()?, lens.require("ymag")?.decode()?),
        },
        _ => Projection::Perspective {
            vertical_angle: lens.require("yfov")?.decode()?,
            aspect_ratio: lens.optional("aspectRatio")?,
        },
    };
    Ok(Camera {
        name: written.optional("name")?,
        projection,
        near: lens.require("znear")?.decode()?,
        far: lens.optional("zfar")?,
    })
}
