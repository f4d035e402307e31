//! The game, which knows nothing of Bevy. The level's custom properties name its authoring types.

use kiln_ecs::prelude::*;

const HERO_RADIUS: f32 = 0.35;
const REACH: f32 = 0.8;

#[derive(Input, Clone, Default)]
pub struct Pad {
    /// Along x and z.
    pub stick: IVec2,
}

#[derive(Authoring, Component, Clone)]
#[component(requires = Interpolated)]
pub struct Hero {
    speed: f32,
}

#[derive(Authoring, Component, Clone)]
struct Coin;

#[derive(Authoring)]
struct Solid;

/// The ground that a solid covers, in x and z.
#[derive(Component, Clone)]
struct Footprint {
    min: Vec2,
    max: Vec2,
}

#[derive(Resource, Clone, Default)]
#[resource(default)]
pub struct Purse(pub u32);

#[derive(Event, Clone)]
pub struct Collected {
    pub at: Vec3,
}

#[baker]
fn bake_hero(hero: &Hero, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::DYNAMIC), hero.clone());
}

#[baker]
fn bake_coin(_: &Coin, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::RENDERABLE), Coin);
}

#[baker]
fn bake_solid(_: &Solid, baker: &mut Baker) -> BakeResult {
    let mesh = baker.mesh(baker.object())?.ok_or("a solid needs a mesh")?;
    let matrix = baker.world_matrix(baker.object());
    let points = mesh.positions.iter().map(|&point| matrix.transform_point3(point).xz());
    let (min, max) = (points.clone().fold(Vec2::MAX, Vec2::min), points.fold(Vec2::MIN, Vec2::max));
    baker.add(baker.entity(TransformUsage::NONE), Footprint { min, max });
    Ok(())
}

#[system]
fn walk(
    pads: Inputs<Pad>,
    heroes: Query<(&Hero, &mut LocalTransform)>,
    solids: Query<&Footprint>,
    time: Res<Time>,
) {
    let Some(heading) = pads.get(Player(0)).stick.as_vec2().try_normalize() else { return };
    for (hero, place) in heroes {
        place.rotation = Quat::from_rotation_y(heading.x.atan2(heading.y));
        // One axis at a time, so that the hero slides along a wall.
        for axis in [Vec2::X, Vec2::Y] {
            let (from, step) = (place.position.xz(), heading * axis * hero.speed * time.delta());
            let covers =
                |solid: &Footprint, at: Vec2| at.clamp(solid.min, solid.max).distance(at) < HERO_RADIUS;
            // A save may put a solid on the hero, who can then walk out of it.
            if !solids.iter().any(|solid| covers(solid, from + step) && !covers(solid, from)) {
                place.position += Vec3::new(step.x, 0.0, step.y);
            }
        }
    }
}

#[system(update_after = walk)]
fn collect(
    hero: Single<&LocalTransform, With<Hero>>,
    coins: Query<(Entity, &LocalToWorld), With<Coin>>,
    purse: ResMut<Purse>,
    mut collected: EventWriter<Collected>,
    commands: &mut Commands,
) {
    for (coin, place) in coins.iter() {
        if place.position().xz().distance(hero.position.xz()) < REACH {
            commands.despawn(coin);
            purse.0 += 1;
            collected.send(Collected { at: place.position() });
        }
    }
}
