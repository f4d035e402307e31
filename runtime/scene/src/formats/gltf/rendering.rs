//! What only a renderer needs: lights and cameras.

use std::f32::consts::FRAC_PI_4;

use glam::{Vec2, Vec3};
use kiln_ecs_base::diagnostic::{Diagnostic, Result};

use crate::formats::json::Json;
use crate::import::Import;
use crate::imported::{Camera, Light, LightKind, Projection};
use crate::syntax::shortened;

/// What only a renderer needs never stops a file from loading: a fault in it becomes a warning.
pub(super) fn or_warn<T>(what: &str, outcome: Result<T>, import: &mut Import<'_>) -> Option<T> {
    for fault in outcome.as_ref().err().into_iter().flat_map(|error| error.diagnostics()) {
        let warning = Diagnostic::warning(format!("{what} is passed over: {}", fault.message()));
        import.report(fault.place().cloned().into_iter().fold(warning, Diagnostic::at));
    }
    outcome.ok()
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
