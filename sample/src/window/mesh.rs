//! The animals' meshes. Each points along +z and is about one unit long.

use std::f32::consts::TAU;

use kiln_ecs::math::{Vec2, Vec3, vec2, vec3};

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Vertex {
    position: Vec3,
    normal: Vec3,
    /// How much of the pale belly colour shows, and how much of the black of an eye.
    paint: Vec2,
}

#[derive(Debug, Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u16>,
}

/// A cross-section of a body: z, the height of its middle, half its width and half its height.
type Rib = [f32; 4];

const SKIN: Vec2 = Vec2::ZERO;
const FIN: Vec2 = vec2(0.0, 0.15);
const BLACK: Vec2 = vec2(0.0, 1.0);

impl Mesh {
    /// Eight triangles, for fish that come by the thousand.
    pub fn fry() -> Self {
        let mut mesh = Self::default();
        let around = [
            (vec3(0.0, 0.13, 0.14), SKIN),
            (vec3(0.07, -0.07, 0.14), vec2(0.6, 0.0)),
            (vec3(-0.07, -0.07, 0.14), vec2(0.6, 0.0)),
        ];
        let rib = around.map(|(at, paint)| mesh.vertex(at, at.with_z(0.0), paint));
        let nose = mesh.vertex(vec3(0.0, 0.0, 0.5), vec3(0.0, 0.6, 1.0), SKIN);
        let root = mesh.vertex(vec3(0.0, 0.0, -0.33), vec3(0.0, 1.0, -0.4), SKIN);
        for side in 0..3 {
            let here = rib[side];
            let next = rib[(side + 1) % 3];
            mesh.indices.extend([nose, here, next, root, next, here]);
        }
        let tail = [(0.15, -0.55), (0.0, -0.44), (-0.15, -0.55)];
        let [top, fork, bottom] = tail.map(|(y, z)| mesh.vertex(vec3(0.0, y, z), vec3(1.0, 0.7, 0.0), FIN));
        mesh.indices.extend([root, top, fork, root, fork, bottom]);
        mesh
    }

    pub fn fish() -> Self {
        let mut mesh = Self::default();
        mesh.body(&[
            [0.5, 0.0, 0.002, 0.002],
            [0.45, 0.0, 0.035, 0.06],
            [0.33, 0.005, 0.065, 0.13],
            [0.15, 0.01, 0.078, 0.175],
            [-0.05, 0.005, 0.06, 0.145],
            [-0.22, 0.0, 0.03, 0.07],
            [-0.33, 0.0, 0.008, 0.03],
        ]);
        mesh.upright_fin(&[
            (-0.28, 0.0),
            (-0.42, 0.13),
            (-0.58, 0.2),
            (-0.47, 0.0),
            (-0.58, -0.2),
            (-0.42, -0.13),
        ]);
        mesh.upright_fin(&[(0.05, 0.1), (0.28, 0.13), (0.14, 0.27), (-0.08, 0.22), (-0.2, 0.07)]);
        mesh.upright_fin(&[(0.02, -0.13), (-0.14, -0.21), (-0.2, -0.06)]);
        mesh.fin_pair(&[vec3(0.06, -0.04, 0.25), vec3(0.17, -0.12, 0.1), vec3(0.1, -0.13, 0.08)], FIN);
        mesh.eyes(vec3(0.052, 0.035, 0.38), 0.02);
        mesh
    }

