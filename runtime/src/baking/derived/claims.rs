//! The claims on each component, and the value beneath them.
//!
//! Bakers and generated components know nothing of claims. So before they touch an entity its claims are *lifted*, which
//! leaves it as they last saw it, and before the baking systems run the claims are *laid* again.

use std::collections::BTreeMap;

use foldhash::HashMap;
use kiln_ecs_macros::Resource;

use crate::baking::markers::BakingOnly;
use crate::component::{ComponentType, DataComponent, EntityGuid};
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::entity::Entity;
use crate::guid::Guid;
use crate::world::World;

/// Of two claims the one with the greater reason wins, which does not depend on the order of edits.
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

pub(super) struct Claim {
    pub(super) reason: Reason,
    pub(super) entity: Entity,
    pub(super) value: Box<dyn AnyValue>,
}

enum Beneath {
    /// The claims are not laid, so the world shows it.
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
    claims: BTreeMap<Reason, Box<dyn AnyValue>>,
    beneath: Beneath,
}

impl Slot {
    /// Shows the strongest claim, or with none what lies beneath.
    fn lay(&mut self, world: &mut World, entity: Entity) {
        let Some((_, strongest)) = self.claims.last_key_value() else { return self.lift(world, entity) };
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
pub(in crate::baking) struct Claims {
    slots: HashMap<Entity, Vec<Slot>>,
    by_reason: HashMap<Reason, Vec<(Entity, ComponentType)>>,
    lifted: Vec<Entity>,
    /// The entities whose `BakingOnly` claims have changed, which concerns their linked groups.
    hidden_or_shown: Vec<Guid>,
}

impl Claims {
    /// Lends the claims beside their world.
    fn with(world: &mut World, work: impl FnOnce(&mut Self, &mut World)) {
        let Some(mut claims) = world.resource_mut::<Self>().map(std::mem::take) else { return };
        work(&mut claims, world);
        *world.resource_or_default() = claims;
    }

    /// Takes back all that was claimed for the `withdrawn` reasons, and then makes the `new` claims.
    pub(super) fn replace(world: &mut World, withdrawn: Vec<Reason>, new: Vec<Claim>) -> Result<()> {
        if world.resource::<Self>().is_none() {
            let error = Error::new(ErrorKind::InvalidOperation, "only a baking system can derive components");
            return Err(error.with_help("write `#[system(baking)]`; in the game, use `Changes` and commands"));
        }
        Self::with(world, |claims, world| {
            let mut touched = Vec::new();
            for reason in withdrawn {
                for (entity, ty) in claims.by_reason.remove(&reason).unwrap_or_default() {
                    claims.slot(entity, ty).claims.remove(&reason);
                    touched.push((entity, ty));
                }
            }
            for Claim { reason, entity, value } in new {
                let ty = value.ty();
                claims.slot(entity, ty).claims.insert(reason, value);
                claims.by_reason.entry(reason).or_default().push((entity, ty));
                touched.push((entity, ty));
            }
            for (entity, ty) in touched {
                claims.show(world, entity, ty);
            }
        });
        Ok(())
    }

    fn slot(&mut self, entity: Entity, ty: ComponentType) -> &mut Slot {
        let slots = self.slots.entry(entity).or_default();
        let at = slots.iter().position(|slot| slot.ty == ty).unwrap_or_else(|| {
            slots.push(Slot { ty, claims: BTreeMap::new(), beneath: Beneath::Uncovered });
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
        slots.retain(|slot| slot.ty != ty || !slot.claims.is_empty());
        if slots.is_empty() {
            self.slots.remove(&entity);
        }
    }

    pub(in crate::baking) fn lift(world: &mut World, entity: Entity) {
        if world.resource::<Self>().is_some_and(|claims| claims.slots.contains_key(&entity)) {
            Self::with(world, |claims, world| {
                for slot in claims.slots.entry(entity).or_default() {
                    slot.lift(world, entity);
                }
                claims.lifted.push(entity);
            });
        }
    }

    pub(in crate::baking) fn lay_lifted(world: &mut World) {
        Self::with(world, |claims, world| {
            for entity in std::mem::take(&mut claims.lifted) {
                for slot in claims.slots.get_mut(&entity).into_iter().flatten() {
                    slot.lay(world, entity);
                }
            }
        });
    }

    pub(in crate::baking) fn take_hidden_or_shown(world: &mut World) -> Vec<Guid> {
        world.resource_mut::<Self>().map_or(Vec::new(), |claims| std::mem::take(&mut claims.hidden_or_shown))
    }
}
