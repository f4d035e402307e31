//! Decoding an object's components, with overrides laid over their prefabs' values.

use std::any::TypeId;
use std::mem::take;

use glam::Vec3;

use super::links::Link;
use super::names::{NameIndex, Search};
use super::record::{Components, DecodedComponent};
use super::{Changed, Objects};
use crate::assets::{AnyAsset, Assets, FileLinks, UsedFiles};
use crate::handles::{FileId, Object};
use crate::sources::{Origin, Sources};
use crate::syntax::{Fault, Mark, RelativePoint, parse};
use crate::value::{AuthoringIndex, DecodeErased, Decoder, Links};

/// How many objects one thread decodes at a time. Fewer are not worth waking another thread for.
const OBJECTS_PER_TASK: usize = 256;
const TASKS_PER_BATCH: usize = 64;

/// The layers of one object, and the component types that they give it. The buffers are reused for each object.
#[derive(Default)]
pub(super) struct LayerStack {
    pub(super) layers: Vec<Origin>,
    pub(super) types: Vec<AuthoringIndex>,
}

type Faults = Vec<(AuthoringIndex, Fault)>;

impl LayerStack {
    /// Loads the layers of `object`. Returns false if a prefab is missing, since an override would then seem to lack
    /// fields.
    pub(super) fn load(&mut self, objects: &Objects, sources: &Sources, object: Object) -> bool {
        self.layers.clear();
        self.layers.extend(objects.layers(sources, object));
        self.types.clear();
        for definition in self.layers.iter().rev().map(|&layer| sources.definition(layer)) {
            self.types.retain(|of_type| !definition.extra.without.contains(of_type));
            self.types.extend(definition.components.iter().map(|written| written.of_type()));
        }
        self.types.sort_unstable();
        self.types.dedup();
        self.layers.last().is_some_and(|&innermost| sources.definition(innermost).extra.prefab.is_none())
    }

    pub(super) fn decode(
        &self,
        sources: &Sources,
        mut decoder: Decoder<'_>,
        place: &mut dyn FnMut(RelativePoint) -> Vec3,
    ) -> Result<Components, Faults> {
        let definitions = self.layers.iter().map(|&layer| sources.definition(layer));
        let disabled = definitions
            .clone()
            .find_map(|definition| definition.extra.disabled.as_deref())
            .unwrap_or_default();
        let mut components = Components::with_capacity(self.types.len());
        let mut faults = Vec::new();
        for &of_type in &self.types {
            let last_shown =
                definitions.clone().position(|definition| definition.extra.without.contains(&of_type));
            let shown = &self.layers[..last_shown.map_or(self.layers.len(), |last| last + 1)];
            let mut parsed = shown
                .iter()
                .zip(0..)
                .filter_map(|(&origin, layer)| {
                    let text = sources.component_text(origin, of_type)?;
                    let mut value = parse(text, layer);
                    if let Ok(value) = &mut value
                        && origin.file != FileId::SCENE
                        && RelativePoint::may_be_in(text)
                    {
                        RelativePoint::resolve_all(value, place);
                    }
                    Some(value)
                })
                .filter_map(|value| value.map_err(|fault| faults.push((of_type, fault))).ok());
            let Some(first) = parsed.next() else { continue };
            let rest: Vec<_> = parsed.collect();
            let decode = sources.registry.get(of_type).decode;
            let value = match rest.is_empty() {
                true => decode(&[&first], &mut decoder),
                false => decode(&[&first].into_iter().chain(&rest).collect::<Vec<_>>(), &mut decoder),
            };
            faults.extend(decoder.faults.drain(..).map(|fault| (of_type, fault)));
            let is_enabled = !disabled.contains(&of_type);
            components.extend(value.map(|value| DecodedComponent {
                of_type,
                is_enabled,
                revision: 0,
                value,
            }));
        }
        if faults.is_empty() { Ok(components) } else { Err(faults) }
    }
}

impl Objects {
    /// Decodes in parallel, without resolving references. An object that has a reference or a relative point
    /// fails there, and is then decoded on this thread.
    pub(super) fn decode(&mut self, sources: &Sources, objects: &[Object]) {
        let mut stack = LayerStack::default();
        for batch in objects.chunks(OBJECTS_PER_TASK * TASKS_PER_BATCH) {
            let parts: Vec<_> = batch.chunks(OBJECTS_PER_TASK).collect();
            let plain = sources.workers.map(parts.len(), |part| {
                let mut stack = LayerStack::default();
                let decode = |&object| {
                    let mut has_points = false;
                    let mut place = |_| {
                        has_points = true;
                        Vec3::ZERO
                    };
                    stack.load(self, sources, object).then_some(())?;
                    stack.decode(sources, Decoder::new(None), &mut place).ok().filter(|_| !has_points)
                };
                parts[part].iter().map(decode).collect::<Vec<_>>()
            });
            for (&object, components) in batch.iter().zip(plain.into_iter().flatten()) {
                self.faults.remove(&object);
                if components.is_none() && stack.load(self, sources, object) {
                    self.decode_with_links(sources, object, &stack);
                } else {
                    self.set_links(object, Box::default());
                    components.into_iter().for_each(|components| self.set_components(object, components));
                }
            }
        }
    }

