//! Making, copying, renaming, moving and deleting objects. References by path follow the objects that they mean.

use std::ops::Range;

use glam::Vec3;
use kiln_ecs_base::diagnostic::Result;

use super::draft::cannot_write;
use super::{Draft, NewObject, Rewritten, refuse};
use crate::document::NodeId;
use crate::handles::{FileId, Object};
use crate::pose::Rotation;
use crate::scene::Scene;
use crate::syntax::{Dialect, parse, replace_all, to_ron, value_at};

type Replacements = Vec<(Range<usize>, String)>;

/// Where an object is among its siblings in the file.
struct Slot {
    /// At the object or override that lists it.
    holder: Draft,
    list: &'static str,
    index: usize,
    range: Range<usize>,
}

/// `name`, or else its first numbered form that is free: "Rock 2", "Rock 3" and so on.
fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let stem = name
        .rsplit_once(' ')
        .filter(|(_, number)| number.parse::<u32>().is_ok())
        .map_or(name, |(stem, _)| stem);
    let mut names = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{stem} {number}")));
    names.find(|name| !is_taken(name)).expect("the numbers do not end")
}

/// Where `offset` lies after the `replacements`.
fn shifted(offset: usize, replacements: &Replacements) -> usize {
    let earlier = replacements.iter().filter(|(range, _)| range.end <= offset);
    earlier.fold(offset, |offset, (range, new)| offset + new.len() - range.len())
}

