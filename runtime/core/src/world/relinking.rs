//! Keeping the indexes of relations in step with their components.
//!
//! Structural changes are noted as they happen. A target can also be overwritten through a plain `&mut`, so whoever
//! lends one notes that, and what was *lent* is looked at again at the end of the system, or of the next batch.

use std::mem;

use kiln_ecs_base::entity::Entity;
use smallvec::SmallVec;

use super::World;
use super::journal::Duty;
use super::relation_index::Relations;
use crate::component::{Component, ComponentType, Parent, WhenTargetGoes};
use crate::storage::{CHUNK_ROWS, TableId, Version};

type Targets = SmallVec<[Entity; 4]>;

/// Whose values of one relation were lent for writing.
#[derive(Clone, Copy)]
pub(super) enum Lent {
    One(Entity),
    /// Those of the chunks that were stamped after this.
    Since(Version),
}

/// The source of a target that is gone.
pub(super) struct Orphan {
    source: Entity,
    ty: ComponentType,
    target: Entity,
}

impl World {
    /// Notes that queries are about to lend these relations for writing.
    #[inline]
    pub(crate) fn lend_relations(&mut self, types: &[ComponentType]) {
        if !types.is_empty() && !self.reactions.are_off {
            let since = self.store.checkpoint();
            self.reactions.has_targets |= types.iter().any(|ty| !ty.is::<Parent>());
            self.reactions.lent.extend(types.iter().map(|&ty| (ty, Lent::Since(since))));
        }
    }

    /// Notes that one entity's relation is about to be lent for writing.
    #[inline(never)]
    pub(super) fn lend_relation_of(&mut self, entity: Entity, ty: ComponentType) {
        if !self.reactions.are_off {
            self.reactions.has_targets |= !ty.is::<Parent>();
            self.reactions.lent.push((ty, Lent::One(entity)));
        }
    }

    /// Brings relations and child lists up to date with all that was written in place.
    #[inline]
    pub(crate) fn catch_up_links(&mut self) {
        self.catch_up_lent();
        if self.reactions.child_lists.has_gaps_to_close() {
            self.close_gaps();
        }
    }

    /// As [`World::catch_up_links`], but it leaves gaps in child lists.
    #[inline]
    pub(crate) fn catch_up_lent(&mut self) {
        if !self.reactions.lent.is_empty() {
            self.batch(|_| {});
        }
    }

    #[inline]
    pub(super) fn note_lent_relations(&mut self) {
        if self.reactions.lent.is_empty() {
            return;
        }
        for (ty, lent) in mem::take(&mut self.reactions.lent) {
            let sources = self.lent_sources(ty, lent);
            self.reactions.duties.extend(sources.into_iter().map(|source| Duty::Relink(source, ty)));
        }
    }

    fn lent_sources(&self, ty: ComponentType, lent: Lent) -> Vec<Entity> {
        let since = match lent {
            Lent::One(source) => return vec![source],
            Lent::Since(since) => since,
        };
        let mut sources = Vec::new();
        for table in self.store.tables_in_order_with(ty) {
            if since == Version::START {
                sources.extend(table.entities());
                continue;
            }
            let versions = &table.column_of(ty).expect("the table has it").sides.versions;
            for chunk in versions.changed(table.chunk_count(), since) {
                sources.extend(table.entities().iter().skip(chunk * CHUNK_ROWS).take(CHUNK_ROWS));
            }
        }
        sources
    }

    /// The entities whose `ty` the index may not know, in the order that it will learn of them. Mostly none.
    pub(super) fn unindexed_sources(&self, ty: ComponentType) -> Vec<Entity> {
        if self.reactions.are_off {
            return self.lent_sources(ty, Lent::Since(Version::START));
        }
        let lent = self.reactions.lent.iter().filter(|(lent_type, _)| *lent_type == ty);
        lent.flat_map(|&(_, lent)| self.lent_sources(ty, lent)).collect()
    }

    /// Visits what the entity's component of relation `ty` names, living or not. A remnant names nothing.
    #[inline(always)]
    fn each_named_target(&self, source: Entity, ty: ComponentType, mut visit: impl FnMut(Entity)) {
        if let (Some(value), Some(relation)) = (self.store.value(source, ty), ty.relation())
            && self.is_alive(source)
        {
            (relation.each_target)(value.as_any(), &mut visit);
        }
    }

    #[inline]
    pub(super) fn names_target(&self, source: Entity, ty: ComponentType, target: Entity) -> bool {
        let mut is_named = false;
        self.each_named_target(source, ty, |named| is_named |= named == target);
        is_named
    }

    /// The named targets whose links count, sorted.
    pub(super) fn linked_targets(&self, source: Entity, ty: ComponentType) -> Targets {
        let mut targets = Targets::new();
        self.each_named_target(source, ty, |target| targets.push(target));
        targets.retain(|target| self.can_link(source, ty, *target));
        targets.sort_unstable();
        targets
    }

    fn is_template(&self, entity: Entity) -> bool {
        self.store.archetype_of_entity(entity).is_some_and(|archetype| archetype.is_template)
    }

