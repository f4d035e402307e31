//! For the explorer: the references that components hold, and what each of them means.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Arc;

use glam::Vec3;
use kiln_ecs_base::guid::Guid;

use super::Objects;
use super::components::{LayerStack, ObjectLinks};
use super::links::Link;
use super::names::NameIndex;
use crate::assets::AnyAsset;
use crate::handles::{FileId, Object};
use crate::sources::{Origin, Sources};
use crate::syntax::{Fault, Mark};
use crate::value::{AuthoringIndex, DecodeErased, Decoder, Links};

struct Reference {
    of_type: AuthoringIndex,
    layer: Origin,
    /// From the start of its component's text.
    offset: u32,
    written: String,
    /// `None` if it names a file.
    target: Option<Object>,
}

/// What a reference leads to, in terms that hold for another version of the scene too.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Meaning {
    Object(Guid),
    File(Arc<str>),
}

impl Objects {
    fn references_of(&self, object: Object, sources: &Sources, index: &mut NameIndex) -> Vec<Reference> {
        let (mut stack, mut assets, mut references) = (LayerStack::default(), Default::default(), Vec::new());
        stack.load(self, sources, object);
        for of_type in take(&mut stack.types) {
            stack.types = vec![of_type];
            let links = ObjectLinks::new(self, sources, &stack.layers, index, &mut assets);
            let mut noting = NotingLinks { links, found: Vec::new() };
            _ = stack.decode(sources, Decoder::new(Some(&mut noting)), &mut |_| Vec3::ZERO);
            references.extend(noting.found.into_iter().map(|(mark, written, target)| {
                let layer = stack.layers[usize::from(mark.layer)];
                Reference { of_type, layer, offset: mark.offset, written, target }
            }));
        }
        references
    }

    /// The text of each reference that `object` holds, with its meaning.
    pub(crate) fn meanings_in(&self, object: Object, sources: &Sources) -> BTreeSet<(String, Meaning)> {
        let explain = |Reference { layer, written, target, .. }| {
            let meaning = match target {
                Some(target) => Meaning::Object(self[target].guid),
                None => Meaning::File(sources.files.relative_path(sources.files.named(layer.file, &written))),
            };
            (written, meaning)
        };
        self.references_of(object, sources, &mut NameIndex::default()).into_iter().map(explain).collect()
    }

    /// Each `ObjectRef` in the text of the scene's own file: where it begins, and the object that it means.
    pub(crate) fn written_references(&self, sources: &Sources) -> Vec<(usize, Object)> {
        let mut index = NameIndex::default();
        let refers =
            |&object: &Object| self[object].extra.links.iter().any(|link| matches!(link, Link::Name(_)));
        let all =
            self.all().filter(refers).flat_map(|object| self.references_of(object, sources, &mut index));
        let locate = |Reference { of_type, layer, offset, target, .. }| {
            let component = sources.definition(layer).component(of_type)?.offset()?;
            Some((
                sources.document(layer.file).start_of(layer.node)? + (component + offset) as usize,
                target?,
            ))
        };
        all.filter(|reference| reference.layer.file == FileId::SCENE).filter_map(locate).collect()
    }
}

/// Follows references, and lists each with its place, its text and the object that it means.
struct NotingLinks<'l> {
    links: ObjectLinks<'l>,
    found: Vec<(Mark, String, Option<Object>)>,
}

impl Links for NotingLinks<'_> {
    fn object(&mut self, mark: Mark, written: &str) -> Result<Object, Fault> {
        self.links
            .object(mark, written)
            .inspect(|&target| self.found.push((mark, written.into(), Some(target))))
    }

    fn file(&mut self, mark: Mark, written: &str) -> FileId {
        self.found.push((mark, written.into(), None));
        self.links.file(mark, written)
    }

    fn prefab(&mut self, mark: Mark, written: &str) -> Result<FileId, Fault> {
        self.found.push((mark, written.into(), None));
        self.links.prefab(mark, written)
    }

    fn asset(
        &mut self,
        mark: Mark,
        written: &str,
        of_type: TypeId,
        decode: DecodeErased,
    ) -> Result<AnyAsset, Fault> {
        self.found.push((mark, written.into(), None));
        self.links.asset(mark, written, of_type, decode)
    }
}
