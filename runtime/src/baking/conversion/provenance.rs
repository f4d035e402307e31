//! Where a baked entity came from.

use super::Conversion;
use crate::authoring::{Object, Scene};
use crate::baking::registry::BakerIndex;
use crate::component::ComponentType;
use crate::diagnostic::Place;
use crate::guid::Guid;

/// The object, file and bakers behind a baked entity.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Provenance {
    /// The object's path of names.
    pub object: String,
    /// Where the object is written: in the scene's file, or in a prefab.
    pub place: Place,
    /// Whether a baker made this entity beside the object's own.
    pub is_additional: bool,
    /// Each baker that worked on the entity.
    pub bakers: Vec<Contribution>,
}

/// What one baker gave an entity.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contribution {
    /// The name of the baker's function.
    pub baker: &'static str,
    /// The components that it added.
    pub added: Vec<ComponentType>,
}

impl Conversion {
    pub(in crate::baking) fn provenance(&self, scene: &Scene, guid: Guid) -> Option<Provenance> {
        let objects = scene.objects();
        let runs = |object: Object| self.slots.get(object.index()).into_iter().flat_map(|slot| &slot.runs);
        let contribution = |baker: BakerIndex, added: &[ComponentType]| Contribution {
            baker: self.bakers[baker].baker.name,
            added: added.to_vec(),
        };
        let describe = |object, is_additional, bakers| Provenance {
            object: objects.path(object),
            place: scene.place(object, None),
            is_additional,
            bakers,
        };
        if let Some(object) = objects.with_guid(guid) {
            let bakers = runs(object).map(|run| contribution(run.baker, &run.added));
            return Some(describe(object, false, bakers.collect()));
        }
        objects.all().find_map(|object| {
            runs(object).find_map(|run| {
                let has_guid =
                    |&ordinal: &usize| self.additional_guid(objects[object].guid, run.baker, ordinal) == guid;
                let additional = &run.additional[(0..run.additional.len()).find(has_guid)?];
                Some(describe(object, true, vec![contribution(run.baker, &additional.added)]))
            })
        })
    }
}
