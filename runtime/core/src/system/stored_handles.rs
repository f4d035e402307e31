//! Turning the placeholders that a system has stored into the entities that its commands have spawned.

use kiln_ecs_base::entity::Entity;

use crate::commands::Placeholders;
use crate::component::ComponentType;
use crate::query::{Access, Subject, Use};
use crate::storage::Version;
use crate::world::World;

/// The components, resources and events that a system can write, of those that can hold an entity.
#[derive(Default)]
pub(super) struct Written {
    types: Vec<ComponentType>,
    is_everything: bool,
}

impl Written {
    pub(super) fn extend<'u>(&mut self, uses: impl Iterator<Item = &'u Use>) {
        for used in uses {
            self.is_everything |= matches!((used.subject, used.access), (Subject::World, Access::Write));
            let new = used.written_type().filter(|ty| ty.has_entities() && !self.types.contains(ty));
            self.types.extend(new);
        }
    }

    /// Resolves those in its resources, and in the chunks that were written after `since`.
    pub(super) fn resolve(&self, world: &mut World, since: Version, placeholders: &Placeholders) {
        if self.types.is_empty() && !self.is_everything {
            return;
        }
        let is_written = |ty: ComponentType| self.is_everything || self.types.contains(&ty);
        let find = |entity: Entity| placeholders.find(entity);
        world.resources.map_entities(is_written, &mut |entity| find(entity).unwrap_or(entity));
        world.replace_references(is_written, since, find);
    }
}
