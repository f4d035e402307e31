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

use std::any::TypeId;
use std::fmt;

use check::Plan;
use decode::Decoded;
use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use recipients::{GuidIndex, Recipients};
use report::Outcome;
pub use report::{Conflict, Pair, PatchReport, Precedence, Unplaced};
pub(crate) use trees::links;

use super::change_set::StateDigest;
use super::pairing::Moves;
use super::{ChangeSet, Timeline};
use crate::component::{Component, ComponentType, EntityGuid};
use crate::packing::{Key, SceneId};
use crate::storage::ComponentValue;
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
///
/// # What a patch does
///
/// A patch decodes every value first, so a patch that fails changes nothing. Then it despawns, spawns, edits linked
/// groups and writes components. Handles stay valid.
///
/// | Situation | Result |
/// |---|---|
/// | A field changed | Only that field is written, down through structs and tuples. A vector, matrix, enum, list or buffer is one field. |
/// | The type is `#[component(patch_whole)]` | The whole value is written. |
/// | A shared value changed | It is patched by field too, and the entities that share it move together. |
/// | The enabled state flipped | The new state is written. Otherwise the game's state stays. |
/// | The game despawned the entity | It stays gone, until it leaves the source world and enters it again. |
/// | The game removed the component | It stays absent, with a warning. |
/// | The game added the component first | The baked value replaces the game's, with a warning. |
/// | The game despawned a new entity's parent or owner | The new entity does not appear. |
/// | An entity is destroyed | Entities that still have it as parent or owner go too, except the baked objects of a scene, which are detached. Members of its linked group stay, unless the change set lists them. |
/// | A new entity's guid is in the world already | The new entity replaces the old one. |
///
/// The `PatchReport` has the counts, the warnings, and a `Conflict` for each field that the game had changed too.
///
/// # Instances
///
/// A reference in a patched value leads to the member of the referring entity's own linked group, or else to the
/// template. If there is neither, it is null, with a warning. A member that joins a template's group is copied into
/// each instance.
#[derive(Default)]
pub struct Patcher {
    scene: Option<SceneId>,
    poses: Vec<Pose>,
    poses_in_world: Option<PosesInWorld>,
    index: GuidIndex,
    /// For the next patch: the stand-in of each entity that it refers to in a section that is not loaded.
    pub(crate) stand_ins: HashMap<Key, Entity>,
    /// If set, patches change only these entities.
    pub(crate) only: Option<HashSet<Entity>>,
}

/// For each scene of a world, the states that change sets have brought it to: one for each differ that feeds it.
#[derive(Default)]
struct ReachedStates(HashMap<Option<SceneId>, (Timeline, Vec<StateDigest>)>);

impl ReachedStates {
    fn of(world: &mut World) -> &mut HashMap<Option<SceneId>, (Timeline, Vec<StateDigest>)> {
        let cache =
            world.caches_mut().entry(TypeId::of::<Self>()).or_insert_with(|| Box::new(Self::default()));
        &mut cache.downcast_mut::<Self>().expect("caches are listed by their type").0
    }
}

/// A component that says where an entity is.
struct Pose {
    ty: ComponentType,
    /// For a pose that includes a size: given the encoded old and new values, returns the old pose with the new size.
    resized: Option<fn(&[u8], &[u8]) -> Option<Vec<u8>>>,
}

/// For each of some entities, the components that would keep it where it stands if it had no parent.
type PosesInWorld = fn(&mut World, &[Entity]) -> HashMap<Entity, Vec<ComponentValue>>;

impl Patcher {
    /// A patcher for the entities that belong to no scene. It knows of no [pose](Self::with_pose).
    pub fn new() -> Self {
        Self::default()
    }

