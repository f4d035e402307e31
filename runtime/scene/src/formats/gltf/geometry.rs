//! Decoding the vertices and triangles of a primitive, when a baker asks.

use std::sync::Arc;

use glam::{Affine2, Vec2, Vec3, Vec4, Vec4Swizzles};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use xxhash_rust::xxh3::Xxh3;

use super::accessor::{Accessor, AccessorFault, Accessors};
use super::deformation::{Deformation, NodeDeformation, Vector};
use crate::formats::json::Json;
use crate::imported::{Geometry, Mesh};

const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;
const DRACO: &str = "KHR_draco_mesh_compression";

/// The error for a baker that asks for data which cannot be decoded.
pub(super) fn decode_error(fault: AccessorFault) -> Error {
    match fault {
        AccessorFault::Malformed(error) => error,
        AccessorFault::Compressed(extension) => damaged(format!("the mesh is compressed with `{extension}`"))
            .with_help("export it without compression"),
    }
}

pub(super) fn damaged(problem: impl Into<String>) -> Error {
    Error::new(ErrorKind::Scene, problem)
}

/// Where the positions and triangles of a primitive lie.
#[derive(Clone)]
pub(super) struct Surface {
    positions: Option<Arc<Accessor>>,
    indices: Option<Arc<Accessor>>,
    mode: u32,
    deformation: Deformation,
}

fn hash_all(accessors: &[&Option<Arc<Accessor>>], hasher: &mut Xxh3) {
    for accessor in accessors {
        hasher.update(&accessor.as_ref().map_or(0, |accessor| accessor.fingerprint).to_le_bytes());
    }
}

fn numbers_in(accessors: &[&Option<Arc<Accessor>>]) -> usize {
    accessors.iter().copied().flatten().map(|accessor| accessor.count * accessor.lanes).sum()
}

impl Surface {
    pub(super) fn of<'v>(
        primitive: Json<'v>,
        mesh_weights: &[f64],
        node: &Arc<NodeDeformation>,
        accessors: &mut Accessors<'v>,
    ) -> Result<Self, AccessorFault> {
        let positions = primitive.require("attributes")?.get("POSITION");
        // An exporter can write the plain data too, for readers without the extension.
        if let Some(draco) = primitive.extension(DRACO) {
            let written = primitive.require("attributes")?;
            let packed = draco.get("attributes").into_iter().flat_map(Json::members);
            let others = packed.filter_map(|attribute| written.get(attribute.key));
            for index in others.chain(primitive.get("indices")).map(Some).chain([positions]) {
                if !index.map_or(Ok(false), |index| accessors.has_data(index))? {
                    return Err(AccessorFault::Compressed(DRACO));
                }
            }
        }
        let Some(positions) = positions else {
            return Ok(Self {
                positions: None,
                indices: None,
                mode: TRIANGLES,
                deformation: Deformation::default(),
            });
        };
        Ok(Self {
            positions: Some(accessors.get(positions, &[3])?),
            indices: primitive.get("indices").map(|indices| accessors.get(indices, &[1])).transpose()?,
            mode: primitive.optional("mode")?.unwrap_or(TRIANGLES),
            deformation: Deformation::of(primitive, mesh_weights, node, accessors)?,
        })
    }

    pub(super) fn hash(&self, hasher: &mut Xxh3) {
        hasher.update(&self.mode.to_le_bytes());
        hash_all(&[&self.positions, &self.indices], hasher);
        self.deformation.hash(hasher);
    }

    pub(super) fn numbers(&self) -> usize {
        numbers_in(&[&self.positions, &self.indices]).saturating_add(self.deformation.numbers())
    }

    /// The error is a whole message.
    pub(super) fn append_to(&self, mesh: &mut Mesh) -> Result<(), String> {
        let Some(positions) = &self.positions else { return Ok(()) };
        let first = mesh.positions.len() as u32;
        let count = positions.count;
        let in_range = |[index]: [f64; 1]| match (0.0..count as f64).contains(&index) {
            true => Ok(first + index as u32),
            false => Err(format!("vertex {index} is out of range: there are {count}")),
        };
        let corners: Vec<u32> = match &self.indices {
            None => (first..).take(count).collect(),
            Some(indices) => indices.decode()?.into_iter().map(in_range).collect::<Result<_, _>>()?,
        };
        let later = 0..corners.len().saturating_sub(2);
        match self.mode {
            TRIANGLES => mesh.indices.extend(&corners[..corners.len() / 3 * 3]),
            STRIP => mesh
                .indices
                .extend(later.flat_map(|at| [at, at + 1 + at % 2, at + 2 - at % 2]).map(|at| corners[at])),
            FAN => mesh.indices.extend(later.flat_map(|at| [at + 1, at + 2, 0]).map(|at| corners[at])),
            // Points and lines have vertices only.
            _ => {}
        }
        mesh.positions.extend(positions.floats(Vec3::from_array)?);
        self.deformation.apply(Vector::Position, &mut mesh.positions[first as usize..])
    }
}

