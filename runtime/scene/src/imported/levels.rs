//! Levels and their layers, and how the editor shows them.

use glam::{Vec2, Vec4};

/// An LDtk level, or a Tiled map that has a background colour.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Level {
    /// Its width and height in pixels. It reaches right and down from its object.
    pub size: Vec2,
    /// sRGB red, green and blue, and alpha.
    pub background: Option<Vec4>,
    /// Which floor of an LDtk world it is on.
    pub depth: i32,
    /// The LDtk levels that touch it.
    pub neighbours: Vec<Neighbour>,
}

/// A level that touches another.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbour {
    /// The `id` of its object.
    pub id: String,
    /// Where it lies, as LDtk writes it: `n`, `se` and the like, `<` for below, `>` for above, or `o` for overlapping.
    pub direction: String,
}

/// A layer or group of any kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layer {
    /// How many layers of its map or level are drawn before it, whatever their kinds and groups.
    pub order: u32,
    /// Whether its objects are drawn from the highest down, rather than in their order.
    pub is_sorted_by_y: bool,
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
    /// With parallax, it lies at its own position while the middle of the view is here, in pixels from its map or level.
    pub parallax_origin: Vec2,
    /// How it is mixed with what lies under it.
    pub blend: BlendMode,
}

impl Default for Appearance {
    fn default() -> Self {
        Self {
            is_visible: true,
            opacity: 1.0,
            tint: Vec4::ONE,
            parallax: Vec2::ONE,
            parallax_origin: Vec2::ZERO,
            blend: BlendMode::Normal,
        }
    }
}

/// The blend mode of a Tiled layer. Each is the SVG mode of that name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are the standard ones")]
pub enum BlendMode {
    #[default]
    Normal,
    Add,
    Multiply,
    Screen,
    Overlay,
    Darken,
    Lighten,
    ColorDodge,
    ColorBurn,
    HardLight,
    SoftLight,
    Difference,
    Exclusion,
}