    /// [`for_scene`](Self::for_scene) without the transform components, which belong to a higher floor.
    pub(crate) fn within(scene: SceneId, poses_in_world: PosesInWorld) -> Self {
        Self { scene: Some(scene), poses_in_world: Some(poses_in_world), ..Self::default() }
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
    /// If a value cannot be decoded, or the change set does not follow the last one that this world was given, as when
    /// one was skipped. The world is then untouched.
    pub fn apply(&mut self, changes: &ChangeSet, world: &mut World) -> Result<PatchReport> {
        let mut reached = self.take_reached_states(world);
        let follows = |[from, _]: [StateDigest; 2]| {
            changes.is_empty()
                || from == StateDigest::default()
                || reached.is_empty()
                || reached.contains(&from)
        };
        let outcome = match &changes.paired {
            _ if !changes.states.is_none_or(follows) => {
                let message = "the change set does not follow the last one that was applied";
                Err(Error::new(ErrorKind::InvalidOperation, message).with_help("apply each once, in order"))
            }
            Some(paired) => self.apply_with(&paired.1, &paired.0, Precedence::Scene, world),
            None => self.apply_with(changes, &Moves::default(), Precedence::Scene, world),
        };
        match changes.states {
            _ if outcome.is_err() || changes.is_empty() => {}
            Some([from, to]) => {
                reached.retain(|&state| state != from);
                reached.push(to);
            }
            None => reached.clear(),
        }
        let timeline = Timeline::of(world);
        ReachedStates::of(world).insert(self.scene, (timeline, reached));
        outcome
    }

    fn reaches(&self, entity: Entity) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(&entity))
    }

    fn take_reached_states(&self, world: &mut World) -> Vec<StateDigest> {
        let known = ReachedStates::of(world).remove(&self.scene);
        known.filter(|known| known.0 == Timeline::of(world)).map(|known| known.1).unwrap_or_default()
    }

    /// Applies `changes`, which already use the guids that `moves` lead to.
    pub(crate) fn apply_with(
        &mut self,
        changes: &ChangeSet,
        moves: &Moves,
        precedence: Precedence,
        world: &mut World,
    ) -> Result<PatchReport> {
        self.take_reached_states(world);
        world.relink_borrowed();
        let outcome = world.scene_batch(|world| self.patch(changes, moves, precedence, world))?;
        world.scene_batch(|world| world.despawn_each(&outcome.inside_despawned));
        // Otherwise the first small patch would pay for indexing a large one.
        self.index.refresh(world, self.scene);
        Ok(outcome.into_report(changes, precedence))
    }

    fn patch(
        &mut self,
        changes: &ChangeSet,
        moves: &Moves,
        precedence: Precedence,
        world: &mut World,
    ) -> Result<Outcome> {
        let decoded = Decoded::new(changes)?;
        self.index.refresh(world, self.scene);
        self.rename(moves, world);
        let recipients = Recipients::new(self.scene, std::mem::take(&mut self.stand_ins));
        let plan = Plan::new(changes, &decoded, world, &self.index, recipients);
        apply::apply(changes, decoded, plan, self, precedence, world)
    }

    /// For each key, the template or else the oldest entity that has it.
    pub(crate) fn find(&mut self, world: &World, keys: &[Key]) -> Vec<Option<Entity>> {
        if !keys.is_empty() {
            self.index.refresh(world, self.scene);
        }
        let mut recipients = Recipients::new(self.scene, HashMap::default());
        recipients.look_up(world, &self.index, keys);
        keys.iter().map(|&key| recipients.of(key).first().copied()).collect()
    }

    /// Gives the entities that have moved their new guids.
    fn rename(&mut self, moves: &Moves, world: &mut World) {
        if moves.is_empty() {
            return;
        }
        let recipients: Vec<_> =
            moves.list().iter().map(|&(from, _)| self.index.find(world, Key::of(from))).collect();
        for (&(_, to), recipients) in moves.list().iter().zip(recipients) {
            for recipient in recipients {
                *world.get_mut(recipient).expect("it was found by its guid") = EntityGuid(to);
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
