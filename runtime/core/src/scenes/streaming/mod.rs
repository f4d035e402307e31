//! Loading and unloading without holding up a frame.
//!
//! What needs no world is done on a [`Background`] thread: reading, decoding, and dropping what has left. What needs
//! one and takes time for each entity is done between frames, in small steps, until a [`Deadline`]. Meanwhile the
//! entities are *dormant*: they have handles, but count as dead. So the step that systems can see, waking them or
//! putting them to sleep, costs the same for a table of any length.

mod arrival;
mod background;
mod deadline;
mod decoded;
mod families;
mod orphans;
mod search;
mod shipment;

pub use arrival::Arrival;
pub use background::{Background, Task};
pub use deadline::Deadline;
pub(super) use search::find_keys;
pub use shipment::Shipment;

/// The handles that are given out or taken back between two looks at the clock.
const HANDLES_IN_A_STEP: usize = 2048;

/// Frees the handles of entities that have vanished, or were never woken.
pub fn release_handles(world: &mut crate::world::World, background: &mut Background, deadline: Deadline) {
    let mut lists = Vec::new();
    while world.store.has_handles_to_release() && !deadline.has_passed() {
        lists.extend(world.release_dormant_handles(HANDLES_IN_A_STEP));
    }
    if !lists.is_empty() {
        background.discard(lists);
        if deadline == Deadline::Never {
            world.shrink_slots();
        }
    }
}
