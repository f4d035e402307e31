//! Asking for entities, and giving them components.

use std::mem::needs_drop;

use kiln_ecs_base::diagnostic::Diagnostic;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::component::{
    Buffer, BufferElement, ComponentType, DataComponent, EnableableComponent, EntityGuid, Resource,
};
use kiln_ecs_core::storage::{Bundle, ComponentValue, DataParts};
use kiln_ecs_scene::{FileId, Key, Object, ObjectRef, Pose, PrefabRef, cost};

use super::Baker;
use super::output::{Added, AddedList, AdditionalOutput, Identity, PlacedOutput, Placeholder};
use super::spending::{cost_of, cost_of_key};
use crate::baking::usage::TransformUsage;

#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name an object",
    note = "give an `Object`, an `Option<Object>`, an `&ObjectRef` or an `&Option<ObjectRef>`"
)]
/// The ways to name an object in [`Baker::entity_of`].
pub trait MaybeObject {
    fn object(self) -> Option<Object>;
}

impl MaybeObject for Object {
    fn object(self) -> Option<Object> {
        Some(self)
    }
}

impl MaybeObject for Option<Object> {
    fn object(self) -> Option<Object> {
        self
    }
}

impl MaybeObject for &ObjectRef {
    fn object(self) -> Option<Object> {
        self.target
    }
}

impl MaybeObject for &Option<ObjectRef> {
    fn object(self) -> Option<Object> {
        self.as_ref()?.target
    }
}

/// What [`Baker::add`] takes: a component or a bundle, with nothing opaque in it.
#[diagnostic::on_unimplemented(
    message = "a baker cannot add `{Self}` to an entity",
    label = "not a component that can be baked, or a bundle of them",
    note = "if it is a resource, write `baker.insert_resource(…)`",
    note = "if it is opaque or transient, bake plain data, and let a system add it in the running game",
    note = "any other type needs `#[derive(Component, Clone)]`; a `#[component(buffer)]` element goes in a `Buffer`"
)]
pub trait BakedBundle {
    #[doc(hidden)]
    fn each_value(self, visit: &mut dyn FnMut(ComponentValue));
}

#[diagnostic::do_not_recommend]
impl<B: Bundle<Parts: DataParts>> BakedBundle for B {
    fn each_value(self, visit: &mut dyn FnMut(ComponentValue)) {
        self.into_parts().each_value(visit);
    }
}

pub enum AsComponent {}
pub enum AsResource {}

/// What `#[authoring(bake)]` can bake as it is. `Kind` is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be baked as it is",
    label = "neither a component that can be baked, nor a resource",
    note = "derive `Component` or `Resource` for it, without `opaque`; or drop `bake`, and write a `#[baker]`"
)]
pub trait BakedAsItIs<Kind> {
    fn bake(self, baker: &mut Baker<'_>, entity: Entity);
}

#[diagnostic::do_not_recommend]
impl<B: BakedBundle> BakedAsItIs<AsComponent> for B {
    fn bake(self, baker: &mut Baker<'_>, entity: Entity) {
        baker.add(entity, self);
    }
}

#[diagnostic::do_not_recommend]
impl<R: Resource> BakedAsItIs<AsResource> for R {
    fn bake(self, baker: &mut Baker<'_>, _: Entity) {
        baker.insert_resource(self);
    }
}

/// Entities. An object's entity is in the output only if some baker asks for it.
impl Baker<'_> {
    /// The entity of the object that is being baked.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Authoring)] struct Tower;
    /// #[baker]
    /// fn bake_tower(_: &Tower, baker: &mut Baker) {
    ///     baker.entity(TransformUsage::RENDERABLE); // an object has an entity only if a baker asks for it
    /// }
    /// ```
    pub fn entity(&self, usage: TransformUsage) -> Entity {
        *self.output.borrow_mut().own_usage.get_or_insert_default() |= usage;
        (self.entities)(self.object)
    }

