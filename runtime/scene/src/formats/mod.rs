//! Kiln's own importers, and what they all do with a custom property that may name a component.
//!
//! They return their objects through the same interface as any other importer.

#[cfg(any(feature = "tiled", feature = "ldtk"))]
mod expected;
#[cfg(feature = "gltf")]
mod gltf;
#[cfg(any(feature = "gltf", feature = "ldtk"))]
mod json;
#[cfg(feature = "ldtk")]
mod ldtk;
#[cfg(any(feature = "tiled", feature = "ldtk"))]
mod properties;
#[cfg(feature = "tiled")]
mod tiled;

use kiln_ecs_base::diagnostic::Diagnostic;

use crate::import::Spot;
use crate::syntax::{Value, parse, shortened, to_ron};
use crate::value::AuthoringTypes;

#[cfg(any(feature = "gltf", feature = "tiled"))]
const BASE64: base64::engine::GeneralPurpose = {
    use base64::engine::{DecodePaddingMode, GeneralPurpose, general_purpose};
    GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        general_purpose::PAD.with_decode_padding_mode(DecodePaddingMode::Indifferent),
    )
};

/// The RON that a person meant by `typed`: nothing for a marker, RON itself, or else plain text.
fn typed_ron(typed: &str) -> String {
    match typed.trim() {
        "" => "()".to_owned(),
        // Broken RON is kept as it is, for the error to say what is wrong with it.
        ron if ron.contains(['(', '{', '[']) || parse(ron, 0).is_ok() => ron.to_owned(),
        _ => to_ron(&Value::text(typed)),
    }
}

/// The warning for a `name` that is close to an authoring type's name. `what` says what kind of thing has the name.
fn near_miss(what: &str, name: &str, spot: &Spot, types: &AuthoringTypes) -> Option<Diagnostic> {
    // Never suggest the markers that importers add.
    let known = types
        .nearest(name)
        .filter(|known| !types.knows(&format!("kiln.{known}")) || !known.starts_with("Has"))?;
    let warning = spot.warning(format!("the {what} `{}` is passed over", shortened(name)));
    Some(warning.with_help(format!("did you mean the component `{known}`?")))
}
