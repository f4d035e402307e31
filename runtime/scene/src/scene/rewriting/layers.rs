//! The places where an object is written, and what they say together.

use glam::Mat4;
use kiln_ecs_base::diagnostic::{Place, Result};
use serde_json::Value as Json;

use super::{Draft, refuse, revision_of};
use crate::document::{NodeId, RESOURCES_ID};
use crate::handles::{FileId, Object};
use crate::json_schema::components_schema;
use crate::pose::Rotation;
use crate::scene::Scene;
use crate::sources::Origin;
use crate::syntax::{Dialect, Kind, Value, file_start, parse};
use crate::value::{Authoring, AuthoringIndex};

/// One of the places where an object is written: an override, the object itself, or the root of its prefab.
pub struct Layer {
    pub place: Place,
    /// A hash of the file's text, or `None` if Kiln cannot write the file.
    pub revision: Option<u64>,
    /// A JSON pointer for each value that this layer writes over those of a prefab.
    pub overrides: Vec<String>,
}

/// Where a layer is written, or would be.
pub(super) struct Site {
    pub(super) origin: Origin,
    /// For an override that is yet to be written, its target below the instance at `origin`.
    pub(super) missing: Option<String>,
}

/// Adds the pointers of the fields that `written` sets. Only structs are merged with the prefab's, field by field.
fn list_fields(written: &Value<'_>, merged: Option<&Value<'_>>, pointer: String, found: &mut Vec<String>) {
    let fields =
        if let Kind::Named(_, Some(payload)) = &written.kind { payload.entries() } else { written.entries() };
    match (fields, merged) {
        (Some(fields), Some(merged @ Value { kind: Kind::Record(_), .. })) => {
            for field in fields {
                list_fields(
                    &field.value,
                    merged.at(&[&field.key]),
                    format!("{pointer}/{}", field.key),
                    found,
                );
            }
        }
        _ => found.push(pointer),
    }
}

impl Scene {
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
                // An override finds its target by the prefab's names, whatever the scene calls them.
                None => names.push(
                    self.objects
                        .layers(&self.sources, at)
                        .filter(|layer| layer.file != FileId::SCENE)
                        .find_map(|layer| self.sources.definition(layer).name.as_deref()),
                ),
            }
            at = record.parent;
        };
        let path = names.into_iter().rev().collect::<Option<Vec<_>>>().map(|names| names.join("/"));
        let id = self.objects[object].extra.id.as_deref().map(str::to_owned);
        let is_direct = self.objects[object].origin.scope.root == at;
        let target = id.clone().filter(|_| is_direct).or(path).or(id);
        Some(Site { origin, missing: Some(target.unwrap_or_default()) })
    }

    pub(super) fn sites(&self, object: Object) -> impl Iterator<Item = Site> {
        let written = self.objects.layers(&self.sources, object).map(|origin| Site { origin, missing: None });
        self.missing_override(object).into_iter().chain(written)
    }

    /// Whether `object` stands for the `resources` of the file.
    pub(super) fn holds_resources(&self, object: Object) -> bool {
        self.objects[object].extra.id.as_deref() == Some(RESOURCES_ID)
    }

    /// A draft of the file that holds one of the layers of `object`.
    pub(super) fn draft(&self, object: Object, layer: usize) -> Result<Draft> {
        if object == Object::TOP || self.holds_resources(object) {
            return self.draft_at(FileId::SCENE, NodeId::TOP);
        }
        let site = self.sites(object).nth(layer);
        let Site { origin, missing } =
            site.ok_or_else(|| refuse("the object has no such layer", "choose it again"))?;
        if missing.as_deref() == Some("") {
            return Err(refuse("an override cannot find this object", "give it an `id` in the prefab"));
        }
        let draft = self.draft_at(origin.file, origin.node)?;
        Ok(Draft { target: missing.or(draft.target), ..draft })
    }

    pub(super) fn draft_at(&self, file: FileId, node: NodeId) -> Result<Draft> {
        let document = self.sources.document(file);
        let record = document.node(node);
        let target = record.definition.is_override().then(|| record.definition.target().to_owned());
        let start = match target {
            _ if node == NodeId::TOP => document.written_text().map(file_start),
            Some(_) => document.start_of(record.parent),
            None => document.start_of(node),
        };
        let (Some(path), Some(start)) = (self.path_on_disk(file), start) else {
            let help = "edit it with the program that made it, or override it from a RON or JSON file";
            return Err(refuse("only a RON or JSON file on disk can be written", help));
        };
        let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let dialect = if is_json { Dialect::Json } else { Dialect::Ron };
        Ok(Draft { file, path, dialect, text: document.text().to_owned(), start, target })
    }

    /// Whether a layer below `layer` gives the object a component, which no `without` has taken away.
    pub(super) fn inherits(&self, object: Object, layer: usize, of_type: AuthoringIndex) -> bool {
        for (depth, site) in
            self.sites(object).enumerate().skip(layer).filter(|(_, site)| site.missing.is_none())
        {
            let definition = self.sources.definition(site.origin);
            if depth > layer && definition.component(of_type).is_some() {
                return true;
            } else if definition.extra.without.contains(&of_type) {
                break;
            }
        }
        false
    }

    fn overrides_in(&self, object: Object, layer: usize, origin: Origin) -> Vec<String> {
        let own = self.sources.definition(origin);
        let keys = [
            ("/position", own.position.is_some()),
            ("/rotation", own.rotation.is_some()),
            ("/scale", own.scale.is_some()),
            ("/active", own.active.is_some()),
        ];
        let mut found: Vec<_> =
            keys.iter().filter(|(_, is_set)| *is_set).map(|(key, _)| (*key).to_owned()).collect();
        for component in &self.objects[object].components {
            let text = self.sources.component_text(origin, component.of_type);
            if let Some(written) = text.and_then(|text| parse(text, 0).ok()) {
                let merged =
                    self.inherits(object, layer, component.of_type).then(|| component.value.to_value());
                let pointer = format!("/components/{}", self.registry().short_name(component.of_type));
                list_fields(&written, merged.as_ref(), pointer, &mut found);
            }
        }
        found
    }

    /// The object with all its layers merged, and its defaults filled in, as a file could have it.
    pub(super) fn merged(&self, object: Object) -> Value<'static> {
        let record = &self.objects[object];
        let components = record.components.iter();
        let components =
            components.map(|own| (self.registry().short_name(own.of_type), own.value.to_value()));
        Value::record(vec![
            ("position", record.pose.position.encode()),
            ("rotation", self.degrees_of(object).encode()),
            ("scale", record.pose.scale.encode()),
            ("active", record.active.encode()),
            ("components", Value::map(components)),
        ])
    }

    pub(super) fn degrees_of(&self, object: Object) -> glam::Vec3 {
        let mut layers = self.objects.layers(&self.sources, object);
        layers
            .find_map(|layer| self.sources.definition(layer).rotation)
            .map(Rotation::to_degrees)
            .unwrap_or_default()
    }
}