    /// The entity of another object, to store as a reference; null if there is no such object. The baker does not come
    /// to depend on that object's data.
    ///
    /// It takes an [`Object`], an `Option` of one, an `&ObjectRef` or an `&Option<ObjectRef>`.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] #[component(relation)] struct HeldBy(Entity);
    /// #[derive(Authoring)]
    /// struct Carried { by: ObjectRef }
    ///
    /// #[baker]
    /// fn bake_carried(carried: &Carried, baker: &mut Baker) {
    ///     let holder = baker.entity_of(&carried.by, TransformUsage::NONE);
    ///     baker.add(baker.entity(TransformUsage::NONE), HeldBy(holder));
    /// }
    /// ```
    pub fn entity_of(&self, object: impl MaybeObject, usage: TransformUsage) -> Entity {
        let objects = self.scene.objects();
        let Some(object) = object.object().filter(|&object| objects.is_alive(object)) else {
            return Entity::NULL;
        };
        if object == self.object {
            return self.entity(usage);
        }
        // A template is baked once for all its instances, so it cannot refer to the scene.
        if objects[object].root_file == FileId::SCENE && objects[self.object].root_file != FileId::SCENE {
            return Entity::NULL;
        }
        self.output.borrow_mut().requests.push((object, usage));
        let entity = (self.entities)(object);
        if entity.is_null() { Placeholder::Template(object).to_entity() } else { entity }
    }

    /// The root entity of the prefab's template, for the game to instantiate. A prefab is baked once, however many
    /// bakers ask.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Authoring)]
    /// struct Cannon { shell: PrefabRef }
    ///
    /// #[derive(Component, Clone)]
    /// struct Fires(Entity);
    ///
    /// #[baker]
    /// fn bake_cannon(cannon: &Cannon, baker: &mut Baker) {
    ///     baker.add(baker.entity(TransformUsage::RENDERABLE), Fires(baker.template(&cannon.shell)));
    /// }
    /// ```
    ///
    /// The template has the `Prefab` tag, and its root is always `DYNAMIC`. It is removed when no baker asks for it any
    /// more.
    pub fn template(&self, prefab: &PrefabRef) -> Entity {
        self.entity_of(self.prefab_root(prefab), TransformUsage::NONE)
    }

