//! Resources: values of which a world holds at most one.

use std::any::{TypeId, type_name};
use std::ops::Range;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::selection::is_built_in;
use kiln_ecs_base::sorting::StableSort;

use super::{Relations, World, WorldSystems};
use crate::component::{ComponentType, Resource, TypeIndex};
use crate::storage::{ComponentRef, ComponentValue, ThreadBound};

#[derive(Default)]
pub struct Resources {
    /// By [`TypeIndex`]; each holds a value of the resource type that has its index.
    values: Vec<Option<ComponentValue>>,
    non_send: HashMap<TypeId, ThreadBound>,
    familiar_events: HashMap<ComponentType, u64>,
    pub(crate) systems: WorldSystems,
    /// The types that were written through the world since [`World::mark_state`].
    pub(super) written: Option<Vec<ComponentType>>,
}

impl Resources {
    #[inline(always)]
    pub(crate) fn get<T: Resource>(&self) -> Option<&ComponentValue> {
        self.values.get(TypeIndex::of_resource::<T>().get())?.as_ref()
    }

    #[inline]
    pub(super) fn get_mut<T: Resource>(&mut self) -> Option<&mut T> {
        self.values.get_mut(TypeIndex::of_resource::<T>().get())?.as_mut()?.as_any_mut().downcast_mut()
    }

    #[inline]
    fn note_written(&mut self, ty: impl FnOnce() -> ComponentType) {
        if let Some(written) = &mut self.written {
            let ty = ty();
            written.extend((!written.contains(&ty)).then_some(ty));
        }
    }

    pub(crate) fn slot(&mut self, ty: ComponentType) -> &mut Option<ComponentValue> {
        assert!(ty.is_resource(), "`{ty}` is a component");
        if self.values.len() <= ty.index().get() {
            self.values.resize_with(ty.index().get() + 1, || None);
        }
        &mut self.values[ty.index().get()]
    }

    pub(crate) fn insert(&mut self, value: ComponentValue) -> Option<ComponentValue> {
        self.note_written(|| value.ty());
        self.slot(value.ty()).replace(value)
    }

    pub(super) fn remove(&mut self, ty: ComponentType) {
        self.slot(ty).take();
    }

    /// Gives each of `types` that has a starting value that value, unless it is there.
    pub(crate) fn insert_defaults(&mut self, types: impl IntoIterator<Item = ComponentType>) {
        for ty in types.into_iter().filter(|ty| ty.is_resource()) {
            let slot = self.slot(ty);
            if slot.is_none() {
                *slot = ComponentValue::default_of(ty);
            }
        }
    }

    /// Replaces the resources, except thread-bound ones and those that `is_kept` picks, and returns the old ones.
    pub(crate) fn replace_all(
        &mut self,
        values: Vec<ComponentValue>,
        is_kept: impl Fn(ComponentType) -> bool,
    ) -> Vec<ComponentValue> {
        self.familiar_events.clear();
        let mut old: Vec<_> =
            self.values.iter_mut().filter_map(|slot| slot.take_if(|value| !is_kept(value.ty()))).collect();
        old.extend(values.into_iter().filter_map(|value| self.insert(value)));
        old
    }

    /// Lets `map` replace each reference in the game's resources, events included, and between frames in `Local`s.
    pub(crate) fn map_references(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        for value in self.values.iter_mut().flatten() {
            if value.ty().has_entities() && !value.ty().is::<Relations>() {
                value.map_entities(map);
            }
        }
        self.systems.each(&mut |systems| systems.map_references(map));
    }

    /// Lets old events expire. `kept_from` gives, for each queue, the first sequence number that must be kept.
    pub fn end_frame(&mut self, kept_from: impl Fn(ComponentType) -> u64) {
        for value in self.values.iter_mut().flatten() {
            if let Some(ops) = value.ty().event_ops() {
                let kept_from = kept_from(value.ty());
                (ops.end_frame)(value.as_any_mut(), kept_from);
            }
        }
    }