    /// Whether a link counts. A template's links to the game are only there to be copied.
    pub(super) fn can_link(&self, source: Entity, ty: ComponentType, target: Entity) -> bool {
        self.is_alive(target) && (ty.is::<Parent>() || !self.is_template(source) || self.is_template(target))
    }

    /// Makes the index of a relation other than `Parent` agree with one entity's component.
    pub(super) fn relink(&mut self, source: Entity, ty: ComponentType) {
        let mut targets = Targets::new();
        self.each_named_target(source, ty, |target| targets.push(target));
        for &target in &targets {
            if !target.is_null() && !target.is_placeholder() && !self.is_alive(target) {
                self.reactions.orphans.push_back(Orphan { source, ty, target });
            }
        }
        targets.retain(|target| self.can_link(source, ty, *target));
        self.index_targets(source, ty, &mut targets);
    }

    fn index_targets(&mut self, source: Entity, ty: ComponentType, targets: &mut [Entity]) {
        if !targets.is_empty() || self.resources.get::<Relations>().is_some() {
            targets.sort_unstable();
            self.reactions.has_targets = true;
            self.resource_or_default::<Relations>().of_mut(ty).set_targets(source, targets);
        }
    }

    /// Entities of `tables`, by handle, among which is each target of a relation there. It goes through the targets
    /// or through the tables, whichever are fewer.
    pub(super) fn possible_targets_in(&self, tables: &foldhash::HashSet<TableId>) -> Vec<Entity> {
        let indexes = self.resource::<Relations>().map_or(&[][..], |relations| &relations.0.0);
        let target_count: usize = indexes.iter().map(|index| index.all_targets().len()).sum();
        let rows = tables.iter().map(|&table| self.store.table(table).entities());
        let mut found: Vec<_> = if target_count < rows.clone().map(<[_]>::len).sum() {
            let is_inside =
                |target: &Entity| self.store.locate(*target).is_some_and(|at| tables.contains(&at.table));
            indexes.iter().flat_map(|index| index.all_targets()).filter(is_inside).collect()
        } else {
            rows.flatten().copied().collect()
        };
        found.sort_unstable();
        found
    }

    pub(super) fn unlink_despawned(&mut self, entities: &[Entity]) {
        let Some(relations) = self.resources.get_mut::<Relations>() else { return };
        for index in &mut relations.0.0 {
            let Some(ty) = index.ty else { continue };
            for &target in entities {
                index.remove_entity(target, |source| {
                    self.reactions.orphans.push_back(Orphan { source, ty, target })
                });
            }
            index.trim();
        }
    }

    /// Does to an orphan what its relation says, unless it has found another target meanwhile.
    pub(super) fn deal_with(&mut self, Orphan { source, ty, target }: Orphan) {
        let Some(relation) = ty.relation() else { return };
        if relation.when_target_goes == WhenTargetGoes::Keep
            || self.is_template(source)
            || !self.names_target(source, ty, target)
        {
            return;
        }
        if relation.when_target_goes == WhenTargetGoes::Despawn {
            self.despawn_tree(source);
        } else if ty.is_buffer() {
            let links = self.store.value(source, ty).expect("it names the target");
            let mut links = links.to_value().expect("a relation is `Data`");
            (relation.drop_links)(links.as_any_mut(), target);
            self.add_value(source, links).expect("the source lives");
        } else {
            self.remove_unlinked(source, ty);
        }
    }

    pub(super) fn tables_with<T: Component>(&self) -> Vec<TableId> {
        self.store.tables_in_order_with(ComponentType::of::<T>()).map(|table| table.id()).collect()
    }

    pub(super) fn holders_of<T: Component>(&self) -> Vec<Entity> {
        self.lent_sources(ComponentType::of::<T>(), Lent::Since(Version::START))
    }

    /// Makes child lists and indexes agree with the components of a world that was restored or resumed. They do
    /// already, unless a target was being written in place, the program's types have changed, or a file was made up.
    pub(super) fn rebuild_links(&mut self) {
        if self.reactions.are_off {
            return;
        }
        self.rebuild_child_lists();
        let mut types: Vec<_> =
            self.store.occupied_types().filter(|ty| ty.is_relation() && !ty.is::<Parent>()).collect();
        types.sort_unstable();
        types.dedup();
        if let Some(relations) = self.resources.get_mut::<Relations>() {
            self.reactions.has_targets = true;
            for mut index in mem::take(&mut relations.0.0) {
                let is_named =
                    |ty: &&ComponentType| ty.name() == index.name || ty.aliases().contains(&&*index.name);
                let Some(ty) = index.ty.or_else(|| types.iter().find(is_named).copied()) else { continue };
                index.ty = Some(ty);
                ty.name().clone_into(&mut index.name);
                types.extend((!types.contains(&ty)).then_some(ty));
                *relations.of_mut(ty) = index;
            }
        }
        for ty in types {
            let index = self.resource::<Relations>().and_then(|relations| relations.of(ty));
            let listed = index.into_iter().flat_map(|index| index.all_sources());
            let mut sources: Vec<_> =
                listed.filter(|&source| self.store.column_of_type(source, ty).is_none()).collect();
            sources.extend(self.lent_sources(ty, Lent::Since(Version::START)));
            for source in sources {
                self.index_targets(source, ty, &mut self.linked_targets(source, ty));
            }
        }
    }
}
