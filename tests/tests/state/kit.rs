//! The types of the levels that the tests play. The golden files were made from them, so they must not change.

use kiln_ecs::prelude::*;

#[derive(Authoring, Component, Clone, Copy, Debug, PartialEq)]
pub struct Chest {
    pub capacity: u32,
    pub coins: u32,
}

#[derive(Authoring, Component, Clone, Copy, Debug, PartialEq)]
#[component(enableable)]
pub struct Lamp(pub u32);

#[derive(Authoring, Component, Clone, Copy, Debug, PartialEq)]
#[component(shared)]
pub struct Team {
    pub colour: u32,
    pub morale: u32,
}

#[derive(Authoring)]
struct Watch(ObjectRef);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Watches(pub Entity);

#[derive(Authoring)]
struct Nest(PrefabRef);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Breeds(pub Entity);

#[derive(Authoring)]
struct Sign(String);

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Says(pub Blob<String>);

#[baker]
fn bake_chest(chest: &Chest, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::DYNAMIC), *chest);
}

#[baker]
fn bake_lamp(lamp: &Lamp, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), *lamp);
}

#[baker]
fn bake_team(team: &Team, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), *team);
}

#[baker]
fn bake_watch(watch: &Watch, baker: &mut Baker) {
    let target = baker.entity_of(&watch.0, TransformUsage::NONE);
    baker.add(baker.entity(TransformUsage::NONE), Watches(target));
}

#[baker]
fn bake_nest(nest: &Nest, baker: &mut Baker) {
    let template = baker.template(&nest.0);
    baker.add(baker.entity(TransformUsage::NONE), Breeds(template));
}

#[baker]
fn bake_sign(sign: &Sign, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), Says(Blob::new(sign.0.clone())));
}

/// Gives its object a pose.
#[derive(Authoring)]
struct Stands;

#[baker]
fn bake_stands(_: &Stands, baker: &mut Baker) {
    baker.entity(TransformUsage::DYNAMIC);
}

#[derive(Authoring, Resource, Clone, Copy, Debug, PartialEq)]
#[authoring(bake)]
pub struct Climate {
    pub rain: u32,
    pub wind: u32,
}
