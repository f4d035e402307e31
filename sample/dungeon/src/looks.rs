//! How things look, as plain data for a renderer.

use kiln_ecs::prelude::*;

/// The pictures that follow the map's tiles in `tiles.png`, in their order there.
#[derive(Authoring, Component, Clone, Copy, PartialEq)]
#[authoring(bake = TransformUsage::DYNAMIC)]
#[component(requires = Interpolated)]
pub enum Picture {
    Knight,
    Slime,
    Bat,
    Skeleton,
    Warlock,
    SlimeKing,
    Bolt,
    Sword,
    Coin,
    Potion,
    Key,
    Crown,
    Crate,
    Gate,
    Torch,
    Stairs,
}

/// Lights what is round it.
#[derive(Authoring, Component, Clone)]
#[authoring(bake = TransformUsage::RENDERABLE)]
pub struct Light {
    /// Red, green and blue at its centre.
    pub colour: Vec3,
    pub radius: f32,
    /// From 0 for a steady light to 1.
    #[authoring(default)]
    pub flicker: f32,
}
