//! The outlines of a 2D editor's objects.

use glam::{Vec2, Vec4};

/// The outline of a Tiled object or an LDtk entity, in pixels from the object, with y up.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shape {
    /// Only the object's position.
    Point,
    /// A rectangle. An object with a [`Sprite`](super::Sprite) has one too, for its bounds.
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
    /// Words in a rectangle. The object has a [`TextStyle`] too.
    Text {
        /// The words.
        text: String,
        /// The bottom left corner.
        min: Vec2,
        /// The top right corner.
        max: Vec2,
    },
}

impl Shape {
    /// The shape with each point multiplied by `scale`, which may mirror it, and then moved by `offset`.
    #[cfg(feature = "tiled")]
    pub(crate) fn transformed(&self, scale: Vec2, offset: Vec2) -> Self {
        let place = |point: &Vec2| *point * scale + offset;
        let mut shape = self.clone();
        match &mut shape {
            Self::Point => return Self::Rectangle { min: offset, max: offset },
            Self::Polygon(points) | Self::Polyline(points) => {
                points.iter_mut().for_each(|point| *point = place(point));
            }
            Self::Rectangle { min, max }
            | Self::Ellipse { min, max }
            | Self::Capsule { min, max }
            | Self::Text { min, max, .. } => {
                (*min, *max) = (place(min).min(place(max)), place(min).max(place(max)))
            }
        }
        shape
    }

    /// Roughly the memory that it takes.
    #[cfg(feature = "tiled")]
    pub(crate) fn bytes(&self) -> u64 {
        let owned = match self {
            Self::Polygon(points) | Self::Polyline(points) => size_of_val(&points[..]),
            Self::Text { text, .. } => text.len(),
            _ => 0,
        };
        (size_of::<Self>() + owned) as u64
    }
}

/// How a Tiled text object is written.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TextStyle {
    /// The font's family.
    pub font: String,
    /// The font's size, in pixels.
    pub size: u32,
    /// sRGB red, green and blue, and alpha.
    pub color: Vec4,
    /// Where the words lie in their rectangle, from (0, 0) for the top left to (1, 1) for the bottom right.
    pub alignment: Vec2,
    /// Whether lines are stretched to the whole width.
    pub is_justified: bool,
    /// Whether long lines are broken.
    pub wraps: bool,
    /// Whether it is bold.
    pub is_bold: bool,
    /// Whether it is italic.
    pub is_italic: bool,
    /// Whether it is underlined.
    pub is_underlined: bool,
    /// Whether it is struck out.
    pub is_struck_out: bool,
    /// Whether pairs of letters are kerned.
    pub is_kerned: bool,
}
