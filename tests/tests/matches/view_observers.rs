//! Observers that the view sets off must leave the state alone.

use kiln_ecs::prelude::*;

use crate::arena::Pad;
use crate::support::*;

#[derive(Component, Clone)]
struct Spark;

#[derive(Component, Clone)]
struct Torch;

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Score(u32);

#[derive(Event, Clone)]
struct Fizzle;

#[derive(Resource, Default)]
#[resource(transient)]
struct Fizzles(usize);

fn put_out(torches: Query<Entity, With<Torch>>, commands: &mut Commands) {
    torches.iter().for_each(|torch| commands.despawn(torch));
}

fn fizzle(_: On<Despawn, Spark>, mut fizzles: EventWriter<Fizzle>) {
    fizzles.send(Fizzle);
}

/// Plays the frame in which a torch goes, with and without a spark under it.
fn frames(selection: impl Fn() -> Selection) -> [(Match<Pad>, Result<()>); 2] {
    [0, 1].map(|sparks| {
        let mut app = app_of(selection(), [System::new(put_out)]);
        app.world_mut().insert_resource(Score::default());
        app.world_mut().insert_resource(Fizzles::default());
        let torch = app.world_mut().spawn(Torch);
        app.world_mut().spawn_batch((0..sparks).map(|_| (Transient, Spark, Parent(torch))));
        let mut game = Match::local(app).unwrap();
        let outcome = game.update_by(TICK, &[]);
        assert_eq!(game.world().read::<Entity, With<Spark>>().count(), 0);
        (game, outcome)
    })
}

#[test]
fn a_particle_that_goes_with_its_parent_cannot_change_the_state_unnoticed() {
    fn score(_: On<Despawn, Spark>, score: ResMut<Score>) {
        score.0 += 1;
    }
    fn drop_ash(_: On<Despawn, Spark>, commands: &mut Commands) {
        commands.spawn(Name::new("Ash"));
    }
    let cases: [(fn(Selection) -> Selection, _); 3] = [
        (|all| all.with_observer(kiln_ecs::observer::Observer::new(score)), "Score"),
        (|all| all.with_observer(kiln_ecs::observer::Observer::new(drop_ash)), "spawned"),
        (|all| all.with_observer(kiln_ecs::observer::Observer::new(fizzle)), "Fizzle"),
    ];
    for (observed, deed) in cases {
        let [(_, plain), (_, drawn)] = frames(|| observed(Selection::none()));
        plain.unwrap();
        assert_says(drawn.unwrap_err(), &["only the view", "observer", deed]);
    }
}

#[test]
fn its_events_go_to_presentation_alone() {
    fn listen(mut fizzles: EventReader<Fizzle>, heard: ResMut<Fizzles>) {
        heard.0 += fizzles.read().len();
    }
    let [plain, drawn] = frames(|| {
        Selection::none()
            .with_observer(kiln_ecs::observer::Observer::new(fizzle))
            .with_system(System::new(listen).update_in_group(PresentationGroup))
    })
    .map(|(game, outcome)| outcome.map(|()| game).unwrap());
    assert_eq!(drawn.world().resource::<Fizzles>().unwrap().0, 1);
    assert_eq!(drawn.world().state_hash(), plain.world().state_hash());
}
