//! A game that uses whatever could differ between platforms: rotating trees, interpolation, reparenting, relations,
//! observers, states, hash maps, `usize`, parallel commands and parallel sums.
//!
//! By day a forge makes planets, each circling an earlier body. Bodies age, and at night the old ones go. Each that goes
//! is entered in the almanac, as is every interpolated matrix, which the state hash would otherwise leave out.

use std::collections::{HashMap, HashSet};

use kiln_ecs::authoring::Scene;
use kiln_ecs::prelude::*;

pub fn scene(selection: &Selection) -> Scene {
    let mut scene = Scene::from_text("orrery.ron", include_str!("../scenes/orrery.ron"), selection);
    scene.set_file("planet.ron", include_str!("../scenes/planet.ron"));
    scene
}

#[derive(Authoring)]
struct Spinning {
    axis: Vec3,
    speed: f32,
}

#[derive(Authoring)]
struct Forging {
    prefab: PrefabRef,
}

#[derive(Authoring)]
struct Engraved;

#[derive(Component, Clone)]
#[component(requires = Interpolated)]
struct Spin {
    axis: Vec3,
    speed: f32,
}

#[derive(Component, Clone)]
struct Forge {
    planet: Entity,
    made: usize,
}

/// On each planet that the forge made.
#[derive(Component, Clone, Default)]
struct Log {
    age: usize,
    /// How many frames it has spent in each cell of a grid.
    visits: HashMap<(i32, i32), usize>,
    watchers: HashSet<Entity>,
}

#[derive(Component, Clone)]
#[component(relation)]
struct Watches(Entity);

#[derive(Component, Clone, Default)]
#[component(sparse)]
struct Old;

#[derive(Component, Clone)]
#[component(shared)]
struct Generation(isize);

#[derive(Resource, Clone, Debug, Default)]
#[resource(default)]
pub struct Almanac {
    pub gone: usize,
    pub nights: usize,
    pub logs_changed: usize,
    pub drawn: Vec4,
    last_cells: HashMap<String, usize>,
}

#[derive(State, Clone, Debug, Default, PartialEq)]
enum Sky {
    #[default]
    Day,
    Night,
}

#[baker]
fn bake_spinning(spinning: &Spinning, baker: &mut Baker) {
    let spin = Spin { axis: spinning.axis.normalize(), speed: spinning.speed };
    baker.add(baker.entity(TransformUsage::DYNAMIC), spin);
}

#[baker]
fn bake_forging(forging: &Forging, baker: &mut Baker) {
    let forge = Forge { planet: baker.template(&forging.prefab), made: 0 };
    baker.add(baker.entity(TransformUsage::DYNAMIC), forge);
}

#[baker]
fn bake_engraved(_: &Engraved, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::RENDERABLE), Generation(-1));
}

#[system(update_in_group = FixedStepGroup)]
fn spin(mut bodies: Query<(&mut LocalTransform, &Spin)>, time: Res<Time>) {
    let delta = time.delta();
    bodies.par_for_each(|(place, spin)| place.rotate(spin.axis, spin.speed * delta));
}

#[system(in_state = Sky::Day)]
fn forge(forges: Query<&mut Forge>, bodies: Query<Entity, With<Spin>>, commands: &mut Commands) {
    let bodies: Vec<_> = bodies.iter().collect();
    for forge in forges {
        for planet in commands.instantiate_batch(forge.planet, 4) {
            forge.made += 1;
            let mut place = LocalTransform::from_position(Vec3::new(2.3, 0.1, (forge.made % 9) as f32 * 0.7));
            place.look_along(Vec3::new(1.0, 0.3, (forge.made % 5) as f32 - 2.0));
            let watched = bodies[forge.made * 7 % bodies.len()];
            let generation = Generation(forge.made as isize / 100 - 3);
            commands.add(planet, (place, Log::default(), Watches(watched), generation));
            commands.set_parent(planet, Some(bodies[forge.made * 31 % bodies.len()]));
        }
    }
}

#[system]
fn keep_logs(
    mut planets: Query<(Entity, &mut Log, &LocalToWorld)>,
    watches: Related<Watches>,
    commands: &mut Commands,
) {
    planets.par_for_each_with(commands, |commands, (planet, log, place)| {
        log.age += 1;
        let cell = place.position().floor().as_ivec3();
        *log.visits.entry((cell.x, cell.z)).or_default() += 1;
        log.watchers.extend(watches.sources(planet));
        match log.age {
            20 => commands.detach(planet),
            70 => commands.add(planet, Old),
            _ => {}
        }
    });
}

#[system]
fn count_changes(logs: Query<Entity, Changed<Log>>, almanac: ResMut<Almanac>) {
    almanac.logs_changed += logs.count();
}

#[system]
fn turn_sky(mut frames: Local<usize>, commands: &mut Commands) {
    *frames += 1;
    match *frames % 90 {
        0 => commands.set_state(Sky::Day),
        70 => commands.set_state(Sky::Night),
        _ => {}
    }
}

#[system(on_enter = Sky::Night)]
fn fall_night(old: Query<Entity, With<Old>>, almanac: ResMut<Almanac>, commands: &mut Commands) {
    almanac.nights += 1;
    commands.spawn((Name::new("Lantern"), During(Sky::Night)));
    old.iter().for_each(|planet| commands.despawn(planet));
}

#[observer]
fn record_end(on: On<Despawn, Log>, almanac: ResMut<Almanac>) {
    almanac.gone += 1;
    almanac.last_cells.insert(on.entity().to_string(), on.value().visits.len());
}

#[system(update_in_group = PresentationGroup)]
fn draw(mut bodies: Query<&Interpolated>, almanac: ResMut<Almanac>) {
    let add_columns = |sum: &mut Vec4, body: &Interpolated| {
        let matrix = body.matrix();
        *sum += matrix.x_axis + matrix.y_axis + matrix.z_axis + matrix.w_axis;
    };
    almanac.drawn += bodies.par_fold(|| Vec4::ZERO, add_columns, |sum, later| *sum += later);
}
