//! Where a node stands, and its GPU instances.

use foldhash::HashMap;
use glam::{DMat4, Mat3, Mat4, Quat, Vec3};
use kiln_ecs_base::diagnostic::Result;

use super::accessor::{AccessorFault, Accessors};
use crate::formats::json::Json;
use crate::import::ImportedObject;
use crate::imported::unit_quaternion;
use crate::limits::MAX_DEPTH;
use crate::pose::Pose;

pub(super) const INSTANCING: &str = "EXT_mesh_gpu_instancing";
/// The cosine between two axes of a matrix that is too large to come from rounding.
const LEAST_SHEAR: f32 = 0.01;

pub(super) fn read(node: Json<'_>, object: &mut ImportedObject) -> Result<()> {
    if let Some(matrix) = node.get("matrix") {
        return decompose(matrix, object);
    }
    object.position = node.optional("translation")?;
    object.rotation = node.optional("rotation")?;
    object.scale = node.optional("scale")?;
    Ok(())
}

/// The parent of each node that has one.
pub(super) fn parents(file: Json<'_>) -> Result<HashMap<usize, usize>> {
    let mut parents = HashMap::default();
    for (parent, node) in file.list("nodes")?.enumerate() {
        for child in node.list("children")? {
            parents.insert(child.decode()?, parent);
        }
    }
    Ok(parents)
}

/// Where nodes stand in the file's world. Only skins need it, so each is worked out when it is first asked for.
pub(super) struct WorldMatrices<'v> {
    file: Json<'v>,
    /// The nodes, and their parents.
    tree: Option<(Vec<Json<'v>>, HashMap<usize, usize>)>,
    known: HashMap<usize, DMat4>,
}

impl<'v> WorldMatrices<'v> {
    pub(super) fn new(file: Json<'v>) -> Self {
        Self { file, tree: None, known: HashMap::default() }
    }

    pub(super) fn of(&mut self, node: usize) -> Result<DMat4> {
        if let Some(known) = self.known.get(&node) {
            return Ok(*known);
        }
        let (nodes, parents) = match &mut self.tree {
            Some(tree) => tree,
            none => none.insert((self.file.list("nodes")?.collect(), parents(self.file)?)),
        };
        // A cycle is reported when the scene's nodes are walked.
        let lineage = std::iter::successors(Some(node), |below| parents.get(below).copied());
        let unknown =
            Vec::from_iter(lineage.take_while(|at| !self.known.contains_key(at)).take(MAX_DEPTH as usize));
        let known_above = unknown.last().and_then(|top| self.known.get(parents.get(top)?));
        let mut matrix = known_above.copied().unwrap_or_default();
        for above in unknown.into_iter().rev() {
            let mut object = ImportedObject::new(nodes[above].spot());
            read(nodes[above], &mut object)?;
            let rotation = unit_quaternion(object.rotation.unwrap_or_default().into()).as_dquat();
            let [scale, position] = [object.scale.unwrap_or(Vec3::ONE), object.position.unwrap_or_default()];
            matrix *= DMat4::from_scale_rotation_translation(scale.as_dvec3(), rotation, position.as_dvec3());
            self.known.insert(above, matrix);
        }
        Ok(matrix)
    }
}

/// The poses in a node's `EXT_mesh_gpu_instancing`.
pub(super) fn instances<'v>(
    extension: Json<'v>,
    accessors: &mut Accessors<'v>,
) -> Result<Vec<Pose>, AccessorFault> {
    let attributes = extension.require("attributes")?;
    let positions =
        attributes.get("TRANSLATION").map(|index| accessors.read(index, Vec3::from_array)).transpose()?;
    let rotations =
        attributes.get("ROTATION").map(|index| accessors.read(index, Quat::from_array)).transpose()?;
    let scales = attributes.get("SCALE").map(|index| accessors.read(index, Vec3::from_array)).transpose()?;
    let counts =
        [positions.as_ref().map(Vec::len), rotations.as_ref().map(Vec::len), scales.as_ref().map(Vec::len)];
    let count = match (counts.into_iter().flatten().next(), attributes.members().next()) {
        (Some(count), _) => count,
        (None, Some(custom)) => accessors.get(custom, &[1, 2, 3, 4, 16])?.count,
        (None, None) => 1,
    };
    if counts.into_iter().flatten().any(|other| other != count) {
        return Err(attributes.fault("the attributes of the instances differ in length").into());
    }
    // Without translations, nothing that was decoded bounds the poses.
    accessors.spend(if positions.is_none() { count.saturating_mul(3) } else { 0 }, attributes)?;
    let pose = |at: usize| Pose {
        position: positions.as_ref().map_or(Vec3::ZERO, |all| all[at]),
        rotation: rotations.as_ref().map_or(Quat::IDENTITY, |all| all[at]),
        scale: scales.as_ref().map_or(Vec3::ONE, |all| all[at]),
    };
    Ok((0..count).map(pose).collect())
}

/// Takes a matrix apart. A mirror goes into the scale along x.
fn decompose(written: Json<'_>, object: &mut ImportedObject) -> Result<()> {
    let matrix = Mat4::from_cols_array(&written.decode()?);
    let linear = Mat3::from_mat4(matrix);
    let mut axes = [linear.x_axis, linear.y_axis, linear.z_axis];
    let mut scale = Vec3::from_array(axes.map(Vec3::length));
    if !scale.is_finite() {
        return Err(written.fault("the matrix is too large to take apart"));
    }
    axes = axes.map(Vec3::normalize_or_zero);
    if (0..3).any(|axis| axes[axis].dot(axes[(axis + 1) % 3]).abs() > LEAST_SHEAR) {
        let warning = written.spot().warning("the shear in a node's matrix is passed over");
        object.problems.push(warning.with_help("glTF allows none, so apply the transform before the export"));
    }
    if axes[0].cross(axes[1]).dot(axes[2]) < 0.0 {
        scale.x = -scale.x;
        axes[0] = -axes[0];
    }
    // An axis that is scaled to nothing has no direction of its own.
    for (axis, next, last) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
        if axes[axis] == Vec3::ZERO {
            let across =
                |one: Vec3| one.try_normalize().map_or(Vec3::AXES[axis], |one| one.any_orthonormal_vector());
            axes[axis] = axes[next]
                .cross(axes[last])
                .try_normalize()
                .unwrap_or_else(|| across(axes[next] + axes[last]));
        }
    }
    object.position = Some(matrix.w_axis.truncate());
    object.rotation = Some(Quat::from_mat3(&Mat3::from_cols(axes[0], axes[1], axes[2])));
    object.scale = Some(scale);
    Ok(())
}
