//! Replacing all entities, as a restore or a resume does.

use std::collections::BTreeSet;
use std::sync::Arc;

use kiln_ecs_base::diagnostic::Result;

use crate::component::{Buffer, Child, ComponentType};
use crate::storage::{ComponentValue, Rewound, Rows, SlotState, StoreCopy, Transients};
use crate::world::{Relations, World};

impl World {
    /// Nothing follows from this. The caller goes on to [`World::rebuild_links`].
    pub(in crate::world) fn replace_entities(
        &mut self,
        slots: SlotState,
        tables: Vec<Rows>,
        transients: Transients,
    ) -> Result<()> {
        self.store.0.replace_all(slots, tables, transients)?;
        self.reactions.reset();
        self.add_required_transients();
        Ok(())
    }

    /// See [`Store::rewind`]. If that works, the caller goes on to [`World::follow_rewind`].
    pub(in crate::world) fn rewind_entities(
        &mut self,
        copy: &Arc<StoreCopy>,
        keeps_versions: bool,
    ) -> Result<Option<Rewound>> {
        self.store.0.rewind(copy, keeps_versions)
    }

    /// Works the links out anew, unless none has been `rewritten`, and none waited to be followed then or now.
    pub(in crate::world) fn follow_rewind(&mut self, rewritten: &[ComponentType], was_settled: bool) {
        let is_link = |ty: &ComponentType| ty.is_relation() || ty.is::<Buffer<Child>>();
        let keeps_links = was_settled && !rewritten.iter().any(is_link) && self.reactions.is_settled();
        if !keeps_links {
            self.reactions.reset();
        }
        // Versions may have gone back.
        self.reactions.child_lists.born_linked.clear();
        self.add_required_transients();
        if keeps_links {
            self.reactions.has_targets |= self.resource::<Relations>().is_some();
        } else {
            self.rebuild_links();
        }
    }

    /// Neither snapshots nor saves hold transient components, but those that are required must be there.
    fn add_required_transients(&mut self) {
        let requiring = self
            .store
            .occupied_types()
            .filter(|ty| ty.required().iter().any(|required| required.ty().is_transient()));
        for ty in requiring.collect::<BTreeSet<_>>() {
            let holders: Vec<_> =
                self.store.tables_in_order_with(ty).flat_map(|table| table.entities()).copied().collect();
            for required in ty.required().iter().filter(|required| required.ty().is_transient()) {
                for &holder in &holders {
                    if self.is_alive(holder) && self.store.column_of_type(holder, required.ty()).is_none() {
                        self.store
                            .0
                            .add_value(holder, ComponentValue::required(required))
                            .expect("the holder lives");
                    }
                }
            }
        }
    }
}
