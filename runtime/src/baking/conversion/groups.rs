//! The linked groups of templates, and of objects that ask for one.

use std::collections::BTreeSet;

use super::generated::{Generated, Generator};
use super::{Conversion, Slot};
use crate::authoring::{Object, Scene};
use crate::component::{Buffer, Linked};

impl Conversion {
    /// Whether `object` is in a group, or has just ceased to be the root of one.
    pub(super) fn concerns_groups(&self, object: Object) -> bool {
        let Slot { placement, generated, .. } = self.slot(object);
        placement.inherited.is_linked
            || placement.inherited.is_template
            || generated.contains(Generated::GROUP)
    }

    /// Rebuilds the groups that the `touched` objects are in, or were the root of.
    pub(super) fn assemble_groups(&mut self, scene: &Scene, touched: &[Object]) {
        let objects = scene.objects();
        let is_or_was_root = |&object: &Object| {
            self.slot(object).placement.is_group_root
                || self.slot(object).generated.contains(Generated::GROUP)
        };
        let roots: BTreeSet<_> =
            touched.iter().flat_map(|&object| objects.lineage(object)).filter(is_or_was_root).collect();
        let filter = self.output_filter();
        for root in roots {
            let group = self.slot(root).placement.is_group_root.then(|| {
                let members = objects.subtree(root).map(|member| self.slot(member)).flat_map(|slot| {
                    let additional = slot.runs.iter().flat_map(|run| &run.additional);
                    [slot.entity].into_iter().chain(additional.map(|additional| additional.entity))
                });
                members
                    .filter(|&member| filter.guid_of(&self.world, member).is_some())
                    .map(Linked)
                    .collect::<Buffer<_>>()
            });
            let slot = &mut self.slots[root.index()];
            let is_from_baker = &|ty| slot.runs.iter().any(|run| run.added.contains(&ty));
            Generator {
                world: &mut self.world,
                entity: slot.entity,
                generated: &mut slot.generated,
                is_from_baker,
            }
            .set(Generated::GROUP, group);
        }
    }
}
