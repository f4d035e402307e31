//! Where a baked entity came from.

use std::sync::Arc;

use kiln_ecs_base::diagnostic::Place;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::component::ComponentType;
use kiln_ecs_scene::Scene;

use super::runs::{RunId, Runs};
use crate::baking::registry::{BakerIndex, Bakers};

/// One baker that ran on one object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BakerRun {
    /// The name of the baker's function.
    pub baker: &'static str,
    /// The guid of the object's entity.
    pub guid: Guid,
    /// The object's name.
    pub object_name: Option<Arc<str>>,
}

impl BakerRun {
    pub(super) fn new(scene: &Scene, bakers: &Bakers, (object, baker): RunId) -> Self {
        let record = &scene.objects()[object];
        Self { baker: bakers[baker].baker.name, guid: record.guid, object_name: record.name.clone() }
    }
}

/// The object, file and bakers behind a baked entity.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Provenance {
    /// The object's path of names.
    pub object: String,
    /// Where the object is written: in the scene's file, or in a prefab.
    pub place: Place,
    /// Whether this is an additional entity that a baker made, rather than the object's own entity.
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
    /// The components that the baker added.
    pub added: Vec<ComponentType>,
}

impl Provenance {
    pub(super) fn find(scene: &Scene, bakers: &Bakers, runs: &Runs, guid: Guid) -> Option<Self> {
        let contribution = |baker: BakerIndex, added: &[ComponentType]| Contribution {
            baker: bakers[baker].baker.name,
            added: added.to_vec(),
        };
        let describe = |object, is_additional, bakers| Self {
            object: scene.objects().path(object),
            place: scene.place(object, None),
            is_additional,
            bakers,
        };
        if let Some(object) = scene.objects().with_guid(guid) {
            let bakers = runs.of(object).iter().map(|run| contribution(run.baker, &run.added));
            return Some(describe(object, false, bakers.collect()));
        }
        let ((object, baker), additional) = runs.additional_with_guid(guid)?;
        scene
            .objects()
            .is_alive(object)
            .then(|| describe(object, true, vec![contribution(baker, &additional.added)]))
    }
}
