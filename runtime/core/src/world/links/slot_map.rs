//! A map from entities to values, without hashing.

use std::num::NonZeroU32;
use std::sync::OnceLock;

use kiln_ecs_base::entity::Entity;
use triomphe::Arc;

const PAGE_SLOTS: usize = 128;

#[derive(Clone)]
struct Page<V> {
    /// Each value with the generation of its entity.
    entries: [Option<(NonZeroU32, V)>; PAGE_SLOTS],
    len: usize,
    /// See [`SlotMap::digest`].
    digest: OnceLock<u64>,
}

#[inline(always)]
fn written<V: Clone>(page: &mut Arc<Page<V>>) -> &mut Page<V> {
    let page = Arc::make_mut(page);
    page.digest = OnceLock::new();
    page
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

/// Even pages are for the state, and odd ones for `Transient` entities, whose indexes count down from the top.
#[inline(always)]
fn place_of(entity: Entity) -> (usize, usize) {
    let is_high = entity.index() >= Entity::FIRST_TRANSIENT_INDEX;
    let number = if is_high { !entity.index() } else { entity.index() } as usize;
    (number / PAGE_SLOTS * 2 + usize::from(is_high), number % PAGE_SLOTS)
}

impl<V> Page<V> {
    fn iter(&self, place: usize) -> impl Iterator<Item = (Entity, &V)> {
        ((place / 2 * PAGE_SLOTS) as u32..).zip(&self.entries).filter_map(move |(number, entry)| {
            let index = if place.is_multiple_of(2) { number } else { !number };
            entry.as_ref().map(|(generation, value)| (Entity::new(index, *generation), value))
        })
    }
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
        Some(&mut written(self.pages[page].as_mut()?).entries[at].as_mut()?.1)
    }

    /// The entity is not null.
    #[inline]
    pub(crate) fn insert(&mut self, entity: Entity, value: V) -> &mut V {
        let (page, at) = place_of(entity);
        if self.pages.len() <= page {
            self.pages.resize(page + 1, None);
        }
        let page = written(self.pages[page].get_or_insert_with(Self::empty_page));
        let is_new = usize::from(page.entries[at].is_none());
        page.len += is_new;
        self.len += is_new;
        &mut page.entries[at].insert((entity.generation(), value)).1
    }

    #[cold]
    fn empty_page() -> Arc<Page<V>> {
        Arc::new(Page { entries: [const { None }; PAGE_SLOTS], len: 0, digest: OnceLock::new() })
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
        let page = written(self.pages[place].as_mut()?);
        let (_, value) = page.entries[at].take()?;
        page.len -= 1;
        self.len -= 1;
        if page.len == 0 {
            self.pages[place] = None;
        }
        Some(value)
    }

    fn pages(&self) -> impl Iterator<Item = (usize, &Page<V>)> {
        self.pages.iter().enumerate().filter_map(|(place, page)| Some((place, page.as_deref()?)))
    }

    /// The entities of the state come by index.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Entity, &V)> {
        self.pages().flat_map(|(place, page)| page.iter(place))
    }

    /// The sum of what `hash` gives for each entry. Pages remember their sums, so it has to be the same function each time.
    pub(crate) fn digest(&self, hash: fn(Entity, &V) -> u64) -> u64 {
        let sum = |place, page: &Page<V>| {
            page.iter(place).fold(0, |sum: u64, (entity, value)| sum.wrapping_add(hash(entity, value)))
        };
        self.pages()
            .fold(0, |all, (place, page)| all.wrapping_add(*page.digest.get_or_init(|| sum(place, page))))
    }
}
