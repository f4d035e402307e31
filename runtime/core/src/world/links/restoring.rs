//! Carrying links through a snapshot or a save.
//!
//! A snapshot holds the indexes whole. A save holds only what the components do not say, and may have been made by
//! another program or made up, so resuming checks every link.

use foldhash::HashSet;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_macros::Resource;

use super::lists::GAP;
use super::relinking::Borrowed;
use super::{Cause, Relations};
use crate::component::{Buffer, Child, ComponentType, ListedUnder, Parent};
use crate::storage::{ComponentValue, Version};
use crate::world::World;
use crate::world::journal::Task;

/// The sources that the indexes have yet to process, each with its relation's name. Only snapshots and saves hold this.
#[derive(Resource, Clone, Default)]
struct UnsettledLinks {
    borrowed: Vec<(String, Entity)>,
    blocked: Vec<(String, Entity)>,
}

fn is_called(ty: ComponentType, name: &str) -> bool {
    ty.name() == name || ty.aliases().contains(&name)
}

impl World {
    /// The deferred work on links, as a resource for a snapshot or a save, if there is any.
    pub(crate) fn unsettled_links(&self) -> Option<ComponentValue> {
        let links = &self.journal.links;
        let mut unsettled = UnsettledLinks::default();
        for &(ty, borrowed) in &links.borrowed {
            unsettled.borrowed.extend(
                self.borrowed_sources(ty, borrowed).iter().map(|&source| (ty.name().to_owned(), source)),
            );
        }
        // An observer can take a snapshot in the middle of a batch.
        for task in &self.journal.tasks {
            if let Task::Relink(source, ty, _) = *task {
                unsettled.borrowed.push((ty.name().to_owned(), source));
            }
        }
        let mut with_dead_links: Vec<_> = links.dead_links.keys().map(|&(source, ty)| (ty, source)).collect();
        with_dead_links.stable_sort();
        let blocked = links.blocked.iter().chain(&with_dead_links);
        unsettled.blocked.extend(blocked.map(|&(ty, source)| (ty.name().to_owned(), source)));
        for list in [&mut unsettled.borrowed, &mut unsettled.blocked] {
            list.retain(|(_, source)| !source.is_transient());
        }
        (!unsettled.borrowed.is_empty() || !unsettled.blocked.is_empty())
            .then(|| ComponentValue::resource(unsettled))
    }

    /// Picks up the indexes and the deferred work of a state that the world has just restored.
    pub(in crate::world) fn resume_links(&mut self) {
        let UnsettledLinks { borrowed, blocked } = self.remove_resource().unwrap_or_default();
        let typed = |(name, source): (String, Entity)| {
            let types = self.store.archetype_of_entity(source)?.types().iter();
            Some((types.copied().find(|&ty| ty.is_relation() && is_called(ty, &name))?, source))
        };
        let borrowed: Vec<_> =
            borrowed.into_iter().filter_map(typed).map(|(ty, source)| (ty, Borrowed::One(source))).collect();
        let blocked: Vec<_> = blocked.into_iter().filter_map(typed).collect();
        let indexes = || self.resource::<Relations>().into_iter().flat_map(Relations::indexes);
        let has_hidden_targets = indexes().any(|index| !index.ty.lists_sources_on_target());
        let has_gaps = self.parent_index().is_some_and(|index| index.by_target.len() > 0);
        let links = &mut self.journal.links;
        links.borrowed = borrowed;
        links.blocked = blocked;
        links.has_hidden_targets = has_hidden_targets;
        if has_gaps {
            links.shift_budget.spend(usize::MAX);
        }
    }

    fn holders_of(&self, ty: ComponentType) -> Vec<Entity> {
        self.borrowed_sources(ty, Borrowed::Since(Version::START)).into_vec()
    }

