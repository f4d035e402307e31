//! A map from entities to values, without hashing.

use std::num::NonZeroU32;
use std::sync::Arc;

use kiln_ecs_base::entity::Entity;

const PAGE_SLOTS: usize = 128;

#[derive(Clone)]
struct Page<V> {
    /// Each value with the generation of its entity.
    entries: [Option<(NonZeroU32, V)>; PAGE_SLOTS],
    len: usize,
}

/// Values lie in pages by their entity's index, and an empty page is freed. A clone shares the pages until one is
/// written. An entity's entry replaces that of any other entity with its index.
#[derive(Clone)]
pub(crate) struct SlotMap<V> {
    pages: Vec<Option<Arc<Page<V>>>>,
    len: usize,
}

impl<V> Default for SlotMap<V> {
    fn default() -> Self {
        Self { pages: Vec::new(), len: 0 }
    }
}

#[inline(always)]
fn place_of(entity: Entity) -> (usize, usize) {
    (entity.index() as usize / PAGE_SLOTS, entity.index() as usize % PAGE_SLOTS)
}

impl<V: Clone> SlotMap<V> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn get(&self, entity: Entity) -> Option<&V> {
        let (page, at) = place_of(entity);
        let (generation, value) = self.pages.get(page)?.as_ref()?.entries[at].as_ref()?;
        (*generation == entity.generation()).then_some(value)
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, entity: Entity) -> Option<&mut V> {
        self.get(entity)?;
        let (page, at) = place_of(entity);
        Some(&mut Arc::make_mut(self.pages[page].as_mut()?).entries[at].as_mut()?.1)
    }

    /// The entity is not null.
    #[inline]
    pub(crate) fn insert(&mut self, entity: Entity, value: V) -> &mut V {
        let (page, at) = place_of(entity);
        if self.pages.len() <= page {
            self.pages.resize(page + 1, None);
        }
        let page = Arc::make_mut(self.pages[page].get_or_insert_with(Self::empty_page));
        let is_new = usize::from(page.entries[at].is_none());
        page.len += is_new;
        self.len += is_new;
        &mut page.entries[at].insert((entity.generation(), value)).1
    }

    #[cold]
    fn empty_page() -> Arc<Page<V>> {
        Arc::new(Page { entries: [const { None }; PAGE_SLOTS], len: 0 })
    }

    #[inline]
    pub(crate) fn get_or_default(&mut self, entity: Entity) -> &mut V
    where
        V: Default,
    {
        if self.get(entity).is_none() {
            return self.insert(entity, V::default());
        }
        self.get_mut(entity).expect("it was just seen")
    }

    #[inline]
    pub(crate) fn remove(&mut self, entity: Entity) -> Option<V> {
        self.get(entity)?;
        let (place, at) = place_of(entity);
        let page = Arc::make_mut(self.pages[place].as_mut()?);
        let (_, value) = page.entries[at].take()?;
        page.len -= 1;
        self.len -= 1;
        if page.len == 0 {
            self.pages[place] = None;
        }
        Some(value)
    }

    /// By index.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Entity, &V)> {
        let pages = self.pages.iter().enumerate().filter_map(|(place, page)| Some((place, page.as_deref()?)));
        pages.flat_map(|(place, page)| {
            (place * PAGE_SLOTS..).zip(&page.entries).filter_map(|(index, entry)| {
                entry.as_ref().map(|(generation, value)| (Entity::new(index as u32, *generation), value))
            })
        })
    }
}
