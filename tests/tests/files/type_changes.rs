//! Changes of type that load by themselves, and migrations for the rest.

use std::collections::BTreeMap;

use kiln_ecs::entity_scene::SavedWorld;
use kiln_ecs::math::{DVec3, Vec3, dvec3, vec3};
use kiln_ecs::{Blob, Buffer, Component, Data, Entity, Result, World};

use crate::support::*;

/// Gives a component of any content one stored name.
macro_rules! holder {
    ($name:ident($content:ty)) => {
        #[derive(Component, Clone, Debug, PartialEq)]
        #[component(name = "Holder")]
        struct $name($content);
    };
}

/// What a field of type `$old` becomes when its type is changed to `$new`.
macro_rules! retyped {
    ($value:expr, $old:ty => $new:ty) => {{
        holder!(Old($old));
        holder!(New($new));
        let outcome: Result<$new> = reread::<New>(Old($value)).map(|new| new.0);
        outcome
    }};
}

#[test]
fn a_number_loads_as_any_that_holds_all_its_values() {
    type Narrow = (u32, u8, i8, i64, u16, i32, u32, f32, Vec3);
    type Wide = (u64, i16, i32, i128, f32, f64, usize, f64, DVec3);
    let narrow = (u32::MAX, 255, -128, -5, u16::MAX, i32::MIN, 7, 0.1, vec3(1.0, -2.0, 0.5));
    let wide = (0xffff_ffff, 255, -128, -5, 65535.0, -2147483648.0, 7, 0.1_f32.into(), dvec3(1.0, -2.0, 0.5));
    assert_eq!(retyped!(narrow, Narrow => Wide).unwrap(), wide);
}

#[test]
fn a_number_that_could_lose_a_value_is_refused_with_the_remedy() {
    let errors = [
        retyped!(1, u64 => u32).unwrap_err(),
        retyped!(1, i8 => u64).unwrap_err(),
        retyped!(1, u32 => i32).unwrap_err(),
        retyped!(1, u32 => f32).unwrap_err(),
        retyped!(1.0, f32 => i64).unwrap_err(),
        retyped!(Some(1), Option<u8> => u8).unwrap_err(),
    ];
    for error in errors {
        assert!(message(&error).starts_with("`Holder.0` was stored as "), "{error}");
        assert!(error.to_string().contains("#[data(from = Old)]"));
    }
}

#[test]
fn a_value_becomes_optional_and_an_array_a_list_at_any_depth() {
    type Before = (u8, [u8; 2], BTreeMap<u8, Blob<Vec<u16>>>);
    type After = (Option<u32>, Vec<Option<u8>>, BTreeMap<u16, Option<Blob<Vec<u64>>>>);
    let after = retyped!((1, [2, 3], [(4, vec![5].into())].into()), Before => After).unwrap();
    assert_eq!(after, (Some(1), vec![Some(2), Some(3)], [(4, Some(vec![5].into()))].into()));
}

#[derive(Data, Clone, Debug, PartialEq)]
enum OldMood {
    Calm,
    Dizzy(u8),
    Angry(u8),
}

#[derive(Data, Clone, Debug, PartialEq)]
enum Mood {
    Calm,
    Angry(u8),
}

#[test]
fn a_variant_that_is_gone_matters_only_where_it_was_used() {
    let unused = retyped!(vec![OldMood::Angry(2), OldMood::Calm], Vec<OldMood> => Vec<Mood>);
    assert_eq!(unused.unwrap(), [Mood::Angry(2), Mood::Calm]);
    let used = retyped!(vec![OldMood::Dizzy(1)], Vec<OldMood> => Vec<Mood>).unwrap_err();
    assert_eq!(message(&used), "`Holder.0` no longer has the variant `Dizzy`");

    assert_eq!(*retyped!(OldMood::Calm.into(), Blob<OldMood> => Blob<Mood>).unwrap(), Mood::Calm);
    let in_a_blob = retyped!(OldMood::Dizzy(1).into(), Blob<OldMood> => Blob<Mood>).unwrap_err();
    assert_eq!(message(&in_a_blob), "`Holder` no longer has the variant `Dizzy`");
}

