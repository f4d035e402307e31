//! Edits to the objects of a scene's own file, as a level editor makes them.

use std::any::{TypeId, type_name};

use glam::Vec3;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::guid::Guid;

use super::Scene;
use crate::document::{ComponentText, Definition, Document, NodeId};
use crate::handles::FileId;
use crate::limits::{MAX_DEPTH, too_deep};
use crate::objects::ExpandedObject;
use crate::pose::{Pose, Rotation};
use crate::syntax::{Mark, parse, to_ron};
use crate::value::{Authoring, AuthoringIndex};

/// An object that is written in a [`Scene`]'s own file, or an [override](Scene::add_override) of one inside a prefab.
///
/// It lasts through edits until the object is removed. After the file is read again, look the object up anew.
///
/// ```
/// use kiln_ecs::Selection;
/// use kiln_ecs::authoring::Scene;
///
/// let mut scene = Scene::from_text("level.ron", r#"(objects: [(name: "House")])"#, &Selection::all());
/// let door = scene.add_object(None, Some("Door"))?;
/// scene.move_object(door, scene.find("House"), 0)?;
/// assert_eq!(scene.find("House/Door"), Some(door));
///
/// scene.remove_object(door)?;
/// assert!(scene.set_name(door, Some("Gate")).is_err());
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SceneObject {
    node: NodeId,
    generation: u32,
}

fn invalid_edit(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message)
}

fn finite(vector: Vec3) -> Result<Vec3> {
    if vector.is_finite() { Ok(vector) } else { Err(invalid_edit(format!("{vector} is not finite"))) }
}

/// Reading the objects.
impl Scene {
    fn document(&self) -> &Document {
        &self.sources.scene.document
    }

    fn handle(&self, node: NodeId) -> SceneObject {
        SceneObject { node, generation: self.document().node(node).generation }
    }

    fn node(&self, object: SceneObject) -> Result<NodeId> {
        let node = self.document().get(object.node).filter(|node| node.generation == object.generation);
        node.map(|_| object.node).ok_or_else(|| invalid_edit("the object is no longer in the scene"))
    }

    fn node_or_top(&self, object: Option<SceneObject>) -> Result<NodeId> {
        object.map_or(Ok(NodeId::TOP), |object| self.node(object))
    }

    fn definition(&self, object: SceneObject) -> Option<&Definition> {
        Some(&self.document().node(self.node(object).ok()?).definition)
    }

    /// The object with this `id`, or else the first with this path of names.
    pub fn find(&self, id_or_path: &str) -> Option<SceneObject> {
        let document = self.document();
        let child_named = |parent, name| document.child_named(parent, name);
        let by_path = || id_or_path.split('/').try_fold(NodeId::TOP, child_named);
        Some(self.handle(document.with_id(id_or_path).or_else(by_path)?))
    }

    /// The children of `parent` that the file lists, or with `None` its top-level objects.
    pub fn children(&self, parent: Option<SceneObject>) -> impl ExactSizeIterator<Item = SceneObject> {
        let children =
            self.node_or_top(parent).map_or(&[][..], |parent| self.document().node(parent).children());
        children.iter().map(|&child| self.handle(child))
    }

    /// The object above this one.
    pub fn parent(&self, object: SceneObject) -> Option<SceneObject> {
        self.document().lineage(self.node(object).ok()?).nth(1).map(|parent| self.handle(parent))
    }

    /// The `name` that the file gives the object.
    pub fn name(&self, object: SceneObject) -> Option<&str> {
        self.definition(object)?.name.as_deref()
    }

    /// The `id` that the file gives the object.
    pub fn id(&self, object: SceneObject) -> Option<&str> {
        self.definition(object)?.extra.id.as_deref()
    }

    /// The `position` that the file gives the object. [`pose`](Self::pose) takes its prefab into account.
    pub fn position(&self, object: SceneObject) -> Option<Vec3> {
        self.definition(object)?.position
    }

    /// The `rotation` that the file gives the object, in degrees about x, y and z.
    pub fn rotation(&self, object: SceneObject) -> Option<Vec3> {
        self.definition(object)?.rotation.map(Rotation::to_degrees)
    }

    /// The `scale` that the file gives the object.
    pub fn scale(&self, object: SceneObject) -> Option<Vec3> {
        self.definition(object)?.scale
    }

    /// What the file gives the object for `active`.
    pub fn is_active(&self, object: SceneObject) -> Option<bool> {
        self.definition(object)?.active
    }

    /// What the file gives the object for `static`.
    pub fn is_static(&self, object: SceneObject) -> Option<bool> {
        self.definition(object)?.is_static
    }

    /// The path of the object's `prefab`, from the scene's folder.
    pub fn prefab(&self, object: SceneObject) -> Option<String> {
        Some(self.sources.files.relative_path(self.definition(object)?.prefab_file()?).to_string())
    }

