//! Turning a [`Scene`](crate::authoring::Scene) into entities, and after each edit only what it touched.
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

mod bake;
mod baker;
mod conversion;
mod markers;
mod reads;
mod registry;
mod usage;
mod verify;
mod world_pose;

pub use bake::{Bake, BakeOptions, Pass};
pub use baker::{BakeResult, Baker};
pub use conversion::{BakerRun, Contribution, Provenance};
pub use kiln_ecs_macros::baker;
pub use markers::{BakingOnly, LinkedGroup, Section};
pub use usage::TransformUsage;

pub(crate) mod prelude {
    pub use kiln_ecs_macros::baker;

    pub use super::{BakeResult, Baker, BakingOnly, TransformUsage};
}

/// What `#[baker]` expands to. Not public API.
#[doc(hidden)]
pub mod __private {
    pub use super::registry::{BakerOutput, BakerType, downcast};
}
