//! A glTF mesh as one list of triangles.

use glam::DVec3;

use super::accessor::{AccessorFault, Accessors};
use super::json::Json;
use crate::authoring::imported::Mesh;

const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;
const DRACO: &str = "KHR_draco_mesh_compression";

pub(super) fn read<'v>(written: Json<'v>, accessors: &mut Accessors<'v>) -> Result<Mesh, AccessorFault> {
    let mut mesh = Mesh::default();
    for primitive in written.list("primitives")? {
        if primitive.extension(DRACO).is_some() {
            return Err(AccessorFault::Compressed(DRACO));
        }
        let Some(positions) = primitive.require("attributes")?.get("POSITION") else { continue };
        let first = mesh.positions.len() as u32;
        let positions = accessors.read::<3>(positions)?;
        let corners: Vec<u32> = match primitive.get("indices") {
            None => (first..).take(positions.len()).collect(),
            Some(indices) => {
                let in_range = |[index]: [f64; 1]| match (0.0..positions.len() as f64).contains(&index) {
                    true => Ok(first + index as u32),
                    false => Err(indices
                        .fault(format!("vertex {index} is out of range: there are {}", positions.len()))),
                };
                accessors.read(indices)?.into_iter().map(in_range).collect::<Result<_, _>>()?
            }
        };
        let later = 0..corners.len().saturating_sub(2);
        match primitive.optional("mode")?.unwrap_or(TRIANGLES) {
            TRIANGLES => mesh.indices.extend(&corners[..corners.len() / 3 * 3]),
            STRIP => mesh
                .indices
                .extend(later.flat_map(|at| [at, at + 1 + at % 2, at + 2 - at % 2]).map(|at| corners[at])),
            FAN => mesh.indices.extend(later.flat_map(|at| [at + 1, at + 2, 0]).map(|at| corners[at])),
            // Points and lines have vertices only.
            _ => {}
        }
        mesh.positions.extend(positions.into_iter().map(|position| DVec3::from(position).as_vec3()));
    }
    Ok(mesh)
}
