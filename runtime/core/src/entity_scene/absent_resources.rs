//! The resources that a saved game does not have: whether the game did without one, or never knew of it.
//!
//! A save lists the resource types that its program knew and its world lacked. So resuming in the same program
//! removes exactly those, and resuming in a later one keeps the resources that have been added to it since.

use std::collections::BTreeMap;

use kiln_ecs_base::data::{Data, Decoder, Encoder};
use kiln_ecs_base::diagnostic::Result;

use crate::component::{ComponentType, Registry};
use crate::world::World;

/// By stored name, whether the program started with the resource, so that the game must have removed it. `None`
/// for version 1, which has no such list.
pub(super) struct AbsentResources(Option<BTreeMap<String, bool>>);

impl AbsentResources {
    pub(super) const UNKNOWN: Self = Self(None);

    /// `starting` are the resources that the program had before its first frame.
    pub(super) fn write(world: &World, starting: &[ComponentType], out: &mut Encoder) {
        let present: Vec<_> = world.resources().map(|value| value.ty()).collect();
        let registry = Registry::new(world.selection());
        let known = registry.types().iter().chain(starting).filter(|ty| ty.is_resource() && !ty.is_opaque());
        let absent = known.filter(|ty| present.binary_search(ty).is_err());
        let was_there = |ty: &ComponentType| starting.contains(ty) || ty.default_writer().is_some();
        absent.map(|ty| (ty.name().to_owned(), was_there(ty))).collect::<BTreeMap<_, _>>().encode(out);
    }

    pub(super) fn read(bytes: &mut Decoder) -> Result<Self> {
        Ok(Self(Some(Data::decode(bytes)?)))
    }

    /// Those of the world's resources that stay, if the save has no value for them.
    pub(super) fn newer_in(&self, world: &World, starting: &[ComponentType]) -> Vec<ComponentType> {
        let Some(absent) = &self.0 else { return starting.to_vec() };
        // A generic resource is known to no program beforehand, so the list says nothing of it.
        let registry = Registry::new(world.selection());
        let is_newer = |ty: &ComponentType| {
            let mut names = std::iter::once(ty.name()).chain(ty.aliases().iter().copied());
            match names.find_map(|name| absent.get(name)) {
                Some(was_removed) => !was_removed && starting.contains(ty),
                None => starting.contains(ty) || registry.types().contains(ty),
            }
        };
        world.resources().map(|value| value.ty()).filter(is_newer).collect()
    }
}
