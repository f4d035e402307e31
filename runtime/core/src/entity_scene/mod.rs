//! Baked scenes and saved games as files, which load without a parser or a baker.
//!
//! ```
//! use kiln_ecs::diff::OutputFilter;
//! use kiln_ecs::entity_scene::EntityScene;
//! use kiln_ecs::guid::Guid;
//! use kiln_ecs::{EntityGuid, Name, World};
//!
//! let mut baked = World::new();
//! baked.spawn((EntityGuid(Guid::from_bits(1)), Name::new("Door")));
//! let bytes = EntityScene::from_world(&baked, &OutputFilter::new())?.into_bytes();
//!
//! let mut game = World::new();
//! let level = EntityScene::from_bytes(bytes)?.load(&mut game)?;
//! assert_eq!(game.len(), 1);
//! level.unload(&mut game);
//! assert!(game.is_empty());
//! # Ok::<(), kiln_ecs::Error>(())
//! ```

mod file;
mod load;
mod memory;
mod open_scenes;
mod saved_baseline;
mod saved_memory;
mod saved_scenes;
mod saved_system;
mod saved_world;
mod write;

pub use file::EntityScene;
#[doc(hidden)]
pub use memory::Memories;
pub(crate) use memory::{Edition, Known, Memory, Notes, Source, StoredMemory};
#[doc(hidden)]
pub use open_scenes::{Baseline, Ending, OpenScene, OpenScenes, SceneOrigin, Sections};
pub(crate) use open_scenes::{ScenesPutAway, UnseenSections};
pub use saved_world::SavedWorld;

pub use crate::packing::{SceneId, SceneSection};
