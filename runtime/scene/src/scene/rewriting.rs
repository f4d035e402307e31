//! For the explorer: reading an object's values as JSON, and rewriting a file's text to change one of them.

use std::cmp::Ordering;
use std::path::PathBuf;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Place, Result};
use kiln_ecs_base::guid::Guid;
use serde_json::Value as Json;
use xxhash_rust::xxh3::xxh3_64;

use super::Scene;
use crate::handles::{FileId, Object};
use crate::json_schema::components_schema;
use crate::pose::Rotation;
use crate::sources::Origin;
use crate::syntax::{Dialect, Value, append, erase, json_to_source, splice};
use crate::value::Authoring;

/// One of the places where an object is written: an override, the object itself, or the root of its prefab.
pub struct Layer {
    /// Where the layer is written.
    pub place: Place,
    /// A hash of the file's text, or `None` if Kiln cannot write the file.
    pub revision: Option<u64>,
}

/// A file's text with one value changed. The new text has been checked to give a valid scene.
pub struct Rewritten {
    /// The file.
    pub path: PathBuf,
    /// The text that the scene read.
    pub before: String,
    /// The text to write.
    pub after: String,
    /// The scene as it is with that text.
    pub trial: Scene,
}

/// Where a layer is written, or would be.
struct Site {
    origin: Origin,
    /// For an override that is yet to be written, its target below the instance at `origin`.
    target: Option<String>,
}

