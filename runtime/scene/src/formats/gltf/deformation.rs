//! What moves a mesh's vertices before anything is animated: its default morph weights, and its skin at rest.
//!
//! glTF places a skinned mesh by its joints, and ignores the transform of its node. Kiln gives every mesh in the space
//! of its object, so the vertices are taken through the joints and back into that space.

use std::sync::Arc;

use glam::{DMat3, DMat4, DVec4, Vec3, Vec4};
use kiln_ecs_base::diagnostic::Result;
use xxhash_rust::xxh3::Xxh3;

use super::accessor::{Accessor, AccessorFault, Accessors};
use super::pose::WorldMatrices;
use crate::formats::json::Json;

/// What a node does to its mesh.
#[derive(Clone, Default)]
pub(super) struct NodeDeformation {
    pub(super) weights: Option<Vec<f64>>,
    /// For each joint, from the vertices as written to the node's space. It is empty if none of them moves anything.
    joints: Arc<[DMat4]>,
    /// Equal for two nodes that can share one decoded mesh.
    pub(super) fingerprint: u128,
}

impl NodeDeformation {
    pub(super) fn of<'v>(
        file: Json<'v>,
        (at, node): (usize, Json<'v>),
        world: &mut WorldMatrices<'v>,
        accessors: &mut Accessors<'v>,
    ) -> Result<Self, AccessorFault> {
        let weights: Option<Vec<f64>> = node.optional("weights")?;
        let mut joints = Vec::new();
        if let Some(index) = node.get("skin") {
            let skin = file.item("skins", index)?.1;
            let read = |index| {
                accessors.read(index, |lanes: [f32; 16]| DMat4::from_cols_array(&lanes.map(f64::from)))
            };
            let inverse_binds = skin.get("inverseBindMatrices").map(read).transpose()?.unwrap_or_default();
            let into_node = Some(world.of(at)?.inverse()).filter(DMat4::is_finite).unwrap_or_default();
            let listed = skin.list("joints")?;
            accessors.spend(listed.len() * 32, skin)?;
            for (place, joint) in listed.enumerate() {
                let inverse_bind = inverse_binds.get(place).copied().unwrap_or_default();
                joints.push(into_node * world.of(file.item("nodes", joint)?.0)? * inverse_bind);
            }
        }
        if joints.iter().all(|joint| joint.abs_diff_eq(DMat4::IDENTITY, 1e-5)) {
            joints.clear();
        }
        let mut hasher = Xxh3::new();
        hasher.update(&weights.as_ref().map_or(usize::MAX, Vec::len).to_le_bytes());
        let numbers = weights.iter().flatten().copied().chain(joints.iter().flat_map(DMat4::to_cols_array));
        numbers.for_each(|number| hasher.update(&number.to_le_bytes()));
        Ok(Self { weights, joints: joints.into(), fingerprint: hasher.digest128() })
    }
}

/// The attribute that is being deformed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Vector {
    Position,
    Normal,
    Tangent,
    Uv,
    SecondUv,
    Color,
}

/// What a morph target can move, with the numbers of lanes that its offsets may have.
const MORPHED: [(&str, Vector, &[usize]); 6] = [
    ("POSITION", Vector::Position, &[3]),
    ("NORMAL", Vector::Normal, &[3]),
    ("TANGENT", Vector::Tangent, &[3]),
    ("TEXCOORD_0", Vector::Uv, &[2]),
    ("TEXCOORD_1", Vector::SecondUv, &[2]),
    ("COLOR_0", Vector::Color, &[4, 3]),
];

/// What is done to the vertices of one primitive.
#[derive(Clone, Default)]
pub(super) struct Deformation {
    /// Offsets, each with its attribute and weight.
    morphs: Vec<(Vector, f64, Arc<Accessor>)>,
    /// Four joints for each vertex, and their weights.
    influences: Vec<[Arc<Accessor>; 2]>,
    node: Arc<NodeDeformation>,
}

