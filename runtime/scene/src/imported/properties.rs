//! Custom properties, as text.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// The class, tags and properties of a map, level, layer or object that no component has taken.
///
/// A value is text as the editor writes it. A file is its path from the scene's folder, an object its `id`, and a list
/// or a class is JSON.
///
/// ```
/// use kiln_ecs::authoring::imported::{HasProperties, Properties};
/// use kiln_ecs::prelude::*;
///
/// #[derive(Component, Clone)]
/// struct Music(String);
///
/// #[baker]
/// fn bake_music(_: &HasProperties, baker: &mut Baker) {
///     let properties = baker.imported::<Properties>(baker.object());
///     if let Some(music) = properties.and_then(|properties| properties.get("music")) {
///         baker.add(baker.entity(TransformUsage::NONE), Music(music.to_owned()));
///     }
/// }
/// ```
#[derive(Clone, Default, PartialEq)]
pub struct Properties {
    pub(crate) class: Option<Arc<str>>,
    pub(crate) tags: Vec<String>,
    /// Later layers override earlier ones. Those of a class, tile or template are shared by all its objects.
    pub(crate) layers: Vec<Arc<PropertyTexts>>,
}

impl Properties {
    /// Its Tiled class.
    pub fn class(&self) -> Option<&str> {
        self.class.as_deref()
    }

    /// Its LDtk tags.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }

    /// The value of the property or field with this name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.layers.iter().rev().find_map(|layer| layer.values.get(name)).map(String::as_str)
    }

    /// Each name with its value, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.layers.iter().flat_map(|layer| &layer.values);
        BTreeMap::from_iter(all.map(|(name, value)| (&**name, &**value))).into_iter()
    }
}

impl fmt::Debug for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Properties");
        fields.field("class", &self.class).field("tags", &self.tags);
        fields.field("values", &BTreeMap::from_iter(self.iter())).finish()
    }
}

/// The properties that one thing sets.
pub(crate) struct PropertyTexts {
    values: BTreeMap<String, String>,
    /// Every object that shares them is compared after a save.
    fingerprint: u128,
}

impl PropertyTexts {
    #[cfg(any(feature = "tiled", feature = "ldtk"))]
    pub(crate) fn new(values: BTreeMap<String, String>) -> Self {
        Self { fingerprint: super::attachments::fingerprint(&values), values }
    }
}

impl PartialEq for PropertyTexts {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}