    /// An extra entity, which acts as a child of the object's entity, at the same position.
    ///
    /// From bake to bake, the entity is identified by how many this baker made before it. If entities can appear or
    /// disappear in the middle of that sequence, use [`keyed_entity`](Self::keyed_entity).
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Authoring)]
    /// struct Rack { slots: u32 }
    ///
    /// #[derive(Component, Clone)]
    /// struct Slot(u32);
    ///
    /// #[baker]
    /// fn bake_rack(rack: &Rack, baker: &mut Baker) {
    ///     for number in 0..rack.slots {
    ///         baker.add(baker.additional_entity(TransformUsage::NONE), Slot(number));
    ///     }
    /// }
    /// ```
    ///
    /// An additional entity shares its object's section, and its `Disabled`, `Static` and `Prefab` tags. When the baker
    /// runs again and makes the entity exactly as before, the entity is left untouched, unless it holds a baking type
    /// or refers to another additional entity.
    pub fn additional_entity(&self, usage: TransformUsage) -> Entity {
        let ordinal = self.output.borrow().unkeyed;
        self.output.borrow_mut().unkeyed += 1;
        self.make_entity(Identity::Ordinal(ordinal), usage)
    }

    /// An [additional entity](Self::additional_entity) that is identified by `key` from bake to bake, so that it keeps
    /// its state in the game when other entities are added or removed.
    ///
    /// A key is text, a number, a vector, an authoring type or a tuple of those. Using a key twice fails the pass.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Authoring)]
    /// struct Minefield { mines: Vec<(i32, i32)> }
    ///
    /// #[derive(Component, Clone)]
    /// struct Mine { x: i32, y: i32 }
    ///
    /// #[baker]
    /// fn bake_minefield(field: &Minefield, baker: &mut Baker) {
    ///     for &(x, y) in &field.mines {
    ///         baker.add(baker.keyed_entity((x, y), TransformUsage::NONE), Mine { x, y });
    ///     }
    /// }
    /// ```
    pub fn keyed_entity(&self, key: impl Key, usage: TransformUsage) -> Entity {
        self.make_entity(Identity::Key(key.into_text()), usage)
    }

    fn make_entity(&self, identity: Identity, usage: TransformUsage) -> Entity {
        let key = if let Identity::Key(key) = &identity { key.as_str() } else { "" };
        if !self.spend(cost::ENTITY.max(cost_of_key(key))) {
            return Entity::NULL;
        }
        let additional = &mut self.output.borrow_mut().additional;
        additional.push(AdditionalOutput { identity, usage, components: AddedList::new() });
        Placeholder::Additional(additional.len() - 1).to_entity()
    }

    /// Places a copy of the prefab under the object that is being baked. `pose` replaces the pose of the prefab's root.
    ///
    /// The copy consists of ordinary objects, whose bakers run and can look up their ancestors. Look-ups of children
    /// and descendants do not find the copy. `key` identifies it from bake to bake, as for a [keyed
    /// entity](Self::keyed_entity).
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    ///
    /// #[derive(Authoring)]
    /// struct Avenue { tree: PrefabRef, trees: u32 }
    ///
    /// #[baker]
    /// fn bake_avenue(avenue: &Avenue, baker: &mut Baker) {
    ///     for number in 0..avenue.trees {
    ///         baker.place(number, &avenue.tree, Pose { position: Vec3::Z * number as f32, ..Pose::IDENTITY });
    ///     }
    /// }
    /// ```
    ///
    /// The copy comes after the object's children, and saving the prefab patches it. No field outside the copy can
    /// refer to its objects. Placing a prefab inside a copy of itself is an error.
    pub fn place(&self, key: impl Key, prefab: &PrefabRef, pose: Pose) {
        let key = key.into_text();
        let copy = prefab.target.map_or(cost::OBJECT, |prefab| self.scene.cost_of_copy(prefab));
        if !self.spend(copy.max(cost_of_key(&key))) {
            return;
        }
        let mut output = self.output.borrow_mut();
        let path = prefab.as_str();
        let problem = match prefab.target {
            Some(prefab) if pose.to_matrix().is_finite() => {
                return output.placed.push(PlacedOutput { key, prefab, pose });
            }
            Some(_) => Diagnostic::error(format!(
                "a baker places `{path}` with the key {key} at a pose that is not finite"
            )),
            None => Diagnostic::error(format!("the prefab `{path}` is not named by the scene"))
                .with_help("a baker places the prefabs that `PrefabRef` fields name"),
        };
        output.problems.push(problem);
    }
}

