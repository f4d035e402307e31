use std::collections::BTreeMap;
use std::time::Duration;

use kiln_ecs::prelude::*;

#[derive(Authoring, Data, Clone, Default)]
enum Order {
    #[default]
    Circle,
    Moor {
        berth: u8,
    },
}

/// Something that sails.
#[derive(Authoring, Component, Clone)]
#[component(enableable)]
struct Ship {
    /// In turns a minute.
    speed: f32,
    #[authoring(default = 4)]
    crew: u8,
    #[authoring(default)]
    order: Order,
    #[authoring(default)]
    cargo: Vec<String>,
    flag: Option<Vec3>,
}

#[derive(Component, Clone)]
struct Voyage {
    frames: u32,
}

#[derive(Authoring)]
struct Escort {
    of: ObjectRef,
}

#[derive(Component, Clone)]
#[component(relation)]
struct Escorts(Entity);

/// Nothing bakes it, as nothing need bake a waypoint.
#[derive(Authoring)]
struct Buoy {
    #[authoring(default = 2.0)]
    radius: f32,
    #[authoring(default)]
    tolls: BTreeMap<String, u8>,
}

#[derive(Component, Clone)]
struct Gull(u32);

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Sky {
    gulls_to_come: u32,
}

#[derive(Input, Clone, Default)]
struct Helm {
    turn: i8,
}

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Harbour {
    knots: f32,
    has_tide: bool,
    arguments: Vec<String>,
    toll: u16,
}

#[baker]
fn bake_ship(ship: &Ship, baker: &mut Baker) {
    let entity = baker.entity(TransformUsage::DYNAMIC);
    baker.add(entity, (ship.clone(), Voyage { frames: 0 }));
}

#[baker]
fn bake_escort(escort: &Escort, baker: &mut Baker) {
    let target = baker.entity_of(&escort.of, TransformUsage::DYNAMIC);
    baker.add(baker.entity(TransformUsage::DYNAMIC), Escorts(target));
}

#[system]
fn sail(mut ships: Query<(&Ship, &mut Voyage, &mut LocalTransform)>, time: Res<Time>) {
    for (ship, voyage, transform) in &mut ships {
        voyage.frames += 1;
        transform.position = Quat::from_rotation_y(ship.speed * time.delta() / 10.0) * transform.position;
    }
}

fn has_gulls_to_come(sky: Res<Sky>) -> bool {
    sky.gulls_to_come > 0
}

#[system(run_if = has_gulls_to_come)]
fn flock(world: &mut World) {
    let count = std::mem::take(&mut world.resource_or_default::<Sky>().gulls_to_come);
    world.spawn_batch((0..count).map(Gull));
}

#[system]
fn describe_build(harbour: ResMut<Harbour>) {
    harbour.knots = rules::KNOTS;
    harbour.has_tide = cfg!(feature = "tide");
    harbour.arguments = std::env::args().skip(1).collect();
}

fn main() -> kiln_ecs::Result<()> {
    let mut app = App::new()?;
    app.open_live("scenes/harbour.ron")?;
    kiln_ecs::reload_code!(app)?;
    println!("{}", app.serve_explorer()?);
    if std::env::args().any(|argument| argument == "--match") {
        let mut game = Match::local(app)?;
        loop {
            game.update(Helm { turn: 1 })?;
            std::thread::sleep(Duration::from_millis(16));
        }
    }
    loop {
        app.update()?;
        std::thread::sleep(Duration::from_millis(16));
    }
}
