//! A baker's look-ups in the scene and in files. Each is recorded as a dependency.

use std::any::{Any, TypeId};
use std::sync::Arc;

use glam::Mat4;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_scene::imported::{Animation, Mesh, Model};
use kiln_ecs_scene::{
    Authoring, ExpandedObject, FileId, FileRef, Object, Objects, Pose, PrefabRef, into_text,
};

use super::Baker;
use crate::baking::reads::{self, Question, Read, Within};
use crate::baking::world_pose::WorldPose;

/// Authoring components. Look-ups find disabled components and inactive objects too, and finding nothing is
/// recorded like any other answer.
impl<'s> Baker<'s> {
    fn ask(&self, object: Object, question: Question) -> &'s ExpandedObject {
        self.reads.borrow_mut().push(Read::Object(object, question));
        &self.objects()[object]
    }

    fn objects(&self) -> &'s Objects {
        self.scene.objects()
    }

    fn find<T: Authoring>(
        &self,
        object: Object,
        within: Within,
        first_only: bool,
    ) -> impl Iterator<Item = (Object, &'s T)> + use<'s, T> {
        let objects = self.objects();
        let of_type = self.scene.registry().index_of(TypeId::of::<T>());
        if let Some(of_type) = of_type {
            self.ask(object, Question::Components { of_type, within, first_only });
        }
        within
            .objects(objects, object)
            .filter_map(move |holder| Some((holder, objects[holder].component(of_type?)?.downcast()?)))
    }

    /// The `T` of `object`.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone, Debug, PartialEq)] #[component(shared)] struct Team(u8);
    /// # #[derive(Authoring)] struct Tower;
    /// # #[derive(Authoring)] struct Faction(u8);
    /// #[baker]
    /// fn bake_tower(_: &Tower, baker: &mut Baker) {
    ///     let faction = baker.component::<Faction>(baker.object()).map_or(0, |faction| faction.0);
    ///     baker.add(baker.entity(TransformUsage::RENDERABLE), Team(faction));
    /// }
    /// ```
    pub fn component<T: Authoring>(&self, object: Object) -> Option<&'s T> {
        self.find(object, Within::Object, true).next().map(|(_, component)| component)
    }

    /// Whether `object` has a `T` that it lists as `disabled`.
    pub fn is_disabled<T: Authoring>(&self, object: Object) -> bool {
        let Some(of_type) = self.scene.registry().index_of(TypeId::of::<T>()) else { return false };
        self.ask(object, Question::Disabled(of_type))
            .component(of_type)
            .is_some_and(|component| !component.is_enabled)
    }

    /// The nearest `T` on `object` or above it, and the object that has it.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone, Debug, PartialEq)] #[component(shared)] struct Team(u8);
    /// # #[derive(Authoring)] struct Tower;
    /// # #[derive(Authoring)] struct Faction(u8);
    /// #[baker]
    /// fn bake_tower(_: &Tower, baker: &mut Baker) -> BakeResult {
    ///     let (_, faction) = baker.component_in_ancestors::<Faction>(baker.object()).ok_or("it has no `Faction`")?;
    ///     baker.add(baker.entity(TransformUsage::RENDERABLE), Team(faction.0));
    ///     Ok(())
    /// }
    /// ```
    pub fn component_in_ancestors<T: Authoring>(&self, object: Object) -> Option<(Object, &'s T)> {
        self.find(object, Within::Ancestors, true).next()
    }

    /// Every `T` on `object` and above it, nearest first.
    pub fn components_in_ancestors<T: Authoring>(
        &self,
        object: Object,
    ) -> impl Iterator<Item = (Object, &'s T)> + use<'s, T> {
        self.find(object, Within::Ancestors, false)
    }

    /// The first `T` on `object` or below it, in the order of the file, and the object that has it.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Authoring)] struct Cannon;
    /// # #[derive(Authoring)] struct Muzzle;
    /// # #[derive(Component, Clone)] struct FiresFrom(Vec3);
    /// #[baker]
    /// fn bake_cannon(_: &Cannon, baker: &mut Baker) -> BakeResult {
    ///     let (muzzle, _) = baker.component_in_descendants::<Muzzle>(baker.object()).ok_or("it has no `Muzzle`")?;
    ///     let offset = baker.pose(muzzle).position;
    ///     baker.add(baker.entity(TransformUsage::DYNAMIC), FiresFrom(offset));
    ///     Ok(())
    /// }
    /// ```
    pub fn component_in_descendants<T: Authoring>(&self, object: Object) -> Option<(Object, &'s T)> {
        self.find(object, Within::Descendants, true).next()
    }

    /// Every `T` on `object` and below it, in the order of the file.
    pub fn components_in_descendants<T: Authoring>(
        &self,
        object: Object,
    ) -> impl Iterator<Item = (Object, &'s T)> + use<'s, T> {
        self.find(object, Within::Descendants, false)
    }
}

/// The hierarchy, and the properties of objects.
impl<'s> Baker<'s> {
    /// The object above `object`.
    pub fn parent(&self, object: Object) -> Option<Object> {
        self.ask(object, Question::Parent);
        self.objects().parent(object)
    }

    /// The objects directly below `object`, in order.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Component, Clone)] #[component(buffer)] struct Waypoint(Vec3);
    /// # #[derive(Authoring)] struct Tower;
    /// #[baker]
    /// fn bake_tower(_: &Tower, baker: &mut Baker) {
    ///     let stops = baker.children(baker.object()).iter().map(|&child| Waypoint(baker.pose(child).position));
    ///     baker.add(baker.entity(TransformUsage::NONE), stops.collect::<Buffer<_>>());
    /// }
    /// ```
    pub fn children(&self, object: Object) -> &'s [Object] {
        &self.ask(object, Question::Children).children
    }

    /// How many children `object` has. Reordering or replacing them does not run the baker again.
    pub fn child_count(&self, object: Object) -> usize {
        self.ask(object, Question::ChildCount).children.len()
    }

    /// Every object below `object`, each before its children.
    pub fn descendants(&self, object: Object) -> impl Iterator<Item = Object> + use<'s> {
        self.ask(object, Question::Descendants);
        self.objects().subtree(object).skip(1)
    }

    /// The root object of a prefab, for look-ups. This does not bake the prefab as a [template](Self::template).
    pub fn prefab_root(&self, prefab: &PrefabRef) -> Option<Object> {
        self.objects().template(prefab.target?)
    }

    /// The name of `object`.
    pub fn name(&self, object: Object) -> Option<&'s str> {
        self.ask(object, Question::Name).name.as_deref()
    }

    /// Whether `object` and all its ancestors are active.
    pub fn is_active(&self, object: Object) -> bool {
        self.ask(object, Question::Active);
        reads::is_active(self.objects(), object)
    }

    /// Whether `object` or any ancestor is static.
    pub fn is_static(&self, object: Object) -> bool {
        self.ask(object, Question::Static);
        reads::is_static(self.objects(), object)
    }

    /// Where `object` stands relative to its parent.
    pub fn pose(&self, object: Object) -> Pose {
        self.ask(object, Question::Pose).pose
    }

    /// The matrix from the space of `object` to the space of its scene or template.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Authoring)] struct Checkpoint;
    /// # #[derive(Component, Clone)] struct RespawnAt(Vec3);
    /// #[baker]
    /// fn bake_checkpoint(_: &Checkpoint, baker: &mut Baker) {
    ///     let position = baker.world_matrix(baker.object()).transform_point3(Vec3::ZERO);
    ///     baker.add(baker.entity(TransformUsage::NONE), RespawnAt(position));
    /// }
    /// ```
    pub fn world_matrix(&self, object: Object) -> Mat4 {
        self.ask(object, Question::WorldMatrix);
        WorldPose::of(self.objects(), object).matrix
    }
}

