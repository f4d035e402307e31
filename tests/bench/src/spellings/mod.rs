//! Close neighbours of the everyday rows: other ways to loop, look up, spawn and react.

#[cfg(feature = "peers")]
pub mod bevy;
#[cfg(feature = "peers")]
pub mod hecs;
pub mod kiln;

use crate::components::{components, shuffled};

components!(Weight(f32), Layer(u32));

pub const WEAK: f32 = 25.0;
pub const OWNERS: usize = 5000;
pub const ITEMS_EACH: usize = 8;

/// 10,000 pairs of distinct entities.
pub fn contacts<E: Copy>(entities: &[E]) -> Vec<[E; 2]> {
    shuffled(entities, 20_000).as_chunks().0.to_vec()
}

/// The next layer of an entity that has moved.
pub fn next_layer(layer: Layer) -> Layer {
    Layer(layer.0.wrapping_mul(747_796_405).wrapping_add(1))
}

/// Distinct, so that every library has the same order.
pub fn layers() -> impl Iterator<Item = Layer> {
    (0..20_000_u32).map(|ordinal| Layer(ordinal.wrapping_mul(2_654_435_761)))
}

/// It depends on the order of the weights.
pub fn paint(canvas: u32, weight: Weight) -> u32 {
    canvas.rotate_left(1) ^ weight.0.to_bits()
}
