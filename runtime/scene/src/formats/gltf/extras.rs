//! The custom properties of a node, mesh, material or scene, as an `id` and components.

use kiln_ecs_base::diagnostic::Diagnostic;

use crate::formats::json::Json;
use crate::formats::{near_miss, typed_ron};
use crate::import::{ComponentName, ImportedComponent, Spot};
use crate::syntax::{Entry, Kind, Mark, Value, parse, to_ron};
use crate::value::AuthoringTypes;

const SKEIN: &str = "BEVY_skein";

#[derive(Default)]
pub(super) struct Extras {
    pub(super) id: Option<String>,
    /// The components, each under the name that `AuthoringTypes::short_name` gives, so that aliases compare equal.
    pub(super) components: Vec<ImportedComponent>,
    pub(super) problems: Vec<Diagnostic>,
}

/// How a property holds its value.
#[derive(Clone, Copy, PartialEq)]
enum Notation {
    /// Text is RON, and anything else is JSON.
    Either,
    Json,
}

impl Extras {
    pub(super) fn of(owner: Json<'_>, types: &AuthoringTypes) -> Self {
        let mut extras = Self::default();
        let properties = owner.get("extras");
        for property in properties.into_iter().flat_map(Json::members) {
            match (property.key, &property.value.kind) {
                ("id", Kind::Text(id) | Kind::Number(id)) => extras.id = Some(id.to_string()),
                ("bevy_components" | "skein", _) => {}
                (name, _) => {
                    let component =
                        extras.component(name, property.value, Notation::Either, property.spot(), types);
                    extras.components.extend(component);
                }
            }
        }
        // These tools may write a component in two of their forms. The first counts.
        let lists = [
            properties.and_then(|properties| properties.get("skein")),
            owner.extension(SKEIN).and_then(|skein| skein.get("components")),
        ];
        for component in lists.into_iter().flatten().filter_map(|list| list.items().ok()).flatten() {
            extras.add_by_path(component.value, Notation::Json, &component.spot(), types);
        }
        if let Some(blenvy) = properties.and_then(|properties| properties.get("bevy_components")) {
            let spot = blenvy.spot();
            match blenvy.value.as_text().map(|text| parse(text, 0)) {
                Some(Ok(components)) => extras.add_by_path(&components, Notation::Either, &spot, types),
                Some(Err(fault)) => {
                    let message = format!("in `bevy_components`: {}", fault.diagnostic.message());
                    extras.problems.push(Diagnostic::error(message).at(spot.place()));
                }
                None => extras.add_by_path(blenvy.value, Notation::Either, &spot, types),
            }
        }
        extras
    }

    /// Adds the `components` whose types are missing here.
    pub(super) fn fill_from(&mut self, components: &[ImportedComponent]) {
        for component in components {
            if self.components.iter().all(|own| own.name != component.name) {
                self.components.push(component.clone());
            }
        }
    }

    /// Takes a map whose keys are paths such as `game::enemies::Shark`.
    fn add_by_path(
        &mut self,
        components: &Value<'_>,
        notation: Notation,
        spot: &Spot,
        types: &AuthoringTypes,
    ) {
        for Entry { key, value, .. } in components.entries().unwrap_or_default() {
            let name = key.rsplit("::").next().unwrap_or_default();
            let component = self.component(name, value, notation, spot.clone(), types);
            self.fill_from(component.as_slice());
        }
    }

    fn component(
        &mut self,
        name: &str,
        value: &Value<'_>,
        notation: Notation,
        spot: Spot,
        types: &AuthoringTypes,
    ) -> Option<ImportedComponent> {
        if !types.knows(name) {
            self.problems.extend(near_miss("property", name, &spot, types));
            return None;
        }
        let typed = value.as_text().filter(|_| notation == Notation::Either);
        // A name that two types share is kept, and reported with the object.
        let short = types.find(name, Mark::default()).map(|of_type| types.short_name(of_type));
        let name = short.ok().filter(|short| types.find(short, Mark::default()).is_ok()).unwrap_or(name);
        let text = typed.map_or_else(|| to_ron(value), typed_ron);
        Some(ImportedComponent::new(ComponentName::Written(name.to_owned()), text, spot))
    }
}
