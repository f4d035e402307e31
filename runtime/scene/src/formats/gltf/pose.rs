//! Where a node stands, and its GPU instances.

use glam::{Mat3, Mat4, Quat, Vec3};
use kiln_ecs_base::diagnostic::Result;

use super::accessor::{AccessorFault, Accessors};
use crate::formats::json::Json;
use crate::import::ImportedObject;
use crate::pose::Pose;

pub(super) fn read(node: Json<'_>, object: &mut ImportedObject) -> Result<()> {
    if let Some(matrix) = node.get("matrix") {
        return decompose(matrix, object);
    }
    object.position = node.optional("translation")?;
    object.rotation = node.optional("rotation")?;
    object.scale = node.optional("scale")?;
    Ok(())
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
    let count = counts.into_iter().flatten().next().unwrap_or(1);
    if counts.into_iter().flatten().any(|other| other != count) {
        return Err(attributes.fault("the attributes of the instances differ in length").into());
    }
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
