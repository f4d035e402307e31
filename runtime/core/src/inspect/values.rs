//! Components and resources as text.

use std::fmt;
use std::io::{self, Write};

use kiln_ecs_base::data::dynamic::{PrintTokens, print};
use kiln_ecs_base::data::{Encoder, InMemoryTokens};
use kiln_ecs_base::diagnostic::json_text;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::sorting::StableSort;

use crate::component::{ComponentType, EntityGuid, Name};
use crate::storage::ComponentRef;
use crate::world::World;

/// A component or resource, for people to read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValueInfo {
    /// Its type.
    pub ty: ComponentType,
    /// False for a component that has been disabled.
    pub is_enabled: bool,
    /// Its value on one line, with long lists cut short. A tag or an opaque type has none.
    pub value: Option<String>,
}

/// The components of an entity, by short name. A dead entity has none.
pub fn components(world: &World, entity: Entity) -> Vec<ValueInfo> {
    let describe =
        |value: ComponentRef| ValueInfo::of(world, value, world.is_type_enabled(entity, value.ty()));
    let mut values: Vec<_> = world.components(entity).map(describe).collect();
    values.stable_sort_by_key(|value| value.ty.short_name());
    values
}

/// The resources of a world, except thread-bound ones.
pub fn resources(world: &World) -> Vec<ValueInfo> {
    world.resources().map(|value| ValueInfo::of(world, value, true)).collect()
}

impl ValueInfo {
    fn of(world: &World, value: ComponentRef, is_enabled: bool) -> Self {
        let text = text_of(world, value).filter(|_| value.ty().size() > 0);
        Self { ty: value.ty(), is_enabled, value: text }
    }
}

impl fmt::Display for ValueInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.ty, if self.is_enabled { "" } else { " (disabled)" })?;
        self.value.iter().try_for_each(|value| write!(f, ": {value}"))
    }
}

impl fmt::Debug for ComponentRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ComponentRef").field("ty", &self.ty()).finish_non_exhaustive()
    }
}

/// Writes each entity, with a line for each of its components.
///
/// # Errors
/// If `out` fails.
pub fn write_text(
    world: &World,
    entities: impl IntoIterator<Item = Entity>,
    mut out: impl Write,
) -> io::Result<()> {
    for entity in entities {
        let name = world.get::<Name>(entity).map(|name| json_text(name.as_str()));
        writeln!(out, "{entity} {}", name.as_deref().unwrap_or("(no name)"))?;
        let mut listed = components(world, entity).into_iter().filter(|component| !component.ty.is::<Name>());
        listed.try_for_each(|component| writeln!(out, "  {component}"))?;
    }
    Ok(())
}

/// `None` for an opaque type.
fn text_of(world: &World, value: ComponentRef) -> Option<String> {
    if let Some(EntityGuid(guid)) = value.downcast() {
        return Some(format!("\"{guid}\""));
    }
    let data = value.ty().try_data()?;
    let mut bytes = Vec::new();
    let mut tokens = InMemoryTokens::default();
    value.encode(&mut Encoder::new(&mut bytes, &mut tokens));
    Some(print(&data.schema, data.shape, &bytes, &References { world, tokens }))
}

struct References<'a> {
    world: &'a World,
    tokens: InMemoryTokens,
}

impl PrintTokens for References<'_> {
    fn entity(&self, token: u64) -> String {
        let Some(entity) = Entity::from_bits(token).filter(|entity| !entity.is_null()) else {
            return "null".to_owned();
        };
        match self.world.get::<Name>(entity) {
            Some(name) => format!("Entity({entity} {})", json_text(name.as_str())),
            None => format!("Entity({entity})"),
        }
    }

    fn blob(&self, token: u64) -> String {
        let Ok(blob) = self.tokens.blob_of(token) else { return "null".to_owned() };
        let mut bytes = Vec::new();
        blob.encode_content(&mut Encoder::new(&mut bytes, &mut InMemoryTokens::default()));
        format!("Blob({} bytes)", bytes.len())
    }
}
