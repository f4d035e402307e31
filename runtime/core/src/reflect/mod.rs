//! Reading and writing components and resources by name, as JSON.
//!
//! A *path* is a JSON pointer into a value, such as `/stats/speed` or `/2`. The empty one means all of it, and one that
//! ends in `/-` adds to a list.
//!
//! ```
//! use kiln_ecs::prelude::*;
//! use kiln_ecs::reflect::{self, json};
//!
//! #[derive(Component, Clone)]
//! struct Health { now: u8, most: u8 }
//!
//! let mut world = World::new();
//! let hero = world.spawn(Health { now: 7, most: 10 });
//! reflect::set(&mut world, hero, "Health", "/now", json!(9))?;
//! assert_eq!(reflect::get(&world, hero, "Health")?, json!({ "now": 9, "most": 10 }));
//! assert!(reflect::set(&mut world, hero, "Health", "/now", json!(300)).is_err());
//! # Ok::<(), kiln_ecs::Error>(())
//! ```
//!
//! | Rust | JSON |
//! |---|---|
//! | a number | a number; text for `"NaN"`, `"inf"`, `"-inf"` and whole numbers past 2⁵³ |
//! | a struct with named fields, or none | an object |
//! | a struct with one unnamed field | that field |
//! | a tuple, vector, matrix (by column), list or set | an array |
//! | a map | an array of `[key, value]` |
//! | an enum | `"Variant"`, or `{"Variant": fields}` |
//! | an option | `null` or the value, which is `[value]` if it could be `null` itself |
//! | an entity | `"12v1"`, or `"null"` |
//! | a blob | `"blob:…"`, which stands for content that the value holds already |

mod from_json;
mod packed;
#[doc(hidden)]
pub mod pointer;

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::selection::is_built_in;
#[doc(hidden)]
pub use packed::{Packed, parse_entity, to_json};
pub use serde_json::{Value, json};

use crate::component::{ComponentType, Parent};
use crate::storage::{ComponentRef, ComponentValue, dead_entity, missing_component};
use crate::system::Time;
use crate::world::{World, missing_resource};

/// The value of an entity's component.
///
/// # Errors
/// If no type has the name, or the entity lacks it.
pub fn get(world: &World, entity: Entity, component: &str) -> Result<Value> {
    Ok(Packed::of(component_of(world, entity, component)?)?.to_json())
}

/// Replaces the part of an entity's component that `path` leads to. Observers and filters see it as
/// [`World::add`]. The value is built anew, so fields that have `#[data(skip)]` become their defaults.
///
/// # Errors
/// If the entity lacks the component, the value does not fit it, or it is one that Kiln keeps for itself. Nothing
/// changes then.
pub fn set(world: &mut World, entity: Entity, component: &str, path: &str, value: Value) -> Result<()> {
    edit(world, entity, component, |whole| pointer::put(whole, path, value))
}

/// Gives an entity a component, or replaces the one that it has.
///
/// # Errors
/// As [`set`].
pub fn add(world: &mut World, entity: Entity, component: &str, value: Value) -> Result<()> {
    let ty = find_component(world, component)?;
    let value = match world.get_value(entity, ty) {
        Some(old) => Packed::of(old)?.read(&value, world)?,
        None => Packed::empty(ty)?.read(&value, world)?,
    };
    store(world, entity, value)
}

/// Takes a component away, if the entity has it.
///
/// # Errors
/// If no type has the name, or it is one that Kiln keeps for itself.
pub fn remove(world: &mut World, entity: Entity, component: &str) -> Result<()> {
    let ty = writable(find_component(world, component)?)?;
    world.remove_type(entity, ty);
    Ok(())
}

/// Enables or disables a component.
///
/// # Errors
/// If the entity lacks it, or it is not enableable.
pub fn set_enabled(world: &mut World, entity: Entity, component: &str, is_enabled: bool) -> Result<()> {
    let ty = component_of(world, entity, component)?.ty();
    world.set_type_enabled(entity, ty, is_enabled)
}

/// The value of a resource.
///
/// # Errors
/// If the world lacks it.
pub fn get_resource(world: &World, resource: &str) -> Result<Value> {
    Ok(Packed::of(resource_of(world, resource)?)?.to_json())
}

