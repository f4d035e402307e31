//! The meshes of a glTF file, drawn as they are.

use kiln_ecs::authoring::imported::{Geometry, HasMesh, Model};
use kiln_ecs::prelude::*;

use crate::look::Look;
use crate::stage::{Backdrop, Bounds};

/// A mesh. Everything with an equal one is drawn together, and holds the same blobs.
#[derive(Component, Clone, Debug, PartialEq)]
#[component(shared)]
pub struct Scenery(pub Vec<Part>);

/// The triangles that have one material.
#[derive(Data, Clone, Debug, PartialEq)]
pub struct Part {
    /// The vertices and triangles.
    pub geometry: Blob<Geometry>,
    /// Linear red, green and blue.
    pub color: Vec3,
}

/// It runs for every node that has a mesh, so the file needs no custom property.
#[baker]
fn bake_scenery(_: &HasMesh, baker: &mut Baker) {
    let object = baker.object();
    let Some(model) = baker.imported::<Model>(object) else { return };
    // An animal's mesh is only its stand-in in the editor.
    if baker.component::<Look>(object).is_some() {
        return;
    }
    let mut parts = Vec::new();
    for primitive in model.primitives() {
        let color = primitive.material().map_or(Vec3::splat(0.5), |material| material.base_color.truncate());
        match primitive.geometry() {
            Ok(geometry) => parts.push(Part { geometry: geometry.clone(), color }),
            Err(error) => {
                return baker.warn(format!("it is not drawn: {}", error.diagnostics()[0].message()));
            }
        }
    }
    let positions = parts.iter().flat_map(|part| &part.geometry.positions);
    let radius = positions.map(|position| position.length()).fold(0.0, f32::max);
    let entity = baker.entity(TransformUsage::RENDERABLE);
    baker.add(entity, (Scenery(parts), Bounds { radius }, Backdrop));
}
