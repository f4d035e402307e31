//! Editing an object's values and components.

use glam::Vec3;
use kiln_ecs_base::diagnostic::{Error, Result};
use serde_json::Value as Json;

use super::draft::cannot_write;
use super::{Draft, Rewritten, refuse};
use crate::handles::Object;
use crate::scene::Scene;
use crate::syntax::{Dialect, Mark, json_to_source};

/// How much of a changed value the user has given.
enum Extent {
    Value,
    /// One element of a list, with the text that changes only that if the layer has the list.
    Element(Option<Draft>),
}

fn steps_of(pointer: &str) -> Vec<String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect()
}

fn borrowed(steps: &[String]) -> Vec<&str> {
    steps.iter().map(String::as_str).collect()
}

fn leads_nowhere(pointer: &str) -> Error {
    refuse(&format!("the object has nothing at `{pointer}`"), "write a path as in `/components/Ship/speed`")
}

/// Equal, with 1 the same as 1.0.
fn is_alike(left: &Json, right: &Json) -> bool {
    match (left, right) {
        (Json::Number(left), Json::Number(right)) => {
            left.as_f64().map(|x| x as f32) == right.as_f64().map(|x| x as f32)
        }
        (Json::Array(left), Json::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| is_alike(left, right))
        }
        (Json::Object(left), Json::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| is_alike(left, right)))
        }
        _ => left == right,
    }
}

impl Scene {
    /// The keys by which `draft` writes the value at `pointer`. It may spell a component with an alias.
    fn keys_for(&self, draft: &Draft, object: Object, pointer: &str) -> Result<Vec<String>> {
        let mut keys = steps_of(pointer);
        let holder = if self.holds_resources(object) { "resources" } else { "components" };
        match &mut keys[..] {
            [first, name, ..] if first == "components" => {
                let of_type = self.type_named(name)?;
                let is_it =
                    |key: &String| self.registry().find(key, Mark::default()).is_ok_and(|own| own == of_type);
                let written = draft.parts(&[holder]).into_iter().map(|(key, _)| key).find(is_it);
                (*first, *name) = (holder.to_owned(), written.unwrap_or_else(|| name.clone()));
            }
            _ if self.holds_resources(object) => {
                return Err(refuse("resources are no object", "edit their values"));
            }
            _ => {}
        }
        Ok(keys)
    }

    /// `value` as text, in the form of what the object has at `like`.
    fn source_for(&self, object: Object, like: &str, value: &Json, dialect: Dialect) -> String {
        json_to_source(value, self.merged(object).at(&borrowed(&steps_of(like))), dialect)
    }

    /// The object's values after an edit. A reference is read from the file that holds it, so this fails if the edit has
    /// taken one to a file where it means something else.
    fn values_after(
        &self,
        object: Object,
        Rewritten { trial, object: guid, .. }: &Rewritten,
    ) -> Result<Json> {
        let edited = trial.object_with(*guid)?;
        let before = self.objects.meanings_in(object, &self.sources);
        let after = trial.objects.meanings_in(edited, &trial.sources);
        let lost: foldhash::HashSet<_> = before.difference(&after).map(|(written, _)| written).collect();
        match after.difference(&before).find(|(written, _)| lost.contains(written)) {
            Some((written, _)) => Err(refuse(
                &format!("in that file, \"{written}\" would mean something else"),
                "edit the value in the file that has it now",
            )),
            None => Ok(trial.values_of(edited)),
        }
    }

    pub(super) fn set(&self, object: Object, layer: usize, pointer: &str, value: Json) -> Result<Rewritten> {
        let mut wanted = self.values_of(object);
        let Some(list) = pointer.strip_suffix("/-") else {
            *wanted.pointer_mut(pointer).ok_or_else(|| leads_nowhere(pointer))? = value;
            return self.change_to(object, layer, pointer, &wanted, Extent::Value);
        };
        let mut draft = self.draft(object, layer)?;
        let element = self.source_for(object, &format!("{list}/0"), &value, draft.dialect);
        let appended = draft.append(&borrowed(&self.keys_for(&draft, object, list)?), &element);
        wanted.pointer_mut(list).and_then(Json::as_array_mut).ok_or_else(|| leads_nowhere(list))?.push(value);
        self.change_to(object, layer, list, &wanted, Extent::Element(appended.ok().map(|()| draft)))
    }

    pub(super) fn erase_element(&self, object: Object, layer: usize, pointer: &str) -> Result<Rewritten> {
        let mut wanted = self.values_of(object);
        let (list, index) = pointer.rsplit_once('/').unwrap_or_default();
        let items = wanted.pointer_mut(list).and_then(Json::as_array_mut).zip(index.parse::<usize>().ok());
        let (items, index) =
            items.filter(|(items, index)| *index < items.len()).ok_or_else(|| leads_nowhere(pointer))?;
        items.remove(index);
        let mut draft = self.draft(object, layer)?;
        let erased = draft.erase(&borrowed(&self.keys_for(&draft, object, pointer)?));
        self.change_to(object, layer, list, &wanted, Extent::Element(erased.ok().map(|()| draft)))
    }

