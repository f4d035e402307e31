//! Turning a [`Scene`](crate::authoring::Scene) into entities. After an edit, only the affected objects are baked
//! again.
//!
//! A [`#[baker]`](macro@baker) turns one authoring type into components. A [`Bake`] runs the bakers and the baking
//! systems in a conversion world of its own, and says what changed in the output.
//!
//! ```standalone_crate
//! use kiln_ecs::authoring::Scene;
//! use kiln_ecs::baking::{Bake, BakeOptions};
//! use kiln_ecs::prelude::*;
//!
//! #[derive(Authoring)]
//! struct Spinner { degrees_per_second: f32 }
//!
//! #[derive(Component, Clone)]
//! struct Spin { radians_per_second: f32 }
//!
//! #[baker]
//! fn bake_spinner(spinner: &Spinner, baker: &mut Baker) {
//!     let entity = baker.entity(TransformUsage::DYNAMIC);
//!     baker.add(entity, Spin { radians_per_second: spinner.degrees_per_second.to_radians() });
//! }
//!
//! # fn main() -> kiln_ecs::Result<()> {
//! let text = r#"(objects: [(name: "Fan", components: { "Spinner": (degrees_per_second: 90) })])"#;
//! let mut bake = Bake::new(Scene::from_text("level.ron", text, &kiln_ecs::Selection::all()), BakeOptions::new())?;
//! assert_eq!(bake.pass()?.changes.created().count(), 1);
//!
//! bake.scene_mut().set_text(text.replace("90", "45"));
//! assert_eq!(bake.pass()?.changes.edited().count(), 1);
//! # Ok(()) }
//! ```

// # The way of an edit
//
//     Scene ─Changes→ conversion ─due runs→ baker ─RunOutput→ conversion world ─diff::Differ→ ChangeSet
//
// # Terms
//
// - An *object* is one thing in the scene, with prefabs expanded.
// - A *run* is one baker applied to one authoring component of one object. Its *reads* are its look-ups in the scene,
//   each with a hash of the result.
// - A *pass* brings the conversion world up to date with the scene.
// - The *conversion world* has an entity for each object of the scene and of the templates in use.
// - The *output* of the bake is that world without baking types, baking-only entities and entities that no baker
//   asked for. A `RunOutput` is different: what one run made, before it is applied to the conversion world.
// - A *template* is a prefab that is baked by itself, because a baker asked for its entity. Its entities carry `Prefab`,
//   and the game instantiates them. A prefab instance in a scene file is expanded into ordinary objects instead.
// - *Generated* components are those that baking adds by itself: names, tags, transforms and linked groups.
// - An *overlay* is a value that a baking system has derived. It hides the entity's own value until it is withdrawn.
//
// # The invariant
//
// After a pass that succeeds, the output equals a fresh bake. A run is a pure function of its reads, so it is repeated
// only if a read gives another result, and its earlier output is withdrawn first. Baking systems run on every pass.
// Kiln withdraws what they write through `derived`; they must undo anything else themselves.
//
// # The files, from the top down
//
// - `bake`: the public `Bake`. It updates the scene, runs a pass, and diffs the output against the last output.
// - `verify`: compares a pass with a fresh bake.
// - `conversion`: the pass itself, and what is remembered between passes.
// - `derived`: the system parameters whose writes are withdrawn.
// - `registry`: the registered bakers.
// - `baker`: the context of one run. It only collects reads and output, so runs can be parallel.
// - `reads`: the look-ups, their hashed results, and the kinds of edit that can change each.
// - `markers`, `options`, `usage`, `world_pose`: plain values.

mod bake;
mod baker;
mod conversion;
mod derived;
mod markers;
mod options;
mod reads;
mod registry;
mod usage;
mod verify;
mod world_pose;

pub use bake::{Bake, Pass};
#[cfg(feature = "live")]
pub(crate) use baker::baking_panicked;
pub use baker::{BakeResult, BakedBundle, Baker};
pub use conversion::{BakerRun, Contribution, Provenance};
pub use derived::{Derivation, Derived, DerivedFrom};
pub use kiln_ecs_macros::baker;
pub use markers::{BakingOnly, LinkedGroup, Section};
pub use options::BakeOptions;
pub use usage::TransformUsage;

pub(crate) mod prelude {
    pub use kiln_ecs_macros::baker;

    pub use super::{BakeResult, Baker, BakingOnly, Derived, DerivedFrom, TransformUsage};
}

/// What `#[baker]` expands to. Not public API.
#[doc(hidden)]
pub mod __private {
    pub use super::registry::{BakerOutput, BakerType, ByDisplay, ByInto, Failed, downcast};
}
