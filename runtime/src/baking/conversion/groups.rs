//! The linked groups of templates, and of objects that ask for one.

use std::collections::BTreeSet;

use super::Conversion;
use super::generated::{Generated, Generator};
use crate::authoring::{Object, Scene};
use crate::component::{Buffer, Linked};

impl Conversion {
    /// Rebuilds the groups that the `settled` objects are in, or were the root of.
    pub(super) fn assemble_groups(&mut self, scene: &Scene, settled: &[Object]) {
        let (objects, mut roots) = (scene.objects(), BTreeSet::new());
        for &object in settled {
            let slot = self.slot(object);
            roots.extend(slot.generated.contains(Generated::GROUP).then_some(object));
            if slot.placement.inherited.is_linked || slot.placement.inherited.is_template {
                roots.extend(
                    objects.lineage(object).filter(|&above| self.slot(above).placement.is_group_root),
                );
            }
        }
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
