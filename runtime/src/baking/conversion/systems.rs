//! Running the baking systems, and clearing up after them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Conversion, Failure};
use crate::baking::baker::panic_message;
use crate::component::{BakingRole, ComponentType};
use crate::diagnostic::{Error, ErrorKind};
use crate::system::SystemGroup;
use crate::world::World;

/// Is shown the conversion world before each group, and after each system.
pub(in crate::baking) trait Observer {
    fn observe(&mut self, world: &World, after_system: Option<&str>);
}

impl Conversion {
    pub(super) fn run_group(
        &mut self,
        group: impl SystemGroup,
        observer: &mut Option<&mut dyn Observer>,
    ) -> Result<(), Failure> {
        let (schedule, world) = (&mut self.schedule, &mut self.world);
        let run = AssertUnwindSafe(|| match observer {
            None => schedule.run_group(group, world),
            Some(observer) => {
                observer.observe(world, None);
                schedule.run_group_observed(
                    group,
                    world,
                    Some(&mut |world, system| observer.observe(world, Some(system))),
                )
            }
        });
        let outcome = catch_unwind(run).unwrap_or_else(|panic| {
            Err(Error::new(ErrorKind::Scene, format!("a baking system panicked: {}", panic_message(&*panic))))
        });
        outcome.map_err(Failure::System)
    }

    /// Ends the life of temporary types and of events.
    pub(super) fn clear_up(&mut self) {
        let is_temporary = |ty: ComponentType| ty.baking_role() == BakingRole::Temporary;
        let holders = self.world.store.all_tables().filter(|(_, table)| {
            table.len() > 0 && table.columns().iter().any(|column| is_temporary(column.ty()))
        });
        for table in holders.map(|(id, _)| id).collect::<Vec<_>>() {
            self.world.reshape_table(table, Vec::new(), is_temporary).expect("removing repeats no type");
        }
        self.world.resources.end_frame();
    }
}

impl Drop for Conversion {
    fn drop(&mut self) {
        // The world goes too, so what the hooks do to it, or fail to do, concerns nobody.
        if !std::thread::panicking() {
            catch_unwind(AssertUnwindSafe(|| self.schedule.destroy(&mut self.world))).ok();
        }
    }
}