    /// Notes that the events in the queues come from this world's own past, so its readers may have seen them.
    pub(super) fn note_own_past(&mut self) {
        for value in self.values.iter_mut().flatten() {
            if let Some(ops) = value.ty().event_ops() {
                self.familiar_events.insert(value.ty(), (ops.held)(value.as_any_mut()).end);
            }
        }
    }

    /// How many of a queue's events a reader can have seen, if it last read before the latest restore or resume.
    pub(crate) fn familiar_events(&self, queue: ComponentType) -> u64 {
        self.familiar_events.get(&queue).copied().unwrap_or(0)
    }

    pub(crate) fn has_non_send(&self) -> bool {
        !self.non_send.is_empty()
    }

    pub(crate) fn non_send<T: 'static>(&self) -> Option<&ThreadBound> {
        self.non_send.get(&TypeId::of::<T>())
    }
}

impl World {
    /// Gives the world a resource, and returns the one that it replaces.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Resource, Clone, Default)] struct Score(u32);
    /// # let mut world = World::new();
    /// world.insert_resource(Score(3));
    /// assert_eq!(world.resource::<Score>().unwrap().0, 3);
    /// ```
    pub fn insert_resource<T: Resource>(&mut self, value: T) -> Option<T> {
        self.resources.insert(ComponentValue::resource(value))?.downcast()
    }

    /// Takes a resource out of the world.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Resource, Clone)] struct Score(u32);
    /// # let mut world = World::new();
    /// world.insert_resource(Score(7));
    /// assert_eq!(world.remove_resource::<Score>().unwrap().0, 7);
    /// assert!(world.resource::<Score>().is_none());
    /// ```
    pub fn remove_resource<T: Resource>(&mut self) -> Option<T> {
        let value = self.resources.slot(ComponentType::of_resource::<T>()).take()?;
        self.resources.note_written(|| value.ty());
        value.downcast()
    }

    /// The resource, if the world has it.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// if let Some(time) = app.world().resource::<Time>() {
    ///     println!("{:?}", time.elapsed());
    /// }
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    #[inline]
    pub fn resource<T: Resource>(&self) -> Option<&T> {
        self.resources.get::<T>()?.as_ref().downcast()
    }

    /// The resource, if the world has it.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Resource, Clone, Default)] struct Score(u32);
    /// # let mut world = World::new();
    /// world.insert_resource(Score(3));
    /// world.resource_mut::<Score>().unwrap().0 += 1;
    /// ```
    #[inline]
    pub fn resource_mut<T: Resource>(&mut self) -> Option<&mut T> {
        self.resources.note_written(ComponentType::of_resource::<T>);
        self.resources.get_mut()
    }

    /// The resource, which starts as its default if the world lacks it.
    pub fn resource_or_default<T: Resource + Default>(&mut self) -> &mut T {
        if self.resources.get::<T>().is_none() {
            self.insert_resource(T::default());
        }
        self.resource_mut().expect("it was just inserted")
    }

