//! What the sample's authoring types bake to, and how that behaves.

use std::time::Duration;

use kiln_ecs::prelude::*;
use sample::flock::Boid;
use sample::school::Spawning;
use sample::stage::Stage;

use crate::rule;
use crate::support::*;

const FRAME: Duration = Duration::from_millis(20);

#[test]
fn flocks_in_the_world_follow_the_rule_and_ignore_each_other() {
    let landmarks = r#"
        (position: (40, 0, 0), components: { "BoidTarget": () }),
        (position: (0, 0, 38), components: { "BoidObstacle": () }),
        (position: (5, 9, 0), components: { "Boid": (move_speed: 3) }),
        (position: (5, 9, 1), prefab: "fish.ron"),"#;
    let mut tank = Tank::new(&(school("A", 17_001) + &school("B", 258) + landmarks)).unwrap();
    tank.run(10, FRAME);
    let before = tank.boids();
    tank.run(1, FRAME);
    let (after, world) = (tank.boids(), tank.app.world());
    for (boid, count) in [(Boid::default(), 17_260), (Boid { move_speed: 3.0, ..Boid::default() }, 1)] {
        let flock: Vec<_> = before.keys().filter(|&&entity| world.get(entity) == Some(&boid)).collect();
        assert_eq!(flock.len(), count);
        let [before, actual] =
            [&before, &after].map(|boids| flock.iter().map(|entity| boids[entity]).collect::<Vec<_>>());
        rule::assert_close(&actual, &rule::step(&before, boid, 0.02, &[Vec3::X * 40.0], &[Vec3::Z * 38.0]));
    }
    after
        .into_iter()
        .for_each(|(entity, fish)| rule::assert_faces(&world.get::<LocalToWorld>(entity).unwrap().0, fish));
}

#[test]
fn boids_start_on_a_sphere_round_their_school_heading_outward() {
    let boids = Tank::new(&school("A", 2000)).unwrap().boids();
    assert!(
        boids.values().all(|&(position, heading)| position.abs_diff_eq(Vec3::X * 5.0 + heading * 15.0, 1e-4))
    );
    assert!(boids.values().map(|fish| fish.1).sum::<Vec3>().length() < 200.0);
}

#[test]
fn a_total_is_shared_in_proportion_and_exactly() {
    let far = school("B", 30).replace("(5, 0, 0)", "(500, 0, 0)");
    let mut tank = Tank::new(&(school("A", 10) + &far)).unwrap();
    for (total, near) in [(1000, 250..=250), (7, 1..=2), (0, 0..=0)] {
        tank.app.world_mut().insert_resource(Spawning { seed: 0, total: Some(total) });
        tank.run(1, FRAME);
        assert_eq!(tank.boids().len(), total as usize);
        assert!(near.contains(&tank.boids().values().filter(|fish| fish.0.x < 100.0).count()));
    }
}