    pub fn shark() -> Self {
        let mut mesh = Self::default();
        mesh.body(&[
            [0.5, 0.008, 0.001, 0.001],
            [0.48, 0.006, 0.018, 0.012],
            [0.43, 0.002, 0.043, 0.033],
            [0.35, 0.0, 0.066, 0.06],
            [0.24, 0.0, 0.08, 0.083],
            [0.11, 0.0, 0.083, 0.092],
            [-0.03, 0.002, 0.07, 0.078],
            [-0.16, 0.005, 0.047, 0.053],
            [-0.27, 0.008, 0.027, 0.029],
            [-0.35, 0.012, 0.014, 0.018],
            [-0.41, 0.02, 0.001, 0.004],
        ]);
        let dorsal = [
            (0.08, 0.06),
            (0.19, 0.08),
            (0.12, 0.17),
            (0.06, 0.22),
            (0.0, 0.24),
            (0.025, 0.15),
            (0.01, 0.07),
        ];
        mesh.upright_fin(&dorsal);
        let tail = [
            (-0.33, 0.02),
            (-0.43, 0.14),
            (-0.55, 0.23),
            (-0.48, 0.1),
            (-0.44, 0.01),
            (-0.5, -0.13),
            (-0.41, -0.07),
        ];
        mesh.upright_fin(&tail);
        mesh.upright_fin(&[(-0.19, 0.04), (-0.26, 0.085), (-0.255, 0.03)]);
        mesh.upright_fin(&[(-0.21, -0.025), (-0.28, -0.06), (-0.27, -0.015)]);
        let pectoral = [
            [0.06, -0.04, 0.25],
            [0.19, -0.1, 0.16],
            [0.29, -0.16, 0.04],
            [0.15, -0.085, 0.1],
            [0.06, -0.045, 0.12],
        ];
        mesh.fin_pair(&pectoral.map(Vec3::from), FIN);
        mesh.fin_pair(&[vec3(0.04, -0.05, -0.06), vec3(0.1, -0.1, -0.15), vec3(0.03, -0.04, -0.14)], FIN);
        for gill in 0..4 {
            let x = 0.0765 + gill as f32 * 0.002;
            let z = 0.3 - gill as f32 * 0.016;
            let slit = [
                vec3(x - 0.004, 0.028, z),
                vec3(x, 0.0, z + 0.003),
                vec3(x - 0.004, -0.028, z),
                vec3(x, 0.0, z - 0.003),
            ];
            mesh.fin_pair(&slit, BLACK);
        }
        mesh.fin_pair(&[vec3(0.0, -0.04, 0.42), vec3(0.056, -0.034, 0.35), vec3(0.0, -0.052, 0.39)], BLACK);
        mesh.eyes(vec3(0.046, 0.013, 0.41), 0.008);
        mesh
    }

    fn vertex(&mut self, position: Vec3, normal: Vec3, paint: Vec2) -> u16 {
        self.vertices.push(Vertex { position, normal: normal.normalize(), paint });
        self.vertices.len() as u16 - 1
    }

    /// Stretches a skin over ribs that run from nose to tail.
    fn body(&mut self, ribs: &[Rib]) {
        const SIDES: u16 = 16;
        let first = self.vertices.len() as u16;
        for (index, &[z, middle, width, height]) in ribs.iter().enumerate() {
            let before = ribs[index.saturating_sub(1)];
            let after = ribs[(index + 1).min(ribs.len() - 1)];
            let taper = (after[3] - before[3]) / (before[0] - after[0]);
            for side in 0..SIDES {
                let (sine, cosine) = libm::sincosf(f32::from(side) * TAU / f32::from(SIDES));
                let outward = vec3(cosine * height, sine * width, 0.0).normalize();
                let belly = (-sine * 2.5).clamp(0.0, 1.0);
                let position = vec3(cosine * width, middle + sine * height, z);
                self.vertex(position, outward.with_z(taper), vec2(belly, 0.0));
            }
        }
        for rib in 0..ribs.len() as u16 - 1 {
            for side in 0..SIDES {
                let [a, b] = [side, (side + 1) % SIDES].map(|side| first + rib * SIDES + side);
                self.indices.extend([a, b, a + SIDES, b, b + SIDES, a + SIDES]);
            }
        }
    }

    /// A flat fan of triangles round the first corner.
    fn fan(&mut self, corners: &[Vec3], paint: Vec2) {
        let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
        let corners: Vec<_> = corners.iter().map(|&corner| self.vertex(corner, normal, paint)).collect();
        self.indices.extend(corners[1..].windows(2).flat_map(|edge| [corners[0], edge[0], edge[1]]));
    }

    /// A fin in the plane of the spine, from corners given as (z, y).
    fn upright_fin(&mut self, corners: &[(f32, f32)]) {
        self.fan(&corners.iter().map(|&(z, y)| vec3(0.0, y, z)).collect::<Vec<_>>(), FIN);
    }

    /// A fin and its mirror image.
    fn fin_pair(&mut self, corners: &[Vec3], paint: Vec2) {
        self.fan(corners, paint);
        self.fan(&corners.iter().map(|corner| corner.with_x(-corner.x)).collect::<Vec<_>>(), paint);
    }

    fn eyes(&mut self, centre: Vec3, radius: f32) {
        let rim = (0..=8).map(|corner| libm::sincosf(corner as f32 * TAU / 8.0));
        let rim = rim.map(|(sine, cosine)| centre + vec3(0.0, sine, cosine) * radius);
        let corners: Vec<_> = std::iter::once(centre + Vec3::X * radius * 0.7).chain(rim).collect();
        self.fin_pair(&corners, BLACK);
    }
}
