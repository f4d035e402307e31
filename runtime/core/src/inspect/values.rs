//! Components and resources as text.

use std::fmt;

use kiln_ecs_base::data::Encoder;
use kiln_ecs_base::data::dynamic::{Notation, PrintTokens, print};
use kiln_ecs_base::diagnostic::json_text;
use kiln_ecs_base::entity::Entity;

use crate::component::{ComponentType, EntityGuid, Name};
use crate::packing::{Blobs, NULL_TOKEN, Packer};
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
    values.sort_by_key(|value| value.ty.short_name());
    values
}

/// The resources of a world, but for the thread-bound ones.
pub fn resources(world: &World) -> Vec<ValueInfo> {
    world.resources().map(|value| ValueInfo::of(world, value, true)).collect()
}

impl ValueInfo {
    fn of(world: &World, value: ComponentRef, is_enabled: bool) -> Self {
        let text = text_of(world, value, Notation::Readable).filter(|_| value.ty().size() > 0);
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

/// `None` for an opaque type.
pub(super) fn text_of(world: &World, value: ComponentRef, notation: Notation) -> Option<String> {
    if let Some(EntityGuid(guid)) = value.downcast() {
        return Some(format!("\"{guid}\""));
    }
    let data = value.ty().try_data()?;
    let mut bytes = Vec::new();
    let mut blobs = Blobs::default();
    value.encode(&mut Encoder::new(&mut bytes, &mut Packer { entity: Entity::to_bits, blobs: &mut blobs }));
    Some(print(&data.schema, data.shape, &bytes, notation, &References { world, blobs: &blobs, notation }))
}

#[derive(Clone, Copy)]
struct References<'a> {
    world: &'a World,
    blobs: &'a Blobs,
    notation: Notation,
}

impl PrintTokens for References<'_> {
    fn entity(&self, token: u64) -> String {
        let Some(entity) = Entity::from_bits(token).filter(|_| token != NULL_TOKEN) else {
            return "null".to_owned();
        };
        match (self.notation, self.world.get::<Name>(entity)) {
            (Notation::Json, _) => format!("\"{entity}\""),
            (Notation::Readable, Some(name)) => format!("Entity({entity} {})", json_text(name.as_str())),
            (Notation::Readable, None) => format!("Entity({entity})"),
        }
    }

    fn blob(&self, token: u64) -> String {
        let Some((schema, shape, bytes, inner)) = self.blobs.content(token) else { return "null".to_owned() };
        match self.notation {
            Notation::Json => {
                print(schema, shape, &bytes, self.notation, &References { blobs: &inner, ..*self })
            }
            Notation::Readable => format!("Blob({} bytes)", bytes.len()),
        }
    }
}
