//! Cached instructions for cloning an entity of one archetype.

use kiln_ecs_base::data::EntityMap;
use kiln_ecs_base::diagnostic::Result;

use crate::component::{ComponentType, Transient};
use crate::storage::{ArchetypeId, ColumnIndex, Store, TableId};

#[derive(Clone, Copy)]
pub(in crate::storage) struct RecipeId(usize);

pub(in crate::storage) struct Recipe {
    pub(in crate::storage) to: ArchetypeId,
    /// The copies' table, unless it depends on shared values.
    pub(in crate::storage) table: Option<TableId>,
    pub(in crate::storage) cloned: Box<[Cloned]>,
    /// The columns with enabled or sparse bits, as their index in the original's table and in the copies'.
    pub(in crate::storage) with_row_bits: Box<[(ColumnIndex, ColumnIndex)]>,
}

/// A column whose value is cloned, with the operations of its type.
pub(in crate::storage) struct Cloned {
    pub(in crate::storage) from: ColumnIndex,
    pub(in crate::storage) to: ColumnIndex,
    pub(in crate::storage) repeat: unsafe fn(*const u8, *mut u8, usize),
    pub(in crate::storage) drop: Option<unsafe fn(*mut u8, usize)>,
    /// Present if the type can refer to entities.
    pub(in crate::storage) map_entities: Option<unsafe fn(*mut u8, usize, &mut EntityMap<'_>)>,
}

#[derive(Default)]
pub(in crate::storage) struct Recipes {
    all: Vec<Recipe>,
    /// By archetype: for a plain copy, and for one that gains the `Transient` tag.
    known: Vec<[Option<RecipeId>; 2]>,
}

impl std::ops::Index<RecipeId> for Recipes {
    type Output = Recipe;

    #[inline(always)]
    fn index(&self, id: RecipeId) -> &Recipe {
        &self.all[id.0]
    }
}

impl Store {
    /// The recipe for an archetype. Fails if one of its types cannot be cloned.
    #[inline]
    pub(in crate::storage) fn recipe(&mut self, from: ArchetypeId, is_for_view: bool) -> Result<RecipeId> {
        match self.recipes.known.get(from.index()).and_then(|both| both[usize::from(is_for_view)]) {
            Some(id) => Ok(id),
            None => self.new_recipe(from, is_for_view),
        }
    }

    #[cold]
    fn new_recipe(&mut self, from: ArchetypeId, is_for_view: bool) -> Result<RecipeId> {
        let is_copied = |ty: &ComponentType| !ty.is_cleanup() && !ty.stays_with_template();
        let types: Vec<_> = self.archetype(from).types().iter().copied().filter(is_copied).collect();
        let mut to_types = types.clone();
        if is_for_view && !self.archetype(from).is_view {
            // The tag has no size, so its column needs no values.
            to_types.push(ComponentType::of::<Transient>());
            to_types.sort_unstable();
        }
        let to = self.archetype_of(&to_types)?;
        let target = self.archetype(to);
        let mut cloned = Vec::new();
        let mut with_row_bits = Vec::new();
        for ty in types {
            let repeat = ty.clone_ops()?.repeat;
            let [from, to] =
                [self.archetype(from), target].map(|side| side.column_of(ty).expect("both have it"));
            with_row_bits.extend(ty.has_row_bits().then_some((from, to)));
            if !ty.is_shared() {
                let map_entities =
                    ty.try_data().filter(|data| data.has_entities).map(|data| data.raw.map_entities);
                cloned.push(Cloned { from, to, repeat, drop: ty.basic_ops().drop, map_entities });
            }
        }
        let table = (!target.has_shared).then(|| target.tables()[0]);
        let Recipes { all, known } = &mut self.recipes;
        let id = RecipeId(all.len());
        all.push(Recipe { to, table, cloned: cloned.into(), with_row_bits: with_row_bits.into() });
        known.resize(known.len().max(from.index() + 1), [None; 2]);
        known[from.index()][usize::from(is_for_view)] = Some(id);
        Ok(id)
    }
}
