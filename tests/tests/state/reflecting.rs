//! Components and resources by name.

use std::collections::BTreeMap;
use std::time::Duration;

use kiln_ecs::prelude::*;
use kiln_ecs::{Blob, reflect};
use serde_json::json;

#[derive(Data, Clone, Debug, PartialEq)]
enum Order {
    Rest,
    Follow(Entity),
    Patrol { route: Vec<Vec2>, laps: u8 },
}

#[derive(Component, Clone)]
#[component(enableable)]
struct Everything {
    small: i8,
    huge: u128,
    lowest: i64,
    reals: [f32; 4],
    letter: char,
    maybe: Option<Option<u8>>,
    orders: Vec<Order>,
    stock: BTreeMap<String, u16>,
    wait: Duration,
    table: Blob<Vec<u8>>,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(shared)]
struct Side(u8);

#[derive(Component, Clone, Default)]
#[component(sparse)]
struct Stunned(f32);

#[derive(Component, Clone)]
#[component(relation)]
struct Escorts(Entity);

#[derive(Resource, Clone, Debug, PartialEq)]
struct Wind(Vec2);

fn crowded() -> (World, Entity, Entity) {
    let mut world = World::with_selection(Selection::none().with_module(module_path!()));
    let gone = world.spawn(Side(0));
    world.despawn(gone);
    let leader = world.spawn(Name::new("Leader"));
    let entity = world.spawn(Everything {
        small: -128,
        huge: u128::MAX,
        lowest: i64::MIN,
        reals: [0.1, -0.0, f32::NEG_INFINITY, 7.038531e-26],
        letter: 'ß',
        maybe: Some(None),
        orders: vec![Order::Rest, Order::Follow(gone), Order::Patrol { route: vec![Vec2::ONE], laps: 2 }],
        stock: BTreeMap::from([("rope".to_owned(), 3)]),
        wait: Duration::from_millis(1500),
        table: Blob::new(vec![1, 2, 3]),
    });
    (world, entity, leader)
}

#[test]
fn a_value_that_is_read_and_written_back_is_the_same() {
    let (mut world, entity, _) = crowded();
    let hash = world.state_hash();
    let value = reflect::get(&world, entity, "Everything").unwrap();
    assert_eq!(value["reals"].to_string(), r#"[0.1,-0.0,"-inf",7.038530691851209e-26]"#);
    assert_eq!(value["maybe"], json!([null]));
    assert_eq!(value["orders"][2], json!({ "Patrol": { "route": [[1.0, 1.0]], "laps": 2 } }));
    reflect::set(&mut world, entity, "Everything", "", value).unwrap();
    assert_eq!(world.state_hash(), hash);
}

#[test]
fn a_bad_value_names_its_field_and_changes_nothing() {
    let (mut world, entity, _) = crowded();
    let hash = world.state_hash();
    let cases = [
        ("/small", json!(128), "`Everything/small` must be a whole number from -128 to 127, not 128"),
        ("/small", json!(1.5), "not 1.5"),
        ("/huge", json!(-1), "from 0 to"),
        ("/reals/0", json!(1e39), "fits 32 bits"),
        ("/reals", json!([1]), "must be a list of 4, not a list of 1"),
        ("/reals/-", json!(1), "must be a list of 4"),
        ("/letter", json!("ab"), "one character"),
        ("/orders/0", json!("Flee"), "one of Rest, Follow, Patrol"),
        ("/orders/0", json!({ "Follow": "99v1" }), "an entity that exists"),
        ("/orders/0", json!({ "Follow": "0v4294967295" }), "an entity that exists"),
        ("/orders/2/Patrol", json!({ "laps": 1 }), "needs the field `route`"),
        ("/orders/2/Patrol", json!({ "lap": 1 }), "has no field `lap`"),
        ("/wait/nanos", json!(2_000_000_000), "that is no `Everything`"),
        ("/table", json!("blob:1"), "that is no `Everything`"),
        ("/nothing", json!(1), "nothing at `/nothing`"),
    ];
    for (path, value, message) in cases {
        let error = reflect::set(&mut world, entity, "Everything", path, value).unwrap_err().to_string();
        assert!(error.contains(message), "{path}: {error}");
    }
    assert!(reflect::get(&world, entity, "Evrything").unwrap_err().to_string().contains("`Everything`"));
    assert_eq!(world.state_hash(), hash);
}

#[test]
fn every_kind_of_component_can_be_added_changed_and_removed() {
    let (mut world, entity, leader) = crowded();
    reflect::add(&mut world, entity, "Side", json!(1)).unwrap();
    reflect::set(&mut world, entity, "Side", "", json!(2)).unwrap();
    reflect::add(&mut world, entity, "Stunned", json!(0.5)).unwrap();
    reflect::add(&mut world, entity, "Escorts", json!(leader.to_string())).unwrap();
    reflect::set(&mut world, entity, "Everything", "/orders/-", json!({ "Follow": leader.to_string() }))
        .unwrap();
    reflect::set_enabled(&mut world, entity, "Everything", false).unwrap();
    assert_eq!(world.get(entity), Some(&Side(2)));
    assert_eq!(world.get::<Stunned>(entity).unwrap().0, 0.5);
    assert_eq!(world.sources::<Escorts>(leader).collect::<Vec<_>>(), [entity]);
    assert_eq!(world.get::<Everything>(entity).unwrap().orders[3], Order::Follow(leader));
    assert!(!world.is_enabled::<Everything>(entity));

    for name in ["Side", "Stunned", "Escorts"] {
        reflect::remove(&mut world, entity, name).unwrap();
        assert!(reflect::get(&world, entity, name).is_err());
    }
    assert_eq!(world.sources::<Escorts>(leader).count(), 0);

    world.insert_resource(Wind(Vec2::ZERO));
    reflect::set_resource(&mut world, "Wind", "/1", json!(3)).unwrap();
    assert_eq!(world.resource(), Some(&Wind(Vec2::new(0.0, 3.0))));
}

#[test]
fn the_hierarchy_cannot_be_broken() {
    let (mut world, entity, leader) = crowded();
    reflect::add(&mut world, entity, "Parent", json!(leader.to_string())).unwrap();
    assert!(reflect::add(&mut world, leader, "Parent", json!(entity.to_string())).is_err());
    let list = world.components(leader).map(|value| value.ty()).find(|ty| ty.is_buffer()).unwrap();
    assert!(reflect::remove(&mut world, leader, list.name()).unwrap_err().to_string().contains("Kiln keeps"));
    assert_eq!(world.children(leader).collect::<Vec<_>>(), [entity]);
}
