//! Decoding an object's components, with overrides laid over their prefabs' values.

use std::any::TypeId;

use super::links::Link;
use super::names::{NameIndex, Search};
use super::record::Decoded;
use super::{Changed, Objects};
use crate::authoring::assets::{AnyAsset, Assets, FileLinks, Used};
use crate::authoring::handles::{FileId, Object};
use crate::authoring::sources::{Origin, Sources};
use crate::authoring::syntax::{Fault, Mark, parse};
use crate::authoring::value::{AnyAuthoring, DecodeErased, Decoder, Links, TypeIndex};

/// Decodes objects one after another, and holds what that needs beside them.
#[derive(Default)]
pub(super) struct Decoding {
    pub(super) names: NameIndex,
    pub(super) assets: Assets,
    layers: Vec<Origin>,
    types: Vec<TypeIndex>,
}

impl Decoding {
    pub(super) fn new(names: NameIndex, assets: Assets) -> Self {
        Self { names, assets, ..Self::default() }
    }

    pub(super) fn decode(&mut self, objects: &mut Objects, sources: &Sources, object: Object) {
        self.layers.clear();
        self.layers.extend(sources.layers(object, objects[object].origin));
        objects.faults.remove(&object);
        // Without its prefab an override would seem to lack fields. The prefab's own error is enough.
        if self.layers.last().is_some_and(|&innermost| sources.definition(innermost).prefab.is_some()) {
            return objects.set_links(object, Box::default());
        }
        let definitions = self.layers.iter().map(|&layer| sources.definition(layer));
        self.types.clear();
        for definition in definitions.clone().rev() {
            self.types.retain(|of_type| !definition.without.contains(of_type));
            self.types.extend(definition.components.iter().map(|written| written.of_type));
        }
        self.types.sort_unstable();
        self.types.dedup();
        let disabled =
            definitions.clone().find_map(|definition| definition.disabled.as_deref()).unwrap_or_default();

        let files = FileLinks {
            files: &sources.files,
            assets: &mut self.assets,
            from: FileId::SCENE,
            used: Used::default(),
        };
        let mut links = ObjectLinks {
            objects,
            sources,
            index: &mut self.names,
            layers: &self.layers,
            files,
            names: Vec::new(),
        };
        let mut faults = Vec::new();
        let values: Vec<_> = self.types.iter().map(|&of_type| links.decode(of_type, &mut faults)).collect();
        let (mut links, used) = (links.names, links.files.used);
        links.extend(
            used.data_files.into_iter().map(Link::DataFile).chain(used.prefabs.into_iter().map(Link::Prefab)),
        );
        links.sort_unstable();
        links.dedup();
        objects.set_links(object, links.into());
        if let Some(&(of_type, Fault { mark, .. })) = faults.first() {
            faults.extend(
                used.problems
                    .into_iter()
                    .map(|problem| (of_type, Fault { mark, diagnostic: Box::new(problem) })),
            );
            objects.faults.insert(object, faults);
        } else {
            let decoded = self.types.iter().zip(values).filter_map(|(&of_type, value)| {
                Some(Decoded {
                    of_type,
                    is_enabled: !disabled.contains(&of_type),
                    revision: 0,
                    value: value?,
                })
            });
            let mut components = Vec::with_capacity(self.types.len());
            components.extend(decoded);
            objects.set_components(object, components);
        }
    }
}

impl Objects {
    fn set_components(&mut self, object: Object, mut components: Vec<Decoded>) {
        let (revision, record) = (self.next_revision(), &mut self.records[object.index()]);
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
struct ObjectLinks<'l> {
    objects: &'l Objects,
    sources: &'l Sources,
    index: &'l mut NameIndex,
    layers: &'l [Origin],
    files: FileLinks<'l>,
    names: Vec<Link>,
}

impl<'l> ObjectLinks<'l> {
    fn decode(
        &mut self,
        of_type: TypeIndex,
        faults: &mut Vec<(TypeIndex, Fault)>,
    ) -> Option<Box<dyn AnyAuthoring>> {
        let sources = self.sources;
        let definitions = self.layers.iter().map(|&layer| sources.definition(layer));
        let shown = definitions.clone().position(|definition| definition.without.contains(&of_type));
        let mut parsed = definitions
            .take(shown.map_or(usize::MAX, |last| last + 1))
            .zip(0..)
            .filter_map(|(definition, layer)| Some(parse(&definition.component(of_type)?.text, layer)))
            .filter_map(|value| value.map_err(|fault| faults.push((of_type, fault))).ok());
        let (first, rest) = (parsed.next()?, parsed.collect::<Vec<_>>());
        let (decode, mut decoder) = (sources.registry.get(of_type).decode, Decoder::new(Some(self)));
        let value = match rest.is_empty() {
            true => decode(&[&first], &mut decoder),
            false => decode(&[&first].into_iter().chain(&rest).collect::<Vec<_>>(), &mut decoder),
        };
        faults.extend(decoder.faults.into_iter().map(|fault| (of_type, fault)));
        value
    }

    fn files_from(&mut self, mark: Mark) -> &mut FileLinks<'l> {
        self.files.from = self.layers[usize::from(mark.layer)].file;
        &mut self.files
    }
}

impl Links for ObjectLinks<'_> {
    fn object(&mut self, mark: Mark, written: &str) -> Result<Object, Fault> {
        let (objects, sources, layer) = (self.objects, self.sources, self.layers[usize::from(mark.layer)]);
        Search { objects, sources, index: self.index, layer, links: &mut self.names }.find(mark, written)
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