/// Where each vertex attribute of a primitive lies.
pub(super) struct Attributes {
    surface: Surface,
    normals: Option<Arc<Accessor>>,
    uvs: Option<Arc<Accessor>>,
    second_uvs: Option<Arc<Accessor>>,
    colors: Option<Arc<Accessor>>,
    tangents: Option<Arc<Accessor>>,
    uv_transforms: [Affine2; 2],
}

impl Attributes {
    pub(super) fn of<'v>(
        primitive: Json<'v>,
        surface: Surface,
        uv_transforms: [Affine2; 2],
        accessors: &mut Accessors<'v>,
    ) -> Result<Self, AccessorFault> {
        let written = primitive.require("attributes")?;
        let vertices = surface.positions.as_ref().map(|positions| positions.count);
        let mut attribute = |name: &str, lanes: &[usize]| {
            let (Some(index), Some(vertices)) = (written.get(name), vertices) else { return Ok(None) };
            let accessor = accessors.get(index, lanes)?;
            if accessor.count != vertices {
                let problem = format!("`{name}` has {} values for {vertices} vertices", accessor.count);
                return Err(AccessorFault::from(index.fault(problem)));
            }
            Ok(Some(accessor))
        };
        Ok(Self {
            normals: attribute("NORMAL", &[3])?,
            uvs: attribute("TEXCOORD_0", &[2])?,
            second_uvs: attribute("TEXCOORD_1", &[2])?,
            colors: attribute("COLOR_0", &[4, 3])?,
            // Flat shading, which is meant where there are no normals, does not use the file's tangents.
            tangents: attribute("TANGENT", &[4])?.filter(|_| written.get("NORMAL").is_some()),
            uv_transforms,
            surface,
        })
    }

    pub(super) fn fingerprint(&self) -> u128 {
        let mut hasher = Xxh3::new();
        self.surface.hash(&mut hasher);
        hash_all(&[&self.normals, &self.uvs, &self.second_uvs, &self.colors, &self.tangents], &mut hasher);
        let numbers = self.uv_transforms.iter().flat_map(Affine2::to_cols_array);
        numbers.for_each(|number| hasher.update(&number.to_le_bytes()));
        hasher.digest128()
    }

    pub(super) fn numbers(&self) -> usize {
        let others = numbers_in(&[&self.normals, &self.uvs, &self.second_uvs, &self.colors, &self.tangents]);
        self.surface.numbers().saturating_add(others)
    }

    /// The error is a whole message.
    pub(super) fn decode(&self) -> Result<Geometry, String> {
        fn values<T, const N: usize>(
            accessor: &Option<Arc<Accessor>>,
            value: fn([f32; N]) -> T,
        ) -> Result<Vec<T>, String> {
            accessor.as_ref().map_or(Ok(Vec::new()), |accessor| accessor.floats(value))
        }
        let mut mesh = Mesh::default();
        self.surface.append_to(&mut mesh)?;
        let deformation = &self.surface.deformation;
        let mut colors = match &self.colors {
            Some(opaque) if opaque.lanes == 3 => {
                opaque.floats(|lanes| Vec3::from_array(lanes).extend(1.0))?
            }
            colors => values(colors, Vec4::from_array)?,
        };
        if deformation.morph(Vector::Color, &mut colors, |color, offset| *color += offset)? {
            colors.iter_mut().for_each(|color| *color = color.clamp(Vec4::ZERO, Vec4::ONE));
        }
        let mut normals = values(&self.normals, Vec3::from_array)?;
        deformation.apply(Vector::Normal, &mut normals)?;
        let written = values(&self.tangents, Vec4::from_array)?;
        let mut directions = Vec::from_iter(written.iter().map(|tangent| tangent.truncate()));
        deformation.apply(Vector::Tangent, &mut directions)?;
        let uvs = |accessor, set, transform: Affine2| {
            let mut uvs = values(accessor, Vec2::from_array)?;
            deformation.morph(set, &mut uvs, |uv, offset| *uv += offset.xy())?;
            if transform != Affine2::IDENTITY {
                uvs.iter_mut().for_each(|uv| *uv = transform.transform_point2(*uv));
            }
            Ok::<_, String>(uvs)
        };
        Ok(Geometry {
            positions: mesh.positions,
            normals,
            uvs: uvs(&self.uvs, Vector::Uv, self.uv_transforms[0])?,
            second_uvs: uvs(&self.second_uvs, Vector::SecondUv, self.uv_transforms[1])?,
            colors,
            indices: mesh.indices,
            tangents: directions
                .iter()
                .zip(written)
                .map(|(direction, old)| direction.extend(old.w))
                .collect(),
        })
    }
}
