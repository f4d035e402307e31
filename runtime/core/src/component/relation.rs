//! Components that point at another entity, and that Kiln can follow backwards.

use std::any::Any;
use std::slice;

use kiln_ecs_base::data::Data;
use kiln_ecs_base::entity::Entity;

use super::{Buffer, Component};

/// A component, or the element of a buffer, that is declared `#[component(relation)]`.
///
/// Its one `Entity` field is its *target*, and the entity that holds it is a *source*. Kiln keeps each target's
/// sources, in the order that they came: see [`World::sources`](crate::World::sources) and
/// [`Related`](crate::Related). A null target is no link.
///
/// | `when_target_goes =` | When the target is despawned, its sources |
/// |---|---|
/// | `remove` (the default) | lose the component, or the elements that name it |
/// | `despawn` | are despawned, each [with its tree](crate::World::despawn) |
/// | `keep` | keep a dead handle |
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// #[component(relation, when_target_goes = despawn)]
/// struct HeldBy(Entity);
///
/// let mut world = World::new();
/// let bag = world.spawn(());
/// let items = [(); 3].map(|()| world.spawn(HeldBy(bag)));
/// assert!(world.sources::<HeldBy>(bag).eq(items));
/// world.despawn(bag);
/// assert!(world.is_empty());
/// ```
///
/// - A disabled component, or an inactive entity, keeps its link. A link to an entity that is already despawned is
///   treated as if the target had just gone.
/// - A target can be overwritten through `&mut`. A system that can do so runs alone, and its `Related` shows the links
///   as they were when the system began.
/// - Instantiating remaps a relation like any other reference. A template's link to an entity that is not a template
///   does not count, but the links of its instances do.
/// - Snapshots, saves and the state hash include the order of the sources.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a relation",
    label = "not a relation",
    note = "add `#[component(relation)]` to a component, or a buffer's element, that has one `Entity` field"
)]
pub trait Relation: Data {
    /// The component that a source holds: this type, or a [`Buffer`] of it.
    #[doc(hidden)]
    type Held: Component + HoldsLinks<Self>;

    /// The entity that it points at.
    fn target(&self) -> Entity;
}

/// What becomes of a relation's sources when their target is despawned.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WhenTargetGoes {
    Remove,
    Despawn,
    Keep,
}

/// A component that is one link or a list of them.
pub trait HoldsLinks<R> {
    fn links(&self) -> &[R];

    /// Removes the links to `targets`, which are sorted, from a buffer. A single link is left as it is.
    fn drop_links(&mut self, _targets: &[Entity]) {}
}

impl<R: Relation + Component> HoldsLinks<R> for R {
    fn links(&self) -> &[R] {
        slice::from_ref(self)
    }
}

impl<R: Relation> HoldsLinks<R> for Buffer<R> {
    fn links(&self) -> &[R] {
        self
    }

    fn drop_links(&mut self, targets: &[Entity]) {
        self.retain(|link| targets.binary_search(&link.target()).is_err());
    }
}

/// What the world does with the component that holds a relation.
#[derive(Clone, Copy)]
pub(crate) struct RelationOps {
    pub(crate) when_target_goes: WhenTargetGoes,
    pub(crate) len: fn(&dyn Any) -> usize,
    /// Visits the targets from the given link on.
    pub(crate) each_target: fn(&dyn Any, usize, &mut dyn FnMut(Entity)),
    pub(crate) drop_links: fn(&mut dyn Any, &[Entity]),
}

impl RelationOps {
    pub(super) fn of<R: Relation>(when_target_goes: WhenTargetGoes) -> Self {
        const WRONG_TYPE: &str = "the operations are for this type";
        fn links<R: Relation>(held: &dyn Any) -> &[R] {
            held.downcast_ref::<R::Held>().expect(WRONG_TYPE).links()
        }
        Self {
            when_target_goes,
            len: |held| links::<R>(held).len(),
            each_target: |held, first, visit| {
                for link in &links::<R>(held)[first..] {
                    visit(link.target());
                }
            },
            drop_links: |held, targets| held.downcast_mut::<R::Held>().expect(WRONG_TYPE).drop_links(targets),
        }
    }
}
