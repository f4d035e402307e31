use std::time::Duration;

use kiln_ecs::prelude::*;

use crate::support::*;

fn at(x: f32) -> LocalTransform {
    LocalTransform::from_position(Vec3::X * x)
}

/// An app with four frames to a tick, in which each tick moves what has a `Tag` by 4.
fn app_moving(others: impl IntoIterator<Item = System>) -> App {
    let step =
        |mut movers: Query<&mut LocalTransform, With<Tag>>| movers.for_each(|mover| mover.position.x += 4.0);
    let mut app = app_with(others.into_iter().chain([System::new(step).update_in_group(FixedStepGroup)]));
    app.world_mut().resource_or_default::<Time>().set_fixed_step(Duration::from_millis(40));
    app
}

fn next_matrix(app: &mut App, entity: Entity) -> Mat4 {
    app.update_by(Duration::from_millis(10)).unwrap();
    app.world().get::<Interpolated>(entity).unwrap().matrix()
}

fn next_places<const FRAMES: usize>(app: &mut App, entity: Entity) -> [f32; FRAMES] {
    [(); FRAMES].map(|()| next_matrix(app, entity).w_axis.x)
}

#[test]
fn a_new_parent_does_not_move_what_is_shown() {
    let detach = |children: Query<Entity, With<Parent>>, commands: &mut Commands| {
        children.iter().for_each(|child| commands.detach(child));
    };
    for detach in [System::new(detach), System::new(detach).update_in_group(FixedStepGroup)] {
        let mut app = app_moving([detach]);
        let parent = app.world_mut().spawn(at(100.0));
        let child = app.world_mut().spawn((at(1.0), Parent(parent), Interpolated::default()));
        assert_eq!(next_places(&mut app, child), [101.0; 6]);
        assert!(!app.world().has::<Parent>(child));
    }
}

#[test]
fn what_a_frame_does_is_shown_at_once_beside_what_ticks_do() {
    let turn = |mut movers: Query<&mut LocalTransform>| movers.for_each(|mover| mover.rotate_z(0.01));
    let mut app = app_moving([System::new(turn)]);
    let mover = app.world_mut().spawn((Tag, Interpolated::default()));
    for frame in 1..=12 {
        let matrix = next_matrix(&mut app, mover);
        assert!((matrix.x_axis.y.asin() - frame as f32 * 0.01).abs() < 1e-5, "{frame}");
        assert_eq!(matrix.w_axis.x, frame as f32);
    }
}

#[test]
fn a_camera_that_follows_is_not_a_frame_behind() {
    fn follow(target: Single<&Interpolated, With<Tag>>, mut camera: Single<&mut LocalTransform, With<A>>) {
        camera.position = target.position();
    }
    for follow in [System::new(follow), System::new(follow).update_in_group(LateSimulationGroup)] {
        let mut app = app_moving([follow]);
        app.world_mut().spawn((Tag, Interpolated::default()));
        let camera = app.world_mut().spawn((A(0), Interpolated::default()));
        assert_eq!(next_places(&mut app, camera), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
        assert_eq!(app.world().get::<LocalToWorld>(camera).unwrap().position().x, 6.0);
    }
}

#[test]
fn descendants_stay_with_an_interpolated_entity() {
    let mut app = app_moving([]);
    let mover = app.world_mut().spawn((Tag, Interpolated::default()));
    next_matrix(&mut app, mover);
    let without_pose = app.world_mut().spawn(Parent(mover));
    let rider = app.world_mut().spawn((at(100.0), Parent(without_pose)));
    assert_eq!(next_places(&mut app, rider), [102.0, 103.0, 104.0, 105.0]);
    assert!(!app.world().has::<LocalTransform>(without_pose));
}