/// Replaces the part of a resource that `path` leads to.
///
/// # Errors
/// As [`set`].
pub fn set_resource(world: &mut World, resource: &str, path: &str, value: Value) -> Result<()> {
    edit_resource(world, resource, |whole| pointer::put(whole, path, value))
}

/// Turns a component into JSON, lets `change` edit it, and stores the result.
#[doc(hidden)]
pub fn edit(
    world: &mut World,
    entity: Entity,
    component: &str,
    change: impl FnOnce(&mut Value) -> Result<()>,
) -> Result<()> {
    let value = edited(world, component_of(world, entity, component)?, change)?;
    store(world, entity, value)
}

/// As [`edit`], for a resource.
#[doc(hidden)]
pub fn edit_resource(
    world: &mut World,
    resource: &str,
    change: impl FnOnce(&mut Value) -> Result<()>,
) -> Result<()> {
    let value = edited(world, resource_of(world, resource)?, change)?;
    writable(value.ty())?;
    value.as_ref().downcast().map_or(Ok(()), Time::check)?;
    world.resources.insert(value);
    Ok(())
}

fn edited(
    world: &World,
    old: ComponentRef,
    change: impl FnOnce(&mut Value) -> Result<()>,
) -> Result<ComponentValue> {
    let old = Packed::of(old)?;
    let mut json = old.to_json();
    change(&mut json)?;
    old.read(&json, world)
}

fn store(world: &mut World, entity: Entity, value: ComponentValue) -> Result<()> {
    writable(value.ty())?;
    match value.as_ref().downcast() {
        Some(&Parent(parent)) => world.set_parent(entity, Some(parent)),
        None => world.add_value(entity, value),
    }
}

/// Whether a type is the user's, or one of Kiln's that is no part of its own bookkeeping.
#[doc(hidden)]
pub fn is_writable(ty: ComponentType) -> bool {
    const WRITABLE_BUILT_INS: &[&str] = &[
        "Disabled",
        "Interpolated",
        "LocalToWorld",
        "LocalTransform",
        "Name",
        "Parent",
        "PostTransformMatrix",
        "Static",
        "Time",
    ];
    !is_built_in(ty.module()) || WRITABLE_BUILT_INS.contains(&ty.short_name())
}

fn writable(ty: ComponentType) -> Result<ComponentType> {
    if is_writable(ty) {
        return Ok(ty);
    }
    let error = Error::new(ErrorKind::InvalidOperation, format!("Kiln keeps `{ty}` itself"));
    Err(error.with_help("change what it follows from"))
}

/// The component type called `name`. Generic and opaque types are not registered, so they are found only if an entity
/// has them.
#[doc(hidden)]
pub fn find_component(world: &World, name: &str) -> Result<ComponentType> {
    world.registry().find_component(name).or_else(|unknown| {
        let mut in_use = world.store.occupied_types();
        in_use.find(|ty| ty.name() == name).ok_or_else(|| {
            let types = world.registry().types().iter().filter(|ty| !ty.is_resource());
            if unknown.kind() == ErrorKind::Setup {
                unknown
            } else {
                unknown_type("component", name, types.copied())
            }
        })
    })
}

fn unknown_type(kind: &str, name: &str, known: impl Iterator<Item = ComponentType>) -> Error {
    let error = Error::new(ErrorKind::InvalidOperation, format!("unknown {kind} `{name}`"));
    match kiln_ecs_base::diagnostic::nearest(name, known.map(ComponentType::short_name)) {
        Some(near) => error.with_help(format!("did you mean `{near}`?")),
        None => error,
    }
}

fn component_of<'w>(world: &'w World, entity: Entity, name: &str) -> Result<ComponentRef<'w>> {
    if !world.contains(entity) {
        return Err(dead_entity(entity));
    }
    if let Some(value) = world.components(entity).find(|value| value.ty().name() == name) {
        return Ok(value);
    }
    let ty = find_component(world, name)?;
    world.get_value(entity, ty).ok_or_else(|| missing_component(&world.store, entity, ty))
}

fn resource_of<'w>(world: &'w World, name: &str) -> Result<ComponentRef<'w>> {
    if let Some(value) = world.resources().find(|value| value.ty().name() == name) {
        return Ok(value);
    }
    let present = world.resources().map(|value| value.ty());
    let ty = world.registry().find_resource(name).map_err(|_| unknown_type("resource", name, present))?;
    world.resources().find(|value| value.ty() == ty).ok_or_else(|| missing_resource(ty))
}
