//! The tuned step on plain slices, held to the plain rule.

use kiln_ecs::math::{Mat4, Vec3, vec3};
use kiln_ecs::simd::SimdLevel;
use sample::flock::{Boid, Grid, Step};

use crate::rule::{self, Fish};

const TARGETS: [Vec3; 2] = [vec3(40.0, 3.0, -20.0), vec3(-35.0, 10.0, 5.0)];
const OBSTACLES: [Vec3; 2] = [vec3(0.0, 0.0, 45.0), vec3(-50.0, -30.0, 0.0)];

fn scattered(count: usize, reach: f32) -> Vec<Fish> {
    let mut state = count as u32;
    let mut number = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / (1 << 23) as f32 - 1.0
    };
    let mut vector = || vec3(number(), number(), number());
    (0..count).map(|_| (vector() * reach, vector().normalize())).collect()
}

fn usual(simd: SimdLevel) -> Step<'static> {
    Step { boid: Boid::default(), seconds: 1.0 / 60.0, targets: &TARGETS, obstacles: &OBSTACLES, simd }
}

fn tuned(grid: &mut Grid, step: &Step, flock: &[Fish]) -> (Vec<Fish>, Vec<Mat4>) {
    let (mut positions, mut headings): (Vec<_>, Vec<_>) = flock.iter().copied().unzip();
    let mut matrices = vec![Mat4::NAN; flock.len()];
    let parts = grid.split(flock.len());
    let share = flock.len().div_ceil(parts.len()).max(1);
    for (part, (positions, headings)) in
        parts.iter_mut().zip(positions.chunks(share).zip(headings.chunks(share)))
    {
        part.add(step, positions, headings);
    }
    let (guides, parts) = grid.merge(step);
    let shares = positions.chunks_mut(share).zip(headings.chunks_mut(share)).zip(matrices.chunks_mut(share));
    for (part, ((positions, headings), matrices)) in parts.iter_mut().zip(shares) {
        part.steer(step, guides, positions, headings, matrices);
    }
    (positions.into_iter().zip(headings).collect(), matrices)
}

#[track_caller]
fn assert_follows_rule(grid: &mut Grid, step: &Step, flock: &[Fish]) {
    let (actual, matrices) = tuned(grid, step, flock);
    rule::assert_close(&actual, &rule::step(flock, step.boid, step.seconds, step.targets, step.obstacles));
    matrices.iter().zip(actual).for_each(|(matrix, fish)| rule::assert_faces(matrix, fish));
}

#[test]
fn every_flock_size_follows_the_rule() {
    let mut grid = Grid::default();
    for simd in SimdLevel::available() {
        for count in [0, 1, 2, 15, 16, 17, 255, 256, 257, 1000, 70_001, 3, 20_011] {
            assert_follows_rule(&mut grid, &usual(simd), &scattered(count, 60.0));
        }
    }
}

#[test]
fn targets_and_obstacles_may_be_missing() {
    for (targets, obstacles) in [(0, 0), (0, 1), (1, 0)] {
        let step = Step {
            targets: &TARGETS[..targets],
            obstacles: &OBSTACLES[..obstacles],
            ..usual(SimdLevel::detect())
        };
        assert_follows_rule(&mut Grid::default(), &step, &scattered(777, 50.0));
    }
}

#[test]
fn a_long_frame_is_cut_short() {
    let step = Step { seconds: 3.0, ..usual(SimdLevel::detect()) };
    assert_follows_rule(&mut Grid::default(), &step, &scattered(100, 20.0));
}

#[test]
fn the_first_target_wins_a_tie() {
    let step = Step { targets: &[Vec3::X, Vec3::NEG_X], obstacles: &[], ..usual(SimdLevel::detect()) };
    let (flock, _) = tuned(&mut Grid::default(), &step, &[(Vec3::ZERO, Vec3::Z)]);
    assert!(flock[0].1.x > 0.0);
}

#[test]
fn far_apart_cells_are_never_merged() {
    let far = |(index, (position, heading)): (usize, Fish)| {
        (position + Vec3::AXES[index % 3] * 8.0 * (1 << (index % 22)) as f32, heading)
    };
    let flock: Vec<_> = scattered(500, 4.0).into_iter().enumerate().map(far).collect();
    let step =
        Step { boid: Boid { separation_weight: 0.0, ..Boid::default() }, ..usual(SimdLevel::detect()) };
    assert_follows_rule(&mut Grid::default(), &step, &flock);
}

#[test]
fn a_vertical_heading_keeps_its_matrix_finite() {
    let step = Step { targets: &[], obstacles: &[], ..usual(SimdLevel::detect()) };
    assert_follows_rule(
        &mut Grid::default(),
        &step,
        &[(Vec3::ZERO, Vec3::Y), (Vec3::splat(99.0), Vec3::NEG_Y)],
    );
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let run = |simd| {
        let (mut grid, mut flock) = (Grid::default(), scattered(17_003, 60.0));
        flock.extend([
            (Vec3::splat(1e30), Vec3::X),
            (Vec3::splat(-1e30), Vec3::X),
            (Vec3::splat(2e30), Vec3::Y),
        ]);
        for _ in 0..20 {
            flock = tuned(&mut grid, &usual(simd), &flock).0;
        }
        flock
            .iter()
            .map(|(at, heading)| [at, heading].map(|v| v.to_array().map(f32::to_bits)))
            .collect::<Vec<_>>()
    };
    let baseline = run(SimdLevel::baseline());
    assert!(SimdLevel::available().into_iter().all(|simd| run(simd) == baseline));
}