#[derive(Data, Clone, Debug, PartialEq)]
struct Fuse1 {
    seconds: f32,
}

#[derive(Data, Clone, Debug, PartialEq)]
#[data(from = Fuse1)]
struct Fuse2 {
    #[data(default)]
    millis: u32,
}

#[derive(Data, Clone, Debug, PartialEq)]
#[data(from = Fuse2, from = bool)]
enum Fuse3 {
    Out,
    Burning { ticks: u32 },
}

impl From<Fuse1> for Fuse2 {
    fn from(old: Fuse1) -> Self {
        Self { millis: (old.seconds * 1000.0) as u32 }
    }
}

impl From<Fuse2> for Fuse3 {
    fn from(old: Fuse2) -> Self {
        Self::Burning { ticks: old.millis / 20 }
    }
}

impl From<bool> for Fuse3 {
    fn from(is_lit: bool) -> Self {
        if is_lit { Self::Burning { ticks: 1 } } else { Self::Out }
    }
}

#[test]
fn a_migration_is_preferred_to_dropping_a_field_and_leaves_new_data_alone() {
    assert_eq!(retyped!(Fuse1 { seconds: 2.0 }, Fuse1 => Fuse2).unwrap(), Fuse2 { millis: 2000 });
    assert_eq!(retyped!(Fuse2 { millis: 5 }, Fuse2 => Fuse2).unwrap(), Fuse2 { millis: 5 });
}

#[test]
fn migrations_chain_and_apply_wherever_the_type_is() {
    type Fuses<T> = (T, Vec<Option<T>>, Blob<Vec<Blob<T>>>);
    fn fuses<T: Data>(fuse: T) -> Fuses<T> {
        (fuse.clone(), vec![None, Some(fuse.clone())], vec![fuse.into()].into())
    }
    let newest = fuses(Fuse3::Burning { ticks: 100 });
    assert_eq!(retyped!(fuses(Fuse1 { seconds: 2.0 }), Fuses<Fuse1> => Fuses<Fuse3>).unwrap(), newest);
    assert_eq!(retyped!(fuses(Fuse2 { millis: 2000 }), Fuses<Fuse2> => Fuses<Fuse3>).unwrap(), newest);
    assert_eq!(retyped!(false, bool => Fuse3).unwrap(), Fuse3::Out);
    let error = retyped!('x', char => Fuse3).unwrap_err();
    assert_eq!(message(&error), "`Holder.0` was stored as `char`, but is now the enum `Fuse3`");
}

#[test]
fn stored_data_goes_to_the_type_that_loses_least_of_it() {
    #[derive(Data, Clone, Debug, PartialEq)]
    struct First {
        health: u8,
    }
    #[derive(Data, Clone, Debug, PartialEq)]
    struct Second {
        health: u8,
        armour: u8,
    }
    #[derive(Data, Clone, Debug, Default, PartialEq)]
    #[data(from = First)]
    struct Third {
        health: u8,
        armour: u8,
        #[data(default)]
        luck: u8,
        #[data(default)]
        mana: u8,
    }
    impl From<First> for Third {
        fn from(old: First) -> Self {
            Self { health: old.health, armour: 99, ..Self::default() }
        }
    }
    assert_eq!(retyped!(First { health: 1 }, First => Third).unwrap().armour, 99);
    assert_eq!(retyped!(Second { health: 1, armour: 2 }, Second => Third).unwrap().armour, 2);
}

#[test]
fn a_recursive_type_is_migrated_at_every_level() {
    #[derive(Data, Clone, Debug, PartialEq)]
    struct OldTree(String, Vec<OldTree>);
    #[derive(Data, Clone, Debug, PartialEq)]
    struct HalfWay(String, Vec<Tree>);
    #[derive(Data, Clone, Debug, PartialEq)]
    #[data(from = HalfWay)]
    struct Tree(usize, Vec<Tree>);
    impl From<HalfWay> for Tree {
        fn from(old: HalfWay) -> Self {
            Self(old.0.len(), old.1)
        }
    }
    let old = OldTree("abc".into(), vec![OldTree("de".into(), Vec::new())]);
    assert_eq!(retyped!(old, OldTree => Tree).unwrap(), Tree(3, vec![Tree(2, Vec::new())]));
}

