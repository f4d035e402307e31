//! Game code as a newcomer writes it: systems, `for` loops, look-ups and commands.

#[cfg(feature = "peers")]
pub mod bevy;
#[cfg(feature = "peers")]
pub mod hecs;
pub mod kiln;

use glam::Vec3;

use crate::components::{Position, Velocity, components};

components!(Health(f32), Patience(f32), Mood(u32), Frame(u32), Burning(f32));

pub const SECONDS: f32 = 1.0 / 60.0;
pub const FULL_HEALTH: f32 = 100.0;

pub type Actor = (Position, Velocity, Health, Patience, Mood, Frame);

pub fn actors(count: usize) -> impl Iterator<Item = Actor> {
    let mut random = fastrand::Rng::with_seed(3);
    (0..count).map(move |_| {
        let mut spread = |width: f32| (random.f32() - 0.5) * width;
        (
            Position(Vec3::new(spread(200.0), spread(200.0), 0.0)),
            Velocity(Vec3::new(spread(20.0), spread(20.0), 0.0)),
            Health(60.0 + spread(80.0)),
            Patience(1.0 + spread(2.0)),
            Mood(random.u32(..3)),
            Frame(0),
        )
    })
}

pub fn digest((position, velocity, health, patience, mood, frame): Actor) -> f64 {
    let floats = position.0.abs().element_sum() + velocity.0.abs().element_sum() + health.0 + patience.0;
    f64::from(floats) + f64::from(mood.0 + frame.0)
}

/// The bodies of the six systems, as macros, so that each library has them written out in its own loops.
macro_rules! rule {
    (walk $position:ident $velocity:ident) => {
        $position.0 += $velocity.0 * SECONDS;
        if $position.0.x.abs() > 100.0 {
            $position.0.x *= -0.99;
        }
    };
    (think $patience:ident $mood:ident) => {
        $patience.0 -= SECONDS;
        if $patience.0 <= 0.0 {
            $patience.0 = 2.0;
            $mood.0 = ($mood.0 + 1) % 3;
        }
    };
    (turn $velocity:ident $mood:ident) => {
        let sideways = Vec3::new(-$velocity.0.y, $velocity.0.x, 0.0) * SECONDS;
        match $mood.0 {
            0 => $velocity.0 = ($velocity.0 + sideways) * 0.9998,
            1 => $velocity.0 = ($velocity.0 - sideways) * 0.9998,
            _ => {}
        }
    };
    (heal $health:ident) => {
        if $health.0 < FULL_HEALTH {
            $health.0 = ($health.0 + SECONDS).min(FULL_HEALTH);
        }
    };
    (hurt $health:ident $position:ident $mood:ident) => {
        if $position.0.y < 0.0 && $mood.0 == 2 {
            $health.0 = ($health.0 - 8.0 * SECONDS).max(1.0);
        }
    };
    (show $frame:ident $health:ident) => {
        $frame.0 = if $health.0 < FULL_HEALTH / 2.0 { 8 + ($frame.0 + 1) % 4 } else { ($frame.0 + 1) % 8 };
    };
}

pub(crate) use rule;

/// Calls `$add!(Marker)` for each marker whose bit is set in `$bits`.
macro_rules! for_each_bit {
    ($bits:expr, $add:ident) => {
        let mut bits = (0..).map(|bit| $bits & (1_usize << bit) != 0);
        macro_rules! add_if_set {
            ($marker:ident) => {
                if bits.next() == Some(true) {
                    $add!($marker);
                }
            };
        }
        $crate::components::for_each_marker!(add_if_set: M0 M1 M2 M3 M4 M5 M6);
    };
}

pub(crate) use for_each_bit;

/// Work that is worth doing only for what has changed: making a label.
pub fn label_width(health: Health) -> u32 {
    std::hint::black_box((health.0 as u32).to_string()).len() as u32
}

/// So many trees are instantiated each frame.
pub const NEW_TREES: usize = 500;

/// The parent of each node but the root, in a tree of ten. The last six are leaves.
pub const TREE_OF_TEN: [usize; 9] = [0, 0, 0, 1, 1, 2, 2, 3, 3];

/// For each frame, `count` distinct numbers below `among`.
pub fn picks(count: usize, among: usize) -> impl FnMut() -> Vec<usize> + Send + Sync {
    let order = crate::components::shuffled(&(0..among).collect::<Vec<_>>(), among);
    let mut frames = (0..among / count).cycle();
    move || order[frames.next().unwrap() * count..][..count].to_vec()
}
