//! Lists of entities as JSON, for scripts.

use std::cell::RefCell;
use std::io::{self, Write};

use kiln_ecs_base::data::dynamic::{AsJson, JsonStyle};
use kiln_ecs_base::data::{Encoder, InMemoryTokens};
use kiln_ecs_base::diagnostic::json_text;
use kiln_ecs_base::entity::Entity;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::ser::Formatter;

use crate::component::{ComponentType, EntityGuid, Name};
use crate::storage::ComponentRef;
use crate::world::World;

/// Writes `{"entities":[{"name":…,"entity":…,"components":{"Type":value},"disabled":["Type"]}]}`, an entity a line.
///
/// A reference is its target's `entity`, a blob is its content, and an opaque value is `null`.
///
/// # Errors
/// If `out` fails.
///
/// ```
/// use kiln_ecs::{Name, World, inspect};
///
/// let mut world = World::new();
/// world.spawn(Name::new("Hero"));
/// let mut json = Vec::new();
/// inspect::write_json(&world, world.entities(), &mut json)?;
/// assert!(String::from_utf8_lossy(&json).contains(r#""name":"Hero""#));
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write_json(
    world: &World,
    entities: impl IntoIterator<Item = Entity>,
    mut out: impl Write,
) -> io::Result<()> {
    out.write_all(b"{\"entities\":[")?;
    for (at, entity) in entities.into_iter().enumerate() {
        out.write_all(if at == 0 { b"\n" } else { b",\n" })?;
        out.write_all(&line_of(world, entity)?)?;
    }
    out.write_all(b"\n]}\n")
}

fn line_of(world: &World, entity: Entity) -> io::Result<Vec<u8>> {
    // A user's type keeps the short name that it shares with a built-in one.
    let key_of = |ty: ComponentType| {
        let is_shadowed = world.components(entity).any(|other| other.ty().name() == ty.short_name());
        if is_shadowed { ty.name() } else { ty.short_name() }
    };
    let disabled =
        world.components(entity).map(|value| value.ty()).filter(|&ty| !world.is_type_enabled(entity, ty));
    let components = world.components(entity).map(|value| (key_of(value.ty()), Component(value)));

    let mut line = Vec::new();
    let mut out = serde_json::Serializer::with_formatter(&mut line, TerminalSafe);
    let mut object = out.serialize_map(None)?;
    object.serialize_entry("name", &world.get(entity).map(Name::as_str))?;
    object.serialize_entry("entity", &entity.to_string())?;
    object.serialize_entry("components", &Components(components.collect()))?;
    object.serialize_entry("disabled", &disabled.map(key_of).collect::<Vec<_>>())?;
    object.end()?;
    Ok(line)
}

struct Components<'w>(Vec<(&'static str, Component<'w>)>);

impl Serialize for Components<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

struct Component<'w>(ComponentRef<'w>);

impl Serialize for Component<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if let Some(EntityGuid(guid)) = self.0.downcast() {
            return out.collect_str(guid);
        }
        let Some(data) = self.0.ty().try_data() else { return out.serialize_none() };
        let mut bytes = Vec::new();
        let mut tokens = InMemoryTokens::default();
        self.0.encode(&mut Encoder::new(&mut bytes, &mut tokens));
        let tokens = RefCell::new(tokens);
        let value = AsJson::new(&data.schema, data.shape, &bytes, JsonStyle::Listing(&tokens));
        // A value that is too deep must not break off the listing half way.
        if data.can_pass_limits
            && let Err(error) = serde_json::to_writer(io::sink(), &value)
        {
            return out.serialize_str(&format!("unprintable: {error}"));
        }
        value.serialize(out)
    }
}

/// Also escapes the characters that JSON allows but that could drive a terminal.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        out.write_all(json_text(fragment).trim_matches('"').as_bytes())
    }
}
