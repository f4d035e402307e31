//! Hash maps, hash sets and small vectors as fields.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use kiln_ecs::diff::Differ;
use kiln_ecs::{Buffer, Component, Entity, Linked, World};
use smallvec::{SmallVec, smallvec};

use crate::support::*;

#[derive(Component, Clone, Debug, PartialEq)]
#[component(shared)]
struct Stock {
    counts: HashMap<String, u32>,
    seen: HashSet<u32>,
    recent: SmallVec<[u8; 2]>,
}

/// Each call gives another order.
fn stock() -> Stock {
    Stock {
        counts: (0..300).map(|n| (n.to_string(), n)).collect(),
        seen: (0..300).collect(),
        recent: smallvec![1, 2, 3],
    }
}

#[test]
fn equal_contents_give_equal_bytes_hashes_and_shared_values() {
    assert_eq!(reread::<Stock>(stock()).unwrap(), stock());
    assert_eq!(hash_of(stock()), hash_of(stock()));
    let mut other = stock();
    other.counts.insert("7".into(), 8);
    assert_ne!(hash_of(other.clone()), hash_of(stock()));

    let mut world = World::new();
    let shop = bake(&mut world, "shop", stock());
    let file = scene_of(&world);
    let mut differ = Differ::new();
    differ.diff(&world).unwrap();
    world.add(shop, other.clone()).unwrap();
    world.add(shop, stock()).unwrap();
    assert!(differ.diff(&world).unwrap().is_empty());
    assert_eq!(scene_of(&world).as_bytes(), file.as_bytes());

    world.spawn(stock());
    world.spawn(other);
    assert_eq!(world.read::<Entity, ()>().with_shared(&stock()).count(), 2);
}

#[test]
fn the_ordered_collections_load_as_these() {
    #[derive(Component, Clone)]
    #[component(shared, name = "Stock")]
    struct Ordered {
        counts: BTreeMap<String, u32>,
        seen: BTreeSet<u32>,
        recent: Vec<u8>,
    }
    let Stock { counts, seen, recent } = stock();
    let old = Ordered {
        counts: counts.into_iter().collect(),
        seen: seen.into_iter().collect(),
        recent: recent.to_vec(),
    };
    assert_eq!(reread::<Stock>(old).unwrap(), stock());
}

#[test]
fn references_in_keys_values_and_members_are_remapped() {
    #[derive(Component, Clone, Debug, PartialEq)]
    struct Ties(HashMap<Entity, Entity>, HashSet<Entity>, SmallVec<[Entity; 1]>);
    let ties = |root, member| {
        Ties([(root, member), (member, root)].into(), [root, member].into(), smallvec![member])
    };

    let mut world = World::new();
    let root = bake(&mut world, "root", ());
    let member = bake(&mut world, "member", ());
    world.add(root, (ties(root, member), Buffer::from([Linked(root), Linked(member)]))).unwrap();
    let mut game = World::new();
    game.spawn(());
    scene_of(&world).load(&mut game).unwrap();
    let loaded = named(&game, "root");
    assert_eq!(game.get(loaded), Some(&ties(loaded, named(&game, "member"))));

    let copy = game.instantiate(loaded).unwrap();
    assert_eq!(game.get(copy), Some(&ties(copy, game.get::<Buffer<Linked>>(copy).unwrap()[1].0)));
}
