//! Scene files: their spellings, prefabs, mistakes and limits; edits in memory; glTF; the schema.

mod editing;
mod foreign_values;
mod gltf;
#[path = "../baking/kit.rs"]
mod kit;
mod limits;
mod mistakes;
mod overrides;
mod prefabs;
mod rereading;
#[path = "../baking/rig.rs"]
mod rig;
mod schema;
mod spellings;
mod values;
