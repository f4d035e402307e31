//! The outlines and pictures of a 2D editor's objects.

use glam::{UVec2, Vec2, Vec4};

/// The outline of a Tiled object or an LDtk entity, in pixels from the object, with y up.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shape {
    /// Only the object's position.
    Point,
    /// A rectangle. An object with a [`Sprite`] has one too, which the picture fills.
    Rectangle {
        /// The bottom left corner.
        min: Vec2,
        /// The top right corner.
        max: Vec2,
    },
    /// The ellipse inside a rectangle.
    Ellipse {
        /// The bottom left corner.
        min: Vec2,
        /// The top right corner.
        max: Vec2,
    },
    /// A rectangle whose short sides are half circles.
    Capsule {
        /// The bottom left corner.
        min: Vec2,
        /// The top right corner.
        max: Vec2,
    },
    /// A closed outline.
    Polygon(Vec<Vec2>),
    /// An open outline.
    Polyline(Vec<Vec2>),
    /// Words in a rectangle.
    Text {
        /// The words.
        text: String,
        /// The bottom left corner.
        min: Vec2,
        /// The top right corner.
        max: Vec2,
    },
}

/// The picture of a tile object, an image layer, an LDtk entity or an LDtk level. Kiln never opens the image.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sprite {
    /// The image's path from the scene's folder, unless it is no file.
    pub image: Option<String>,
    /// Where the picture starts, in pixels from the top left of the image.
    pub corner: UVec2,
    /// Its size in the image. Zero means the whole image, of a size that the file does not give.
    pub size: UVec2,
    /// How it is mirrored.
    pub flip: Flip,
}

/// How a picture is mirrored. The diagonal comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Flip {
    /// Left and right change places.
    pub horizontal: bool,
    /// Top and bottom change places.
    pub vertical: bool,
    /// The bottom left and top right corners change places. On a hexagonal map it is a turn of 60° clockwise instead.
    pub diagonal: bool,
    /// On a hexagonal map, a turn of 120° clockwise.
    pub third_turn: bool,
}

/// How the editor shows a layer or an object. It is attached only where it differs from the default, and does not
/// include what the groups above it add.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Appearance {
    /// Whether the editor shows it. Hidden layers and objects are baked too, since designers hide layers to see the
    /// ones below.
    pub is_visible: bool,
    /// From 0 to 1.
    pub opacity: f32,
    /// Multiplies its colours: sRGB red, green and blue, and alpha.
    pub tint: Vec4,
    /// How fast it scrolls with the camera: 1 as the world does, and 0 not at all.
    pub parallax: Vec2,
}

impl Default for Appearance {
    fn default() -> Self {
        Self { is_visible: true, opacity: 1.0, tint: Vec4::ONE, parallax: Vec2::ONE }
    }
}
