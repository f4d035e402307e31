//! The overlays on each component, and the original values that they hide.
//!
//! Bakers and generated components know nothing of overlays. So an entity's overlays are *suspended* before either
//! changes the entity, and applied again before the baking systems run.

use std::collections::BTreeMap;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::component::{ComponentType, DataComponent, EntityGuid};
use kiln_ecs_core::world::World;
use kiln_ecs_macros::Resource;

use crate::baking::markers::BakingOnly;

/// Who made an overlay. Of two overlays the greater owner wins, so the result does not depend on the order of edits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Owner {
    /// The number of the parameter that made the overlay. Later systems have greater numbers.
    pub(super) writer: u64,
    pub(super) guid: Option<Guid>,
    pub(super) entity: Entity,
}

/// A component of any type.
pub(super) trait AnyValue: Send + Sync {
    fn ty(&self) -> ComponentType;
    /// A copy of `entity`'s current component of the same type.
    fn copy_current(&self, world: &World, entity: Entity) -> Option<Box<dyn AnyValue>>;
    fn write(&self, world: &mut World, entity: Entity, is_enabled: bool);
}

impl<T: DataComponent> AnyValue for T {
    fn ty(&self) -> ComponentType {
        ComponentType::of::<T>()
    }

    fn copy_current(&self, world: &World, entity: Entity) -> Option<Box<dyn AnyValue>> {
        Some(Box::new(world.get::<T>(entity)?.clone()))
    }

    /// Writes the component unless it is equal already. Does nothing for a dead entity.
    fn write(&self, world: &mut World, entity: Entity, is_enabled: bool) {
        let ty = ComponentType::of::<T>();
        if !world.get::<T>(entity).is_some_and(|old| old.same(self)) {
            world.add(entity, self.clone()).ok();
        }
        if ty.is_enableable() && world.is_type_enabled(entity, ty) != is_enabled {
            world.set_type_enabled(entity, ty, is_enabled).ok();
        }
    }
}

pub(super) struct Overlay {
    pub(super) owner: Owner,
    pub(super) entity: Entity,
    pub(super) value: Box<dyn AnyValue>,
}

enum Original {
    /// No overlay is applied, so the world holds the original.
    InWorld,
    Nothing,
    Value {
        value: Box<dyn AnyValue>,
        is_enabled: bool,
    },
}

/// One component of one entity.
struct Slot {
    ty: ComponentType,
    overlays: BTreeMap<Owner, Box<dyn AnyValue>>,
    original: Original,
}

impl Slot {
    /// Writes the winning overlay to the world, or the original value if there is no overlay.
    fn apply(&mut self, world: &mut World, entity: Entity) {
        let Some((_, strongest)) = self.overlays.last_key_value() else { return self.suspend(world, entity) };
        if matches!(self.original, Original::InWorld) {
            self.original = match strongest.copy_current(world, entity) {
                Some(value) => Original::Value { value, is_enabled: world.is_type_enabled(entity, self.ty) },
                None => Original::Nothing,
            };
        }
        strongest.write(world, entity, true);
    }

    fn suspend(&mut self, world: &mut World, entity: Entity) {
        match std::mem::replace(&mut self.original, Original::InWorld) {
            Original::InWorld => {}
            Original::Nothing => world.remove_type(entity, self.ty),
            Original::Value { value, is_enabled } => value.write(world, entity, is_enabled),
        }
    }
}

#[derive(Resource, Default)]
#[resource(opaque)]
pub(in crate::baking) struct Overlays {
    slots: HashMap<Entity, Vec<Slot>>,
    by_owner: HashMap<Owner, Vec<(Entity, ComponentType)>>,
    suspended: Vec<Entity>,
    /// The entities that a `BakingOnly` overlay has hidden or shown, whose linked groups must be rebuilt.
    hidden_or_shown: Vec<Guid>,
}

impl Overlays {
    /// Takes the resource out of the world for the call, so that `work` can borrow both.
    fn with(world: &mut World, work: impl FnOnce(&mut Self, &mut World)) {
        let Some(mut overlays) = world.resource_mut::<Self>().map(std::mem::take) else { return };
        work(&mut overlays, world);
        *world.resource_or_default() = overlays;
    }

    /// Removes the overlays of the `withdrawn` owners, and then applies the `new` overlays.
    pub(super) fn replace(world: &mut World, withdrawn: Vec<Owner>, new: Vec<Overlay>) -> Result<()> {
        if world.resource::<Self>().is_none() {
            let error = Error::new(ErrorKind::InvalidOperation, "only a baking system can derive components");
            return Err(error.with_help("write `#[system(baking)]`; in the game, use `Changes` and commands"));
        }
        Self::with(world, |overlays, world| {
            let mut touched = Vec::new();
            for owner in withdrawn {
                for (entity, ty) in overlays.by_owner.remove(&owner).unwrap_or_default() {
                    overlays.slot(entity, ty).overlays.remove(&owner);
                    touched.push((entity, ty));
                }
            }
            for Overlay { owner, entity, value } in new {
                let ty = value.ty();
                overlays.slot(entity, ty).overlays.insert(owner, value);
                overlays.by_owner.entry(owner).or_default().push((entity, ty));
                touched.push((entity, ty));
            }
            for (entity, ty) in touched {
                overlays.show(world, entity, ty);
            }
        });
        Ok(())
    }

    fn slot(&mut self, entity: Entity, ty: ComponentType) -> &mut Slot {
        let slots = self.slots.entry(entity).or_default();
        let at = slots.iter().position(|slot| slot.ty == ty).unwrap_or_else(|| {
            slots.push(Slot { ty, overlays: BTreeMap::new(), original: Original::InWorld });
            slots.len() - 1
        });
        &mut slots[at]
    }

    /// Updates one component in the world, and drops its slot if no overlay is left.
    fn show(&mut self, world: &mut World, entity: Entity, ty: ComponentType) {
        let was_hidden = world.has::<BakingOnly>(entity);
        self.slot(entity, ty).apply(world, entity);
        if world.has::<BakingOnly>(entity) != was_hidden {
            self.hidden_or_shown.extend(world.get::<EntityGuid>(entity).map(|guid| guid.0));
        }
        let slots = self.slots.entry(entity).or_default();
        slots.retain(|slot| slot.ty != ty || !slot.overlays.is_empty());
        if slots.is_empty() {
            self.slots.remove(&entity);
        }
    }

    pub(in crate::baking) fn suspend(world: &mut World, entity: Entity) {
        if world.resource::<Self>().is_some_and(|overlays| overlays.slots.contains_key(&entity)) {
            Self::with(world, |overlays, world| {
                for slot in overlays.slots.entry(entity).or_default() {
                    slot.suspend(world, entity);
                }
                overlays.suspended.push(entity);
            });
        }
    }

    pub(in crate::baking) fn apply_suspended(world: &mut World) {
        Self::with(world, |overlays, world| {
            for entity in std::mem::take(&mut overlays.suspended) {
                for slot in overlays.slots.get_mut(&entity).into_iter().flatten() {
                    slot.apply(world, entity);
                }
            }
        });
    }

    pub(in crate::baking) fn take_hidden_or_shown(world: &mut World) -> Vec<Guid> {
        world
            .resource_mut::<Self>()
            .map_or(Vec::new(), |overlays| std::mem::take(&mut overlays.hidden_or_shown))
    }
}
