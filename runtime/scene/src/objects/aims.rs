//! Carrying overrides down from an instance to their targets, while it is expanded.

use super::Objects;
use crate::handles::{FileId, Object};
use crate::outline::Step;
use crate::overrides::{Aim, review};
use crate::sources::{Origin, Sources};

/// An override on its way down.
#[derive(Clone, Copy)]
pub(super) struct Descending<'a> {
    /// The steps that are left. None are left at the target.
    pub(super) rest: &'a [Step],
    pub(super) layer: Origin,
}

/// Those of `aims` that take `step` next, with that step taken. `aims` are in order of their next step.
pub(super) fn through<'a>(aims: &[Descending<'a>], step: Step) -> Vec<Descending<'a>> {
    let from = &aims[aims.partition_point(|aim| aim.rest[0] < step)..];
    let taking = from.iter().take_while(|aim| aim.rest[0] == step);
    taking.map(|aim| Descending { rest: &aim.rest[1..], layer: aim.layer }).collect()
}

/// The layers of those that have arrived, outermost first.
pub(super) fn arrived(aims: &[Descending<'_>]) -> impl Iterator<Item = Origin> {
    aims.iter().filter(|aim| aim.rest.is_empty()).map(|aim| aim.layer)
}

impl Objects {
    /// The aims of an instance in the scene's own file, whose problems are noted. A prefab's come with its survey.
    #[inline(never)] // Keeps the frames of the recursion small.
    pub(super) fn review_instance(&mut self, sources: &Sources, object: Object) -> Vec<Aim> {
        let origin = self[object].origin;
        self.instance_problems.remove(&object);
        if origin.file != FileId::SCENE {
            return Vec::new();
        }
        let outline = sources.definition(origin).prefab_file().map(|file| sources.prefabs.outline(file));
        if let Some(None) = outline {
            // The prefab is broken, which is reported by itself.
            return Vec::new();
        }
        let mut problems = Vec::new();
        let aims = review(&sources.scene.document, origin.node, outline.flatten(), &mut problems);
        if !problems.is_empty() {
            self.instance_problems.insert(object, problems);
        }
        aims
    }

    /// All that is aimed below `object`, in order of the next step and then outermost first.
    #[inline(never)] // Keeps the frames of the recursion small.
    pub(super) fn aims_below<'a>(
        &self,
        sources: &'a Sources,
        object: Object,
        from_above: &[Descending<'a>],
        in_scene: &'a [Aim],
    ) -> Vec<Descending<'a>> {
        let mut aims: Vec<_> = from_above.iter().copied().filter(|aim| !aim.rest.is_empty()).collect();
        for layer in sources.layers(object, self[object].origin) {
            let own = match layer.file {
                FileId::SCENE => in_scene,
                file => sources.prefabs.aims(file, layer.node),
            };
            let start =
                |aim: &'a Aim| Descending { rest: &aim.address, layer: Origin { node: aim.node, ..layer } };
            aims.extend(own.iter().map(start));
        }
        aims.sort_by_key(|aim| aim.rest[0]);
        aims
    }
}