    /// Builds the indexes of a world that was read from a file.
    pub(in crate::world) fn rebuild_links(&mut self) {
        let stored = self.remove_resource::<Relations>().unwrap_or_default().0.unchecked;
        self.resume_links();
        if self.journal.is_off {
            return;
        }
        let links = &self.journal.links;
        let borrowed = links.borrowed.iter().flat_map(|&(ty, borrowed)| {
            self.borrowed_sources(ty, borrowed).into_iter().map(move |source| (ty, source))
        });
        let unsettled: HashSet<_> = borrowed.chain(links.blocked.iter().copied()).collect();
        let mut types: Vec<_> = self.store.occupied_types().filter(|ty| ty.is_relation()).collect();
        types.sort_unstable();
        types.dedup();

        self.rebuild_parent_index(&unsettled);
        for (name, lists) in stored {
            let Some(&ty) = types.iter().find(|ty| is_called(**ty, &name) && !ty.is_tree_link()) else {
                continue;
            };
            for (target, sources) in lists {
                for source in sources {
                    let is_new = !self.index_of(ty).is_some_and(|index| index.by_source.has(source, target));
                    if is_new && self.is_alive(target) && self.store.column_of_type(source, ty).is_some() {
                        self.lists(ty).link(source, target);
                    }
                }
            }
        }
        for ty in types {
            for source in self.holders_of(ty) {
                if !unsettled.contains(&(ty, source)) {
                    self.relink(source, ty, Cause::Creation);
                }
            }
        }
        // Resuming despawns nothing: saves of release 0.1 can hold children whose parents are gone.
        for orphan in std::mem::take(&mut self.journal.orphans) {
            if orphan.ty.is::<Parent>() {
                self.store.remove_unlinked(orphan.source, orphan.ty);
            }
        }
        self.perform_tasks();
    }

    /// Works the links of `Parent` out from the lists of children.
    fn rebuild_parent_index(&mut self, unsettled: &HashSet<(ComponentType, Entity)>) {
        let ty = ComponentType::of::<Parent>();
        let retired = ComponentType::of::<ListedUnder>();
        self.holders_of(retired).into_iter().for_each(|child| self.store.remove_unlinked(child, retired));
        let parents = self.holders_of(ComponentType::of::<Buffer<Child>>());
        for &parent in &parents {
            let children = self.get::<Buffer<Child>>(parent).expect("it is a holder").to_vec();
            let mut gaps = 0;
            for (place, &Child(child)) in children.iter().enumerate() {
                let is_child = self.get(child) == Some(&Parent(parent)) || unsettled.contains(&(ty, child));
                if is_child && self.is_alive(parent) && self.parent_of(child).is_none() {
                    self.lists(ty).note_listed(child, parent, place);
                    continue;
                }
                gaps += 1;
                if !child.is_null() {
                    self.store.get_mut::<Buffer<Child>>(parent).expect("it is a holder")[place] = GAP;
                }
            }
            if gaps == children.len() {
                self.lists(ty).close_gaps(parent);
            } else if gaps > 0 {
                self.lists(ty).note_gaps(parent, gaps);
                self.journal.links.shift_budget.spend(usize::MAX);
            }
        }
        self.cut_cycles(&parents);
    }

    fn cut_cycles(&mut self, parents: &[Entity]) {
        /// For each slot, the walk that first came to it, counted from one.
        const UNSEEN: u32 = 0;

        let mut walks = vec![UNSEEN; if parents.is_empty() { 0 } else { self.store.slot_count() }];
        for (&start, walk) in parents.iter().zip(1..) {
            let mut above = Some(start);
            while let Some(entity) = above.filter(|entity| walks[entity.index() as usize] == UNSEEN) {
                walks[entity.index() as usize] = walk;
                above = self.parent_of(entity);
            }
            if let Some(again) = above.filter(|entity| walks[entity.index() as usize] == walk)
                && let Some(parent) = self.parent_of(again)
            {
                self.lists(ComponentType::of::<Parent>()).unlink(again, parent);
            }
        }
    }
}
