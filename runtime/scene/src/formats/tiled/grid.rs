//! Where the editor draws a cell or an object, for each orientation. All is in its pixels, with y down.

use glam::{IVec2, Vec2};
use kiln_ecs_base::diagnostic::Result;

use super::xml::Element;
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
}

impl Grid {
    pub(super) fn of(map: Element<'_>) -> Result<Self> {
        let orientation = match map.text("orientation") {
            None | Some("orthogonal") => Orientation::Orthogonal,
            Some("isometric") => Orientation::Isometric,
            Some("staggered") => Orientation::Staggered,
            Some("hexagonal") => Orientation::Hexagonal,
            Some(_) => {
                return Err(
                    map.mismatch("orientation", "`orthogonal`, `isometric`, `staggered` or `hexagonal`")
                );
            }
        };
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
        })
    }

    pub(super) fn centre(&self, cell: IVec2) -> Vec2 {
        match self.orientation {
            Orientation::Orthogonal => (cell.as_vec2() + 0.5) * self.cell_size,
            Orientation::Isometric => self.place((cell.as_vec2() + 0.5) * self.cell_size.y),
            _ if self.staggers_columns => {
                let swapped = |vector: Vec2| Vec2::new(vector.y, vector.x);
                swapped(self.in_shifted_rows(IVec2::new(cell.y, cell.x), swapped(self.cell_size)))
            }
            _ => self.in_shifted_rows(cell, self.cell_size),
        }
    }

    fn in_shifted_rows(&self, cell: IVec2, size: Vec2) -> Vec2 {
        // Tiled rounds the size down to even numbers.
        let half = (size / 2.0).floor();
        let row_height = (half.y - self.side / 2.0).floor() + self.side;
        let is_shifted = (cell.y % 2 == 0) == self.staggers_even;
        let shift = if is_shifted { half.x } else { 0.0 };
        Vec2::new(cell.x as f32 * half.x * 2.0 + shift, cell.y as f32 * row_height) + half
    }

    /// Where an object's position is drawn.
    pub(super) fn place(&self, position: Vec2) -> Vec2 {
        match self.orientation {
            Orientation::Isometric => self.slant(position) + Vec2::X * self.top_corner,
            _ => position,
        }
    }

    /// An isometric map measures objects along its slanting axes, with a cell as long as it is high.
    pub(super) fn slant(&self, offset: Vec2) -> Vec2 {
        match self.orientation {
            Orientation::Isometric => {
                let across = (offset.x - offset.y) * self.cell_size.x / self.cell_size.y;
                Vec2::new(across, offset.x + offset.y) / 2.0
            }
            _ => offset,
        }
    }
}
