//! What is moved or spawned outside the simulation has its matrix in the same frame.

use kiln_ecs::prelude::*;

use crate::support::*;

#[system_group(update_in_group = PresentationGroup)]
struct Cameras;

fn pan(mut camera: Single<&mut LocalTransform, With<Tag>>) {
    camera.position.x += 10.0;
}

fn draw(lens: Single<(&LocalToWorld, &Interpolated), With<Parent>>, log: ResMut<Log>) {
    log.say(format!("{} {}", lens.0.position().x, lens.1.position().x));
}

#[test]
fn a_camera_that_presentation_moves_has_its_matrix_at_once() {
    let pans =
        [System::new(pan).update_in_group(PresentationGroup), System::new(pan).update_in_group(Cameras)];
    for panning in pans {
        let drawing = System::new(draw).update_in_group(PresentationGroup).update_after(pan);
        let mut app = app_with([panning, drawing]);
        let camera = app.world_mut().spawn((Tag, Interpolated::default()));
        app.world_mut().spawn((LocalTransform::from_position(Vec3::X), Parent(camera)));
        assert_eq!([frame(&mut app), frame(&mut app)], ["11 11", "21 21"]);
    }
}

fn spawn_at_50(commands: &mut Commands) {
    commands.spawn(LocalTransform::from_position(Vec3::X * 50.0));
}

#[test]
fn what_presentation_spawns_is_in_place_when_the_frame_ends() {
    let mut app = app_with([System::new(spawn_at_50).update_in_group(PresentationGroup)]);
    frame(&mut app);
    assert_eq!(app.world().read::<&LocalToWorld, ()>().single().unwrap().position().x, 50.0);
}

#[derive(State, Clone, Copy, Debug, Default, PartialEq)]
enum Show {
    #[default]
    Opening,
}

#[test]
fn what_start_up_or_a_transition_spawns_is_in_place_for_the_next_systems() {
    let read = System::new(|matrix: Single<&LocalToWorld>, log: ResMut<Log>| log.say(matrix.position().x));
    let spawn = System::new(spawn_at_50);
    let mut app = app_with([spawn.clone().startup(), read.clone().on_enter(Show::Opening)]);
    assert_eq!(frame(&mut app), "50");
    let mut app = app_with([spawn.on_enter(Show::Opening), read.update_in_group(InitializationGroup)]);
    assert_eq!(frame(&mut app), "50");
}

#[test]
fn an_add_observer_finds_a_new_tree_in_place() {
    let look = |_: On<Add, Tag>, all: Query<(&LocalToWorld, Option<&Interpolated>)>, log: ResMut<Log>| {
        let mut places: Vec<_> = all
            .iter()
            .map(|(own, shown)| shown.map_or(own.position(), Interpolated::position).x as i32)
            .collect();
        places.sort();
        log.say(format!("{places:?}"));
    };
    let mut app = app_observing([kiln_ecs::observer::Observer::new(look)]);
    let world = app.world_mut();
    let at = |x| LocalTransform::from_position(Vec3::X * x);
    let template = world.spawn((Prefab, Tag, at(100.0), Interpolated::default()));
    world.spawn((Prefab, at(1.0), Parent(template)));
    world.instantiate(template).unwrap();
    assert_eq!(take_log(&mut app), "[100, 101]");
}
