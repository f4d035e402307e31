//! The other spellings on Kiln.

use kiln_ecs::Mut;
use kiln_ecs::prelude::*;

use super::*;
use crate::components::*;
use crate::contenders::kiln::{app_with, frame};
use crate::everyday::kiln::{all_actors, relabel, spawn_actors};
use crate::everyday::*;
use crate::measure::{Trial, entries, trial};

entries! { Kiln;
    SmallGame "" => small_game(),
    SpawnSingly "" => spawn_singly(),
    Collect "" => with_outcome(Selection::none().with_item(list_the_weak), 20_000),
    Sum "" => with_outcome(Selection::none().with_item(add_up), 20_000),
    Contacts "" => touching(),
    WorldWrites "" => world_writes(),
    HeapChanges "`Mut`" => trails(Selection::none().with_item(mark_trails)),
    HeapChanges "kiln with `&mut`" as Aside => trails(Selection::none().with_item(borrow_trails)),
    Inventories "" => inventories(),
    InOrder "" => in_order(),
}

#[derive(Resource, Clone, Default)]
struct Outcome(f64);

fn outcome(app: &mut App) -> f64 {
    app.world().resource::<Outcome>().unwrap().0
}

fn with_outcome(systems: Selection, actors: usize) -> Box<dyn Trial> {
    let mut app = app_with(systems);
    app.world_mut().insert_resource(Outcome(0.0));
    spawn_actors(app.world_mut(), actors, 4);
    trial(app, frame, outcome)
}

macro_rules! small_systems {
    ($($round:ident)*) => {$(
        mod $round {
            use super::*;
            small_systems!(@each a M0 b M1 c M2 d M3);
        }
    )*};
    (@each $($name:ident $marker:ident)*) => {$(
        mod $name {
            use super::*;

            #[system]
            fn walk(actors: Query<(&mut Position, &Velocity), With<$marker>>) {
                for (position, velocity) in actors {
                    rule!(walk position velocity);
                }
            }

            #[system]
            fn heal(actors: Query<&mut Health, With<$marker>>) {
                for health in actors {
                    rule!(heal health);
                }
            }
        }
    )*};
}

mod small {
    use super::*;
    small_systems!(a b c d e f g h);
}

fn small_game() -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_module(concat!(module_path!(), "::small")));
    spawn_actors(app.world_mut(), 300, 60);
    trial(app, frame, all_actors)
}

fn spawn_singly() -> Box<dyn Trial> {
    let (actors, mut spawned): (Vec<_>, _) = (actors(10_000).collect(), Vec::new());
    let run = move |(world, most): &mut (World, usize)| {
        spawned.extend(actors.iter().map(|&actor| world.spawn(actor)));
        *most = world.len();
        spawned.drain(..).for_each(|entity| _ = world.despawn(entity));
    };
    trial((World::new(), 0), run, |(world, most)| (*most + world.len()) as f64)
}

#[system]
fn list_the_weak(
    actors: Query<(&Health, &Position)>,
    mut list: Scratch<Vec<(f32, f32)>>,
    outcome: ResMut<Outcome>,
) {
    list.clear();
    list.extend(
        actors
            .iter()
            .filter(|(health, _)| health.0 < WEAK)
            .map(|(health, position)| (health.0, position.0.x)),
    );
    list.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    outcome.0 = f64::from(list[0].0) + list.len() as f64;
}

#[system]
fn add_up(moods: Query<&Mood>, outcome: ResMut<Outcome>) {
    outcome.0 = moods.iter().map(|mood| mood.0).sum::<u32>().into();
}

#[derive(Resource, Clone)]
struct Pairs(Vec<[Entity; 2]>);

#[system]
fn bounce(pairs: Res<Pairs>, mut bodies: Query<&mut Velocity>) {
    for &pair in &pairs.0 {
        if let Ok([a, b]) = bodies.get_many_mut(pair) {
            (a.0, b.0) = (b.0, -a.0);
        }
    }
}