/// Components. A baker writes only to its object's entity and to the additional entities that it made; anything
/// else fails the pass.
impl Baker<'_> {
    /// Adds a component, or a bundle of them. Adding a type to an entity twice, from this baker or from another, fails
    /// the pass.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] struct Health(u32);
    /// # #[derive(Component, Clone)] struct Enemy;
    /// # #[derive(Authoring)] struct Tower;
    /// #[baker]
    /// fn bake_tower(_: &Tower, baker: &mut Baker) {
    ///     baker.add(baker.entity(TransformUsage::RENDERABLE), (Enemy, Health(100)));
    /// }
    /// ```
    pub fn add<B: BakedBundle>(&mut self, entity: Entity, bundle: B) {
        bundle.each_value(&mut |value| {
            // A small component is part of what its object or entity was charged.
            let is_small = !needs_drop::<B>() && size_of::<B>() as u64 <= cost::COMPONENT;
            if is_small || self.spend(cost_of(&value)) {
                self.add_value(entity, value);
            }
        });
    }

    /// Gives the game a resource for as long as this object is loaded. It is patched and caught up as a component is.
    /// Two objects of one scene cannot give the same resource.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Authoring)]
    /// struct Planet { mass: f32 }
    ///
    /// #[derive(Resource, Clone)]
    /// struct Gravity(f32);
    ///
    /// #[baker]
    /// fn bake_planet(planet: &Planet, baker: &mut Baker) {
    ///     baker.insert_resource(Gravity(9.8 * planet.mass));
    /// }
    /// ```
    pub fn insert_resource<R: Resource>(&mut self, resource: R) {
        let resource = ComponentValue::resource(resource);
        let ty = resource.ty();
        match resource.as_ref().across() {
            Ok(carrier) if !ty.is_transient() => self.add_value(self.entity(TransformUsage::NONE), carrier),
            _ => self.output.get_mut().problems.push(
                Diagnostic::error(format!("the resource `{ty}` cannot be baked, since it cannot be stored"))
                    .with_help(
                        "bake plain data, and let a system make an opaque or transient resource from it",
                    ),
            ),
        }
    }

    #[doc(hidden)]
    pub fn add_as_it_is<T: BakedAsItIs<Kind>, Kind>(&mut self, entity: Entity, value: T) {
        value.bake(self, entity);
    }

    fn add_value(&mut self, entity: Entity, value: ComponentValue) {
        let ty = value.ty();
        let problem = match self.components_of(entity, ty) {
            None => return,
            Some(_) if ty.is::<EntityGuid>() => Diagnostic::error("a baker cannot choose an entity's guid"),
            Some(added) if added.iter().any(|added| added.value.ty() == ty) => {
                Diagnostic::error(format!("`{ty}` is added twice by one baker"))
                    .with_help("use `baker.set` to replace it")
            }
            Some(added) => {
                return added.push(Added { value, is_enabled: true });
            }
        };
        self.output.get_mut().problems.push(problem);
    }

    /// Replaces a component that this baker added.
    pub fn set<T: DataComponent>(&mut self, entity: Entity, component: T) {
        let value = ComponentValue::new(component);
        let Some(old_cost) = self.added::<T>(entity).map(|added| cost_of(&added.value)) else { return };
        if self.spend(cost_of(&value).saturating_sub(old_cost))
            && let Some(added) = self.added::<T>(entity)
        {
            added.value = value;
        }
    }

    /// Enables or disables a component that this baker added.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] #[component(enableable)] struct Stunned;
    /// # #[derive(Authoring)] struct Tower;
    /// #[baker]
    /// fn bake_tower(_: &Tower, baker: &mut Baker) {
    ///     let tower = baker.entity(TransformUsage::RENDERABLE);
    ///     baker.add(tower, Stunned);
    ///     baker.set_enabled::<Stunned>(tower, false);
    /// }
    /// ```
    pub fn set_enabled<T: DataComponent + EnableableComponent>(&mut self, entity: Entity, enabled: bool) {
        if let Some(added) = self.added::<T>(entity) {
            added.is_enabled = enabled;
        }
    }

    /// Appends to a buffer that this baker added.
    pub fn append<T: BufferElement>(&mut self, entity: Entity, element: T) {
        if !self.spend(size_of::<T>() as u64 * cost::VALUE_BYTE) {
            return;
        }
        let added = self.added::<Buffer<T>>(entity);
        if let Some(buffer) = added.and_then(|added| added.value.as_any_mut().downcast_mut::<Buffer<T>>()) {
            buffer.push(element);
        }
    }

    fn added<T: DataComponent>(&mut self, entity: Entity) -> Option<&mut Added> {
        let ty = ComponentType::of::<T>();
        let Some(at) = self.components_of(entity, ty)?.iter().position(|added| added.value.ty() == ty) else {
            let problem = Diagnostic::error(format!("a baker changes `{ty}`, which it has not added"));
            self.output
                .get_mut()
                .problems
                .push(problem.with_help("a baker owns only what it adds with `baker.add`"));
            return None;
        };
        self.components_of(entity, ty)?.get_mut(at)
    }

    fn components_of(&mut self, entity: Entity, ty: ComponentType) -> Option<&mut AddedList> {
        let output = self.output.get_mut();
        match Placeholder::of(entity) {
            None if entity == (self.entities)(self.object) => Some(&mut output.components),
            Some(Placeholder::Additional(index)) if index < output.additional.len() => {
                Some(&mut output.additional[index].components)
            }
            _ if self.scene.budget().is_exhausted() && output.has_failed() => None,
            _ => {
                let problem =
                    Diagnostic::error(format!("a baker writes `{ty}` to an entity that is not its own"));
                output.problems.push(problem.with_help(
                    "write to `baker.entity(…)` or `baker.additional_entity(…)`, or use a baking system",
                ));
                None
            }
        }
    }
}
