//! The overlays on each component, and the value beneath them.
//!
//! Bakers and generated components know nothing of overlays. So before they touch an entity its overlays are *lifted*, which
//! leaves it as they last saw it, and before the baking systems run the overlays are *laid* again.

use std::collections::BTreeMap;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::component::{ComponentType, DataComponent, EntityGuid};
use kiln_ecs_core::world::World;
use kiln_ecs_macros::Resource;

use crate::baking::markers::BakingOnly;

/// Of two overlays the one with the greater reason wins, which does not depend on the order of edits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Reason {
    /// The parameter that made it. Those of later systems are greater.
    pub(super) writer: u64,
    pub(super) guid: Option<Guid>,
    pub(super) entity: Entity,
}

/// A component of any type.
pub(super) trait AnyValue: Send + Sync {
    fn ty(&self) -> ComponentType;
    /// A copy of the component of this type that `entity` has.
    fn counterpart(&self, world: &World, entity: Entity) -> Option<Box<dyn AnyValue>>;
    fn write(&self, world: &mut World, entity: Entity, is_enabled: bool);
}

impl<T: DataComponent> AnyValue for T {
    fn ty(&self) -> ComponentType {
        ComponentType::of::<T>()
    }

    fn counterpart(&self, world: &World, entity: Entity) -> Option<Box<dyn AnyValue>> {
        Some(Box::new(world.get::<T>(entity)?.clone()))
    }

    /// Writes only what differs. An entity that is gone needs nothing.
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
    pub(super) reason: Reason,
    pub(super) entity: Entity,
    pub(super) value: Box<dyn AnyValue>,
}

enum Beneath {
    /// The overlays are not laid, so the world shows it.
    Uncovered,
    Nothing,
    Value {
        value: Box<dyn AnyValue>,
        is_enabled: bool,
    },
}

/// One component of one entity.
struct Slot {
    ty: ComponentType,
    overlays: BTreeMap<Reason, Box<dyn AnyValue>>,
    beneath: Beneath,
}

impl Slot {
    /// Shows the strongest overlay, or with none what lies beneath.
    fn lay(&mut self, world: &mut World, entity: Entity) {
        let Some((_, strongest)) = self.overlays.last_key_value() else { return self.lift(world, entity) };
        if matches!(self.beneath, Beneath::Uncovered) {
            self.beneath = match strongest.counterpart(world, entity) {
                Some(value) => Beneath::Value { value, is_enabled: world.is_type_enabled(entity, self.ty) },
                None => Beneath::Nothing,
            };
        }
        strongest.write(world, entity, true);
    }

    fn lift(&mut self, world: &mut World, entity: Entity) {
        match std::mem::replace(&mut self.beneath, Beneath::Uncovered) {
            Beneath::Uncovered => {}
            Beneath::Nothing => world.remove_type(entity, self.ty),
            Beneath::Value { value, is_enabled } => value.write(world, entity, is_enabled),
        }
    }
}

#[derive(Resource, Default)]
#[resource(opaque)]
pub(in crate::baking) struct Overlays {
    slots: HashMap<Entity, Vec<Slot>>,
    by_reason: HashMap<Reason, Vec<(Entity, ComponentType)>>,
    lifted: Vec<Entity>,
    /// The entities whose `BakingOnly` overlays have changed, which concerns their linked groups.
    hidden_or_shown: Vec<Guid>,
}

impl Overlays {
    /// Lends the overlays beside their world.
    fn with(world: &mut World, work: impl FnOnce(&mut Self, &mut World)) {
        let Some(mut overlays) = world.resource_mut::<Self>().map(std::mem::take) else { return };
        work(&mut overlays, world);
        *world.resource_or_default() = overlays;
    }

    /// Takes back all that was overlaid for the `withdrawn` reasons, and then makes the `new` overlays.
    pub(super) fn replace(world: &mut World, withdrawn: Vec<Reason>, new: Vec<Overlay>) -> Result<()> {
        if world.resource::<Self>().is_none() {
            let error = Error::new(ErrorKind::InvalidOperation, "only a baking system can derive components");
            return Err(error.with_help("write `#[system(baking)]`; in the game, use `Changes` and commands"));
        }
        Self::with(world, |overlays, world| {
            let mut touched = Vec::new();
            for reason in withdrawn {
                for (entity, ty) in overlays.by_reason.remove(&reason).unwrap_or_default() {
                    overlays.slot(entity, ty).overlays.remove(&reason);
                    touched.push((entity, ty));
                }
            }
            for Overlay { reason, entity, value } in new {
                let ty = value.ty();
                overlays.slot(entity, ty).overlays.insert(reason, value);
                overlays.by_reason.entry(reason).or_default().push((entity, ty));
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
            slots.push(Slot { ty, overlays: BTreeMap::new(), beneath: Beneath::Uncovered });
            slots.len() - 1
        });
        &mut slots[at]
    }

    /// Brings the world up to date with one slot, and forgets that if it is empty.
    fn show(&mut self, world: &mut World, entity: Entity, ty: ComponentType) {
        let was_hidden = world.has::<BakingOnly>(entity);
        self.slot(entity, ty).lay(world, entity);
        if world.has::<BakingOnly>(entity) != was_hidden {
            self.hidden_or_shown.extend(world.get::<EntityGuid>(entity).map(|guid| guid.0));
        }
        let slots = self.slots.entry(entity).or_default();
        slots.retain(|slot| slot.ty != ty || !slot.overlays.is_empty());
        if slots.is_empty() {
            self.slots.remove(&entity);
        }
    }

    pub(in crate::baking) fn lift(world: &mut World, entity: Entity) {
        if world.resource::<Self>().is_some_and(|overlays| overlays.slots.contains_key(&entity)) {
            Self::with(world, |overlays, world| {
                for slot in overlays.slots.entry(entity).or_default() {
                    slot.lift(world, entity);
                }
                overlays.lifted.push(entity);
            });
        }
    }

    pub(in crate::baking) fn lay_lifted(world: &mut World) {
        Self::with(world, |overlays, world| {
            for entity in std::mem::take(&mut overlays.lifted) {
                for slot in overlays.slots.get_mut(&entity).into_iter().flatten() {
                    slot.lay(world, entity);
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
