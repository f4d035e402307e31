//! The meshes of a glTF file, drawn as they are.

use kiln_ecs::authoring::imported::{AlphaMode, Appearance, Geometry, HasMesh, Material, Model, Wrap};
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
    /// What multiplies that.
    #[data(default)]
    pub skin: Option<Skin>,
}

/// The base colour texture of a material.
#[derive(Data, Clone, Debug, PartialEq)]
pub struct Skin {
    /// Its image.
    pub image: Image,
    /// Whether it uses the second set of texture coordinates.
    pub uses_second_uvs: bool,
    /// What lies beyond its edges, across and down.
    pub edges: [Edge; 2],
    /// Whether it is magnified without smoothing.
    pub is_pixelated: bool,
    /// Pixels with less alpha than this are not drawn.
    pub cutoff: f32,
}

/// Where an image is.
#[derive(Data, Clone, Debug, PartialEq)]
pub enum Image {
    /// At this path from the scene's folder.
    File(String),
    /// In the scene itself.
    Embedded(Blob<Vec<u8>>),
}

/// What lies beyond the edge of a [`Skin`].
#[derive(Data, Clone, Copy, Debug, PartialEq)]
pub enum Edge {
    /// The image again.
    Repeat,
    /// The image again, mirrored.
    Mirror,
    /// The pixel at the edge.
    Clamp,
}

impl Skin {
    fn of(material: &Material) -> Option<Self> {
        let texture = material.base_color_texture.as_ref()?;
        let embedded = || texture.embedded().ok()?.cloned().map(Image::Embedded);
        Some(Self {
            image: texture.image.clone().map(Image::File).or_else(embedded)?,
            uses_second_uvs: texture.uv_set == 1,
            edges: texture.wrap.map(|wrap| match wrap {
                Wrap::Mirror => Edge::Mirror,
                Wrap::Clamp => Edge::Clamp,
                _ => Edge::Repeat,
            }),
            is_pixelated: texture.is_pixelated,
            cutoff: match material.alpha_mode {
                AlphaMode::Mask(cutoff) => cutoff,
                // Nothing is sorted or blended, so this is the nearest that can be drawn.
                AlphaMode::Blend => 0.5,
                _ => 0.0,
            },
        })
    }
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
    let mut lineage = std::iter::successors(Some(object), |&below| baker.parent(below));
    if lineage.any(|node| baker.imported::<Appearance>(node).is_some_and(|shown| !shown.is_visible)) {
        return;
    }
    let mut parts = Vec::new();
    for primitive in model.primitives() {
        let color = primitive.material().map_or(Vec3::splat(0.5), |material| material.base_color.truncate());
        let skin = primitive.material().and_then(Skin::of);
        match primitive.geometry() {
            Ok(geometry) => parts.push(Part { geometry: geometry.clone(), color, skin }),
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
