//! Scene files: their spellings, prefabs, mistakes and limits; edits in memory; importers; the schema.

mod budget;
mod editing;
mod foreign_values;
mod gltf;
mod gltf_rendering;
mod importers;
#[path = "../baking/kit.rs"]
mod kit;
mod ldtk;
mod limits;
mod map_kit;
mod mistakes;
mod mutation;
mod ordinary_gltf;
mod ordinary_ldtk;
mod ordinary_tiled;
mod other_tools;
mod overrides;
mod prefabs;
mod rereading;
#[path = "../baking/rig.rs"]
mod rig;
mod round_trip;
mod schema;
mod spellings;
mod tiled;
mod values;
