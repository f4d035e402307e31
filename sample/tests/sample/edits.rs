//! Edits to a scene while its boids swim.

use std::time::Duration;

use kiln_ecs::prelude::*;
use sample::flock::Boid;
use sample::look::Look;

use crate::support::*;

fn swimming(objects: &str) -> Tank {
    let mut tank = Tank::new(objects).unwrap();
    tank.run(20, Duration::from_millis(20));
    tank
}

#[test]
fn editing_the_prefab_changes_the_living_fish_in_place() {
    let mut tank = swimming(&school("A", 700));
    let before = tank.positions();
    let edited =
        FISH.replace("25", "40").replace("size: 1", "size: 2").replace("name:", "position: (9, 9, 9), name:");
    tank.edit(|scene| scene.set_file("fish.ron", edited)).unwrap();
    assert_eq!(tank.positions(), before);
    let fish = tank.app.world().read::<(&Boid, &Look), ()>();
    assert_eq!(fish.iter().filter(|(boid, look)| (boid.move_speed, look.size) == (40.0, 2.0)).count(), 700);
}

#[test]
fn a_new_count_adds_or_removes_only_the_difference() {
    let mut tank = swimming(&school("A", 300));
    let before = tank.positions();
    let pass = tank.set_objects(&school("A", 200)).unwrap();
    assert_eq!((pass.bakers_run.len(), &tank.positions()[..]), (1, &before[..200]));
    tank.set_objects(&school("A", 500).replace("(5, 0, 0)", "(50, 0, 0)")).unwrap();
    assert_eq!((tank.boids().len(), &tank.positions()[..200]), (500, &before[..200]));
}

#[test]
fn boids_go_with_their_school() {
    let other = school("B", 5);
    for replacement in [
        String::new(),
        school("A", 30).replace("name:", "active: false, name:"),
        r#"(name: "A", components: { "Look": () }),"#.to_owned(),
    ] {
        let mut tank = swimming(&(school("A", 30) + &other));
        tank.set_objects(&(replacement + &other)).unwrap();
        let world = tank.app.world();
        assert!(tank.boids().len() == 5 && !world.entities().any(|entity| world.is_remnant(entity)));
        tank.set_objects(&(school("A", 30) + &other)).unwrap();
        assert_eq!(tank.boids().len(), 35);
    }
}

#[test]
fn another_prefab_replaces_the_boids_of_that_school_alone() {
    let mut tank = swimming(&(school("A", 30) + &school("B", 5)));
    tank.edit(|scene| scene.set_file("slow.ron", FISH.replace("25", "2"))).unwrap();
    tank.set_objects(&(school("A", 30).replace("fish.ron", "slow.ron") + &school("B", 5))).unwrap();
    let slow = tank.app.world().read::<&Boid, ()>().iter().filter(|boid| boid.move_speed == 2.0).count();
    assert_eq!((slow, tank.boids().len()), (30, 35));
}

#[test]
fn editing_a_swim_bends_the_path_and_keeps_the_progress() {
    let swimmer = |seconds: u32, far: u32| {
        let waypoints = [0, far]
            .map(|x| format!(r#"(position: ({x}, 0, 0), components: {{ "Waypoint": () }}),"#))
            .concat();
        format!(r#"(name: "S", components: {{ "Swim": (seconds: {seconds}) }}, children: [{waypoints}])"#)
    };
    let mut tank = Tank::new(&swimmer(2, 10)).unwrap();
    tank.run(1, Duration::from_secs(1));
    for (seconds, far) in [(2, 10), (60, 10), (60, 25)] {
        tank.set_objects(&swimmer(seconds, far)).unwrap();
        assert_eq!(place_of(tank.app.world(), "S").position(), Vec3::X * far as f32);
    }
}
