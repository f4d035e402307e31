use std::collections::BTreeMap;
use std::fmt::Debug;

use kiln_ecs::diff::{ChangeSet, Differ, OutputFilter, Patcher};
use kiln_ecs::entity_scene::{EntityScene, SavedWorld, SceneSection};
use kiln_ecs::guid::Guid;
use kiln_ecs::math::{Vec3, vec3};
use kiln_ecs::{
    Blob, Buffer, Bundle, Component, Data, Entity, EntityGuid, Error, Linked, Name, Prefab, Resource, Result,
    Selection, World,
};

#[derive(Data, Clone, Debug, PartialEq)]
pub enum Order {
    Wait,
    Go(Vec3),
    Guard { post: Entity, seconds: Option<f32> },
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Unit {
    pub orders: Vec<Order>,
    pub stock: BTreeMap<String, u16>,
    pub mesh: Blob<Vec<Vec3>>,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(enableable)]
pub struct Lamp(pub u8);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(shared)]
pub struct Side(pub i64);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Sees(pub Entity);

#[derive(Resource, Clone, Debug, PartialEq)]
pub struct Score(pub u64);

pub fn bake(world: &mut World, name: &str, bundle: impl Bundle) -> Entity {
    world.spawn((EntityGuid(Guid::default().derive(name, 0)), Name::new(name), bundle))
}

pub fn all_named(world: &World, name: &str) -> Vec<Entity> {
    world
        .entities()
        .filter(|&entity| world.get::<Name>(entity).is_some_and(|own| own.as_str() == name))
        .collect()
}

#[track_caller]
pub fn named(world: &World, name: &str) -> Entity {
    let [only] = all_named(world, name)[..] else { panic!("there is not exactly one `{name}`") };
    only
}

pub fn scene_of(world: &World) -> EntityScene {
    EntityScene::from_world(world, &OutputFilter::new()).unwrap()
}

/// A world with a component of every kind. The golden files were made from it, so it must not change.
pub fn camp() -> World {
    let mut world = World::new();
    let tower = bake(&mut world, "tower", (Lamp(3), Side(-1)));
    world.set_enabled::<Lamp>(tower, false).unwrap();
    let unit = || Unit {
        orders: vec![
            Order::Wait,
            Order::Go(vec3(1.0, 2.0, 3.0)),
            Order::Guard { post: tower, seconds: Some(0.5) },
        ],
        stock: [("arrows".to_owned(), 12)].into(),
        mesh: vec![Vec3::X, Vec3::Y].into(),
    };
    let (archer, bow) = (bake(&mut world, "archer", (Prefab, unit())), bake(&mut world, "bow", Prefab));
    world.add(archer, Buffer::from([Linked(archer), Linked(bow)])).unwrap();
    bake(&mut world, "scout", (unit(), Side(2), Sees(tower), SceneSection(4)));
    world.insert_resource(Score(99));
    world
}

/// Holds a world to what [`camp`] makes.
pub fn assert_is_camp(world: &World) {
    let [tower, archer, bow, scout] = ["tower", "archer", "bow", "scout"].map(|name| named(world, name));
    assert_eq!((world.get(tower), world.get(tower)), (Some(&Lamp(3)), Some(&Side(-1))));
    assert!(!world.is_enabled::<Lamp>(tower) && world.has::<Prefab>(bow));
    assert_eq!(world.get(archer), Some(&Buffer::from([Linked(archer), Linked(bow)])));
    assert_eq!(world.get(scout), Some(&Sees(tower)));
    let [archer, scout] = [archer, scout].map(|entity| world.get::<Unit>(entity).unwrap());
    assert_eq!(scout.orders[2], Order::Guard { post: tower, seconds: Some(0.5) });
    assert_eq!((scout.stock["arrows"], &scout.mesh[..]), (12, &[Vec3::X, Vec3::Y][..]));
    assert!(Blob::ptr_eq(&archer.mesh, &scout.mesh));
}

/// A world of a program that has `T`, and no other type of its own.
pub fn knowing<T: Component>() -> World {
    let mut world = World::with_selection(Selection::none());
    world.register_component::<T>();
    world
}

/// `old` as a later program reads it. A save, an entity scene and a change set must all give the same.
pub fn reread<New: Component + Clone + PartialEq + Debug>(old: impl Component) -> Result<New> {
    fn knowing_type_of<Old: Component>(_: &Old) -> World {
        knowing::<Old>()
    }

    let mut world = knowing_type_of(&old);
    bake(&mut world, "it", old);
    let save = SavedWorld::from_world(&world).unwrap();
    let changes = Differ::new().diff(&world).unwrap().to_bytes().unwrap();
    let readers: [&dyn Fn(&mut World) -> Result<()>; 3] =
        [&|game| save.resume(game), &|game| scene_of(&world).load(game).map(drop), &|game| {
            Patcher::new().apply(&ChangeSet::from_bytes(&changes, game)?, game).map(drop)
        }];
    let [first, others @ ..] = readers.map(|read| {
        let mut game = knowing::<New>();
        let outcome = read(&mut game);
        assert!(outcome.is_ok() || game.is_empty(), "a failed load changes nothing");
        outcome.map(|()| game.get::<New>(named(&game, "it")).unwrap().clone())
    });
    for other in others {
        assert_eq!(other.as_ref().map_err(message), first.as_ref().map_err(message));
    }
    first
}

pub fn hash_of(bundle: impl Bundle) -> kiln_ecs::StateHash {
    let mut world = World::new();
    world.spawn(bundle);
    world.state_hash()
}

pub fn message(error: &Error) -> &str {
    error.diagnostics()[0].message()
}

pub const HEADER_LEN: usize = 28;

/// Makes the length and the checksum in a file's header fit its body again.
pub fn reseal(bytes: &mut [u8]) {
    if let Some((header, body)) = bytes.split_at_mut_checked(HEADER_LEN) {
        header[12..20].copy_from_slice(&(body.len() as u64).to_le_bytes());
        header[20..].copy_from_slice(&xxhash_rust::xxh3::xxh3_64(body).to_le_bytes());
    }
}
