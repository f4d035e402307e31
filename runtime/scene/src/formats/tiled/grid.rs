//! Where the editor draws a cell or an object, for each orientation. All is in its pixels, with y down.

use glam::{BVec2, IVec2, Vec2};
use kiln_ecs_base::diagnostic::Result;

use super::element::Element;
use crate::imported::Orientation;

#[derive(Clone, Copy, Default)]
pub(super) struct Grid {
    pub(super) orientation: Orientation,
    pub(super) cell_size: Vec2,
    /// An isometric map's top corner is this far from its left.
    top_corner: f32,
    /// Whether columns are shifted, rather than rows.
    staggers_columns: bool,
    /// Whether the even rows or columns are shifted, rather than the odd.
    staggers_even: bool,
    /// The length of a hexagon's sides that lie along an axis.
    side: f32,
    /// On an oblique map, how far each row is shifted to the right, and each column down.
    skew: Vec2,
    /// Whether columns are drawn from the right, and rows from the bottom.
    pub(super) is_reversed: BVec2,
}

impl Grid {
    pub(super) fn of(map: Element<'_>) -> Result<Self> {
        use Orientation::*;
        let orientations = [
            ("orthogonal", Orthogonal),
            ("isometric", Isometric),
            ("staggered", Staggered),
            ("hexagonal", Hexagonal),
            ("oblique", Oblique),
        ];
        let orientation = map.choice("orientation", &orientations)?;
        let order = map.text("renderorder").unwrap_or_default();
        let length = |name| map.required::<std::num::NonZeroU32>(name).map(|length| length.get() as f32);
        let cell_size = Vec2::new(length("tilewidth")?, length("tileheight")?);
        let side = map.integer::<i32>("hexsidelength")?.filter(|_| orientation == Orientation::Hexagonal);
        Ok(Self {
            orientation,
            cell_size,
            top_corner: (map.integer::<u32>("height")?.unwrap_or(0) as f32 * cell_size.x / 2.0).floor(),
            staggers_columns: map.text("staggeraxis") == Some("x"),
            staggers_even: map.text("staggerindex") == Some("even"),
            side: side.unwrap_or(0) as f32,
            skew: if orientation == Oblique { map.vector("skewx", "skewy", 0.0)? } else { Vec2::ZERO },
            is_reversed: BVec2::new(order.starts_with("left"), order.ends_with("up")),
        })
    }

    /// The grid that a tileset's collision shapes are drawn on, if that is isometric. It has one cell.
    pub(super) fn of_tileset(tileset: Element<'_>) -> Result<Self> {
        let grid = tileset.child("grid").filter(|grid| grid.text("orientation") == Some("isometric"));
        let Some(grid) = grid else { return Ok(Self::default()) };
        let size = grid.counts("width", "height")?;
        let size = if size.min_element() == 0 { tileset.counts("tilewidth", "tileheight")? } else { size };
        let cell_size = size.as_vec2().max(Vec2::ONE);
        let top_corner = (cell_size.x / 2.0).floor();
        Ok(Self { orientation: Orientation::Isometric, cell_size, top_corner, ..Self::default() })
    }

    pub(super) fn centre(&self, cell: IVec2) -> Vec2 {
        match self.orientation {
            Orientation::Orthogonal | Orientation::Oblique => {
                self.place((cell.as_vec2() + 0.5) * self.cell_size)
            }
            Orientation::Isometric => self.place((cell.as_vec2() + 0.5) * self.cell_size.y),
            _ if self.staggers_columns => {
                swapped(self.in_shifted_rows(IVec2::new(cell.y, cell.x), swapped(self.cell_size)))
            }
            _ => self.in_shifted_rows(cell, self.cell_size),
        }
    }

    /// From the middle of a cell to the bottom left of the picture in it.
    pub(super) fn pin(&self) -> Vec2 {
        let to_bottom_left = |size: Vec2| size * Vec2::new(-0.5, 0.5);
        match self.orientation {
            Orientation::Orthogonal | Orientation::Oblique => self.slant(to_bottom_left(self.cell_size)),
            Orientation::Isometric => to_bottom_left(self.cell_size),
            _ if self.staggers_columns => to_bottom_left(swapped(self.rounded(swapped(self.cell_size)))),
            _ => to_bottom_left(self.rounded(self.cell_size)),
        }
    }

    /// The size of a cell in shifted rows. Tiled rounds each of its slanting parts to whole pixels.
    fn rounded(&self, size: Vec2) -> Vec2 {
        let side = Vec2::Y * self.side;
        ((size - side) / 2.0).trunc() * 2.0 + side
    }

    fn in_shifted_rows(&self, cell: IVec2, size: Vec2) -> Vec2 {
        let size = self.rounded(size);
        let is_shifted = (cell.y % 2 == 0) == self.staggers_even;
        let shift = if is_shifted { size.x / 2.0 } else { 0.0 };
        Vec2::new(cell.x as f32 * size.x + shift, cell.y as f32 * (size.y + self.side) / 2.0) + size / 2.0
    }

    /// Whether a rectangle is drawn as one.
    pub(super) fn is_upright(&self) -> bool {
        self.orientation != Orientation::Isometric && self.skew == Vec2::ZERO
    }

    /// The size of the box around `cells` columns and rows.
    pub(super) fn extent(&self, cells: IVec2) -> Vec2 {
        let near_edges =
            [0, 1, cells.x - 2, cells.x - 1].map(|x| [0, 1, cells.y - 2, cells.y - 1].map(|y| (x, y)));
        let inside =
            near_edges.as_flattened().iter().map(|&cell| IVec2::from(cell).min(cells - 1).max(IVec2::ZERO));
        inside.map(|cell| self.centre(cell) + self.pin().abs()).fold(Vec2::ZERO, Vec2::max)
    }

    /// Where an object's position is drawn.
    pub(super) fn place(&self, position: Vec2) -> Vec2 {
        match self.orientation {
            Orientation::Isometric => self.slant(position) + Vec2::X * self.top_corner,
            _ => self.slant(position),
        }
    }

    /// Where an offset is drawn. An isometric map measures objects along its slanting axes, with a cell as long as it is high.
    pub(super) fn slant(&self, offset: Vec2) -> Vec2 {
        match self.orientation {
            Orientation::Isometric => {
                let across = (offset.x - offset.y) * self.cell_size.x / self.cell_size.y;
                Vec2::new(across, offset.x + offset.y) / 2.0
            }
            Orientation::Oblique => offset + swapped(offset / self.cell_size) * self.skew,
            _ => offset,
        }
    }
}

fn swapped(vector: Vec2) -> Vec2 {
    Vec2::new(vector.y, vector.x)
}