#[doc(hidden)]
impl Scene {
    /// The layers of `object`, outermost first. The first changes no other copy of a prefab, unless the object is part
    /// of a template, or was placed by a baker. The top of the scene has its file for a layer.
    pub fn layers_of(&self, object: Object) -> Vec<Layer> {
        let count = self.sites(object).count();
        let describe = |(layer, Site { origin, missing })| {
            let document = self.sources.document(origin.file);
            let is_override = missing.is_none() && layer + 1 < count;
            Layer {
                place: document.place(&self.path_of(origin.file), origin.node, Some(0)),
                revision: self.path_on_disk(origin.file).and(document.written_text()).map(revision_of),
                overrides: if is_override { self.overrides_in(object, layer, origin) } else { Vec::new() },
            }
        };
        self.sites(object).enumerate().map(describe).collect()
    }

    /// The object's pose and components, with its layers merged.
    pub fn values_of(&self, object: Object) -> Json {
        serde_json::to_value(self.merged(object)).expect("every key is text")
    }

    /// The name of each of the object's components.
    pub fn types_of(&self, object: Object) -> impl Iterator<Item = &'static str> {
        self.objects[object].components.iter().map(|own| self.registry().short_name(own.of_type))
    }

    /// Fails unless `name` is one of the scene's authoring types.
    pub fn check_type(&self, name: &str) -> Result<()> {
        self.type_named(name).map(drop)
    }

    /// The text of a JSON Schema whose properties are the scene's authoring types.
    pub fn types_schema(&self) -> String {
        let mut named = self.registry().names();
        named.retain(|&(name, of_type)| self.registry().short_name(of_type) == name);
        components_schema(self.registry(), &named)
    }

    /// The prefab that `object` is a copy of, as a path from the scene's folder.
    pub fn prefab_of(&self, object: Object) -> Option<String> {
        let file = self.sources.definition(self.objects[object].origin).prefab_file()?;
        Some(self.sources.files.relative_path(file).to_string())
    }

    /// Whether `object` is written in a prefab, rather than in the scene's own file.
    pub fn is_in_prefab(&self, object: Object) -> bool {
        self.objects[object].origin.file != FileId::SCENE
    }

    /// From the object's space to the world's.
    pub fn matrix_of(&self, object: Object) -> Mat4 {
        self.objects
            .lineage(object)
            .fold(Mat4::IDENTITY, |inner, above| self.objects[above].pose.to_matrix() * inner)
    }
}
