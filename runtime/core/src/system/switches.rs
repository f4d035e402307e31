//! Switching systems from inside a frame.

use std::any::TypeId;

use kiln_ecs_macros::{Data, Resource};

use super::declaration::SystemId;
use crate::commands::Commands;
use crate::world::World;

/// The requests that the schedule has yet to apply. The resource exists only while there are any.
#[derive(Resource, Clone, Default)]
pub(super) struct Switches(pub(super) Vec<Switch>);

#[derive(Data, Clone)]
pub(super) struct Switch {
    pub(super) path: String,
    /// Tells apart closures, which share a path. It is not saved.
    #[data(skip)]
    ty: Option<TypeId>,
    pub(super) is_enabled: bool,
}

impl Switch {
    fn new<T: 'static>(is_enabled: bool) -> Self {
        let id = SystemId::of::<T>();
        Self { path: id.to_string(), ty: Some(id.ty), is_enabled }
    }

    pub(super) fn is_for(&self, id: SystemId, path: &str) -> bool {
        self.ty.map_or(self.path == path, |ty| ty == id.ty)
    }

    fn request(world: &mut World, switch: Self) {
        world.resource_or_default::<Switches>().0.push(switch);
    }
}

impl World {
    /// Switches a system or group on or off from its next turn, as [`Schedule::set_enabled`](crate::Schedule::set_enabled)
    /// does. If the schedule has no such system, the frame returns an error.
    pub fn set_system_enabled<T: 'static>(&mut self, _system: T, enabled: bool) {
        Switch::request(self, Switch::new::<T>(enabled));
    }
}

impl Commands {
    /// Switches a system or group on or off. See [`World::set_system_enabled`].
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// #[system]
    /// fn rain() {}
    ///
    /// #[system(startup)]
    /// fn start_dry(commands: &mut Commands) {
    ///     commands.set_system_enabled(rain, false);
    /// }
    /// ```
    pub fn set_system_enabled<T: 'static>(&mut self, _system: T, enabled: bool) {
        self.edit_world(Switch::new::<T>(enabled), Switch::request);
    }
}
