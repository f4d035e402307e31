//! A node's custom properties as its `id` and components.

use super::json::Json;
use crate::authoring::document::Written;
use crate::authoring::syntax::{Entry, Fault, Kind, Mark, Value, parse, shortened, to_ron};
use crate::authoring::value::AuthoringTypes;
use crate::diagnostic::Diagnostic;

pub(super) struct Extras<'r> {
    registry: &'r AuthoringTypes,
    pub(super) id: Option<String>,
    pub(super) components: Vec<Written>,
    pub(super) problems: Vec<Diagnostic>,
}

/// How a property holds its value.
#[derive(Clone, Copy, PartialEq)]
enum ExtrasNotation {
    /// Text is RON, and anything else is JSON.
    Either,
    Json,
}

impl<'r> Extras<'r> {
    pub(super) fn of(node: Json<'_>, registry: &'r AuthoringTypes) -> Self {
        let mut extras = Self { registry, id: None, components: Vec::new(), problems: Vec::new() };
        let properties = node.get("extras").map(Json::entries).unwrap_or_default();
        for Entry { key, value, .. } in properties {
            match (&**key, &value.kind) {
                ("id", Kind::Text(id) | Kind::Number(id)) => extras.id = Some(id.to_string()),
                ("bevy_components" | "skein", _) => {}
                _ if extras.has(key) => {
                    extras.problems.push(*Fault::repeated(Mark::default(), key).diagnostic)
                }
                _ => extras.add(key, value, ExtrasNotation::Either),
            }
        }
        // These tools may write a component in two of their forms. The first counts.
        let lists = [
            node.get("extras").and_then(|extras| extras.get("skein")),
            node.extension("BEVY_skein").and_then(|skein| skein.get("components")),
        ];
        for component in lists.into_iter().flatten().flat_map(|list| list.value.items().unwrap_or_default()) {
            extras.add_by_path(component, ExtrasNotation::Json);
        }
        if let Some(blenvy) = node.get("extras").and_then(|extras| extras.get("bevy_components")) {
            match blenvy.value.as_text().map(|text| parse(text, 0)) {
                Some(Ok(components)) => extras.add_by_path(&components, ExtrasNotation::Either),
                Some(Err(fault)) => extras
                    .problems
                    .push(Diagnostic::error(format!("in `bevy_components`: {}", fault.diagnostic.message()))),
                None => extras.add_by_path(blenvy.value, ExtrasNotation::Either),
            }
        }
        extras
    }

    fn has(&self, name: &str) -> bool {
        self.registry.knows(name)
            && self
                .registry
                .find(name, Mark::default())
                .is_ok_and(|found| self.components.iter().any(|written| written.of_type == found))
    }

    /// Takes a map whose keys are paths such as `game::enemies::Shark`.
    fn add_by_path(&mut self, components: &Value<'_>, notation: ExtrasNotation) {
        for Entry { key, value, .. } in components.entries().unwrap_or_default() {
            let name = key.rsplit("::").next().unwrap_or_default();
            if !self.has(name) {
                self.add(name, value, notation);
            }
        }
    }

    fn add(&mut self, name: &str, value: &Value<'_>, notation: ExtrasNotation) {
        if !self.registry.knows(name) {
            let warn = |known| {
                let passed_over =
                    Diagnostic::warning(format!("the property `{}` is passed over", shortened(name)));
                passed_over.with_help(format!("did you mean the component `{known}`?"))
            };
            return self.problems.extend(self.registry.nearest(name).map(warn));
        }
        let text = match value.as_text().map(str::trim).filter(|_| notation == ExtrasNotation::Either) {
            Some("") => "()".to_owned(),
            // Broken RON is kept as it is, for the error to say what is wrong with it.
            Some(ron) if ron.contains(['(', '{', '[']) || parse(ron, 0).is_ok() => ron.to_owned(),
            _ => to_ron(value),
        };
        match self.registry.find(name, Mark::default()) {
            Ok(of_type) => self.components.push(Written { of_type, text: text.into(), offset: None }),
            Err(fault) => self.problems.push(*fault.diagnostic),
        }
    }
}