    fn decode_with_links(&mut self, sources: &Sources, object: Object, stack: &LayerStack) {
        let mut index = take(&mut self.names);
        let mut assets = take(&mut self.assets);
        let mut links = ObjectLinks::new(self, sources, &stack.layers, &mut index, &mut assets);
        let mut spaces = Vec::new();
        let mut place = |point: RelativePoint| {
            let lineage = self.lineage(object).skip(usize::from(point.is_in_parent));
            lineage.fold(point.position.extend(0.0), |position, above| {
                spaces.push(Link::Pose(above));
                self[above].pose.apply(position)
            })
        };
        let outcome = stack.decode(sources, Decoder::new(Some(&mut links)), &mut place);
        let UsedFiles { data_files, prefabs, problems } = links.files.used;
        let mut links = links.names;
        self.names = index;
        self.assets = assets;
        links.extend(data_files.into_iter().map(Link::DataFile).chain(prefabs.into_iter().map(Link::Prefab)));
        links.append(&mut spaces);
        links.sort_unstable();
        links.dedup();
        self.set_links(object, links.into());
        match outcome {
            Ok(components) => self.set_components(object, components),
            Err(mut faults) => {
                let of_type = faults[0].0;
                let mark = faults[0].1.mark;
                faults.extend(
                    problems
                        .into_iter()
                        .map(|problem| (of_type, Fault { mark, diagnostic: Box::new(problem) })),
                );
                self.faults.insert(object, faults);
            }
        }
    }

    fn set_components(&mut self, object: Object, mut components: Components) {
        let revision = self.next_revision();
        let record = &mut self.records[object.index()];
        let is_seen = !record.changed.contains(Changed::NEW);
        for new in &mut components {
            let old = record.component(new.of_type).filter(|old| old.value.same_as(&*new.value));
            new.revision = old.map_or(revision, |old| old.revision);
            if is_seen && old.is_none_or(|old| old.is_enabled != new.is_enabled) {
                self.changes.components.push((object, new.of_type));
            }
        }
        let old = std::mem::replace(&mut record.components, components);
        let gone = old.iter().filter(|old| is_seen && record.component(old.of_type).is_none());
        self.changes.components.extend(gone.map(|old| (object, old.of_type)));
    }
}

/// Follows the references in the components of one object.
pub(super) struct ObjectLinks<'l> {
    objects: &'l Objects,
    sources: &'l Sources,
    index: &'l mut NameIndex,
    layers: &'l [Origin],
    files: FileLinks<'l>,
    names: Vec<Link>,
}

impl<'l> ObjectLinks<'l> {
    pub(super) fn new(
        objects: &'l Objects,
        sources: &'l Sources,
        layers: &'l [Origin],
        index: &'l mut NameIndex,
        assets: &'l mut Assets,
    ) -> Self {
        let files =
            FileLinks { files: &sources.files, assets, from: FileId::SCENE, used: UsedFiles::default() };
        Self { objects, sources, index, layers, files, names: Vec::new() }
    }

    fn files_from(&mut self, mark: Mark) -> &mut FileLinks<'l> {
        self.files.from = self.layers[usize::from(mark.layer)].file;
        &mut self.files
    }
}

impl Links for ObjectLinks<'_> {
    fn object(&mut self, mark: Mark, written: &str) -> Result<Object, Fault> {
        let objects = self.objects;
        let sources = self.sources;
        let layer = self.layers[usize::from(mark.layer)];
        let mut search = Search { objects, sources, index: self.index, layer, links: &mut self.names };
        search.find(mark, written)
    }

    fn file(&mut self, mark: Mark, written: &str) -> FileId {
        self.files_from(mark).file(mark, written)
    }

    fn prefab(&mut self, mark: Mark, written: &str) -> Result<FileId, Fault> {
        self.files_from(mark).prefab(mark, written)
    }

    fn asset(
        &mut self,
        mark: Mark,
        written: &str,
        of_type: TypeId,
        decode: DecodeErased,
    ) -> Result<AnyAsset, Fault> {
        self.files_from(mark).asset(mark, written, of_type, decode)
    }
}