    /// Gives the object the `wanted` values, which differ at `changed`. It takes the first text that has that effect and
    /// no other: the one element, or a new value at `changed`, or failing that the value around it.
    fn change_to(
        &self,
        object: Object,
        layer: usize,
        changed: &str,
        wanted: &Json,
        extent: Extent,
    ) -> Result<Rewritten> {
        let (is_given, least) = match extent {
            Extent::Value => (true, None),
            Extent::Element(draft) => (false, draft),
        };
        let unchanged = self.draft(object, layer)?;
        self.keys_for(&unchanged, object, changed)?;
        let ends = changed.match_indices('/').map(|(at, _)| at).chain([changed.len()]).rev();
        let parts = ends.map(|end| &changed[..end]).filter(|part| !["", "/components"].contains(part));
        let replacements = parts.filter_map(|part| {
            let mut draft = unchanged.clone();
            let source = self.source_for(object, part, wanted.pointer(part)?, draft.dialect);
            draft.set(&borrowed(&self.keys_for(&draft, object, part).ok()?), &source).ok()?;
            Some((draft, is_given && part == changed))
        });
        let before = self.values_of(object);
        let mut first_error = None;
        for (draft, is_exact) in least.map(|draft| (draft, false)).into_iter().chain(replacements) {
            let outcome = self.tried(vec![draft], Some(self.objects[object].guid)).and_then(|rewritten| {
                let mut after = self.values_after(object, &rewritten)?;
                if after == before && !is_alike(wanted, &before) {
                    // Where this copy hides the layer, only the one value may go there: the others are this copy's own.
                    let hidden = refuse("this copy overrides the value", "revert the override first");
                    return if layer > 0 && is_exact { Ok(rewritten) } else { Err(hidden) };
                }
                // The value itself may have been rounded.
                if let (Some(got), Some(asked)) = (after.pointer_mut(changed), wanted.pointer(changed)) {
                    got.clone_from(asked);
                }
                match is_alike(&after, wanted) {
                    true => Ok(rewritten),
                    false => {
                        Err(refuse("writing that would change other values too", "edit the file by hand"))
                    }
                }
            });
            match outcome {
                Ok(rewritten) => return Ok(rewritten),
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        Err(first_error.unwrap_or_else(cannot_write))
    }

    pub(super) fn reverted(&self, object: Object, layer: usize, pointer: &str) -> Result<Draft> {
        let mut draft = self.draft(object, layer)?;
        if !self
            .layers_of(object)
            .get(layer)
            .is_some_and(|own| own.overrides.iter().any(|own| own == pointer))
        {
            return Err(refuse(&format!("`{pointer}` is not overridden there"), "choose the object again"));
        }
        draft.prune(&borrowed(&self.keys_for(&draft, object, pointer)?))?;
        Ok(draft)
    }

    pub(super) fn move_to_prefab(&self, object: Object, layer: usize, pointer: &str) -> Result<Rewritten> {
        let reverted = self.reverted(object, layer, pointer)?;
        let (own, mut prefab) = (self.draft(object, layer)?, self.draft(object, layer + 1)?);
        let values = self.values_of(object);
        let source = match own.range(&borrowed(&self.keys_for(&own, object, pointer)?)) {
            Some(range) if own.dialect == prefab.dialect => own.text[range].to_owned(),
            _ => self.source_for(
                object,
                pointer,
                values.pointer(pointer).ok_or_else(cannot_write)?,
                prefab.dialect,
            ),
        };
        prefab.set(&borrowed(&self.keys_for(&prefab, object, pointer)?), &source)?;
        let rewritten = self.tried(vec![prefab, reverted], Some(self.objects[object].guid))?;
        if !is_alike(&self.values_after(object, &rewritten)?, &values) {
            return Err(refuse("that would change this copy's values", "edit the prefab's value instead"));
        }
        Ok(rewritten)
    }

    pub(super) fn add_component(
        &self,
        object: Object,
        layer: usize,
        name: &str,
        value: &Json,
    ) -> Result<Rewritten> {
        if self.objects[object].component(self.type_named(name)?).is_some() {
            return Err(refuse(&format!("the object has a `{name}` already"), "edit that"));
        }
        let pointer = format!("/components/{name}");
        let with = |source: &dyn Fn(Dialect) -> String| {
            let mut draft = self.draft(object, layer)?;
            draft.set(&borrowed(&self.keys_for(&draft, object, &pointer)?), &source(draft.dialect))?;
            self.tried(vec![draft], Some(self.objects[object].guid))
        };
        // Only a decoded value knows how RON spells its variants and vectors, so the first trial is in JSON's spelling.
        let Rewritten { trial, object: guid, .. } = with(&|_| value.to_string())?;
        let in_trial = trial.object_with(guid)?;
        with(&|dialect| trial.source_for(in_trial, &pointer, value, dialect))
    }

    pub(super) fn drop_component(&self, object: Object, layer: usize, name: &str) -> Result<Rewritten> {
        let of_type = self.type_named(name)?;
        let mut draft = self.draft(object, layer)?;
        let keys = self.keys_for(&draft, object, &format!("/components/{name}"))?;
        let was_written = draft.prune(&borrowed(&keys)).is_ok();
        if self.inherits(object, layer, of_type) {
            draft.push(&["without"], &draft.quoted(name))?;
        } else if !was_written {
            return Err(refuse(
                &format!("that file gives the object no `{name}`"),
                "choose the file that does",
            ));
        }
        self.tried(vec![draft], Some(self.objects[object].guid))
    }

    pub(super) fn placed(&self, mut draft: Draft, object: Object, position: Vec3) -> Result<Draft> {
        self.keys_for(&draft, object, "/position")?;
        let record = &self.objects[object];
        let shift = position - self.matrix_of(object).w_axis.truncate();
        let local = record.pose.position + self.matrix_of(record.parent).inverse().transform_vector3(shift);
        draft.set_vector("position", record.pose.position, local)?;
        Ok(draft)
    }
}