impl Deformation {
    pub(super) fn of<'v>(
        primitive: Json<'v>,
        mesh_weights: &[f64],
        node: &Arc<NodeDeformation>,
        accessors: &mut Accessors<'v>,
    ) -> Result<Self, AccessorFault> {
        let mut deformation = Self { node: node.clone(), ..Self::default() };
        let weights = node.weights.as_deref().unwrap_or(mesh_weights);
        for (target, &weight) in primitive.list("targets")?.zip(weights).filter(|(_, weight)| **weight != 0.0)
        {
            for (key, vector, lanes) in MORPHED {
                let offsets = target.get(key).map(|index| accessors.get(index, lanes)).transpose()?;
                deformation.morphs.extend(offsets.map(|offsets| (vector, weight, offsets)));
            }
        }
        let attributes = primitive.require("attributes")?;
        for set in (0..).take_while(|_| !node.joints.is_empty()) {
            let [joints, weights] =
                ["JOINTS", "WEIGHTS"].map(|name| attributes.get(&format!("{name}_{set}")));
            let Some((joints, weights)) = joints.zip(weights) else { break };
            deformation.influences.push([accessors.get(joints, &[4])?, accessors.get(weights, &[4])?]);
        }
        Ok(deformation)
    }

    fn accessors(&self) -> impl Iterator<Item = &Arc<Accessor>> {
        self.morphs.iter().map(|(.., offsets)| offsets).chain(self.influences.iter().flatten())
    }

    pub(super) fn hash(&self, hasher: &mut Xxh3) {
        self.accessors().for_each(|accessor| hasher.update(&accessor.fingerprint.to_le_bytes()));
        for (vector, weight, _) in &self.morphs {
            hasher.update(&[*vector as u8]);
            hasher.update(&weight.to_le_bytes());
        }
        if !self.influences.is_empty() {
            hasher.update(&self.node.fingerprint.to_le_bytes());
        }
    }

    pub(super) fn numbers(&self) -> usize {
        self.accessors().map(|accessor| accessor.count * accessor.lanes).fold(0, usize::saturating_add)
    }

    /// Calls `add` with each value and each of its weighted offsets, and returns whether any target moves `vector`.
    pub(super) fn morph<T>(
        &self,
        vector: Vector,
        values: &mut [T],
        add: fn(&mut T, Vec4),
    ) -> Result<bool, String> {
        let mut is_moved = false;
        let count = values.len();
        for (_, weight, offsets) in self.morphs.iter().filter(|(moved, ..)| *moved == vector && count > 0) {
            if offsets.count != count {
                return Err(format!("a morph target has {} values for {count} vertices", offsets.count));
            }
            is_moved = true;
            for (value, offset) in values.iter_mut().zip(offsets.padded()?) {
                add(value, (DVec4::from_array(offset) * *weight).as_vec4());
            }
        }
        Ok(is_moved)
    }

    /// Morphs positions, normals or tangents, and then skins them. The error is a whole message.
    pub(super) fn apply(&self, vector: Vector, values: &mut [Vec3]) -> Result<(), String> {
        let is_moved = self.morph(vector, values, |value, offset| *value += offset.truncate())?
            || !self.influences.is_empty();
        let decode =
            |[joints, weights]: &[Arc<Accessor>; 2]| Ok((joints.decode::<4>()?, weights.decode::<4>()?));
        let influences = self.influences.iter().map(decode).collect::<Result<Vec<_>, String>>()?;
        for (vertex, value) in values.iter_mut().enumerate().filter(|_| is_moved) {
            let of_vertex =
                influences.iter().filter_map(|(joints, weights)| joints.get(vertex).zip(weights.get(vertex)));
            let (mut sum, mut total) = (DMat4::ZERO, 0.0);
            for (&joint, &weight) in of_vertex.flat_map(|(joints, weights)| joints.iter().zip(weights)) {
                if weight != 0.0 {
                    let matrix = self.node.joints.get(joint as usize);
                    sum += *matrix.ok_or_else(|| format!("joint {joint} is not in the skin"))? * weight;
                    total += weight;
                }
            }
            let matrix = if total > 0.0 { sum / total } else { DMat4::IDENTITY };
            let linear = DMat3::from_mat4(matrix);
            let moved = match vector {
                Vector::Tangent => (linear * value.as_dvec3()).normalize_or_zero(),
                Vector::Normal if linear.determinant() == 0.0 => value.as_dvec3(),
                Vector::Normal => (linear.inverse().transpose() * value.as_dvec3()).normalize_or_zero(),
                _ => linear * value.as_dvec3() + matrix.w_axis.truncate(),
            };
            *value = moved.as_vec3();
        }
        Ok(())
    }
}