    /// The names that the file lists in the object's `without`.
    pub fn without(&self, object: SceneObject) -> Vec<&'static str> {
        self.definition(object).map_or(Vec::new(), |definition| self.type_names(&definition.extra.without))
    }

    /// The names that the file lists in the object's `disabled`. With `None`, its prefab's list holds.
    pub fn disabled(&self, object: SceneObject) -> Option<Vec<&'static str>> {
        Some(self.type_names(self.definition(object)?.extra.disabled.as_deref()?))
    }

    fn type_names(&self, types: &[AuthoringIndex]) -> Vec<&'static str> {
        types.iter().map(|&of_type| self.registry().short_name(of_type)).collect()
    }

    /// The target and the handle of each of the object's `overrides`.
    pub fn overrides(&self, instance: SceneObject) -> impl ExactSizeIterator<Item = (&str, SceneObject)> {
        let entries = self.node(instance).map_or(&[][..], |node| self.document().node(node).overrides());
        entries.iter().map(|&entry| (self.document().node(entry).definition.target(), self.handle(entry)))
    }

    /// Whether this is an override that has `removed: true`.
    pub fn is_removed(&self, entry: SceneObject) -> bool {
        self.definition(entry).is_some_and(Definition::is_removed)
    }

    /// The name and the RON text of each component that the file gives the object.
    pub fn components(&self, object: SceneObject) -> impl Iterator<Item = (&'static str, &str)> {
        let document = self.document();
        self.node(object).into_iter().flat_map(move |node| {
            let written = document.node(node).definition.components.iter();
            written.map(move |written| {
                (self.registry().short_name(written.of_type()), document.text_of(node, written))
            })
        })
    }

    fn record(&self, object: SceneObject) -> Option<&ExpandedObject> {
        Some(&self.objects[self.objects.of_node(self.node(object).ok()?, object.generation)?])
    }

    /// The guid of the object's entity, as of the last [`check`](Self::check) or pass.
    pub fn guid(&self, object: SceneObject) -> Option<Guid> {
        self.record(object).map(|record| record.guid)
    }

    /// The object's local pose with its prefab's taken into account, as of the last check or pass.
    pub fn pose(&self, object: SceneObject) -> Option<Pose> {
        self.record(object).map(|record| record.pose)
    }

    /// The object's `T` with its prefab's taken into account, as of the last check or pass.
    pub fn component<T: Authoring>(&self, object: SceneObject) -> Option<&T> {
        self.record(object)?.component(self.type_of::<T>().ok()?)?.downcast()
    }

    fn type_of<T: Authoring>(&self) -> Result<AuthoringIndex> {
        self.registry().index_of(TypeId::of::<T>()).ok_or_else(|| {
            invalid_edit(format!("`{}` is not among the scene's authoring types", type_name::<T>()))
                .with_help("it must not be generic, and the scene's `Selection` must take it")
        })
    }

    pub(super) fn type_named(&self, name: &str) -> Result<AuthoringIndex> {
        self.registry().find(name, Mark::default()).map_err(|fault| (*fault.diagnostic).into())
    }
}

/// Editing. An edit that fails changes nothing.
impl Scene {
    fn edit(&mut self, object: SceneObject, edit: impl FnOnce(&mut Definition)) -> Result<()> {
        let node = self.node(object)?;
        self.sources.scene.document.edit(node, edit);
        Ok(())
    }

    fn check_depth(&self, parent: NodeId, levels: u32) -> Result<()> {
        let fits = self.document().lineage(parent).count() as u32 + levels <= MAX_DEPTH;
        if fits { Ok(()) } else { Err(invalid_edit(too_deep())) }
    }

    /// Adds an object as the last child of `parent`, or with `None` at the top level.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut scene = kiln_ecs::authoring::Scene::from_text("level.ron", "(objects: [])", &Selection::none());
    /// let lamp = scene.add_object(None, Some("Lamp"))?;
    /// scene.set_position(lamp, Vec3::Y)?;
    /// assert_eq!(scene.find("Lamp"), Some(lamp));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `parent` has been removed, or objects would nest too deep.
    pub fn add_object(&mut self, parent: Option<SceneObject>, name: Option<&str>) -> Result<SceneObject> {
        let parent = self.node_or_top(parent)?;
        self.check_depth(parent, 1)?;
        let definition = Definition { name: name.map(Into::into), ..Definition::default() };
        let node = self.sources.scene.document.append(parent, definition);
        Ok(self.handle(node))
    }

