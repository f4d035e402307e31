//! The boids rule, stated plainly and in double precision.

use std::collections::BTreeMap;

use kiln_ecs::math::{DVec3, Mat4, Vec3};
use sample::flock::Boid;

/// A position and a heading.
pub type Fish = (Vec3, Vec3);

fn unit(vector: DVec3) -> DVec3 {
    if vector.length_squared() < 1e-12 { DVec3::ZERO } else { vector / vector.length() }
}

fn nearest(points: &[Vec3], to: DVec3) -> Option<DVec3> {
    points
        .iter()
        .map(|point| point.as_dvec3())
        .reduce(|best, point| if point.distance(to) < best.distance(to) { point } else { best })
}

pub fn step(flock: &[Fish], boid: Boid, seconds: f32, targets: &[Vec3], obstacles: &[Vec3]) -> Vec<Fish> {
    let seconds = f64::from(seconds.min(0.05));
    let cell_of = |position: Vec3| (position / boid.cell_radius).floor().as_ivec3().to_array();
    let mut cells = BTreeMap::<_, (f64, DVec3, DVec3)>::new();
    for &(position, heading) in flock {
        let (count, positions, headings) = cells.entry(cell_of(position)).or_default();
        *count += 1.0;
        *positions += position.as_dvec3();
        *headings += heading.as_dvec3();
    }
    let aversion = f64::from(boid.obstacle_aversion_distance);
    let step_one = |&(position, heading): &Fish| {
        let (count, positions, headings) = cells[&cell_of(position)];
        let (centre, mean_heading) = (positions / count, headings / count);
        let (position, heading) = (position.as_dvec3(), heading.as_dvec3());
        let want = match nearest(obstacles, centre).filter(|obstacle| obstacle.distance(centre) < aversion) {
            Some(obstacle) => obstacle + unit(position - obstacle) * aversion - position,
            None => {
                let to_target = nearest(targets, centre).map_or(DVec3::ZERO, |target| target - position);
                unit(
                    f64::from(boid.alignment_weight) * unit(mean_heading - heading)
                        + f64::from(boid.separation_weight) * unit(position - centre)
                        + f64::from(boid.target_weight) * unit(to_target),
                )
            }
        };
        let turned = unit(heading + seconds * (want - heading));
        let heading = if turned == DVec3::ZERO { heading } else { turned };
        ((position + heading * f64::from(boid.move_speed) * seconds).as_vec3(), heading.as_vec3())
    };
    flock.iter().map(step_one).collect()
}

#[track_caller]
pub fn assert_close(actual: &[Fish], expected: &[Fish]) {
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        let slack = 1e-4 + expected.0.length() * 1e-6;
        assert!(
            actual.0.abs_diff_eq(expected.0, slack) && actual.1.abs_diff_eq(expected.1, 1e-4),
            "boid {index} is {actual:?}, but the rule gives {expected:?}"
        );
    }
}

#[track_caller]
pub fn assert_faces(matrix: &Mat4, (position, heading): Fish) {
    assert_eq!((matrix.w_axis, matrix.z_axis), (position.extend(1.0), heading.extend(0.0)));
    assert!((matrix.determinant() - 1.0).abs() < 1e-4, "{matrix} is not a rotation");
    assert!(matrix.x_axis.y == 0.0 && matrix.y_axis.y >= 0.0, "{matrix} is not upright");
}
