//! Checking an incremental pass against a fresh bake.
//!
//! The scene is copied and baked from scratch, and the two outputs are diffed. For each difference the error names the
//! likely culprit: the baking system that last wrote the component, according to a [`WriteTracker`], or else the baker that
//! added the component.

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Diagnostic, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_core::component::{ComponentType, EntityGuid};
use kiln_ecs_core::diff::{Differ, OutputFilter};
use kiln_ecs_core::world::World;
use kiln_ecs_scene::{Changes, Report, Scene};

use super::conversion::{Conversion, PassFailure, SystemProbe};
use super::options::BakeOptions;

/// Notes which baking system last changed each part of the output.
pub(super) struct WriteTracker {
    differ: Differ,
    /// The last system to write each component. A type of `None` stands for creating or destroying the entity.
    writers: HashMap<(Guid, Option<ComponentType>), String>,
}

impl WriteTracker {
    pub(super) fn new(filter: OutputFilter) -> Self {
        Self { differ: Differ::with_filter(filter), writers: HashMap::default() }
    }
}

impl SystemProbe for WriteTracker {
    fn observe(&mut self, world: &World, system: Option<&str>) {
        // A diff error can be ignored here: if its cause remains, the diff at the end of the pass reports it.
        let (Ok(changes), Some(system)) = (self.differ.diff(world), system) else { return };
        let edits = changes
            .edited()
            .flat_map(|guid| changes.edited_components(guid).into_iter().map(move |ty| (guid, Some(ty))));
        let parts = edits.chain(changes.created().chain(changes.destroyed()).map(|guid| (guid, None)));
        self.writers.extend(parts.map(|part| (part, system.to_owned())));
    }
}

/// Bakes `scene` from nothing, and reports each way in which the output of `incremental` differs.
pub(super) fn verify(
    scene: &Scene,
    options: &BakeOptions,
    incremental: &Conversion,
    tracker: &WriteTracker,
) -> Result<()> {
    let mut copy = scene.fresh_copy();
    let mut fresh = Conversion::new(&copy, options)?;
    let mut report = copy.update();
    let mut fresh_tracker = WriteTracker::new(fresh.output_filter());
    if !report.has_errors()
        && let Err(PassFailure::System(error)) =
            fresh.pass(&mut copy, Changes::default(), &mut report, Some(&mut fresh_tracker))
    {
        return Err(error);
    }
    report.finish().map_err(|error| {
        error.with_help("only a fresh bake fails so: a baker reads something that is not recorded")
    })?;

    let mut differ = Differ::with_filter(fresh.output_filter());
    differ.diff(fresh.world())?;
    let changes = differ.diff(incremental.world())?;
    let mut report = Report::default();
    let mut differs = |guid: Guid, ty: Option<ComponentType>, problem: &str| {
        report.add_error(|| {
            let origin = incremental.provenance(scene, guid).or_else(|| fresh.provenance(&copy, guid));
            let entity = origin.as_ref().map_or(guid.to_string(), |origin| format!("\"{}\"", origin.object));
            let system =
                [tracker, &fresh_tracker].into_iter().find_map(|tracker| tracker.writers.get(&(guid, ty)));
            let baker = origin
                .iter()
                .flat_map(|origin| &origin.bakers)
                .find(|given| ty.is_some_and(|ty| given.added.contains(&ty)))
                .map(|given| given.baker);
            // A pass that was not tracked leaves only suspects: whoever writes the type elsewhere, or can add it.
            let mut suspects: Vec<_> = incremental.restructuring_systems().collect();
            let writes_it = |name: &&str| fresh_tracker.writers.iter().any(|(part, writer)| part.1 == ty && writer == name);
            if suspects.iter().any(writes_it) {
                suspects.retain(writes_it);
            }
            let help = match (system, baker) {
                (Some(system), _) => format!(
                    "`{system}` wrote it; a baking system must undo its work when the reason for it goes"
                ),
                (None, Some(baker)) => format!(
                    "`{baker}` added it; a baker must keep no state, and read only through its `Baker`"
                ),
                (None, None) if tracker.writers.is_empty() && !suspects.is_empty() => format!(
                    "`{}` may have written it; a baking system must undo its work when the reason for it goes",
                    suspects.join("` or `")
                ),
                (None, None) => {
                    "a baker or baking system depends on something that is not in the scene".to_owned()
                }
            };
            let mut diagnostic =
                Diagnostic::error(format!("the entity of {entity} {problem}")).with_help(help);
            if let Some(origin) = origin {
                diagnostic = diagnostic.at(origin.place).in_object(origin.object);
            }
            match system {
                Some(system) => diagnostic.in_system(system),
                None => diagnostic,
            }
        });
    };
    changes
        .created()
        .for_each(|guid| differs(guid, None, "is in the output, and a fresh bake leaves it out"));
    changes
        .destroyed()
        .for_each(|guid| differs(guid, None, "is missing from the output, and a fresh bake has it"));
    if changes.is_empty() {
        return Ok(());
    }
    let holders = [incremental.world(), fresh.world()].map(|world| (world, by_guid(world)));
    for guid in changes.edited() {
        for ty in changes.edited_components(guid) {
            let has_it = holders.each_ref().map(|(world, entities)| {
                entities.get(&guid).is_some_and(|&entity| world.get_value(entity, ty).is_some())
            });
            let problem = match has_it {
                [true, false] => format!("has `{ty}`, which a fresh bake does not give it"),
                [false, _] => format!("lacks `{ty}`, which a fresh bake gives it"),
                [true, true] => format!("has another `{ty}` than a fresh bake gives it"),
            };
            differs(guid, Some(ty), &problem);
        }
    }
    report.finish().map(drop)
}

fn by_guid(world: &World) -> HashMap<Guid, Entity> {
    world.entities().filter_map(|entity| Some((world.get::<EntityGuid>(entity)?.0, entity))).collect()
}
