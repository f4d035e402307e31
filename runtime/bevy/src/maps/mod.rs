//! The tiles and pictures of Tiled maps and LDtk projects, drawn as Bevy's sprites.

mod bake;
mod draw;

pub(crate) use bake::Pictures;
pub(crate) use draw::systems;
