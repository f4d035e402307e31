//! Describing any world at run time, for tools and debug panels.
//!
//! ```
//! use kiln_ecs::{Component, Name, World, inspect};
//!
//! #[derive(Component, Clone)]
//! struct Health { now: u32, most: u32 }
//!
//! let mut world = World::new();
//! let hero = world.spawn((Name::new("Hero"), Health { now: 7, most: 10 }));
//! assert_eq!(inspect::components(&world, hero)[0].to_string(), "Health: (now: 7, most: 10)");
//! assert_eq!(inspect::archetypes(&world)[0].entities, 1);
//! ```

mod archetypes;
#[cfg(feature = "reflect")]
mod json;
mod values;

pub use archetypes::{ArchetypeInfo, archetypes};
#[cfg(feature = "reflect")]
pub use json::write_json;
pub use values::{ValueInfo, components, resources, write_text};
