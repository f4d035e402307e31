//! Kiln's own importers, and what they all do with a custom property that may name a component.
//!
//! They return their objects through the same interface as any other importer.

#[cfg(any(feature = "tiled", feature = "ldtk"))]
mod components;
#[cfg(any(feature = "tiled", feature = "ldtk"))]
mod expected;
#[cfg(feature = "gltf")]
mod gltf;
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

/// The one of the `known` names that `written` is a slip for. Most names in an editor's file are not meant for Kiln at
/// all, so this is far stricter than the suggestion for a name that must be wrong: `Floor` is no slip for `Door`.
fn slip_for<'k>(written: &str, known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    let is_slip = |name: &&str| {
        let slips = 1 + usize::from(name.len() >= 10);
        if name.len().abs_diff(written.len()) > slips {
            return false;
        }
        // Short words that differ in one letter are mostly other words, as `Lock` and `Look` are.
        let is_other_word = name.len() < 5 && strsim::hamming(name, written) == Ok(1);
        name.eq_ignore_ascii_case(written)
            || name.chars().next() == written.chars().next()
                && !is_other_word
                && strsim::damerau_levenshtein(name, written) <= slips
    };
    known.filter(is_slip).min()
}

/// The warning for a `name` that is a slip for an authoring type's name. `what` says what kind of thing has the name.
fn near_miss(what: &str, name: &str, spot: &Spot, types: &AuthoringTypes) -> Option<Diagnostic> {
    // The markers that importers add are never meant, and `section` is an ordinary word.
    let may_be_meant = |known: &&str| {
        let is_built_in = types.is_built_in(known);
        !is_built_in || !known.starts_with("Has") && !name.starts_with(char::is_lowercase)
    };
    let known = slip_for(name, types.all_names().filter(may_be_meant))?;
    let warning = spot.warning(format!("the {what} `{}` is passed over", shortened(name)));
    Some(warning.with_help(format!("did you mean the component `{known}`?")))
}
