//! Rapier, kept in step with the world through saves and rollback.
//!
//! Between steps a rapier world remembers contacts, impulses and the order of its handles, and its results depend on
//! all of them. None of that is in a snapshot, so none of it is kept:
//!
//! 1. A mirror keeps a rapier shape for each [`Body`]. Shapes are costly to build, and depend on no history.
//! 2. Each tick puts them in a fresh rapier world in the order of their entities, steps it, and reads the bodies back.
//!
//! That suits a floor seen from above. Stacks under gravity need the remembered impulses: for those, rapier's
//! state has to be saved and rolled back with the game's.

use std::collections::BTreeMap;

use kiln_ecs::prelude::*;
use rapier2d::prelude::{ColliderBuilder, PhysicsWorld, Pose, Ray, RigidBodyBuilder, SharedShape, Vector};

use crate::flow::{Move, Tuning};
use crate::spot;
use crate::tiles::TILE;

/// The outline of something solid.
#[derive(Component, Clone)]
pub enum Body {
    Round {
        radius: f32,
    },
    Square {
        side: f32,
    },
    /// The centres of solid tiles.
    Walls(Blob<Vec<Vec2>>),
}

/// A body without this is fixed.
#[derive(Component, Clone, Default)]
pub struct Motion {
    pub mass: f32,
    pub velocity: Vec2,
    /// The velocity that it tries to reach.
    pub wish: Vec2,
}

/// Takes up room.
#[derive(Authoring)]
struct Solid {
    width: f32,
    #[authoring(default)]
    square: bool,
    /// Without one it never moves.
    mass: Option<f32>,
}

#[baker]
fn bake_solid(solid: &Solid, baker: &mut Baker) -> BakeResult {
    if solid.width <= 0.0 || solid.mass.is_some_and(|mass| mass <= 0.0) {
        return Err("`width` and `mass` must be above 0".into());
    }
    let entity = baker.entity(TransformUsage::DYNAMIC);
    let body = if solid.square {
        Body::Square { side: solid.width }
    } else {
        Body::Round { radius: solid.width / 2.0 }
    };
    baker.add(entity, body);
    if let Some(mass) = solid.mass {
        baker.add(entity, Motion { mass, ..Motion::default() });
    }
    Ok(())
}

/// Rapier's side of the mirror. It is transient: never saved, hashed or rolled back.
#[derive(Resource, Default)]
#[resource(transient, default)]
pub struct Shapes {
    bodies: BTreeMap<Entity, SharedShape>,
    walls: BTreeMap<Entity, SharedShape>,
}

impl Shapes {
    /// Whether no wall lies between two points.
    pub fn is_clear(&self, from: Vec2, to: Vec2) -> bool {
        let ray = Ray::new(to_rapier(from), to_rapier(to - from));
        !self.walls.values().any(|walls| walls.intersects_local_ray(&ray, 1.0))
    }
}

/// A new map, a death, a live edit, a rollback and a resumed save all arrive here in the same way.
#[system(mirror, update_in_group = FixedStepGroup, order_first)]
fn mirror_bodies(bodies: Changes<Body>, shapes: ResMut<Shapes>) {
    for change in bodies.read() {
        match change {
            Change::Entered(entity, body) | Change::Modified(entity, _, body) => {
                shapes.remove(entity);
                shapes.insert(entity, body);
            }
            Change::Left(entity, _) => shapes.remove(entity),
        }
    }
}

impl Shapes {
    fn insert(&mut self, entity: Entity, body: &Body) {
        match body {
            Body::Round { radius } => self.bodies.insert(entity, SharedShape::ball(*radius)),
            Body::Square { side } => self.bodies.insert(entity, SharedShape::cuboid(side / 2.0, side / 2.0)),
            Body::Walls(centres) => {
                let tile = SharedShape::cuboid(TILE / 2.0, TILE / 2.0);
                let tiles =
                    centres.iter().map(|&centre| (Pose::from_translation(to_rapier(centre)), tile.clone()));
                self.walls.insert(entity, SharedShape::compound(tiles.collect()))
            }
        };
    }

    fn remove(&mut self, entity: Entity) {
        self.bodies.remove(&entity);
        self.walls.remove(&entity);
    }
}

#[system(update_in_group = Move)]
fn step(
    shapes: Res<Shapes>,
    mut bodies: Query<(&mut LocalTransform, Option<&mut Motion>)>,
    tuning: Single<&Tuning>,
    time: Res<Time>,
) {
    let mut physics = PhysicsWorld::new();
    physics.gravity = Vector::ZERO;
    physics.integration_parameters.dt = time.delta();
    physics.integration_parameters.length_unit = TILE;
    for walls in shapes.walls.values() {
        physics.insert_collider(ColliderBuilder::new(walls.clone()).friction(0.0), None);
    }

    let grip = (tuning.grip * time.delta()).min(1.0);
    let mut moving = Vec::new();
    for (&entity, shape) in &shapes.bodies {
        let Some((place, motion)) = bodies.get_mut(entity) else { continue };
        let position = to_rapier(spot(place));
        let collider = ColliderBuilder::new(shape.clone()).friction(0.0);
        let Some(motion) = motion else {
            physics.insert_collider(collider.translation(position), None);
            continue;
        };
        let velocity = motion.velocity + (motion.wish - motion.velocity) * grip;
        let body =
            RigidBodyBuilder::dynamic().translation(position).linvel(to_rapier(velocity)).lock_rotations();
        let (handle, _) = physics.insert(body, collider.mass(motion.mass));
        moving.push((entity, handle));
    }

    physics.step();

    for (entity, handle) in moving {
        let Some((place, Some(motion))) = bodies.get_mut(entity) else { continue };
        let body = &physics.bodies[handle];
        place.position = from_rapier(body.translation()).extend(0.0);
        motion.velocity = from_rapier(body.linvel());
    }
}

// Rapier has its own version of glam.
fn to_rapier(vector: Vec2) -> Vector {
    vector.to_array().into()
}

fn from_rapier(vector: Vector) -> Vec2 {
    vector.to_array().into()
}
