//! Reactions on Kiln.

use kiln_ecs::prelude::*;

use super::*;
use crate::components::*;
use crate::contenders::kiln::{app_with, frame};
use crate::measure::{Trial, entries, trial};

entries! { Kiln;
    BorrowAll "" => borrow_all(),
    ObservedChanges "" => observed_changes(),
    AimedEvents "" => aimed_events(),
    Relate "" => relate(),
    Conditions "" => conditions(),
}

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Total(u32);

fn with_totals() -> Selection {
    Selection::none().with_type::<Total>().with_type::<Turn>()
}

fn total(app: &mut App) -> f64 {
    app.world().resource::<Total>().unwrap().0.into()
}

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Turn(u32);

#[system]
fn alter_some(turn: ResMut<Turn>, entities: Query<(&Count, &mut A)>) {
    turn.0 = (turn.0 + 1) % 100;
    for (count, a) in entities {
        if count.0 == turn.0 {
            a.0 += 1.0;
        }
    }
}

#[system(update_after = alter_some)]
fn visit_altered(total: ResMut<Total>, altered: Query<&A, Changed<A>>) {
    for a in altered {
        total.0 = total.0.wrapping_add(a.0 as u32);
    }
}

fn borrow_all() -> Box<dyn Trial> {
    let mut app = app_with(with_totals().with_item(alter_some).with_item(visit_altered));
    app.world_mut().spawn_batch((0..100_000).map(|ordinal| (Count(ordinal % 100), A(1.0))));
    trial(app, frame, total)
}

#[observer]
fn count_added(_: On<Add, B>, total: ResMut<Total>) {
    total.0 += 1;
}

#[observer]
fn count_removed(_: On<Remove, B>, total: ResMut<Total>) {
    total.0 += 2;
}

fn observed_changes() -> Box<dyn Trial> {
    let mut app = app_with(with_totals().with_item(count_added).with_item(count_removed));
    let entities = app.world_mut().spawn_batch((0..OBSERVED).map(|_| A(1.0))).to_vec();
    let run = move |app: &mut App| {
        let world = app.world_mut();
        entities.iter().for_each(|&entity| world.add(entity, B(0.0)).unwrap());
        entities.iter().for_each(|&entity| world.remove::<B>(entity));
    };
    trial(app, run, total)
}

#[derive(Event, Clone)]
struct Hit(f32);

#[observer]
fn take_hit(on: On<Hit>, mut victims: Query<&mut A>) {
    victims.get_mut(on.entity()).unwrap().0 += on.event().0;
}

fn aimed_events() -> Box<dyn Trial> {
    let mut app = app_with(with_totals().with_item(take_hit));
    let entities = app.world_mut().spawn_batch((0..OBSERVED).map(|_| A(1.0))).to_vec();
    let run = move |app: &mut App| {
        entities.iter().for_each(|&entity| _ = app.world_mut().trigger(entity, Hit(1.0)).unwrap());
    };
    trial(app, run, |app| sum(app.world().read::<&A, ()>().iter().map(|a| a.0)))
}

#[derive(Component, Clone)]
#[component(relation)]
struct Likes(Entity);

fn relate() -> Box<dyn Trial> {
    let mut world = World::new();
    let sources = world.spawn_batch((0..SOURCES).map(|_| A(1.0))).to_vec();
    let run = move |(world, found): &mut (World, usize)| {
        let targets = world.spawn_batch((0..TARGETS).map(|_| B(1.0))).to_vec();
        for (&source, &target) in sources.iter().zip(targets.iter().cycle()) {
            world.add(source, Likes(target)).unwrap();
        }
        for &target in &targets {
            world.sources::<Likes>(target).for_each(|source| *found += usize::from(source != target));
        }
        targets.into_iter().for_each(|target| _ = world.despawn(target));
    };
    trial((world, 0), run, |(world, found)| (*found + world.read::<&A, Without<Likes>>().count()) as f64)
}

fn is_on(turn: Res<Turn>) -> bool {
    turn.0 == 0
}

macro_rules! conditional_systems {
    ($($tens:ident)*) => {$(
        mod $tens {
            use super::*;
            conditional_systems!(@ten a b c d e f g h i j);
        }
    )*};
    (@ten $($name:ident)*) => {$(
        #[system(run_if = is_on)]
        fn $name(total: ResMut<Total>) {
            total.0 = total.0.wrapping_add(1);
        }
    )*};
}

mod conditional {
    use super::*;
    conditional_systems!(a b c d e f g h i j);
}

fn conditions() -> Box<dyn Trial> {
    trial(app_with(with_totals().with_module(concat!(module_path!(), "::conditional"))), frame, total)
}
