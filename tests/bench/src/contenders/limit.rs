//! Plain vectors, with the widest instructions.

use std::hint::black_box;
use std::mem::swap;

use kiln_ecs::simd::SimdLevel;
use rayon::prelude::*;
use sample::flock::Grid;

use crate::boids::{self, Flock, Landmarks};
use crate::components::*;
use crate::measure::{Trial, entries, trial};

entries! { Limit;
    Insert "" => trial(Columns::default(), |columns| *columns = bodies(10_000).collect(), positions),
    Move10k "" => moving(10_000),
    Move1M "" => moving(1_000_000),
    LongBody "" => wide(bodies(10_000).collect(), #[inline(always)] |all: &mut Columns| for (at, velocity) in all.1.iter_mut().zip(&mut all.3) { orbit(at, velocity) }, positions),
    Fragmented "" => doubling(26, 20),
    Inversions "" => trial(bodies(1000).collect(), |all: &mut Columns| (&mut all.0, &mut all.1).into_par_iter().for_each(|(matrix, at)| invert_often(matrix, at)), positions),
    AddRemove "moving rows" => add_remove(),
    Toggle "a bit for each" => toggle(),
    ThreeSystems "" => three_systems(),
    RandomGet "by a table of rows" => random_get(),
    TagAll "relabelling each entity" => tag_all(),
    Changed "a version for each 256" => changed(),
    EmptySystems "function pointers" => empty_systems(),
    Boids50k "the kernel on vectors" => flocks(50_000),
    Boids500k "the kernel on vectors" => flocks(500_000),
    Boids1M "the kernel on vectors" => flocks(1_000_000),
    Load "copying" => copying(1),
    ManyArchetypes "" => doubling(1000, 10),
    Snapshot "copying twice" => copying(2),
}

type Columns = (Vec<Matrix>, Vec<Position>, Vec<Rotation>, Vec<Velocity>);

fn positions(columns: &mut Columns) -> f64 {
    sum(columns.1.iter().map(|position| position.0.element_sum()))
}

fn wide<S: 'static>(state: S, run: impl Fn(&mut S) + 'static, digest: fn(&mut S) -> f64) -> Box<dyn Trial> {
    let simd = SimdLevel::detect();
    trial(
        state,
        move |state| {
            simd.dispatch(
                #[inline(always)]
                || run(state),
            )
        },
        digest,
    )
}

fn moving(count: usize) -> Box<dyn Trial> {
    wide(
        bodies(count).collect(),
        #[inline(always)]
        |all: &mut Columns| {
            for (at, velocity) in all.1.iter_mut().zip(&all.3) {
                at.0 += velocity.0
            }
        },
        positions,
    )
}

fn doubling(tables: usize, rows: usize) -> Box<dyn Trial> {
    wide(
        vec![vec![1.0_f32; rows]; tables],
        #[inline(always)]
        |tables| {
            for table in tables {
                for value in table {
                    *value *= 2.0;
                }
            }
        },
        |tables| sum(tables.concat()),
    )
}

#[derive(Default)]
struct Table {
    entities: Vec<u32>,
    a: Vec<f32>,
    b: Vec<f32>,
}

fn add_remove() -> Box<dyn Trial> {
    fn carry(rows: &mut [u32], entity: u32, from: &mut Table, to: &mut Table) -> usize {
        let row = rows[entity as usize] as usize;
        rows[from.entities[from.entities.len() - 1] as usize] = row as u32;
        rows[entity as usize] = to.entities.len() as u32;
        to.entities.push(from.entities.swap_remove(row));
        to.a.push(from.a.swap_remove(row));
        row
    }

    let mut rows: Vec<_> = (0..10_000).collect();
    let (plain, mut extended) =
        (Table { entities: rows.clone(), a: vec![1.0; 10_000], b: Vec::new() }, Table::default());
    let run = move |plain: &mut Table| {
        for entity in 0..10_000 {
            carry(&mut rows, entity, plain, &mut extended);
            extended.b.push(0.0);
        }
        for entity in 0..10_000 {
            let row = carry(&mut rows, entity, &mut extended, plain);
            extended.b.swap_remove(row);
        }
    };
    trial(plain, run, |plain| sum(plain.a.clone()))
}