#[test]
fn a_migration_carries_references_and_blobs_and_can_make_new_ones() {
    #[derive(Component, Clone)]
    #[component(buffer, name = "Leg")]
    struct OldLeg {
        to: Entity,
        via: Blob<Vec<Entity>>,
    }
    #[derive(Component, Clone)]
    #[component(buffer)]
    #[data(from = OldLeg)]
    struct Leg(Blob<Vec<Entity>>);
    impl From<OldLeg> for Leg {
        fn from(old: OldLeg) -> Self {
            Self([&old.via[..], &[old.to]].concat().into())
        }
    }

    let mut world = World::new();
    // A small guid gives a key that is no handle.
    let near =
        world.spawn((kiln_ecs::EntityGuid(kiln_ecs::guid::Guid::from_bits(3)), kiln_ecs::Name::new("near")));
    let far = bake(&mut world, "far", ());
    bake(&mut world, "route", Buffer::from([OldLeg { to: far, via: vec![near, Entity::NULL].into() }]));

    let mut resumed = knowing::<Buffer<Leg>>();
    SavedWorld::from_world(&world).unwrap().resume(&mut resumed).unwrap();
    let mut loaded = knowing::<Buffer<Leg>>();
    loaded.spawn(());
    scene_of(&world).load(&mut loaded).unwrap();
    for game in [resumed, loaded] {
        let legs = game.get::<Buffer<Leg>>(named(&game, "route")).unwrap();
        assert_eq!(*legs[0].0, [named(&game, "near"), Entity::NULL, named(&game, "far")]);
    }
}

#[test]
fn an_untouched_field_follows_an_updated_level_through_a_migration() {
    holder!(Old(Fuse1));
    holder!(New(Fuse2));
    let mut first = World::new();
    bake(&mut first, "untouched", Old(Fuse1 { seconds: 1.0 }));
    bake(&mut first, "touched", Old(Fuse1 { seconds: 1.0 }));
    let mut game = knowing::<Old>();
    let level = scene_of(&first).load(&mut game).unwrap();
    game.add(named(&game, "touched"), Old(Fuse1 { seconds: 0.5 })).unwrap();

    let mut second = World::new();
    bake(&mut second, "untouched", New(Fuse2 { millis: 3000 }));
    bake(&mut second, "touched", New(Fuse2 { millis: 3000 }));
    let mut later = knowing::<New>();
    SavedWorld::from_world(&game).unwrap().resume(&mut later).unwrap();
    scene_of(&second).catch_up(&mut later, level, kiln_ecs::diff::Precedence::Game).unwrap();
    let millis = |name| later.get::<New>(named(&later, name)).unwrap().0.millis;
    assert_eq!((millis("untouched"), millis("touched")), (3000, 500));
}

#[test]
fn a_skipped_field_is_not_stored_compared_or_hashed() {
    /// Not `Data`.
    #[derive(Clone, Debug, Default, PartialEq)]
    struct Cache(std::ops::Range<u8>);
    #[derive(Data, Clone, Debug, PartialEq)]
    enum Part<T> {
        Both(#[data(skip)] T, u8),
    }
    #[derive(Component, Clone, Debug, PartialEq)]
    struct Path {
        #[data(skip)]
        cache: Cache,
        length: u8,
        #[data(skip, default = true)]
        is_stale: bool,
        part: Part<Cache>,
    }
    let used = Path { cache: Cache(1..2), length: 3, is_stale: false, part: Part::Both(Cache(4..5), 6) };
    let fresh = Path { cache: Cache(0..0), length: 3, is_stale: true, part: Part::Both(Cache(0..0), 6) };
    assert_eq!(reread::<Path>(used.clone()).unwrap(), fresh);
    assert_eq!(hash_of(used), hash_of(fresh));
}
