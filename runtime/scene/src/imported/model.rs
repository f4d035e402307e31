//! Meshes and their materials.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use glam::{Affine2, Vec2, Vec3, Vec4};
use kiln_ecs_base::data::Blob;
use kiln_ecs_base::diagnostic::{Error, Result};
use kiln_ecs_macros::Data;

/// A value that is decoded when a baker first asks for it, once for all the objects that share it.
pub(crate) struct Lazy<T> {
    /// A hash of all that it is decoded from, so that two can be compared without decoding either.
    fingerprint: u128,
    decode: Box<dyn Fn() -> Result<T> + Send + Sync>,
    value: OnceLock<Result<T>>,
}

impl<T> Lazy<T> {
    #[cfg(feature = "gltf")]
    pub(crate) fn new(
        fingerprint: u128,
        decode: impl Fn() -> Result<T> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self { fingerprint, decode: Box::new(decode), value: OnceLock::new() })
    }

    fn get(&self) -> Result<&T> {
        self.value.get_or_init(&self.decode).as_ref().map_err(Error::clone)
    }
}

impl<T> PartialEq for Lazy<T> {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl<T> fmt::Debug for Lazy<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.value.get().is_some() { "decoded" } else { "not decoded" })
    }
}

/// The mesh of a glTF node, as a renderer needs it. See `Baker::imported`.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) file: Arc<str>,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) index: usize,
    pub(crate) primitives: Arc<[Primitive]>,
    pub(crate) joined: Arc<Lazy<Mesh>>,
}

impl Model {
    /// The path of its glTF file from the scene's folder, for an engine that loads the mesh itself.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The name of the mesh, which need not be its node's.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Its place among the file's meshes.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Its parts, in the order of the file.
    pub fn primitives(&self) -> &[Primitive] {
        &self.primitives
    }

    /// The triangles of all the parts as one mesh.
    #[doc(hidden)]
    pub fn joined(&self) -> Result<&Mesh> {
        self.joined.get()
    }
}

/// A part of a [`Model`] that has one material.
#[derive(Clone, Debug, PartialEq)]
pub struct Primitive {
    pub(crate) material: Option<Arc<Material>>,
    pub(crate) geometry: Arc<Lazy<Blob<Geometry>>>,
}

impl Primitive {
    /// Its material, unless it has the default one.
    pub fn material(&self) -> Option<&Material> {
        self.material.as_deref()
    }

    /// Its vertices and triangles. They are decoded at the first call, into one blob for every primitive of the file that
    /// has the same data.
    ///
    /// # Errors
    /// If they are damaged, or compressed in a way that Kiln does not read.
    pub fn geometry(&self) -> Result<&Blob<Geometry>> {
        self.geometry.get()
    }
}

/// The vertices and triangles of a [`Primitive`]. Each attribute is empty, or has a value for every position.
#[derive(Data, Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Geometry {
    /// In the object's own space, with a skin at rest and morph targets at their default weights.
    pub positions: Vec<Vec3>,
    /// Where there are none, glTF means flat shading.
    pub normals: Vec<Vec3>,
    /// The first set of texture coordinates, from the top left of the image. They include the `KHR_texture_transform`
    /// of the first texture that uses them.
    pub uvs: Vec<Vec2>,
    /// The second set, which is usually a light map's.
    pub second_uvs: Vec<Vec2>,
    /// Linear red, green, blue and alpha, which multiply the base colour.
    pub colors: Vec<Vec4>,
    /// Three for each triangle. Points and lines have none.
    pub indices: Vec<u32>,
    /// For a normal map. Each `w` is the sign of the bitangent.
    #[data(default)]
    pub tangents: Vec<Vec4>,
}

/// The triangles of an object's mesh, in the object's own space, with all its parts joined.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Mesh {
    /// The vertices.
    pub positions: Vec<Vec3>,
    /// Three indices into `positions` for each triangle.
    pub indices: Vec<u32>,
}

/// A glTF material. Colours are linear.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// Its name in the file.
    pub name: Option<String>,
    /// Its place among the file's materials.
    pub index: usize,
    /// Red, green, blue and alpha.
    pub base_color: Vec4,
    /// From 0 to 1.
    pub metallic: f32,
    /// From 0 to 1.
    pub roughness: f32,
    /// The light that it gives off, already multiplied by `KHR_materials_emissive_strength`.
    pub emissive: Vec3,
    /// What its alpha means.
    pub alpha_mode: AlphaMode,
    /// Whether the backs of its triangles are drawn.
    pub is_double_sided: bool,
    /// Multiplies `base_color`.
    pub base_color_texture: Option<Texture>,
    /// Its green multiplies `roughness`, and its blue `metallic`.
    pub metallic_roughness_texture: Option<Texture>,
    /// Normals in tangent space.
    pub normal_texture: Option<Texture>,
    /// Its red says how much indirect light arrives.
    pub occlusion_texture: Option<Texture>,
    /// Multiplies `emissive`.
    pub emissive_texture: Option<Texture>,
    /// Whether light has no effect on it, by `KHR_materials_unlit`.
    pub is_unlit: bool,
    /// Each of its extensions as JSON, by name: clear coat, transmission and the rest.
    pub extensions: BTreeMap<String, String>,
    /// The textures that those extensions name, by their key there, such as `clearcoatTexture`.
    pub extension_textures: BTreeMap<String, Texture>,
}

/// What the alpha of a [`Material`] means.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum AlphaMode {
    /// Nothing.
    Opaque,
    /// A cutoff: pixels with less alpha than this are not drawn.
    Mask(f32),
    /// How much the surface hides of what is behind it.
    Blend,
}

/// An image that a [`Material`] uses. Kiln never decodes it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Texture {
    /// Its place among the file's textures.
    pub index: usize,
    /// The place of its image among the file's images.
    pub image_index: usize,
    /// The image's path from the scene's folder, unless it is inside the glTF file or is no local file.
    pub image: Option<String>,
    /// Which set of texture coordinates it uses, from 0.
    pub uv_set: u32,
    /// What has still to be applied to those coordinates. It is the identity, unless another texture of the material
    /// uses them with another transform.
    pub transform: Affine2,
    /// The scale of a normal map, or the strength of an occlusion map.
    pub strength: f32,
    /// What lies beyond its edges, across and down.
    pub wrap: [Wrap; 2],
    /// Whether it is magnified without smoothing.
    pub is_pixelated: bool,
    pub(crate) embedded: Option<Arc<Lazy<Blob<Vec<u8>>>>>,
}

impl Texture {
    /// The image's file, if it is inside the glTF file. All textures of one image get one blob.
    ///
    /// # Errors
    /// If it is damaged.
    pub fn embedded(&self) -> Result<Option<&Blob<Vec<u8>>>> {
        self.embedded.as_deref().map(Lazy::get).transpose()
    }
}

/// What lies beyond the edge of a [`Texture`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wrap {
    /// The image again.
    Repeat,
    /// The image again, mirrored each time.
    Mirror,
    /// The pixel at the edge.
    Clamp,
}