fn toggle() -> Box<dyn Trial> {
    let rows: Vec<usize> = (0..10_000).collect();
    let run = move |bits: &mut Vec<u64>| {
        rows.iter().for_each(|row| bits[row / 64] &= !(1 << (row % 64)));
        rows.iter().for_each(|row| bits[row / 64] |= 1 << (row % 64));
    };
    trial(vec![0; 157], run, |bits| bits.iter().map(|word| f64::from(word.count_ones())).sum())
}

fn three_systems() -> Box<dyn Trial> {
    #[inline(always)]
    fn trade(left: &mut [f32], right: &mut [f32]) {
        for (left, right) in left.iter_mut().zip(right) {
            swap(left, right);
        }
    }

    let columns = [(1.0, 4), (2.0, 4), (3.0, 3), (4.0, 1), (5.0, 1)]
        .map(|(value, tables)| vec![value; tables * 10_000]);
    wide(
        columns,
        #[inline(always)]
        |[a, b, c, d, e]| {
            trade(a, b);
            trade(&mut c[10_000..], d);
            trade(&mut c[20_000..], e);
        },
        |[a, _, c, ..]| sum(a[10_000..].iter().chain(&*c).copied()),
    )
}

fn random_get() -> Box<dyn Trial> {
    let slots: Vec<_> = (0..100_000_u32).map(|row| (1_u32, row)).collect();
    let (handles, columns): (_, Columns) = (shuffled(&slots, 100_000), bodies(100_000).collect());
    let get = move |&(generation, slot): &(u32, u32)| {
        let (current, row) = slots[slot as usize];
        assert_eq!(current, generation);
        columns.1[row as usize].0.x
    };
    trial(0.0, move |total: &mut f32| *total = handles.iter().map(&get).sum(), |total| (*total).into())
}

fn tag_all() -> Box<dyn Trial> {
    let entities: Vec<u32> = (0..100_000).collect();
    let run = move |slots: &mut Vec<[u32; 3]>| {
        for table in [2, 1] {
            entities.iter().for_each(|&slot| slots[slot as usize][1] = table);
            black_box(&mut *slots);
        }
    };
    trial(vec![[0; 3]; 100_000], run, |slots| slots.iter().map(|slot| f64::from(slot[1])).sum())
}

fn changed() -> Box<dyn Trial> {
    wide(
        (vec![0_u32; 1_000_000], vec![0_u32; 3907], 0_u32, 0_u32),
        #[inline(always)]
        |(counts, versions, now, highest)| {
            (*now, *highest) = (*now + 1, 0);
            counts[..10_000].iter_mut().for_each(|count| *count += 1);
            versions[..40].fill(*now);
            for (chunk, &version) in counts.chunks(256).zip(&*versions) {
                if version == *now {
                    *highest = chunk.iter().fold(*highest, |most, &count| most.max(count));
                }
            }
        },
        |state| state.3.into(),
    )
}

fn empty_systems() -> Box<dyn Trial> {
    let systems: Vec<fn(&mut u32)> = black_box(vec![|runs| *runs = runs.wrapping_add(1); 100]);
    trial(0, move |runs| systems.iter().for_each(|system| system(runs)), |runs| (*runs).into())
}

fn flocks(count: usize) -> Box<dyn Trial> {
    let (mut frames, mut grid) = (boids::FIRST_FRAME.., Grid::default());
    let run = move |flocks: &mut [Flock; 2]| {
        let landmarks = Landmarks::at(frames.next().unwrap());
        for (flock, boid) in flocks.iter_mut().zip(boids::flocks()) {
            boids::hosted_kernel(&mut grid, &landmarks.step(boid), flock.columns());
        }
    };
    trial(boids::start(count), run, |flocks| {
        sum(flocks.iter().flat_map(|flock| &flock.2).map(|matrix| boids::digest(&matrix.0)))
    })
}

fn copying(times: usize) -> Box<dyn Trial> {
    trial(
        bodies(100_000).collect(),
        move |columns: &mut Columns| (0..times).for_each(|_| *columns = black_box(columns.clone())),
        positions,
    )
}
