//! What changed between two states of a world, and bringing another world up to date with it.
//!
//! Entities are matched by their [`EntityGuid`](crate::EntityGuid), and only the fields that changed are written,
//! so whatever else the receiving world has done to an entity stays.
//!
//! ```
//! use kiln_ecs::diff::{Differ, Patcher};
//! use kiln_ecs::guid::Guid;
//! use kiln_ecs::{Component, EntityGuid, World};
//!
//! #[derive(Component, Clone)]
//! struct Chest { capacity: u32, coins: u32 }
//!
//! let mut source = World::new();
//! let mut game = World::new();
//! let mut differ = Differ::new();
//! let mut patcher = Patcher::new();
//! let baked = source.spawn((EntityGuid(Guid::from_bits(1)), Chest { capacity: 10, coins: 10 }));
//! patcher.apply(&differ.diff(&source)?, &mut game)?;
//!
//! let chest = game.entities().next().unwrap();
//! game.get_mut::<Chest>(chest).unwrap().coins = 0;
//! source.get_mut::<Chest>(baked).unwrap().capacity = 20;
//! patcher.apply(&differ.diff(&source)?, &mut game)?;
//!
//! let chest = game.get::<Chest>(chest).unwrap();
//! assert_eq!((chest.capacity, chest.coins), (20, 0));
//! # Ok::<(), kiln_ecs::Error>(())
//! ```

mod bytes;
mod change_set;
mod differ;
mod display;
mod pairing;
mod patcher;

pub use change_set::ChangeSet;
pub use differ::Differ;
#[doc(hidden)]
pub use differ::Timeline;
pub(crate) use pairing::{Fingerprints, Moves, candidates, pair, retired};
pub(crate) use patcher::links;
pub use patcher::{Conflict, Pair, PatchReport, Patcher, Precedence, Unplaced};

pub use crate::packing::OutputFilter;
