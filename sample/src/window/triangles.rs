//! A baked mesh as the scenery's shader reads it.

use kiln_ecs::authoring::imported::Geometry;
use kiln_ecs::math::{Vec2, Vec3};

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Corner {
    position: Vec3,
    normal: Vec3,
    color: Vec3,
    uvs: [Vec2; 2],
}

/// Three corners for each triangle. They share none, since a mesh without normals is shaded flat.
pub fn corners(geometry: &Geometry) -> Vec<Corner> {
    let triangle = |indices: &[u32; 3]| {
        let indices = indices.map(|index| index as usize);
        let [a, b, c] = indices.map(|index| geometry.positions[index]);
        let flat = (b - a).cross(c - a).normalize_or(Vec3::Y);
        indices.map(|index| Corner {
            position: geometry.positions[index],
            normal: geometry.normals.get(index).copied().unwrap_or(flat),
            color: geometry.colors.get(index).map_or(Vec3::ONE, |color| color.truncate()),
            uvs: [&geometry.uvs, &geometry.second_uvs].map(|set| set.get(index).copied().unwrap_or_default()),
        })
    };
    geometry.indices.as_chunks().0.iter().flat_map(triangle).collect()
}
