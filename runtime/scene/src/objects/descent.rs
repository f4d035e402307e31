//! Carrying overrides down from an instance to their targets, while it is expanded.

use kiln_ecs_base::sorting::StableSort;

use super::Objects;
use crate::handles::{FileId, Object};
use crate::outline::Step;
use crate::overrides::{ResolvedOverride, resolve_overrides};
use crate::sources::{Origin, Sources};

/// An override that is being carried down to its target.
#[derive(Clone, Copy)]
pub(super) struct Descending<'a> {
    /// The steps that are left. None are left at the target.
    pub(super) rest: &'a [Step],
    pub(super) layer: Origin,
}

/// The `overrides` whose next step is `step`, with that step taken. The input must be in order of next step.
pub(super) fn through<'a>(overrides: &[Descending<'a>], step: Step) -> Vec<Descending<'a>> {
    let from = &overrides[overrides.partition_point(|entry| entry.rest[0] < step)..];
    let taking = from.iter().take_while(|entry| entry.rest[0] == step);
    taking.map(|entry| Descending { rest: &entry.rest[1..], layer: entry.layer }).collect()
}

/// The layers of the overrides that have reached their target, outermost first.
pub(super) fn arrived(overrides: &[Descending<'_>]) -> impl Iterator<Item = Origin> {
    overrides.iter().filter(|entry| entry.rest.is_empty()).map(|entry| entry.layer)
}

impl Objects {
    /// Resolves the overrides of an instance in the scene's own file, and records their problems. Overrides in a
    /// prefab are resolved when the prefab is analysed.
    #[inline(never)] // Keeps the frames of the recursion small.
    pub(super) fn resolve_instance(&mut self, sources: &Sources, object: Object) -> Vec<ResolvedOverride> {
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
        let overrides =
            resolve_overrides(&sources.scene.document, origin.node, outline.flatten(), &mut problems);
        if !problems.is_empty() {
            self.instance_problems.insert(object, problems);
        }
        overrides
    }

    /// Every override whose target is below `object`, in order of next step and then outermost first.
    #[inline(never)] // Keeps the frames of the recursion small.
    pub(super) fn overrides_below<'a>(
        &self,
        sources: &'a Sources,
        object: Object,
        from_above: &[Descending<'a>],
        in_scene: &'a [ResolvedOverride],
    ) -> Vec<Descending<'a>> {
        let mut overrides: Vec<_> =
            from_above.iter().copied().filter(|entry| !entry.rest.is_empty()).collect();
        for layer in sources.layers(object, self[object].origin) {
            let own = match layer.file {
                FileId::SCENE => in_scene,
                file => sources.prefabs.overrides_of(file, layer.node),
            };
            let start = |entry: &'a ResolvedOverride| Descending {
                rest: &entry.address,
                layer: Origin { node: entry.node, ..layer },
            };
            overrides.extend(own.iter().map(start));
        }
        overrides.stable_sort_by_key(|entry| entry.rest[0]);
        overrides
    }
}
