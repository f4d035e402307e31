//! A key frame holds the whole state, and a log all that follows.

use kiln_ecs::Tick;
use kiln_ecs::matches::{LogEntry, LogReader, LogWriter, Session, TickInputs};
use kiln_ecs::prelude::*;

use crate::arena::Pad;
use crate::realm::{Breeds, Hour, LAST_TICK, Life, den, realm};
use crate::support::*;

#[test]
fn whoever_joins_late_and_predicts_wrongly_plays_the_straight_run() {
    let folder = den();
    let mut host = Session::lead::<Pad>(realm(Some(&folder), [])).unwrap();
    host.set_hash_interval(1);
    let log: Vec<_> = (0..LAST_TICK)
        .map(|_| (host.key_frame().unwrap(), host.write_tick(TickInputs::default()).unwrap()))
        .collect();
    for (first, (frame, _)) in log.iter().enumerate().step_by(3) {
        let (mut writer, mut reader) = (LogWriter::default(), LogReader::default());
        let mut send = |entry| reader.read(&writer.write(&entry)).unwrap();
        let mut guest = Session::follow::<Pad>(realm(None, [])).unwrap();
        let LogEntry::Jump(frame) = send(LogEntry::Jump(frame.clone())) else { panic!("it was a jump") };
        guest.jump(&frame).unwrap_or_else(|error| panic!("joining at {first}: {error}"));
        let records = log[first..].iter().take(20).map(|(_, record)| record.clone()).collect();
        let LogEntry::Ticks(records) = send(LogEntry::Ticks(records)) else { panic!("they were ticks") };
        let stranger = TickInputs::from_iter([(Player(3), guest.default_input())]);
        for record in records {
            if guest.tick().0 % 7 == first as u64 % 14 {
                guest.predict(guest.tick().after(4), &mut |_| stranger.clone()).unwrap();
            }
            guest.read_tick(&record).unwrap_or_else(|error| panic!("joined at {first}: {error}"));
        }
    }
}

fn dress(bare: Query<Entity, (With<Life>, Without<Texture>)>, commands: &mut Commands) {
    bare.iter().for_each(|entity| commands.add(entity, (Texture(entity), Interpolated::default())));
}

/// Keeps a ghost of the nest's template, and a moth for the present hour.
fn haunt(world: &mut World) {
    let template = world.read::<&Breeds, ()>().iter().next().map(|nest| nest.0);
    if let Some(template) =
        template.filter(|_| world.read::<Entity, With<(Transient, SceneId)>>().count() == 0)
    {
        let ghost = world.instantiate_transient(template).unwrap();
        assert!(world.find(&Life(3)).contains(&ghost));
    }
    if let Some(&hour) = world.state::<Hour>() {
        world.spawn((Transient, During(hour)));
        assert!(world.read::<&During<Hour>, With<Transient>>().iter().all(|during| during.0 == hour));
    }
}

#[test]
fn the_view_changes_no_hash_and_ends_with_its_scene_and_its_hour() {
    let folder = den();
    let drawing =
        [System::new(dress), System::new(haunt)].map(|system| system.update_in_group(PresentationGroup));
    let mut plain = Match::<Pad>::local(realm(Some(&folder), [])).unwrap();
    let mut drawn = Match::<Pad>::local(realm(Some(&folder), drawing)).unwrap();
    drawn.set_sync_test(true);
    let mut most_ghosts = 0;
    while plain.tick() < Tick(LAST_TICK) {
        [&mut plain, &mut drawn].into_iter().for_each(|game| game.update_by(TICK, &[]).unwrap());
        assert_eq!(drawn.world().state_hash(), plain.world().state_hash(), "tick {}", plain.tick());
        let ghosts = drawn.world().read::<&SceneId, With<Transient>>();
        assert!(ghosts.iter().all(|scene| scene.is_open(drawn.world())), "tick {}", plain.tick());
        most_ghosts = most_ghosts.max(ghosts.count());
    }
    assert_eq!(most_ghosts, 2);
}
