//! How a thing is drawn.

use kiln_ecs::prelude::*;

use crate::stage::Bounds;

/// Which mesh a [`Look`] uses.
#[derive(Authoring, Data, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// A slender fish with a forked tail.
    #[default]
    Fish,
    /// A shark.
    Shark,
}

/// How a thing is drawn. Everything with an equal look is one draw call.
#[derive(Authoring, Component, Clone, Copy, Debug, PartialEq)]
#[component(shared)]
pub struct Look {
    /// The mesh.
    #[authoring(default)]
    pub shape: Shape,
    /// Red, green and blue, from 0 to 1.
    #[authoring(default = Vec3::splat(0.8))]
    pub color: Vec3,
    /// A scale for the mesh.
    #[authoring(default = 1.0)]
    pub size: f32,
}

#[baker]
fn bake_look(look: &Look, baker: &mut Baker) {
    let entity = baker.entity(TransformUsage::RENDERABLE);
    baker.add(entity, (*look, Bounds { radius: look.size.abs() }));
}
