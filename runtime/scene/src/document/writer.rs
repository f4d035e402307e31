//! A document back to RON.

use std::fmt::Write;

use super::reader::{RESOURCES_ID, VERSION};
use super::tree::{Document, NodeId};
use crate::files::Files;
use crate::syntax::{Value, to_ron};
use crate::value::{Authoring, AuthoringIndex, AuthoringTypes};

impl Document {
    pub(crate) fn to_ron(&self, files: &Files, types: &AuthoringTypes) -> String {
        let mut ron = format!("(\n    version: {VERSION},\n");
        let mut objects = self.node(NodeId::TOP).children().to_vec();
        for node in objects.extract_if(.., |&mut node| self.holds_resources(node)) {
            ron += "    resources: {\n";
            for written in &self.node(node).definition.components {
                let _ = writeln!(
                    ron,
                    "        {:?}: {},",
                    types.short_name(written.of_type()),
                    self.text_of(node, written)
                );
            }
            ron += "    },\n";
        }
        ron += "    objects: [\n";
        self.write_nodes(&mut ron, &objects, 2, files, types);
        ron + "    ],\n)\n"
    }

    /// Whether the node stands for the file's `resources`, and not for an object of its list.
    fn holds_resources(&self, node: NodeId) -> bool {
        self.node(node).definition.extra.id.as_deref() == Some(RESOURCES_ID)
    }

    /// The top-level objects as the text lists them, which is without the one for its `resources`.
    pub(super) fn listed_objects(&self) -> &[NodeId] {
        match self.node(NodeId::TOP).children() {
            [listed @ .., last] if self.holds_resources(*last) => listed,
            all => all,
        }
    }

    fn write_nodes(
        &self,
        ron: &mut String,
        nodes: &[NodeId],
        depth: usize,
        files: &Files,
        types: &AuthoringTypes,
    ) {
        let indent = "    ".repeat(depth);
        for &child in nodes {
            let node = self.node(child);
            let definition = &node.definition;
            let _ = match &definition.extra.as_override {
                Some(entry) => writeln!(ron, "{indent}{:?}: (", entry.target),
                None => writeln!(ron, "{indent}("),
            };
            let text = |text: &str| Value::text(text.to_owned());
            let names =
                |list: &[AuthoringIndex]| Value::list(list.iter().map(|&ty| text(types.short_name(ty))));
            let keys = [
                ("removed", definition.is_removed().then(|| true.encode())),
                ("name", definition.name.as_deref().map(text)),
                ("id", definition.extra.id.as_deref().map(text)),
                ("prefab", definition.prefab_file().map(|file| text(&files.relative_path(file)))),
                ("position", definition.position.map(|position| position.encode())),
                ("rotation", definition.rotation.map(|rotation| rotation.to_degrees().encode())),
                ("scale", definition.scale.map(|scale| scale.encode())),
                ("active", definition.active.map(|active| active.encode())),
                ("static", definition.is_static.map(|is_static| is_static.encode())),
                ("without", (!definition.extra.without.is_empty()).then(|| names(&definition.extra.without))),
                ("disabled", definition.extra.disabled.as_deref().map(names)),
            ];
            for (key, value) in keys.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))) {
                let _ = writeln!(ron, "{indent}    {key}: {},", to_ron(value));
            }
            if !definition.components.is_empty() {
                let _ = writeln!(ron, "{indent}    components: {{");
                for written in &definition.components {
                    let name = types.short_name(written.of_type());
                    let _ = writeln!(ron, "{indent}        {name:?}: {},", self.text_of(child, written));
                }
                let _ = writeln!(ron, "{indent}    }},");
            }
            if !node.overrides().is_empty() {
                let _ = writeln!(ron, "{indent}    overrides: {{");
                self.write_nodes(ron, node.overrides(), depth + 2, files, types);
                let _ = writeln!(ron, "{indent}    }},");
            }
            if !node.children().is_empty() {
                let _ = writeln!(ron, "{indent}    children: [");
                self.write_nodes(ron, node.children(), depth + 2, files, types);
                let _ = writeln!(ron, "{indent}    ],");
            }
            let _ = writeln!(ron, "{indent}),");
        }
    }
}
