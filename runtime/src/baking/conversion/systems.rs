//! Running the baking systems, and clearing up after them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_core::component::{BakingRole, ComponentType};
use kiln_ecs_core::system::{Schedule, SystemGroup};
use kiln_ecs_core::world::World;

use crate::baking::baker::panic_message;

/// Observes the conversion world before each group, and after each system.
pub(in crate::baking) trait SystemProbe {
    fn observe(&mut self, world: &World, after_system: Option<&str>);
}

/// The schedule of the conversion world.
pub(super) struct BakingSystems(Schedule);

impl BakingSystems {
    pub(super) fn new(world: &mut World) -> Result<Self> {
        Schedule::for_baking(world).map(Self)
    }

    /// The program's own systems that can add components, and so can forget to remove them.
    pub(super) fn restructuring(&self) -> impl Iterator<Item = &str> {
        let systems = self.0.systems().filter(|system| system.can_change_structure());
        systems.map(|system| system.name()).filter(|name| !kiln_ecs_base::selection::is_built_in(name))
    }

    /// Runs one group of baking systems. A panic becomes an error.
    pub(super) fn run(
        &mut self,
        group: impl SystemGroup,
        world: &mut World,
        probe: &mut Option<&mut dyn SystemProbe>,
    ) -> Result<()> {
        let run = AssertUnwindSafe(|| match probe {
            None => self.0.run_group(group, world),
            Some(probe) => {
                probe.observe(world, None);
                self.0.run_group_observed(
                    group,
                    world,
                    Some(&mut |world, system| probe.observe(world, Some(system))),
                )
            }
        });
        catch_unwind(run).unwrap_or_else(|panic| {
            Err(Error::new(ErrorKind::Scene, format!("a baking system panicked: {}", panic_message(&*panic))))
        })
    }

    /// Runs the `on_destroy` hooks. Their errors are ignored, since the world is about to be dropped.
    pub(super) fn destroy(&mut self, world: &mut World) {
        catch_unwind(AssertUnwindSafe(|| self.0.destroy(world))).ok();
    }
}

/// Removes temporary components and events.
pub(super) fn clean_up(world: &mut World) {
    let is_temporary = |ty: ComponentType| ty.baking_role() == BakingRole::Temporary;
    let holders = world.store().all_tables().filter(|(_, table)| {
        table.len() > 0 && table.columns().iter().any(|column| is_temporary(column.ty()))
    });
    for table in holders.map(|(id, _)| id).collect::<Vec<_>>() {
        world.reshape_table(table, Vec::new(), is_temporary).expect("removing repeats no type");
    }
    world.expire_events();
}
