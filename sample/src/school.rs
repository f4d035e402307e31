//! Schools, which keep their boids matched to a prefab and a count.

use std::f32::consts::TAU;

use kiln_ecs::Error;
use kiln_ecs::guid::Guid;
use kiln_ecs::prelude::*;

use crate::boid::{Heading, Position};
use crate::flock::Boid;
use crate::swim::facing;

/// The most boids that a scene may ask for.
pub const MOST_BOIDS: u32 = 50_000_000;

/// Spawns boids around its object.
#[derive(Authoring)]
pub struct BoidSchool {
    /// A prefab whose root has a `Boid`.
    prefab: PrefabRef,
    /// How many boids the school has.
    count: u32,
    /// How far from the object they start.
    #[authoring(default = 15.0)]
    initial_radius: f32,
}

/// A baked [`BoidSchool`].
#[derive(Component, Clone, Copy, Debug)]
pub struct School {
    /// What the boids are instances of.
    pub template: Entity,
    /// How many the scene asks for.
    pub count: u32,
    /// How far from the school they start.
    pub initial_radius: f32,
}

/// The boids of a school, by ordinal. It outlasts the school, so that they can go when that does.
#[derive(Component, Clone, Debug, Default)]
#[component(cleanup)]
struct Roster {
    template: Entity,
    boids: Vec<Entity>,
}

/// What the command line says about spawning.
#[derive(Resource, Clone, Copy, Debug, Default)]
#[resource(default)]
pub struct Spawning {
    /// Decides where each boid starts.
    pub seed: u64,
    /// So many boids in all, shared among the schools in proportion to their counts.
    pub total: Option<u32>,
}

#[baker]
fn bake_school(school: &BoidSchool, baker: &mut Baker) -> BakeResult {
    let prefab = school.prefab.as_str();
    let count = school.count;
    let root = baker.prefab_root(&school.prefab).filter(|&root| baker.component::<Boid>(root).is_some());
    let root = root.ok_or_else(|| {
        Error::other(format!("the school's prefab `{prefab}` has no `Boid`")).with_help("add one to its root")
    })?;
    if baker.component_in_descendants::<BoidSchool>(root).is_some() {
        return Err(
            format!("the school's prefab `{prefab}` holds a school, so each boid would spawn more").into()
        );
    }
    if count > MOST_BOIDS {
        return Err(format!("`count` is {count}, but a scene can have at most {MOST_BOIDS} boids").into());
    }
    let school =
        School { template: baker.template(&school.prefab), count, initial_radius: school.initial_radius };
    baker.add(baker.entity(TransformUsage::RENDERABLE), school);
    Ok(())
}

/// No baker sees all the schools, so their sum is checked here.
#[system(baking)]
fn limit_boids(schools: Query<(&School, &EntityGuid, Option<&Name>)>) -> Result<()> {
    let total: u64 = schools.iter().map(|(school, ..)| u64::from(school.count)).sum();
    match schools.iter().max_by_key(|&(school, guid, _)| (school.count, guid)) {
        Some((school, _, name)) if total > MOST_BOIDS.into() => {
            let largest =
                name.map_or_else(|| "a school without a name".to_owned(), |name| format!("`{name}`"));
            let error =
                Error::other(format!("the scene has {total} boids, but can have at most {MOST_BOIDS}"));
            Err(error.with_help(format!("the largest school is {largest}, with {}", school.count)))
        }
        _ => Ok(()),
    }
}

/// Spawns the boids that schools lack, and despawns those that they no longer have.
#[system(update_in_group = InitializationGroup, update_before = crate::boid::launch)]
pub fn match_schools(world: &mut World) -> Result<()> {
    let gone = world.read::<Entity, (With<Roster>, Without<School>, IncludeDisabled)>().iter();
    let inactive = world.read::<Entity, (With<Roster>, With<School>, With<Disabled>)>().iter();
    for school in gone.chain(inactive).collect::<Vec<_>>() {
        world.take::<Roster>(school).unwrap_or_default().truncate(world, 0);
    }

    let spawning = world.resource::<Spawning>().copied().unwrap_or_default();
    let schools = world.read::<(&EntityGuid, Entity, &School, &LocalToWorld), ()>().iter();
    let mut schools: Vec<_> =
        schools.map(|(guid, entity, school, place)| (guid.0, entity, *school, place.position())).collect();
    schools.sort_unstable_by_key(|&(guid, entity, ..)| (guid, entity));
    let counts =
        shares(&schools.iter().map(|(_, _, school, _)| school.count).collect::<Vec<_>>(), spawning.total);
    for ((guid, entity, school, centre), count) in schools.into_iter().zip(counts) {
        if world
            .get::<Roster>(entity)
            .is_some_and(|roster| (roster.template, roster.boids.len()) == (school.template, count))
        {
            continue;
        }
        let mut roster = world.get_mut::<Roster>(entity).map(std::mem::take).unwrap_or_default();
        roster.truncate(world, if roster.template == school.template { count } else { 0 });
        roster.template = school.template;
        let outward = |ordinal| direction(guid.derive(spawning.seed.to_le_bytes(), ordinal as u64));
        let filled = roster.fill(world, count, |ordinal| {
            (centre + outward(ordinal) * school.initial_radius, outward(ordinal))
        });
        world.add(entity, roster).and(filled)?;
    }
    Ok(())
}

impl Roster {
    /// Instances pass through a table without a position, which batches keep small.
    const BATCH: usize = 4096;

    fn truncate(&mut self, world: &mut World, count: usize) {
        for boid in self.boids.drain(count.min(self.boids.len())..).rev() {
            world.despawn(boid);
        }
    }

    /// `start` gives the position and heading for an ordinal.
    fn fill(&mut self, world: &mut World, count: usize, start: impl Fn(usize) -> (Vec3, Vec3)) -> Result<()> {
        self.boids.reserve_exact(count - self.boids.len());
        // A template in a section that is not loaded has no instances.
        while self.boids.len() < count && world.is_alive(self.template) {
            for boid in world.instantiate_batch(self.template, Self::BATCH.min(count - self.boids.len()))? {
                let (position, heading) = start(self.boids.len());
                let matrix = LocalToWorld(Mat4::from_rotation_translation(facing(heading), position));
                self.boids.push(boid);
                world.add(boid, (Position(position), Heading(heading), matrix))?;
            }
        }
        Ok(())
    }
}

/// The counts as they are, or scaled to add up to exactly `total`. Counts that are all zero share it evenly.
fn shares(counts: &[u32], total: Option<u32>) -> Vec<usize> {
    let Some(total) = total else { return counts.iter().map(|&count| count as usize).collect() };
    let floor = u32::from(counts.iter().all(|&count| count == 0));
    let weights = counts.iter().map(|&count| u128::from(count.max(floor)));
    let whole: u128 = weights.clone().sum();
    let mut so_far = 0;
    let share = |weight| {
        let before = so_far * u128::from(total) / whole;
        so_far += weight;
        (so_far * u128::from(total) / whole - before) as usize
    };
    weights.map(share).collect()
}

/// A unit vector, spread evenly over the sphere as the guid's bits are over their range.
fn direction(guid: Guid) -> Vec3 {
    let [height, turn] =
        [0, 64].map(|shift| ((guid.to_bits() >> shift) as u32 >> 8) as f32 / (1 << 24) as f32);
    let y = 1.0 - 2.0 * height;
    let (sine, cosine) = libm::sincosf(turn * TAU);
    let radius = (1.0 - y * y).sqrt();
    Vec3::new(radius * cosine, y, radius * sine)
}