/// The hash by which a request names the version of a file that it has seen.
pub fn revision_of(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

fn refuse(message: &str, help: &str) -> Error {
    Error::new(ErrorKind::InvalidOperation, message).with_help(help)
}

impl Scene {
    fn object_with(&self, guid: Guid) -> Result<Object> {
        self.objects.with_guid(guid).ok_or_else(|| refuse("the scene has no such object", "choose it again"))
    }

    /// The override by which the scene's own file would change a part of one copy of a prefab, if it has none yet.
    fn missing_override(&self, object: Object) -> Option<Site> {
        let own_layer =
            |object| self.objects.layers(&self.sources, object).find(|layer| layer.file == FileId::SCENE);
        if own_layer(object).is_some() {
            return None;
        }
        let mut names = Vec::new();
        let mut at = object;
        let origin = loop {
            let record = &self.objects[at];
            match own_layer(at).filter(|&layer| self.sources.definition(layer).prefab_file().is_some()) {
                Some(instance) => break instance,
                None if record.parent == Object::TOP || record.is_placed => return None,
                None => names.push(record.name.as_deref()),
            }
            at = record.parent;
        };
        let path = names.into_iter().rev().collect::<Option<Vec<_>>>().map(|names| names.join("/"));
        let id = || self.objects[object].extra.id.as_deref().map(str::to_owned);
        Some(Site { origin, target: Some(path.or_else(id).unwrap_or_default()) })
    }

    fn sites(&self, object: Object) -> impl Iterator<Item = Site> {
        let written = self.objects.layers(&self.sources, object).map(|origin| Site { origin, target: None });
        self.missing_override(object).into_iter().chain(written)
    }

    /// The layers of the object with `guid`, outermost first. The first changes no other copy of a prefab, unless the
    /// object is part of a template, or was placed by a baker.
    #[doc(hidden)]
    pub fn layers_of(&self, guid: Guid) -> Result<Vec<Layer>> {
        let describe = |Site { origin, .. }| {
            let document = self.sources.document(origin.file);
            let is_writable =
                self.path_on_disk(origin.file).is_some() && document.start_of(origin.node).is_some();
            Layer {
                place: document.place(&self.path_of(origin.file), origin.node, Some(0)),
                revision: is_writable.then(|| revision_of(document.text())),
            }
        };
        Ok(self.sites(self.object_with(guid)?).map(describe).collect())
    }

    /// The object with all its layers merged, and its defaults filled in, as a file could have it.
    fn merged(&self, object: Object) -> Value<'static> {
        let record = &self.objects[object];
        let mut layers = self.objects.layers(&self.sources, object);
        let rotation = layers.find_map(|layer| self.sources.definition(layer).rotation);
        let components = record.components.iter();
        let components =
            components.map(|own| (self.registry().short_name(own.of_type), own.value.to_value()));
        Value::record(vec![
            ("position", record.pose.position.encode()),
            ("rotation", rotation.map(Rotation::to_degrees).unwrap_or_default().encode()),
            ("scale", record.pose.scale.encode()),
            ("active", record.active.encode()),
            ("components", Value::map(components)),
        ])
    }

    /// The object's pose and components, with its layers merged.
    #[doc(hidden)]
    pub fn values_of(&self, guid: Guid) -> Result<Json> {
        Ok(serde_json::to_value(self.merged(self.object_with(guid)?)).expect("every key is text"))
    }

    /// The text of a JSON Schema whose properties are the object's components.
    #[doc(hidden)]
    pub fn schema_of(&self, guid: Guid) -> Result<String> {
        let types = self.registry();
        let components = self.objects[self.object_with(guid)?].components.iter();
        let named: Vec<_> =
            components.map(|component| (types.short_name(component.of_type), component.of_type)).collect();
        Ok(components_schema(types, &named))
    }

    /// Rewrites one layer's file so that the object's [values](Self::values_of) become `wanted`, which has gained, lost
    /// or changed what is at `path`. It changes as little text as it can: one field or element, or failing that the
    /// value around it.
    #[doc(hidden)]
    pub fn rewrite(&self, guid: Guid, layer: usize, path: &str, wanted: &Json) -> Result<Rewritten> {
        let object = self.object_with(guid)?;
        let Site { origin, target } = self
            .sites(object)
            .nth(layer)
            .ok_or_else(|| refuse("the object has no such layer", "choose it again"))?;
        if target.as_deref() == Some("") {
            return Err(refuse("an override cannot find this object", "give it an `id` in the prefab"));
        }
        let document = self.sources.document(origin.file);
        let (Some(file), Some(start)) = (self.path_on_disk(origin.file), document.start_of(origin.node))
        else {
            let help = "edit it with the program that made it, or override it from a RON or JSON file";
            return Err(refuse("only a RON or JSON file on disk can be written", help));
        };
        let text = document.text();
        let is_json = file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let dialect = if is_json { Dialect::Json } else { Dialect::Ron };
        let merged = self.merged(object);
        let before = self.values_of(guid)?;
        let prefix: Vec<_> = target.iter().flat_map(|target| ["overrides", target]).collect();
        let (parent, last) = path.rsplit_once('/').unwrap_or_default();
        let length = |values: &Json| values.pointer(parent).and_then(Json::as_array).map(Vec::len);
        let growth = length(wanted).cmp(&length(&before));
        let changed = if growth.is_eq() { path } else { parent };

        let edit = |part: &str, growth| {
            let steps: Vec<_> =
                part.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
            let steps: Vec<_> = steps.iter().map(String::as_str).collect();
            let written = [&prefix[..], &steps].concat();
            let value = wanted.pointer(part)?;
            match growth {
                Ordering::Equal => {
                    splice(text, start, &written, &json_to_source(value, merged.at(&steps), dialect), dialect)
                }
                Ordering::Less => erase(text, start, &written, last.parse().ok()?),
                Ordering::Greater => {
                    let sibling = merged.at(&[&steps[..], &["0"]].concat());
                    append(
                        text,
                        start,
                        &written,
                        &json_to_source(value.as_array()?.last()?, sibling, dialect),
                    )
                }
            }
        };
        let ends = changed.match_indices('/').map(|(at, _)| at).chain([changed.len()]).rev();
        let parts = ends.map(|end| &changed[..end]).filter(|part| !["", "/components"].contains(part));
        let resizing = growth.is_ne().then_some((changed, growth));
        let mut first_error = None;
        for (part, how) in resizing.into_iter().chain(parts.map(|part| (part, Ordering::Equal))) {
            let Some(after) = edit(part, how) else { continue };
            // Where this copy hides the layer, only the one value may go there: the others would be this copy's own.
            let may_be_hidden = layer > 0 && part == path;
            let trial = self.with_text(origin.file, &after);
            match trial.and_then(|trial| trial.having(guid, (&before, wanted), changed, may_be_hidden)) {
                Ok(trial) => return Ok(Rewritten { path: file, before: text.to_owned(), after, trial }),
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        Err(first_error
            .unwrap_or_else(|| refuse("the value cannot be written there", "edit the file by hand")))
    }

    /// A copy of the scene with `text` for `file`, if that reads well.
    fn with_text(&self, file: FileId, text: &str) -> Result<Self> {
        let mut trial = self.fresh_copy();
        match file {
            FileId::SCENE => trial.set_text(text),
            _ => trial.set_file(&self.sources.files.relative_path(file), text),
        }
        trial.check()?;
        Ok(trial)
    }

    /// Fails unless the object's values have changed at `path`, as wanted, and nowhere else.
    fn having(
        self,
        guid: Guid,
        (before, wanted): (&Json, &Json),
        path: &str,
        may_be_hidden: bool,
    ) -> Result<Self> {
        let mut after = self.values_of(guid)?;
        if after == *before && !is_alike(wanted, before) {
            let help = "change it in the prefab's own file";
            return if may_be_hidden { Ok(self) } else { Err(refuse("this copy overrides the value", help)) };
        }
        // The value itself may have been rounded.
        if let (Some(got), Some(asked)) = (after.pointer_mut(path), wanted.pointer(path)) {
            got.clone_from(asked);
        }
        match is_alike(&after, wanted) {
            true => Ok(self),
            false => Err(refuse("writing that would change other values too", "edit the file by hand")),
        }
    }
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