#[test]
fn a_swimmer_passes_through_its_active_waypoints_and_faces_along_the_curve() {
    let waypoints = ["(10, 0, 0)", "(0, 0, 10)", "(99, 0, 0), active: false", "(-10, 0, 0)", "(0, 0, -10)"];
    let waypoints =
        waypoints.map(|place| format!(r#"(position: {place}, components: {{ "Waypoint": () }}),"#)).concat();
    let swimmer = format!(
        r#"(name: "S", position: (0, 3, 0), components: {{ "Swim": (seconds: 4) }}, children: [{waypoints}])"#
    );
    let mut tank = Tank::new(&swimmer).unwrap();
    assert_eq!(tank.app.world().len(), 1);
    for (outward, forward) in
        [(Vec3::Z, -Vec3::X), (-Vec3::X, -Vec3::Z), (-Vec3::Z, Vec3::X), (Vec3::X, Vec3::Z)]
    {
        tank.run(50, FRAME);
        let place = place_of(tank.app.world(), "S");
        assert!(
            place.position().abs_diff_eq(outward * 10.0 + Vec3::Y * 3.0, 1e-3)
                && place.forward().abs_diff_eq(forward, 1e-3)
        );
    }
}

#[test]
fn a_swimmer_with_no_waypoint_stays_put_and_with_one_stays_there() {
    let mut tank = Tank::new(
        r#"(name: "None", position: (1, 2, 3), components: { "Swim": () }),
           (name: "One", components: { "Swim": () }, children: [(position: (4, 5, 6), components: { "Waypoint": () })])"#,
    )
    .unwrap();
    tank.run(5, FRAME);
    let places = ["None", "One"].map(|name| place_of(tank.app.world(), name).position().to_array());
    assert_eq!(places, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
}

#[test]
fn one_entity_carries_the_stage_whatever_comes_and_goes() {
    let mut tank = Tank::new("").unwrap();
    for names in [&["A", "B", "C"][..], &["B", "C"], &["A", "C"], &["A", "B", "C"]] {
        tank.set_objects(&names.iter().map(|name| school(name, 0)).collect::<String>()).unwrap();
        assert_eq!(tank.app.world().read::<&Stage, ()>().single().unwrap().centre, Vec3::X * 5.0);
    }
}

#[test]
fn the_reef_s_rocks_share_one_mesh() {
    let mut app = App::new().unwrap();
    app.open(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/reef.ron")).unwrap();
    let rocks = app.world().read::<&LocalToWorld, With<sample::scenery::Scenery>>();
    let meshes = Vec::from_iter(rocks.shared_values::<sample::scenery::Scenery>());
    assert_eq!((rocks.count(), meshes.len()), (5, 1));
    assert!(!meshes[0].0[0].geometry.indices.is_empty());
}

#[test]
fn the_shark_from_blender_plays_its_keyframes() {
    let mut app = App::new().unwrap();
    app.open(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/blender_reef.glb")).unwrap();
    let mut shark_after = |seconds| {
        app.update_by(Duration::from_secs_f32(seconds)).unwrap();
        place_of(app.world(), "Shark").position()
    };
    assert!(shark_after(0.0).distance(shark_after(1.0)) > 1.0);
    assert_eq!(app.world().read::<&Boid, ()>().count(), 10_000);
}

#[test]
fn bad_settings_are_bake_errors_that_name_the_object() {
    let with = |component: &str| format!(r#"(name: "Culprit", components: {{ {component} }})"#);
    for (objects, expected) in [
        (with(r#""Boid": (cell_radius: 0)"#), "`cell_radius` is 0, but must be positive"),
        (with(r#""Swim": (seconds: -1)"#), "`seconds` is -1, but must be positive"),
        (school("Culprit", 50_000_001), "at most 50000000 boids"),
        (school("Other", 20_000_000) + &school("Culprit", 40_000_000), "the scene has 60000000 boids"),
    ] {
        let error = Tank::new(&objects).err().unwrap().to_string();
        assert!(error.contains(expected) && error.contains("Culprit"), "{error}");
    }
    let mut tank = Tank::new(&school("Culprit", 1)).unwrap();
    let error = tank.edit(|scene| scene.set_file("fish.ron", "(objects: [()])")).unwrap_err().to_string();
    assert!(error.contains("`fish.ron` has no `Boid`") && error.contains("Culprit"), "{error}");
}

#[test]
fn the_parts_of_a_boid_follow_it_and_go_with_it() {
    let mut tank = Tank::new(&school("A", 1)).unwrap();
    let lantern = r#"children: [(name: "Lantern", position: (0, 0, 2), components: { "Look": () })], name:"#;
    tank.edit(|scene| scene.set_file("fish.ron", FISH.replace("name:", lantern))).unwrap();
    tank.run(5, FRAME);
    let (position, heading) = tank.boids().into_values().next().unwrap();
    assert!(place_of(tank.app.world(), "Lantern").position().abs_diff_eq(position + heading * 2.0, 1e-4));
    tank.set_objects("").unwrap();
    tank.run(1, FRAME);
    assert!(tank.app.world().is_empty());
}

#[test]
fn a_saved_tank_resumes_and_swims_on_the_same() {
    let (mut tank, mut resumed) = (Tank::new(&school("A", 600)).unwrap(), App::new().unwrap());
    tank.run(5, FRAME);
    resumed.resume(&tank.app.save().unwrap()).unwrap();
    tank.run(5, FRAME);
    (0..5).for_each(|_| resumed.update_by(FRAME).unwrap());
    assert_eq!(resumed.world().state_hash(), tank.app.world().state_hash());
}
