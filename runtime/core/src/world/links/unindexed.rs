//! The links of relations that were written in place, for readers of a shared world, which cannot update the index.

use std::any::TypeId;
use std::sync::{Arc, PoisonError};

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::entity::Entity;

use super::relinking::Borrowed;
use crate::component::ComponentType;
use crate::storage::{Table, Version};
use crate::world::World;

/// One value with at most this many links is quicker to read again than to cache.
const FEW_LINKS: usize = 64;

/// What the borrowed values of one relation name.
#[derive(Default)]
pub(super) struct UnindexedLinks {
    sources: HashSet<Entity>,
    links: HashSet<(Entity, Entity)>,
    /// In the order that the index will take them.
    by_target: HashMap<Entity, Vec<Entity>>,
}

impl UnindexedLinks {
    pub(super) fn sources_of(&self, target: Entity) -> impl Iterator<Item = Entity> {
        self.by_target.get(&target).into_iter().flatten().copied()
    }

    /// Whether `source` was borrowed, and does not name `target` now.
    pub(super) fn lacks(&self, source: Entity, target: Entity) -> bool {
        self.sources.contains(&source) && !self.links.contains(&(source, target))
    }
}

/// Spares a loop over targets from reading every borrowed value for each of them.
#[derive(Default)]
struct Cache(HashMap<ComponentType, Cached>);

struct Cached {
    /// The borrows that were read, and the store's count of replacements.
    key: (Vec<Borrowed>, u64),
    read_at: Version,
    links: Arc<UnindexedLinks>,
}

impl World {
    /// The links of `ty` that the index may not reflect yet. Usually there are none.
    pub(super) fn unindexed_links(&self, ty: ComponentType) -> Option<Arc<UnindexedLinks>> {
        let of_type = self.journal.links.borrowed.iter().filter(|entry| entry.0 == ty).map(|entry| entry.1);
        let borrows =
            if self.journal.is_off { vec![Borrowed::Since(Version::START)] } else { of_type.collect() };
        match borrows[..] {
            [] => return None,
            [Borrowed::One(source)] if self.link_count(source, ty) <= FEW_LINKS => {
                return Some(self.read_links(ty, &borrows));
            }
            _ => {}
        }
        let mut caches = self.caches.lock().unwrap_or_else(PoisonError::into_inner);
        let cache = caches.entry(TypeId::of::<Cache>()).or_insert_with(|| Box::new(Cache::default()));
        let Cache(cache) = cache.downcast_mut().expect("it is kept under its type");
        let key = (borrows, self.store.replacements);
        let last_change = |table: &Table| {
            table.column_of(ty).expect("the table has it").sides.versions.latest().max(table.order.latest())
        };
        let changed_at = self.store.tables_in_order_with(ty).map(last_change).max();
        if !cache.get(&ty).is_some_and(|cached| cached.key == key && changed_at <= Some(cached.read_at)) {
            let links = self.read_links(ty, &key.0);
            cache.insert(ty, Cached { key, read_at: self.checkpoint(), links });
        }
        Some(Arc::clone(&cache[&ty].links))
    }

    /// Frees the cache, once the index has caught up.
    pub(super) fn forget_unindexed_links(&mut self) {
        self.take_cache::<Cache>();
    }

    fn read_links(&self, ty: ComponentType, borrows: &[Borrowed]) -> Arc<UnindexedLinks> {
        let mut read = UnindexedLinks::default();
        for source in borrows.iter().flat_map(|&borrowed| self.borrowed_sources(ty, borrowed)) {
            read.sources.insert(source);
            for target in self.named_targets(source, ty, 0) {
                if read.links.insert((source, target)) {
                    read.by_target.entry(target).or_default().push(source);
                }
            }
        }
        Arc::new(read)
    }
}
