//! `Mut` reports what is written through it, in every kind of loop.

use kiln_ecs::prelude::*;
use kiln_ecs::{Mut, Workers};

use crate::{app_with, frame};

#[derive(Component, Clone)]
struct Path(Vec<u32>);

#[derive(Resource, Clone, Default)]
struct Seen(Vec<u32>);

fn note(paths: Query<&Path, Changed<Path>>, seen: ResMut<Seen>) {
    seen.0 = paths.iter().map(|path| path.0[0]).collect();
}

fn extend(mut path: Mut<Path>) {
    if path.0[0].is_multiple_of(1000) {
        path.0.push(0);
    }
}

#[test]
fn writes_reach_filters_and_snapshots_and_reads_reach_nothing() {
    let writers = [
        System::new(|paths: Query<Mut<Path>>| paths.into_iter().for_each(extend)),
        System::new(|mut paths: Query<Option<Mut<Path>>>| paths.for_each(|path| extend(path.unwrap()))),
        System::new(|mut paths: Query<Mut<Path>>| paths.par_for_each(extend)),
        System::new(|mut paths: Query<Mut<Path>>, all: Query<Entity>| {
            all.iter().for_each(|one| extend(paths.get_mut(one).unwrap()))
        }),
        System::new(|mut paths: Query<Mut<Path>>| {
            paths.for_each_chunk(|chunk| {
                chunk.iter_mut().filter(|path| path.0[0].is_multiple_of(1000)).for_each(|path| path.0.push(0))
            });
        }),
    ];
    for (kind, writer) in writers.into_iter().enumerate() {
        let mut app = app_with([writer.update_before(note), System::new(note)]);
        app.world_mut().set_workers(Workers::new(3));
        app.world_mut().insert_resource(Seen::default());
        app.world_mut().spawn_batch((0..3000).map(|number| Path(vec![number])));
        frame(&mut app);
        let (snapshot, hash) = (app.snapshot().unwrap(), app.world().state_hash());
        for _ in 0..3 {
            let before = app.world().checkpoint();
            frame(&mut app);
            assert_eq!(app.world().resource::<Seen>().unwrap().0, [0, 1000, 2000]);
            let stamped = app.world().read::<Entity, ChunkChanged<Path>>().changed_since(before).count();
            assert_eq!(stamped, if kind == 4 { 3000 } else { 3 * kiln_ecs::CHUNK_ROWS });
        }
        app.restore(&snapshot);
        assert_eq!(app.world().state_hash(), hash);
    }
}
