//! Fields that are kept in their serde form.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::IpAddr;

use kiln_ecs::diff::{Differ, Patcher};
use kiln_ecs::entity_scene::{EntityScene, SavedWorld};
use kiln_ecs::{Blob, Component, Data, World};
use serde::{Deserialize, Serialize};

use crate::support::*;

macro_rules! holder {
    ($name:ident($content:ty)) => {
        #[derive(Component, Clone, Debug, PartialEq)]
        #[component(name = "Holder")]
        struct $name(#[data(serde)] $content);
    };
}

macro_rules! foreign {
    ($($item:item)*) => {$(
        #[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
        $item
    )*};
}

foreign! {
    struct Size { width: u8, height: u8 }

    enum External { Unit, One(u8), Two(u8, i128), Named { size: Size } }

    #[serde(tag = "kind")]
    enum Internal { Unit, Named { inner: External }, Wrapped(Size) }

    #[serde(tag = "kind", content = "content")]
    enum Adjacent { Unit, Two(char, f32) }

    #[serde(untagged)]
    enum Untagged { Number(u8), Address(IpAddr) }

    struct Flat {
        #[serde(flatten)]
        size: Size,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        depth: Option<u8>,
        #[serde(flatten)]
        rest: HashMap<String, u32>,
    }

    struct Everything {
        external: Vec<External>,
        internal: Vec<Internal>,
        adjacent: Vec<Adjacent>,
        untagged: Vec<Untagged>,
        flat: Flat,
        options: [Option<Option<()>>; 3],
        by_pair: BTreeMap<(u8, bool), u128>,
        sets: HashMap<u32, HashSet<u32>>,
    }
}

/// Each call gives hash maps with another order.
fn everything() -> Everything {
    let size = || Size { width: 1, height: 2 };
    Everything {
        external: vec![
            External::Unit,
            External::One(1),
            External::Two(2, i128::MIN),
            External::Named { size: size() },
        ],
        internal: vec![
            Internal::Unit,
            Internal::Named { inner: External::One(3) },
            Internal::Wrapped(size()),
        ],
        adjacent: vec![Adjacent::Unit, Adjacent::Two('é', -0.5)],
        untagged: vec![Untagged::Number(4), Untagged::Address([10, 0, 0, 1].into())],
        flat: Flat { size: size(), depth: None, rest: (0..20).map(|n| (n.to_string(), n)).collect() },
        options: [None, Some(None), Some(Some(()))],
        by_pair: [((1, true), u128::MAX)].into(),
        sets: (0..20).map(|n| (n, (0..n).collect())).collect(),
    }
}

holder!(HoldsEverything(Everything));

#[test]
fn every_form_that_serde_has_is_read_back() {
    assert_eq!(reread::<HoldsEverything>(HoldsEverything(everything())).unwrap().0, everything());
}

#[test]
fn the_order_of_a_hash_map_shows_in_no_hash_and_no_patch() {
    assert_eq!(hash_of(HoldsEverything(everything())), hash_of(HoldsEverything(everything())));

    #[derive(Component, Clone)]
    struct Shop {
        #[data(serde)]
        stock: Everything,
        rent: u8,
    }
    let mut source = World::new();
    let shop = bake(&mut source, "shop", Shop { stock: everything(), rent: 1 });
    let mut differ = Differ::new();
    let mut patcher = Patcher::new();
    let mut game = World::new();
    patcher.apply(&differ.diff(&source).unwrap(), &mut game).unwrap();
    let played = named(&game, "shop");
    game.get_mut::<Shop>(played).unwrap().stock.sets.clear();
    source.add(shop, Shop { stock: everything(), rent: 2 }).unwrap();
    patcher.apply(&differ.diff(&source).unwrap(), &mut game).unwrap();
    let patched = game.get::<Shop>(played).unwrap();
    assert_eq!((patched.rent, patched.stock.sets.len()), (2, 0));
}

#[test]
fn fields_go_by_name_and_a_misfit_is_an_error_in_serde_s_words() {
    foreign! {
        struct Reordered { height: u64, #[serde(default)] depth: u8, width: Option<u8> }
        struct Grown { width: u8, depth: u8 }
    }
    holder!(Old(Size));
    holder!(New(Reordered));
    holder!(Unfit(Grown));
    let old = Old(Size { width: 1, height: 2 });
    assert_eq!(reread::<New>(old.clone()).unwrap().0, Reordered { height: 2, depth: 0, width: Some(1) });
    let error = reread::<Unfit>(old).unwrap_err();
    assert!(message(&error).starts_with("`Holder.0` holds a serde value that is no"), "{error}");
    assert!(message(&error).ends_with("missing field `depth`"), "{error}");
}

#[test]
fn a_value_that_serde_cannot_write_or_read_back_is_not_saved() {
    foreign! {
        enum Partial { #[serde(skip_serializing)] Secret, #[serde(skip_deserializing)] Lost }
    }
    holder!(Holds(Partial));
    for (value, reason) in
        [(Partial::Secret, "cannot be serialized"), (Partial::Lost, "unknown variant `Lost`")]
    {
        let mut world = World::new();
        world.spawn(Holds(value));
        let error = SavedWorld::from_world(&world).unwrap_err();
        assert!(message(&error).contains(reason) && message(&error).ends_with("is not written"), "{error}");
    }
}

#[test]
fn a_file_that_holds_postcard_bytes_loads() {
    foreign! {
        struct Lock { pins: u8, maker: String, keys: Vec<Option<u32>> }
    }
    #[derive(Data, Clone)]
    struct Spare(#[data(serde)] Lock);
    #[derive(Component, Clone)]
    struct Safe {
        #[data(serde)]
        lock: Lock,
        spare: Blob<Spare>,
    }
    let mut game = knowing::<Safe>();
    EntityScene::from_bytes(include_bytes!("golden/postcard.entities")).unwrap().load(&mut game).unwrap();
    let safe = game.get::<Safe>(named(&game, "safe")).unwrap();
    let lock = Lock { pins: 5, maker: "Bramah".into(), keys: vec![Some(300), None] };
    assert_eq!([&safe.lock, &safe.spare.0], [&lock; 2]);
}
