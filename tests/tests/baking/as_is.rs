//! Types that are their own components, by `#[authoring(bake)]`.

use kiln_ecs::prelude::*;

use crate::kit::Amount;
use crate::rig::Rig;

#[derive(Authoring, Component, Clone, Debug, PartialEq)]
#[authoring(bake)]
struct Purse {
    capacity: i32,
    coins: i32,
}

#[derive(Authoring, Component, Clone, Debug, PartialEq)]
#[authoring(bake = TransformUsage::DYNAMIC)]
enum Gait {
    Walk,
    Run,
}

#[baker]
fn weigh(purse: &Purse, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), Amount(purse.capacity));
}

const OBJECTS: &str = r#"
    (name: "A", components: { "Purse": (capacity: 9, coins: 5) }),
    (name: "B", components: { "Gait": Run }),
"#;

#[test]
fn the_value_is_added_with_its_usage_beside_other_bakers() {
    let rig = Rig::with_module(module_path!(), OBJECTS);
    assert_eq!(rig.get::<Purse>("A"), &Purse { capacity: 9, coins: 5 });
    assert_eq!(rig.get::<Amount>("A").0, 9);
    assert!(!rig.has::<LocalToWorld>("A"));
    assert_eq!(rig.get::<Gait>("B"), &Gait::Run);
    assert!(rig.has::<LocalTransform>("B"));
}

#[test]
fn an_edit_patches_only_its_field() {
    let mut rig = Rig::with_module(module_path!(), OBJECTS);
    let entity = rig.entity("A");
    rig.world.get_mut::<Purse>(entity).unwrap().coins = 0;
    assert_eq!(rig.set("A", "Purse", "(capacity: 20, coins: 5)"), ["bake_Purse@A", "weigh@A"]);
    assert_eq!(rig.get::<Purse>("A"), &Purse { capacity: 20, coins: 0 });
}

#[derive(Authoring)]
struct Traveller;

#[derive(Bundle)]
struct Belongings {
    purse: Purse,
    weight: Amount,
}

#[baker]
fn equip(_: &Traveller, baker: &mut Baker) {
    let belongings = Belongings { purse: Purse { capacity: 3, coins: 1 }, weight: Amount(2) };
    baker.add(baker.entity(TransformUsage::NONE), (Gait::Walk, belongings));
}

#[test]
fn a_baker_adds_and_withdraws_a_bundle() {
    let mut rig =
        Rig::with_module(module_path!(), r#"(name: "A", components: { "Traveller": (), "Use": [] })"#);
    assert_eq!((rig.get("A"), rig.get("A"), rig.get::<Purse>("A").coins), (&Gait::Walk, &Amount(2), 1));
    rig.set("A", "Traveller", "");
    assert!(!rig.has::<Gait>("A") && !rig.has::<Amount>("A") && !rig.has::<Purse>("A"));
}
