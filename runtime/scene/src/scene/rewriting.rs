//! For the explorer: reading an object's values as JSON, and rewriting a file's text to change one of them.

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
use crate::syntax::{Dialect, Value, json_to_source, splice};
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

    /// The layers of the object with `guid`, outermost first.
    #[doc(hidden)]
    pub fn layers_of(&self, guid: Guid) -> Result<Vec<Layer>> {
        let describe = |origin: Origin| {
            let document = self.sources.document(origin.file);
            let is_writable =
                self.path_on_disk(origin.file).is_some() && document.start_of(origin.node).is_some();
            Layer {
                place: document.place(&self.path_of(origin.file), origin.node, Some(0)),
                revision: is_writable.then(|| revision_of(document.text())),
            }
        };
        Ok(self.objects.layers(&self.sources, self.object_with(guid)?).map(describe).collect())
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

    /// Rewrites one layer's file so that the object's [values](Self::values_of) become `wanted`, which differs from
    /// them only at `path`. It changes as little text as it can: one field, or failing that the value around the
    /// field.
    #[doc(hidden)]
    pub fn rewrite(&self, guid: Guid, layer: usize, path: &str, wanted: &Json) -> Result<Rewritten> {
        let object = self.object_with(guid)?;
        let origin = self.objects.layers(&self.sources, object).nth(layer);
        let origin = origin.ok_or_else(|| refuse("the object has no such layer", "choose it again"))?;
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
        let mut first_error = None;
        let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]).rev();
        for part in ends.map(|end| &path[..end]).filter(|part| !["", "/components"].contains(part)) {
            let steps: Vec<_> =
                part.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
            let steps: Vec<_> = steps.iter().map(String::as_str).collect();
            let value = wanted.pointer(part).map(|value| json_to_source(value, merged.at(&steps), dialect));
            let Some(after) = value.and_then(|value| splice(text, start, &steps, &value, dialect)) else {
                continue;
            };
            match self.try_text(origin.file, &after, guid, path, wanted) {
                Ok(()) => return Ok(Rewritten { path: file, before: text.to_owned(), after }),
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        Err(first_error
            .unwrap_or_else(|| refuse("the value cannot be written there", "edit the file by hand")))
    }

    /// Fails unless the scene reads well with `text` for `file`, and changes at `path` and nowhere else.
    fn try_text(&self, file: FileId, text: &str, guid: Guid, path: &str, wanted: &Json) -> Result<()> {
        let mut trial = self.fresh_copy();
        match file {
            FileId::SCENE => trial.set_text(text),
            _ => trial.set_file(&self.sources.files.relative_path(file), text),
        }
        trial.check()?;
        let before = self.values_of(guid)?;
        let mut after = trial.values_of(guid)?;
        if after == before && !is_alike(wanted, &before) {
            return Err(refuse(
                "that would change nothing, since another layer has the last word",
                "write it there",
            ));
        }
        // The value itself may have been rounded.
        if let (Some(got), Some(asked)) = (after.pointer_mut(path), wanted.pointer(path)) {
            got.clone_from(asked);
        }
        match is_alike(&after, wanted) {
            true => Ok(()),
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
