//! Resources that scenes provide.
//!
//! A baked resource travels as a [carrier](ComponentType::carrier): a component of the object that sets it. So it is
//! patched, saved, remembered and caught up as components are. Before any work on scenes the resource is copied to its
//! carrier, and afterwards a carrier that has changed is copied back.
//!
//! Where several scenes provide one resource, the latest counts. When it goes, the one before it counts again, and at
//! last the value that the game had before any of them.

use kiln_ecs_base::data::{Decoder, Encoder, InMemoryTokens, damaged};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_macros::{Component, Resource};

use super::World;
use crate::component::ComponentType;
use crate::storage::{ComponentRef, ComponentValue};

/// The entities that have carriers, oldest first. A world has this only while there are some.
#[derive(Resource, Clone)]
struct Providers(Vec<Entity>);

/// Marks an entity whose carrier holds what the game had before a scene provided the resource.
#[derive(Component, Clone, Copy)]
struct Displaced;

/// A carrier that counts, as it was before some work on scenes.
pub(crate) struct Provided {
    provider: Entity,
    value: ComponentValue,
}

impl ComponentRef<'_> {
    /// A copy of a resource as its carrier, or of a carrier as its resource.
    #[doc(hidden)]
    pub fn across(self) -> Result<ComponentValue> {
        let ty = self.ty().carried().map_or_else(|| self.ty().carrier(), Ok)?;
        let (mut bytes, mut tokens) = (Vec::new(), InMemoryTokens::default());
        self.encode(&mut Encoder::new(&mut bytes, &mut tokens));
        let value = Decoder::read_all(&bytes, &mut tokens, |bytes| ComponentValue::decode(ty, bytes));
        value.map_err(|_| damaged(format_args!("`{ty}` is beyond the limits of stored values")))
    }
}

impl World {
    /// Each carrier type that `providers` have, with the last of them that has it.
    fn latest_providers(&self, providers: &[Entity]) -> Vec<(ComponentType, Entity)> {
        let mut latest = Vec::<(ComponentType, Entity)>::new();
        for &provider in providers.iter().rev() {
            for ty in self.components(provider).map(|value| value.ty()).filter(|ty| ty.carried().is_some()) {
                if latest.iter().all(|known| known.0 != ty) {
                    latest.push((ty, provider));
                }
            }
        }
        latest
    }

    fn carried_value(&self, carrier: ComponentType) -> Option<ComponentValue> {
        self.resources().find(|value| Some(value.ty()) == carrier.carried())?.across().ok()
    }

    /// Copies each provided resource to its carrier.
    pub(crate) fn store_scene_resources(&mut self) -> Vec<Provided> {
        let Some(Providers(providers)) = self.resource() else { return Vec::new() };
        let providers = providers.clone();
        let mut provided = Vec::new();
        for (ty, provider) in self.latest_providers(&providers) {
            if self.resources().all(|value| Some(value.ty()) != ty.carried()) {
                self.drop_carriers(ty, &providers);
            } else if let Some(value) = self.carried_value(ty) {
                self.add_value(provider, value).expect("it has such a component already");
            }
            let value = self.get_value(provider, ty).and_then(|value| value.to_value().ok());
            provided.extend(value.map(|value| Provided { provider, value }));
        }
        provided
    }

    /// The providers that came after `provider`.
    pub(crate) fn providers_after(&self, provider: Entity) -> Vec<Entity> {
        let all = self.resource::<Providers>().map_or(&[][..], |providers| &providers.0);
        all.iter().copied().skip_while(|&other| other != provider).skip(1).collect()
    }

    /// Makes `provider` count as older than all of `later`. Call it during work on scenes.
    pub(crate) fn put_provider_before(&mut self, provider: Entity, later: &[Entity]) {
        let Some(Providers(all)) = self.resource_mut() else { return };
        let first = all.iter().position(|other| later.contains(other));
        if let Some((first, own)) = first.zip(all.iter().position(|&other| other == provider))
            && first < own
        {
            all[first..=own].rotate_right(1);
        }
    }

    /// The game has removed the resource. Without its carriers, no scene brings it back.
    fn drop_carriers(&mut self, ty: ComponentType, providers: &[Entity]) {
        for &provider in providers {
            if self.has::<Displaced>(provider) && self.get_value(provider, ty).is_some() {
                self.despawn(provider);
            } else {
                self.remove_type(provider, ty);
            }
        }
    }

    /// Brings the resources up to date with their carriers, which were as `before`.
    pub(super) fn load_scene_resources(&mut self, before: &[Provided]) {
        let mut present = Vec::new();
        for table in self.store.tables_picked(&|archetype| {
            if archetype.has_carriers && !archetype.is_template { archetype.tables() } else { &[] }
        }) {
            present.extend_from_slice(table.entities());
        }
        if present.is_empty() && self.resource::<Providers>().is_none() || self.journal.is_off {
            return;
        }
        let mut providers =
            self.remove_resource::<Providers>().map_or_else(Vec::new, |providers| providers.0);
        present.stable_sort();
        providers.retain(|provider| present.binary_search(provider).is_ok());
        present.retain(|provider| !providers.contains(provider));
        providers.append(&mut present);
        let latest = self.latest_providers(&providers);
        for &(ty, provider) in &latest {
            let old = before.iter().find(|old| old.value.ty() == ty);
            if let (None, Some(own)) = (old, self.carried_value(ty)) {
                let holder = self.spawn(Displaced);
                self.add_value(holder, own).expect("it was just spawned");
                providers.insert(0, holder);
            }
            let value = self.get_value(provider, ty).expect("it was found by this type");
            if !old.is_some_and(|old| old.provider == provider && old.value.as_ref().same(value))
                && let Ok(resource) = value.across()
            {
                self.resources.insert(resource);
            }
            if self.has::<Displaced>(provider) {
                self.despawn(provider);
                providers.retain(|&other| other != provider);
            }
        }
        for old in before.iter().filter(|old| latest.iter().all(|new| new.0 != old.value.ty())) {
            old.value.ty().carried().into_iter().for_each(|ty| self.resources.remove(ty));
        }
        if !providers.is_empty() {
            self.insert_resource(Providers(providers));
        }
    }
}