/// Imported data and files.
impl<'s> Baker<'s> {
    /// The `T` that an importer attached to `object`: a [`Model`], a [`TileLayer`](crate::authoring::imported::TileLayer), a
    /// [`Shape`](crate::authoring::imported::Shape) and so on. An instance has those of its prefab's root too.
    ///
    /// ```
    /// use kiln_ecs::authoring::imported::{Geometry, HasMesh, Model};
    /// # use kiln_ecs::prelude::*;
    ///
    /// #[derive(Component, Clone)]
    /// struct Drawn(Vec<Blob<Geometry>>);
    ///
    /// #[baker]
    /// fn bake_model(_: &HasMesh, baker: &mut Baker) -> BakeResult {
    ///     let model = baker.imported::<Model>(baker.object()).ok_or("it has no mesh")?;
    ///     let parts = model.primitives().iter().map(|primitive| primitive.geometry().cloned());
    ///     let parts = parts.collect::<Result<_, _>>()?;
    ///     baker.add(baker.entity(TransformUsage::RENDERABLE), Drawn(parts));
    ///     Ok(())
    /// }
    /// ```
    pub fn imported<T: Any>(&self, object: Object) -> Option<&'s T> {
        self.ask(object, Question::Imported).extra.imported.as_ref()?.0.get()
    }

    /// The triangles of an object's [`Model`], with all its primitives joined.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Authoring)] struct Tower;
    /// #[baker]
    /// fn check_tower(_: &Tower, baker: &mut Baker) -> BakeResult {
    ///     let mesh = baker.mesh(baker.object())?.ok_or("a tower needs a mesh")?;
    ///     if mesh.positions.len() > 10_000 {
    ///         baker.warn("this mesh is too detailed");
    ///     }
    ///     Ok(())
    /// }
    /// ```
    ///
    /// # Errors
    /// If the mesh is damaged, or compressed in a way that Kiln does not read.
    pub fn mesh(&self, object: Object) -> Result<Option<&'s Mesh>> {
        self.imported(object).map(Model::joined).transpose()
    }

    /// The keyframes of an object that came from a glTF file, for each animation that moves it.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Authoring)] struct Door;
    /// # #[derive(Component, Clone)] struct OpensIn(f32);
    /// #[baker]
    /// fn bake_door(_: &Door, baker: &mut Baker) -> BakeResult {
    ///     let animations = baker.animations(baker.object());
    ///     let open = animations.iter().find(|animation| animation.name == "Open").ok_or("it cannot open")?;
    ///     baker.add(baker.entity(TransformUsage::DYNAMIC), OpensIn(open.duration()));
    ///     Ok(())
    /// }
    /// ```
    pub fn animations(&self, object: Object) -> &'s [Animation] {
        self.imported::<Vec<Animation>>(object).map_or(&[], Vec::as_slice)
    }

    /// The bytes of a file. The baker runs again when the file is saved, removed or created.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn read(&self, file: &FileRef) -> Result<Arc<[u8]>> {
        let file = Self::target(file)?;
        self.reads.borrow_mut().push(Read::File(file));
        self.scene.contents(file).map_err(|reason| Error::new(ErrorKind::Io, &*reason))
    }

    /// As [`read`](Self::read), for a file of UTF-8 or UTF-16 text.
    ///
    /// # Errors
    /// If the file cannot be read, or is not text.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[derive(Authoring)]
    /// struct Sign { words: FileRef }
    ///
    /// #[derive(Component, Clone)]
    /// struct Words(String);
    ///
    /// #[baker]
    /// fn bake_sign(sign: &Sign, baker: &mut Baker) -> BakeResult {
    ///     let words = baker.read_text(&sign.words)?;
    ///     baker.add(baker.entity(TransformUsage::RENDERABLE), Words(words));
    ///     Ok(())
    /// }
    /// ```
    pub fn read_text(&self, file: &FileRef) -> Result<String> {
        let path = self.scene.path_of(Self::target(file)?);
        into_text(self.read(file)?.to_vec(), &path).map_err(|diagnostic| (*diagnostic).into())
    }

    fn target(file: &FileRef) -> Result<FileId> {
        file.target.ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidOperation,
                format!("the file `{}` is not named by the scene", file.as_str()),
            )
            .with_help("a baker reads the files that `FileRef` fields name")
        })
    }
}
