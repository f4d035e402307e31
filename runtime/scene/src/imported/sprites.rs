//! The pictures of a 2D editor's tiles and objects.

use std::time::Duration;

use glam::{BVec2, UVec2, Vec2};

/// A part of an image, and where the editor draws it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sprite {
    /// The image's path from the scene's folder, unless it is no file.
    pub image: Option<String>,
    /// Where the picture starts, in pixels from the top left of the image.
    pub corner: UVec2,
    /// Its size in the image. Zero means the whole image, whose size could not be found.
    pub size: UVec2,
    /// How it is mirrored.
    pub flip: Flip,
    /// The bottom left of the rectangle that it is drawn in, in pixels from its object, with y up.
    pub min: Vec2,
    /// The top right of that rectangle.
    pub max: Vec2,
    /// Degrees by which that rectangle is turned clockwise about its middle. Only hexagonal maps turn pictures.
    pub turn: f32,
    /// How it fills that rectangle.
    pub fill: Fill,
    /// The red, green and blue of pixels that are not drawn.
    pub color_key: Option<[u8; 3]>,
    /// With [`Fill::Repeat`], how many pixels of the first copy are cut off at the left and at the top.
    pub repeat_offset: Vec2,
}

impl Sprite {
    /// Where the top left, top right, bottom right and bottom left of the picture are drawn, once it is mirrored and
    /// turned.
    pub fn corners(&self) -> [Vec2; 4] {
        let middle = (self.min + self.max) / 2.0;
        let (sine, cosine) = libm::sincosf(-self.turn.to_radians());
        let signs =
            Vec2::select(BVec2::new(self.flip.horizontal, self.flip.vertical), Vec2::NEG_ONE, Vec2::ONE);
        [(-1.0, 1.0), (1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)].map(|(x, y)| {
            let outward = if self.flip.diagonal { Vec2::new(-y, -x) } else { Vec2::new(x, y) };
            middle + Vec2::new(cosine, sine).rotate(outward * signs * (self.max - middle))
        })
    }
}

/// How a [`Sprite`] fills its rectangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fill {
    /// Once, scaled to fit.
    #[default]
    Stretch,
    /// Again and again at its own size, from the top left, less [`Sprite::repeat_offset`].
    Repeat,
    /// Once, and the whole rectangle is repeated without end along these axes.
    Endless(BVec2),
    /// Borders of this many pixels at the top, right, bottom and left keep their size, and what lies between repeats.
    NineSlice([u32; 4]),
}

/// How a picture is mirrored. The diagonal comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Flip {
    /// Left and right change places.
    pub horizontal: bool,
    /// Top and bottom change places.
    pub vertical: bool,
    /// The bottom left and top right corners change places. In a tile of a hexagonal map it is a turn of 60° clockwise
    /// instead.
    pub diagonal: bool,
    /// In a tile of a hexagonal map, a turn of 120° clockwise.
    pub third_turn: bool,
}

/// One picture of a tile's animation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// The tile that it shows, by its id in the tileset.
    pub index: u32,
    /// How long it shows.
    pub duration: Duration,
    /// Its picture, in the place of the animated tile's.
    pub sprite: Sprite,
}