    /// All resources except the thread-bound ones, sorted by name.
    pub fn resources(&self) -> impl Iterator<Item = ComponentRef<'_>> {
        let mut values: Vec<_> = self.resources.values.iter().flatten().map(ComponentValue::as_ref).collect();
        values.stable_sort_by_key(|value| value.ty());
        values.into_iter()
    }

    /// Fails if the game's state includes a resource that `is_left_out` of a copy, which then cannot be `made`. A queue
    /// of events counts only while a system has yet to read one. Kiln looks after its own resources.
    pub(crate) fn check_none_left_out(
        &self,
        is_left_out: fn(ComponentType) -> bool,
        made: &str,
        remedy: &str,
    ) -> Result<()> {
        let is_lost = |value: &ComponentRef<'_>| {
            let ty = value.ty();
            let has_unread =
                |held: Range<u64>| held.start.max(self.resources.systems.first_unread(ty)) < held.end;
            is_left_out(ty)
                && !ty.is_transient()
                && !is_built_in(ty.module())
                && ty.event_ops().is_none_or(|ops| has_unread((ops.held)(value.as_any())))
        };
        let values = self.resources.values.iter().flatten().map(ComponentValue::as_ref);
        let Some(ty) = values.filter(is_lost).map(ComponentRef::ty).min() else { return Ok(()) };
        let what = if ty.event_ops().is_some() { "unread event" } else { "resource" };
        let message = format!("the {what} `{ty}` is opaque, so it cannot be {made}");
        let help = format!("declare it `transient` if it is no part of the game's state; otherwise {remedy}");
        Err(Error::new(ErrorKind::InvalidOperation, message).with_help(help))
    }

    /// Gives the world a resource of any type, which only the present thread can reach. If the world is dropped
    /// on another thread, the value is leaked.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # let mut world = World::new();
    /// world.insert_non_send(std::rc::Rc::new(7));
    /// assert!(world.non_send::<std::rc::Rc<i32>>().is_some());
    /// ```
    pub fn insert_non_send<T: 'static>(&mut self, value: T) {
        self.resources.non_send.insert(TypeId::of::<T>(), ThreadBound::new(Box::new(value)));
    }

    /// Takes a thread-bound resource out of the world, if this is its thread.
    pub fn remove_non_send<T: 'static>(&mut self) -> Option<T> {
        self.non_send::<T>()?;
        self.resources.non_send.remove(&TypeId::of::<T>())?.into_inner()?.downcast().ok().map(|value| *value)
    }

    /// A thread-bound resource, if the world has it and this is its thread.
    pub fn non_send<T: 'static>(&self) -> Option<&T> {
        self.resources.non_send::<T>()?.get()?.downcast_ref()
    }

    /// A thread-bound resource, if the world has it and this is its thread.
    pub fn non_send_mut<T: 'static>(&mut self) -> Option<&mut T> {
        self.resources.non_send.get_mut(&TypeId::of::<T>())?.get_mut()?.downcast_mut()
    }
}

#[cold]
pub(crate) fn missing_resource(ty: ComponentType) -> Error {
    let help = match ty.default_writer() {
        Some(_) => format!(
            "it has a default, so it was removed, is generic, or is not in this app's selection; insert it, or select it with \
             `with_type::<{ty}>()`"
        ),
        None => format!(
            "insert it first, declare it `#[resource(default)]`, take an `Option`, or wait for it with \
             `#[system(require_for_update = {ty})]`"
        ),
    };
    Error::new(ErrorKind::MissingResource, format!("the world has no resource `{ty}`")).with_help(help)
}

#[cold]
pub(super) fn missing_non_send<T: 'static>(resources: &Resources) -> Error {
    let name = type_name::<T>();
    let (message, help) = match resources.non_send::<T>() {
        Some(_) => {
            (format!("`{name}` belongs to another thread"), "update the world on the thread that inserted it")
        }
        None => (format!("the world has no `{name}`"), "insert it with `world.insert_non_send(value)`"),
    };
    Error::new(ErrorKind::MissingResource, message).with_help(help)
}

/// For recording what a program does to its resources between frames.
#[doc(hidden)]
impl World {
    /// A copy of each resource of the state that was written since [`World::mark_state`]. `None` if one was removed, or
    /// cannot be copied.
    pub fn written_resources(&self) -> Option<Vec<ComponentValue>> {
        let written = self.resources.written.iter().flatten().filter(|ty| !ty.is_transient());
        written.map(|&ty| self.resources().find(|value| value.ty() == ty)?.to_value().ok()).collect()
    }

    /// Inserts a copy of one of those.
    pub fn insert_copy(&mut self, resource: &ComponentValue) -> Result<()> {
        self.resources.insert(resource.as_ref().to_value()?);
        Ok(())
    }
}
