//! A camera that orbits a point.

use kiln_ecs::math::{Mat4, Vec2, Vec3, vec2, vec3};

/// The tangent of half the vertical field of view.
const HALF_HEIGHT: f32 = 0.42;

#[derive(Clone, Copy, Debug)]
pub struct Camera {
    /// The middle of the scene.
    pub focus: Vec3,
    /// The radius of the scene.
    pub radius: f32,
    /// The window's width over its height.
    pub aspect: f32,
    yaw: f32,
    pitch: f32,
    /// The distance from the focus, in radii.
    zoom: f32,
}

impl Default for Camera {
    fn default() -> Self {
        Self { focus: Vec3::ZERO, radius: 100.0, aspect: 16.0 / 9.0, yaw: 1.2, pitch: 0.1, zoom: 1.4 }
    }
}

impl Camera {
    pub fn orbit(&mut self, radians: Vec2) {
        self.yaw -= radians.x;
        self.pitch = (self.pitch + radians.y).clamp(-1.5, 1.5);
    }

    pub fn zoom_by(&mut self, factor: f32) {
        self.zoom = (self.zoom * factor).clamp(0.05, 6.0);
    }

    /// The distance at which things have mostly faded into the water.
    pub fn visibility(&self) -> f32 {
        self.radius * (1.5 + self.zoom)
    }

    pub fn eye(&self) -> Vec3 {
        self.focus + self.backward() * self.radius * self.zoom
    }

    /// Half the width and height of the view, one unit in front of the eye.
    pub fn half_extent(&self) -> Vec2 {
        vec2(self.aspect, 1.0) * HALF_HEIGHT
    }

    pub fn view_to_world(&self) -> Mat4 {
        let backward = self.backward();
        let right = Vec3::Y.cross(backward).normalize();
        let axes = [right, backward.cross(right), backward].map(|axis| axis.extend(0.0));
        Mat4::from_cols(axes[0], axes[1], axes[2], self.eye().extend(1.0))
    }

    /// OpenGL's clip space, with no far plane.
    pub fn world_to_clip(&self) -> Mat4 {
        let scale = self.half_extent().recip();
        let near = self.radius * 0.01;
        let projection = Mat4::from_cols_array_2d(&[
            [scale.x, 0.0, 0.0, 0.0],
            [0.0, scale.y, 0.0, 0.0],
            [0.0, 0.0, -1.0, -1.0],
            [0.0, 0.0, -2.0 * near, 0.0],
        ]);
        projection * self.view_to_world().inverse()
    }

    /// Where a point appears, from (0, 0) at the top left to (1, 1), and its distance in front of the eye.
    pub fn projector(&self) -> impl Fn(Vec3) -> Option<(Vec2, f32)> + use<> {
        let world_to_clip = self.world_to_clip();
        move |point| {
            let clip = world_to_clip * point.extend(1.0);
            (clip.w > 0.0).then(|| (vec2(clip.x, -clip.y) / clip.w * 0.5 + 0.5, clip.w))
        }
    }

    fn backward(&self) -> Vec3 {
        let (yaw_sine, yaw_cosine) = libm::sincosf(self.yaw);
        let (rise, run) = libm::sincosf(self.pitch);
        vec3(yaw_sine * run, rise, yaw_cosine * run)
    }
}