fn touching() -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(bounce));
    let pairs = Pairs(contacts(&spawn_actors(app.world_mut(), 20_000, 4)));
    app.world_mut().insert_resource(pairs);
    trial(app, frame, all_actors)
}

fn world_writes() -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(relabel));
    let actors = spawn_actors(app.world_mut(), 100_000, 1);
    let mut pick = picks(500, actors.len());
    let run = move |app: &mut App| {
        pick().into_iter().for_each(|at| app.world_mut().get_mut::<Health>(actors[at]).unwrap().0 -= 0.01);
        frame(app);
    };
    trial(app, run, all_actors)
}

#[derive(Component, Clone)]
struct Trail(Vec<u32>);

#[system(order_first)]
fn borrow_trails(trails: Query<(&Count, &mut Trail)>, mut turn: Local<u32>) {
    *turn = (*turn + 1) % 100;
    for (count, trail) in trails {
        if count.0 == *turn {
            trail.0[0] += 1;
        }
    }
}

#[system(order_first)]
fn mark_trails(trails: Query<(&Count, Mut<Trail>)>, mut turn: Local<u32>) {
    *turn = (*turn + 1) % 100;
    for (count, mut trail) in trails {
        if count.0 == *turn {
            trail.0[0] += 1;
        }
    }
}

#[system]
fn visit_trails(trails: Query<&Trail, Changed<Trail>>, outcome: ResMut<Outcome>) {
    for trail in trails {
        outcome.0 += f64::from(trail.0[0]);
    }
}

fn trails(writer: Selection) -> Box<dyn Trial> {
    let mut app = app_with(writer.with_item(visit_trails));
    app.world_mut().insert_resource(Outcome(0.0));
    app.world_mut().spawn_batch((0..20_000).map(|ordinal| (Count(ordinal % 100), Trail(vec![1; 8]))));
    trial(app, frame, outcome)
}

#[derive(Component, Clone)]
#[component(relation)]
struct OwnedBy(Entity);

#[system]
fn weigh(owners: Query<(Entity, &mut A)>, owned: Related<OwnedBy>, items: Query<&Weight>) {
    for (owner, load) in owners {
        load.0 = owned.sources(owner).filter_map(|item| items.get(item)).map(|weight| weight.0).sum();
    }
}

fn inventories() -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(weigh));
    let owners = app.world_mut().spawn_batch(vec![A(0.0); OWNERS]).to_vec();
    let item = |ordinal: usize| (Weight((ordinal % 7) as f32), OwnedBy(owners[ordinal / ITEMS_EACH]));
    let items = app.world_mut().spawn_batch((0..OWNERS * ITEMS_EACH).map(item)).to_vec();
    let (mut pick, mut buyers) = (picks(200, items.len()), (0..OWNERS).cycle());
    let run = move |app: &mut App| {
        for (item, buyer) in pick().into_iter().zip(&mut buyers) {
            app.world_mut().add(items[item], OwnedBy(owners[buyer])).unwrap();
        }
        frame(app);
    };
    trial(app, run, |app| sum(app.world().read::<&A, ()>().iter().map(|load| load.0 * load.0)))
}

impl PartialOrd for Layer {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        self.0.partial_cmp(&other.0)
    }
}

#[system]
fn draw(mut sprites: Query<&Weight>, order: Sorted<Layer>, outcome: ResMut<Outcome>) {
    outcome.0 = sprites.in_order(&order).fold(0, |canvas, &weight| paint(canvas, weight)).into();
}

fn in_order() -> Box<dyn Trial> {
    let mut app = app_with(Selection::none().with_item(draw));
    app.world_mut().insert_resource(Outcome(0.0));
    let sprites = app.world_mut().spawn_batch(layers().map(|layer| (layer, Weight(layer.0 as f32)))).to_vec();
    let mut pick = picks(200, sprites.len());
    let run = move |app: &mut App| {
        for at in pick() {
            let layer = app.world_mut().get_mut::<Layer>(sprites[at]).unwrap();
            *layer = next_layer(*layer);
        }
        frame(app);
    };
    trial(app, run, outcome)
}