fn indent_at(text: &str, offset: usize) -> &str {
    let line = &text[text[..offset].rfind('\n').map_or(0, |at| at + 1)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// A value that stands in for an object until its place and indentation are known.
fn placeholder_for(text: &str) -> String {
    free_name("KilnPlaceholder", |name| text.contains(&name.replace(' ', "_"))).replace(' ', "_")
}

impl Scene {
    fn list_key(parent: Object) -> &'static str {
        if parent == Object::TOP { "objects" } else { "children" }
    }

    fn slot_of(&self, object: Object) -> Result<Slot> {
        let origin = self.objects[object].origin;
        if origin.file != FileId::SCENE {
            return Err(refuse(
                "the object is part of a prefab",
                "do that to the whole copy, or in the prefab's own file",
            ));
        } else if self.holds_resources(object) {
            return Err(refuse("resources are no object", "edit their values"));
        }
        let parent = self.sources.scene.document.node(origin.node).parent;
        let holder = self.draft_at(FileId::SCENE, parent)?;
        let list = if parent == NodeId::TOP { "objects" } else { "children" };
        let start = self.sources.scene.document.start_of(origin.node).ok_or_else(cannot_write)?;
        let mut siblings = holder.parts(&[list]).into_iter().enumerate();
        let (index, (_, range)) =
            siblings.find(|(_, (_, range))| range.contains(&start)).ok_or_else(cannot_write)?;
        Ok(Slot { holder, list, index, range })
    }

    fn free_name_under(&self, parent: Object, name: &str) -> String {
        let siblings =
            self.objects[parent].children.iter().filter_map(|&child| self.objects[child].name.as_deref());
        let taken: foldhash::HashSet<_> = siblings.collect();
        free_name(name, |name| taken.contains(name))
    }

    /// New text for each reference by path to `object` or its descendants, once it is called `name` under `parent`.
    /// `is_wanted` chooses among them by where they are written.
    fn paths_to(
        &self,
        draft: &Draft,
        object: Object,
        (parent, name): (Object, Option<&str>),
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<Replacements> {
        let mut replacements = Vec::new();
        for (start, target) in self.objects.written_references(&self.sources) {
            let Some(depth) = self.objects.lineage(target).position(|above| above == object) else {
                continue;
            };
            let range = value_at(&draft.text, start, &[]).ok_or_else(cannot_write)?;
            if !is_wanted(start) || self.is_id(&draft.text[range.clone()]) {
                continue;
            }
            let name_of = |object: Object| self.objects[object].name.as_deref();
            let above = self.objects.lineage(parent).filter(|&above| above != Object::TOP).map(name_of);
            let names = self.objects.lineage(target).take(depth).map(name_of).chain([name]).chain(above);
            let help = || format!("give `{}` an `id`, and refer to it by that", self.objects.path(target));
            let mut names: Vec<_> = names.collect::<Option<_>>().ok_or_else(|| {
                refuse("a reference would need a path through an object without a name", &help())
            })?;
            names.reverse();
            let path = names.join("/");
            let own = self.objects[target].origin;
            // An id goes before a path.
            if self
                .sources
                .scene
                .document
                .with_id(&path)
                .is_some_and(|node| (FileId::SCENE, node) != (own.file, own.node))
            {
                let message =
                    format!("a reference to \"{path}\" would mean another object, which has that id");
                return Err(refuse(&message, &help()));
            }
            replacements.push((range, draft.quoted(&path)));
        }
        Ok(replacements)
    }

    fn is_id(&self, literal: &str) -> bool {
        parse(literal, 0).is_ok_and(|value| {
            value.as_text().is_some_and(|id| self.sources.scene.document.with_id(id).is_some())
        })
    }

    /// Tries a draft of the scene's own file, and follows the object that begins within `range` of it.
    fn tried_at(&self, draft: Draft, range: Range<usize>) -> Result<Rewritten> {
        let mut rewritten = self.tried(vec![draft], None)?;
        let Self { objects, sources, .. } = &rewritten.trial;
        let start_of = |object: Object| {
            let origin = Some(objects[object].origin).filter(|origin| origin.file == FileId::SCENE)?;
            sources.scene.document.start_of(origin.node).filter(|start| range.contains(start))
        };
        let first = objects.all().filter_map(|object| Some((start_of(object)?, object))).min();
        rewritten.object = first.map(|(_, object)| objects[object].guid);
        Ok(rewritten)
    }

    /// Puts an object's `text`, whose first line had this `indent`, in place of `placeholder`.
    fn tried_with(&self, mut draft: Draft, placeholder: &str, text: &str, indent: &str) -> Result<Rewritten> {
        let start = draft.text.find(placeholder).ok_or_else(cannot_write)?;
        let indented = text.replace(&format!("\n{indent}"), &format!("\n{}", indent_at(&draft.text, start)));
        // A string may hold a line break.
        let meaning = |text| parse(text, 0).map(|value| to_ron(&value)).ok();
        let text = if meaning(&indented) == meaning(text) { &indented } else { text };
        draft.text.replace_range(start..start + placeholder.len(), text);
        self.tried_at(draft, start..start + text.len())
    }

    pub(super) fn create(
        &self,
        parent: Object,
        NewObject { name, prefab, position }: NewObject,
    ) -> Result<Rewritten> {
        if self.holds_resources(parent) {
            return Err(refuse("resources are no object", "choose another parent"));
        }
        let mut draft = self.draft(parent, 0)?;
        let mut new = draft.loose(if draft.dialect == Dialect::Ron { "()" } else { "{}" }.to_owned());
        new.set(&["name"], &draft.quoted(&self.free_name_under(parent, &name)))?;
        prefab.iter().try_for_each(|prefab| new.set(&["prefab"], &draft.quoted(prefab)))?;
        if let Some(position) = position {
            new.set_vector(
                "position",
                Vec3::NAN,
                self.matrix_of(parent).inverse().transform_point3(position),
            )?;
        }
        let placeholder = placeholder_for(&draft.text);
        draft.push(&[Self::list_key(parent)], &placeholder)?;
        self.tried_with(draft, &placeholder, &new.text, "")
    }

    pub(super) fn rename(&self, object: Object, name: &str) -> Result<Rewritten> {
        if name.trim().is_empty() || self.holds_resources(object) {
            return Err(refuse(
                "the object cannot have that name",
                "give a name that is not empty, to an object",
            ));
        }
        let record = &self.objects[object];
        let mut draft = self.draft(object, 0)?;
        let paths = match draft.file {
            FileId::SCENE => self.paths_to(&draft, object, (record.parent, Some(name)), |_| true)?,
            _ => Vec::new(),
        };
        (draft.text, draft.start) = (replace_all(&draft.text, &paths), shifted(draft.start, &paths));
        draft.set(&["name"], &draft.quoted(name))?;
        let start = draft.start;
        match self.is_in_prefab(object) {
            true => self.tried(vec![draft], Some(record.guid)),
            false => self.tried_at(draft, start..start + 1),
        }
    }

    pub(super) fn duplicate(&self, object: Object) -> Result<Rewritten> {
        let Slot { mut holder, list, index, range } = self.slot_of(object)?;
        let record = &self.objects[object];
        let name = self.free_name_under(record.parent, record.name.as_deref().unwrap_or("Object"));
        let mut replacements =
            self.paths_to(&holder, object, (record.parent, Some(&name)), |start| range.contains(&start))?;
        replacements.extend(self.new_ids(&holder, object, &range));
        let inside: Vec<_> = replacements
            .into_iter()
            .map(|(own, new)| (own.start - range.start..own.end - range.start, new))
            .collect();
        let mut copy = holder.loose(replace_all(&holder.text[range.clone()], &inside));
        copy.set(&["name"], &holder.quoted(&name))?;
        let (placeholder, indent) =
            (placeholder_for(&holder.text), indent_at(&holder.text, range.start).to_owned());
        holder.insert_after(&[list], index, &placeholder)?;
        self.tried_with(holder, &placeholder, &copy.text, &indent)
    }

    /// A free id for each that is given within `range`, the text of `object`, and for the references to it from there.
    fn new_ids(&self, draft: &Draft, object: Object, range: &Range<usize>) -> Replacements {
        let document = &self.sources.scene.document;
        let references = self.objects.written_references(&self.sources);
        // An id goes before a path, so it must not be one that a reference has.
        let paths = references.iter().map(|&(_, target)| self.objects.path(target));
        let (mut taken, mut replacements) = (paths.collect::<foldhash::HashSet<_>>(), Vec::new());
        for part in self.objects.subtree(object).filter(|&part| !self.is_in_prefab(part)) {
            let node = self.objects[part].origin.node;
            let Some(id) = &document.node(node).definition.extra.id else { continue };
            let new = free_name(id, |id| document.with_id(id).is_some() || taken.contains(id));
            let uses = references.iter().filter(|(start, target)| *target == part && range.contains(start));
            let uses = uses.filter_map(|&(start, _)| value_at(&draft.text, start, &[]));
            let own = document.start_of(node).and_then(|start| value_at(&draft.text, start, &["id"]));
            let literals = uses.filter(|literal| self.is_id(&draft.text[literal.clone()])).chain(own);
            replacements.extend(literals.map(|literal| (literal, draft.quoted(&new))));
            taken.insert(new);
        }
        replacements
    }

    pub(super) fn reparent(&self, object: Object, parent: Object) -> Result<Rewritten> {
        if self.objects.lineage(parent).any(|above| above == object) || self.holds_resources(parent) {
            return Err(refuse(
                "the object cannot be put there",
                "choose a parent that is an object, and outside this one",
            ));
        }
        let Slot { mut holder, list, index, range } = self.slot_of(object)?;
        let mut destination = self.draft(parent, 0)?;
        if destination.file != FileId::SCENE {
            return Err(refuse("that parent is part of a template", "choose one that is in the scene"));
        }
        let record = &self.objects[object];
        let paths = self.paths_to(&holder, object, (parent, record.name.as_deref()), |_| true)?;
        let text = replace_all(&holder.text, &paths);
        let range = shifted(range.start, &paths)..shifted(range.end, &paths);
        let mut moved = holder.loose(text[range.clone()].to_owned());
        let (from, to) = (self.matrix_of(record.parent), self.matrix_of(parent));
        let local = to.inverse() * self.matrix_of(object);
        moved.set_vector("position", record.pose.position, local.w_axis.truncate())?;
        if glam::Mat3::from_mat4(from) != glam::Mat3::from_mat4(to) {
            let (scale, rotation, _) = local.to_scale_rotation_translation();
            moved.set_vector(
                "rotation",
                self.degrees_of(object),
                Rotation::Quaternion(rotation.to_array()).to_degrees(),
            )?;
            moved.set_vector("scale", record.pose.scale, scale)?;
        }

        let (placeholder, indent) = (placeholder_for(&text), indent_at(&text, range.start).to_owned());
        (holder.start, destination.start) =
            (shifted(holder.start, &paths), shifted(destination.start, &paths));
        let old_place = [list, &index.to_string()];
        // The later part of the text changes first, so that the earlier stays where it is.
        if destination.start < range.start {
            holder.text = text;
            holder.erase(&old_place)?;
            destination.text = holder.text;
            destination.push(&[Self::list_key(parent)], &placeholder)?;
        } else {
            destination.text = text;
            destination.push(&[Self::list_key(parent)], &placeholder)?;
            holder.text = destination.text;
            holder.erase(&old_place)?;
            destination.text = holder.text;
        }
        self.tried_with(destination, &placeholder, &moved.text, &indent)
    }

    pub(super) fn delete(&self, object: Object) -> Result<Rewritten> {
        let is_inside = |part| self.objects.lineage(part).any(|above| above == object);
        let mut draft = self.draft(object, 0)?;
        let own_text = draft.range(&[]).unwrap_or_default();
        let mut references = self.objects.written_references(&self.sources).into_iter();
        if let Some((start, target)) =
            references.find(|(start, target)| is_inside(*target) && !own_text.contains(start))
        {
            let line = self.sources.scene.document.text()[..start].matches('\n').count() + 1;
            let message = format!("line {line} of the scene refers to `{}`", self.objects.path(target));
            return Err(refuse(&message, "change that reference first"));
        }
        if draft.target.is_some() {
            draft.set(&["removed"], "true")?;
            return self.tried(vec![draft], None);
        }
        let Slot { mut holder, list, index, .. } = self.slot_of(object)?;
        holder.erase(&[list, &index.to_string()])?;
        self.tried(vec![holder], None)
    }
}
