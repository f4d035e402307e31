//! Applying a change set to a world that the game has changed too.
//!
//! A patch takes four steps:
//!
//! 1. [`decode`] turns the change set's bytes into values. Bad input fails here, before the world is touched.
//! 2. [`check`] reads the world, to find the entities that each change reaches.
//! 3. [`apply`] despawns, spawns and writes components.
//! 4. [`report`] describes what was done, and where the patch met the game's own changes.

mod apply;
mod check;
mod conflict;
mod decode;
mod groups;
mod recipients;
mod report;
mod trees;

use std::fmt;

use check::Plan;
use decode::Decoded;
use kiln_ecs_base::diagnostic::Result;
use recipients::GuidIndex;
pub use report::{Conflict, PatchReport, Precedence};

use super::ChangeSet;
use super::moves::Move;
use crate::component::{Component, ComponentType, EntityGuid};
use crate::packing::{Key, SceneId};
use crate::world::World;

/// Applies change sets to a world, one after another.
///
/// A change reaches every entity that has the guid, so the instances of a template follow it. What the game has
/// changed, added or despawned is left alone.
///
/// ```
/// use kiln_ecs::diff::{Differ, Patcher};
/// use kiln_ecs::guid::Guid;
/// use kiln_ecs::{EntityGuid, Name, World};
///
/// let mut source = World::new();
/// source.spawn((EntityGuid(Guid::from_bits(1)), Name::new("Door")));
/// let mut game = World::new();
/// let report = Patcher::new().apply(&Differ::new().diff(&source)?, &mut game)?;
/// assert_eq!(report.created, 1);
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Default)]
pub struct Patcher {
    scene: Option<SceneId>,
    poses: Vec<Pose>,
    index: GuidIndex,
    /// Whether some of the scene's sections are not loaded.
    pub(crate) lacks_sections: bool,
}

/// A component that says where an entity is.
struct Pose {
    ty: ComponentType,
    /// For a pose that includes a size: given the encoded old and new values, returns the old pose with the new size.
    resized: Option<fn(&[u8], &[u8]) -> Option<Vec<u8>>>,
}

impl Patcher {
    /// A patcher for the entities that belong to no scene. It knows of no [pose](Self::with_pose).
    pub fn new() -> Self {
        Self::default()
    }

    /// [`for_scene`](Self::for_scene) without the transform components, which belong to a higher floor.
    pub(crate) fn within(scene: SceneId) -> Self {
        Self { scene: Some(scene), ..Self::default() }
    }

    /// Declares that `T` says where an entity is. A template's `T` is then not written to the root of an instance,
    /// nor to an instance that has a component of `T`'s write group.
    #[must_use]
    pub fn with_pose<T: Component>(mut self) -> Self {
        self.poses.push(Pose { ty: ComponentType::of::<T>(), resized: None });
        self
    }

    /// As [`with_pose`](Self::with_pose), for a `T` that also holds a size, which does reach the root of an instance.
    pub(crate) fn with_sized_pose<T: Component>(
        mut self,
        resized: fn(&[u8], &[u8]) -> Option<Vec<u8>>,
    ) -> Self {
        self.poses.push(Pose { ty: ComponentType::of::<T>(), resized: Some(resized) });
        self
    }

    /// Applies the changes.
    ///
    /// # Errors
    /// If a value cannot be decoded. The world is then untouched.
    pub fn apply(&mut self, changes: &ChangeSet, world: &mut World) -> Result<PatchReport> {
        self.apply_with(changes, &[], Precedence::Scene, world)
    }

    /// Applies `changes`, which already use the guids that `moves` lead to.
    pub(crate) fn apply_with(
        &mut self,
        changes: &ChangeSet,
        moves: &[Move],
        precedence: Precedence,
        world: &mut World,
    ) -> Result<PatchReport> {
        world.relink_borrowed();
        let report = world.scene_batch(|world| self.patch(changes, moves, precedence, world))?;
        // Otherwise the first small patch would pay for indexing a large one.
        self.index.refresh(world, self.scene);
        Ok(report)
    }

    fn patch(
        &mut self,
        changes: &ChangeSet,
        moves: &[Move],
        precedence: Precedence,
        world: &mut World,
    ) -> Result<PatchReport> {
        let decoded = Decoded::new(changes)?;
        self.index.refresh(world, self.scene);
        self.rename(moves, world);
        let plan = Plan::new(changes, &decoded, world, &self.index, self.scene);
        let outcome = apply::apply(changes, decoded, plan, self, precedence, world)?;
        Ok(outcome.into_report(changes, precedence))
    }

    /// Gives the entities of moved templates their new guids.
    fn rename(&mut self, moves: &[Move], world: &mut World) {
        if moves.is_empty() {
            return;
        }
        let recipients: Vec<_> =
            moves.iter().map(|moved| self.index.find(world, Key::of(moved.from))).collect();
        for (moved, recipients) in moves.iter().zip(recipients) {
            for recipient in recipients {
                *world.get_mut(recipient).expect("it was found by its guid") = EntityGuid(moved.to);
            }
        }
        self.index.refresh(world, self.scene);
    }
}

impl fmt::Debug for Patcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Patcher").field("scene", &self.scene).finish_non_exhaustive()
    }
}