    /// The entry in the `overrides` of `instance` for `target`, an id or a path of names in its prefab. The entry is
    /// added if there is none. The other methods accept it like an object, and the next check or pass verifies the
    /// target.
    ///
    /// # Errors
    /// If `instance` has been removed or is itself an override, or objects would nest too deep.
    ///
    /// ```
    /// use kiln_ecs::authoring::Scene;
    /// use kiln_ecs::prelude::*;
    ///
    /// let mut scene = Scene::from_text("level.ron", r#"(objects: [(id: "t", prefab: "tank.ron")])"#, &Selection::all());
    /// scene.set_file("tank.ron", r#"(objects: [(children: [(name: "Turret", scale: (2, 2, 2))])])"#);
    /// let turret = scene.add_override(scene.find("t").unwrap(), "Turret")?;
    /// scene.set_position(turret, Vec3::Y)?;
    /// scene.check()?;
    /// assert_eq!(scene.pose(turret).map(|pose| (pose.position.y, pose.scale.y)), Some((1.0, 2.0)));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    pub fn add_override(&mut self, instance: SceneObject, target: &str) -> Result<SceneObject> {
        self.refuse_override(instance, "have `overrides`")?;
        if let Some((_, entry)) = self.overrides(instance).find(|&(written, _)| written == target) {
            return Ok(entry);
        }
        self.check_depth(instance.node, 1)?;
        let node = self.sources.scene.document.add_override(instance.node, target);
        Ok(self.handle(node))
    }

    /// Sets `removed` in an override, which leaves its target out.
    ///
    /// # Errors
    /// If `entry` is no longer in the scene, or is no override.
    pub fn set_removed(&mut self, entry: SceneObject, is_removed: bool) -> Result<()> {
        if !self.document().node(self.node(entry)?).definition.is_override() {
            return Err(invalid_edit("only an override can have `removed`").with_help("use `remove_object`"));
        }
        self.edit(entry, |definition| {
            if let Some(entry) = &mut definition.extra.edit().as_override {
                entry.is_removed = is_removed;
            }
        })
    }

    fn refuse_override(&self, object: SceneObject, what: &str) -> Result<()> {
        let is_override = self.document().node(self.node(object)?).definition.is_override();
        if is_override { Err(invalid_edit(format!("an override cannot {what}"))) } else { Ok(()) }
    }

    /// Removes an object with its descendants; or an override, so that its target is as the prefab has it.
    ///
    /// # Errors
    /// If the object has been removed.
    pub fn remove_object(&mut self, object: SceneObject) -> Result<()> {
        let node = self.node(object)?;
        self.sources.scene.document.remove(node);
        Ok(())
    }

    /// Makes `object` child number `index` of `parent`, or its last. It keeps its local pose.
    ///
    /// # Errors
    /// If either object has been removed, if `object` is an override, if `parent` is the object or lies below it, or if
    /// objects would nest too deep.
    pub fn move_object(
        &mut self,
        object: SceneObject,
        parent: Option<SceneObject>,
        index: usize,
    ) -> Result<()> {
        self.refuse_override(object, "be moved")?;
        let node = self.node(object)?;
        let parent = self.node_or_top(parent)?;
        if self.document().lineage(parent).any(|above| above == node) {
            return Err(invalid_edit("an object cannot be put under itself"));
        }
        self.check_depth(parent, self.document().height(node) + 1)?;
        self.sources.scene.document.relocate(node, parent, index);
        Ok(())
    }

    /// Sets the `name`. That changes the guid of an object without an `id`, but a bake still pairs it with its entity
    /// if nothing else about it changes.
    ///
    /// # Errors
    /// If the object has been removed.
    pub fn set_name(&mut self, object: SceneObject, name: Option<&str>) -> Result<()> {
        self.edit(object, |definition| definition.name = name.map(Into::into))
    }

    /// Sets the `id`, which makes it another object.
    ///
    /// # Errors
    /// If the object has been removed or is an override, or the id is taken.
    pub fn set_id(&mut self, object: SceneObject, id: Option<&str>) -> Result<()> {
        self.refuse_override(object, "have an `id`")?;
        if let Some(id) =
            id.filter(|id| self.document().with_id(id).is_some_and(|owner| owner != object.node))
        {
            return Err(invalid_edit(format!("another object has the id \"{id}\"")));
        }
        self.edit(object, |definition| definition.extra.edit().id = id.map(Into::into))
    }

    /// Sets the local position.
    ///
    /// # Errors
    /// If the object has been removed, or the position is not finite.
    pub fn set_position(&mut self, object: SceneObject, position: Vec3) -> Result<()> {
        let position = finite(position)?;
        self.edit(object, |definition| definition.position = Some(position))
    }

    /// Sets the local rotation, in degrees about x, y and z.
    ///
    /// # Errors
    /// If the object has been removed, or the rotation is not finite.
    pub fn set_rotation(&mut self, object: SceneObject, degrees: Vec3) -> Result<()> {
        let rotation = Rotation::Degrees(finite(degrees)?);
        self.edit(object, |definition| definition.rotation = Some(rotation))
    }

    /// Sets the local scale.
    ///
    /// # Errors
    /// If the object has been removed, or the scale is not finite.
    pub fn set_scale(&mut self, object: SceneObject, scale: Vec3) -> Result<()> {
        let scale = finite(scale)?;
        self.edit(object, |definition| definition.scale = Some(scale))
    }

    /// Sets `active`.
    ///
    /// # Errors
    /// If the object has been removed.
    pub fn set_active(&mut self, object: SceneObject, active: bool) -> Result<()> {
        self.edit(object, |definition| definition.active = Some(active))
    }

    /// Sets `static`.
    ///
    /// # Errors
    /// If the object has been removed.
    pub fn set_static(&mut self, object: SceneObject, is_static: bool) -> Result<()> {
        self.edit(object, |definition| definition.is_static = Some(is_static))
    }

    /// Makes the object an instance of the prefab at `path`, or with `None` of no prefab.
    ///
    /// # Errors
    /// If the object has been removed, or is an override.
    pub fn set_prefab(&mut self, object: SceneObject, path: Option<&str>) -> Result<()> {
        self.refuse_override(object, "have a `prefab`")?;
        let prefab = path.map(|path| (self.sources.files.named(FileId::SCENE, path), None));
        self.edit(object, |definition| definition.extra.edit().prefab = prefab)
    }

    /// Sets `without`: the names of the prefab's components to leave out.
    ///
    /// # Errors
    /// If the object has been removed, or a name is unknown.
    pub fn set_without(&mut self, object: SceneObject, components: &[&str]) -> Result<()> {
        let types = components.iter().map(|name| self.type_named(name)).collect::<Result<_>>()?;
        self.edit(object, |definition| definition.extra.edit().without = types)
    }

    /// Sets `disabled`: the names of the components that are kept but not baked.
    ///
    /// # Errors
    /// If the object has been removed, or a name is unknown.
    pub fn set_disabled(&mut self, object: SceneObject, components: &[&str]) -> Result<()> {
        let types = components.iter().map(|name| self.type_named(name)).collect::<Result<_>>()?;
        self.edit(object, |definition| definition.extra.edit().disabled = Some(types))
    }

    /// Adds or replaces a component. On an instance it overrides every field.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// use kiln_ecs::authoring::Scene;
    ///
    /// #[derive(Authoring)]
    /// struct Lamp { watts: f32 }
    ///
    /// let mut scene = Scene::from_text("level.ron", "(objects: [])", &Selection::none().with_type::<Lamp>());
    /// let lamp = scene.add_object(None, Some("Lamp"))?;
    /// scene.set_component(lamp, &Lamp { watts: 40.0 })?;
    /// assert!(scene.to_ron().contains(r#""Lamp": (watts: 40.0)"#));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the object has been removed, or `T` is not among the scene's authoring types.
    pub fn set_component<T: Authoring>(&mut self, object: SceneObject, value: &T) -> Result<()> {
        self.write_component(object, self.type_of::<T>()?, Some(&to_ron(&value.encode())))
    }

    /// Removes one of the object's own components. If its prefab has a `T`, that applies again.
    ///
    /// # Errors
    /// If the object has been removed, or `T` is not among the scene's authoring types.
    pub fn remove_component<T: Authoring>(&mut self, object: SceneObject) -> Result<()> {
        self.write_component(object, self.type_of::<T>()?, None)
    }

    /// Sets the component called `name` to RON or JSON `text`, or with `None` removes it. On an instance, the text
    /// may hold only the fields to override.
    ///
    /// # Errors
    /// If the object has been removed, the name is unknown or the syntax is bad. The fields are judged by the next
    /// check or pass.
    pub fn set_component_text(&mut self, object: SceneObject, name: &str, text: Option<&str>) -> Result<()> {
        let value = text.map(|text| parse(text, 0)).transpose().map_err(|fault| *fault.diagnostic)?;
        self.write_component(object, self.type_named(name)?, value.as_ref().map(to_ron).as_deref())
    }

    fn write_component(
        &mut self,
        object: SceneObject,
        of_type: AuthoringIndex,
        text: Option<&str>,
    ) -> Result<()> {
        self.edit(object, |definition| {
            let components = &mut definition.components;
            let at = components.iter().position(|written| written.of_type() == of_type);
            match (at, text.map(|text| ComponentText::owned(of_type, text, None))) {
                (Some(at), Some(new)) => components[at] = new,
                (Some(at), None) => drop(components.remove(at)),
                (None, new) => components.extend(new),
            }
        })
    }
}
