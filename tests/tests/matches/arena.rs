//! A small game with a little of everything. `golden/arena-1.replay` was recorded from it, so it must not change.

use std::time::Duration;

use kiln_ecs::prelude::*;

#[derive(Input, Clone, Copy, Debug, Default, PartialEq)]
pub struct Pad {
    pub stick: i8,
    pub fire: bool,
    pub opens_cave: bool,
}

#[derive(Authoring, Component, Clone, Copy, Debug, PartialEq)]
#[authoring(bake = TransformUsage::DYNAMIC)]
pub struct Wind(pub f32);

#[derive(Component, Clone, Debug)]
pub struct Ship {
    pub hits: u32,
}

#[derive(Component, Clone)]
pub struct Bullet(Timer);

#[derive(Component, Clone)]
#[component(relation)]
pub struct FiredBy(pub Entity);

#[derive(Event, Clone, Copy, Debug, PartialEq)]
pub struct Shot {
    pub by: Player,
    pub number: u32,
}

/// The tick of each coming and going, and of the cave's opening.
#[derive(Resource, Clone, Debug, Default, PartialEq)]
#[resource(default)]
pub struct Annals {
    pub ticks: u64,
    pub lines: Vec<(u64, String)>,
}

#[system(order_first)]
fn keep_annals(
    mut players: EventReader<PlayerEvent>,
    mut scenes: EventReader<SceneEvent>,
    annals: ResMut<Annals>,
) {
    let tick = annals.ticks;
    annals.lines.extend(players.read().iter().map(|event| (tick, format!("{event:?}"))));
    let opened = scenes.read().iter().filter(|event| matches!(event, SceneEvent::Opened(_)));
    annals.lines.extend(opened.map(|_| (tick, "Opened".to_owned())));
    annals.ticks += 1;
}

#[system]
fn seat(mut players: EventReader<PlayerEvent>, ships: Query<(Entity, &Player)>, commands: &mut Commands) {
    for event in players.read() {
        match *event {
            PlayerEvent::Joined(player) => {
                _ = commands.spawn((player, Ship { hits: 0 }, LocalTransform::IDENTITY))
            }
            PlayerEvent::Left(left) => {
                ships.iter().filter(|ship| *ship.1 == left).for_each(|(ship, _)| commands.despawn(ship))
            }
            _ => {}
        }
    }
}

#[system(update_in_group = FixedStepGroup)]
fn sail(
    pads: Inputs<Pad>,
    ships: Query<(&Player, &mut LocalTransform)>,
    winds: Query<&Wind>,
    time: Res<Time>,
) {
    let wind: f32 = winds.iter().map(|wind| wind.0).sum();
    for (&player, place) in ships {
        place.position.x += (f32::from(pads.get(player).stick) + wind) * time.delta();
    }
}

#[system]
fn fire(
    pads: Inputs<Pad>,
    ships: Query<(Entity, &Player, &LocalTransform)>,
    mut fired: Local<u32>,
    mut shots: EventWriter<Shot>,
    commands: &mut Commands,
) {
    for (ship, &by, &place) in
        ships.iter().filter(|ship| pads.get(*ship.1).fire && !pads.previous(*ship.1).fire)
    {
        *fired += 1;
        shots.send(Shot { by, number: *fired });
        commands.spawn((Bullet(Timer::once(Duration::from_millis(300))), FiredBy(ship), place));
    }
}

#[system]
fn fly(
    bullets: Query<(Entity, &mut Bullet, Option<&FiredBy>)>,
    mut ships: Query<&mut Ship>,
    time: Res<Time>,
    commands: &mut Commands,
) {
    for (bullet, Bullet(timer), fired_by) in bullets {
        if timer.tick(time.delta_duration()) > 0 {
            fired_by.and_then(|by| ships.get_mut(by.0)).into_iter().for_each(|ship| ship.hits += 1);
            commands.despawn(bullet);
        }
    }
}

#[system]
fn open_cave(pads: Inputs<Pad>, mut has_asked: Local<bool>, scenes: ResMut<SceneRequests>) {
    if pads.iter().any(|(_, pad)| pad.opens_cave) && !std::mem::replace(&mut *has_asked, true) {
        scenes.open("cave.ron", Pace::Streamed);
    }
}
