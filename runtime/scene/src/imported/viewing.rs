//! Lights and cameras. As in glTF, each points along the −z of its object.

use glam::{Vec2, Vec3};

/// A light of `KHR_lights_punctual`. It shines along the −z of its object.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Light {
    /// Its name in the file.
    pub name: Option<String>,
    /// The kind of light.
    pub kind: LightKind,
    /// Linear red, green and blue.
    pub color: Vec3,
    /// In lux for a directional light, and otherwise in candela.
    pub intensity: f32,
    /// How far it reaches, if that is limited.
    pub range: Option<f32>,
}

/// The kind of a [`Light`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum LightKind {
    /// Parallel rays, as from the sun.
    Directional,
    /// Shines in every direction.
    Point,
    /// Shines in a cone.
    #[non_exhaustive]
    Spot {
        /// Radians from the axis at which it starts to fade.
        inner_angle: f32,
        /// Radians from the axis at which it has faded.
        outer_angle: f32,
    },
}

/// A glTF camera. It looks along the −z of its object.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Camera {
    /// Its name in the file.
    pub name: Option<String>,
    /// Its projection.
    pub projection: Projection,
    /// The distance to the near plane.
    pub near: f32,
    /// The distance to the far plane, if there is one.
    pub far: Option<f32>,
}

/// The projection of a [`Camera`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Projection {
    /// A perspective projection.
    #[non_exhaustive]
    Perspective {
        /// The field of view from bottom to top, in radians.
        vertical_angle: f32,
        /// Width over height, unless that is left to the screen.
        aspect_ratio: Option<f32>,
    },
    /// An orthographic projection.
    #[non_exhaustive]
    Orthographic {
        /// Half its width and height.
        half_size: Vec2,
    },
}
