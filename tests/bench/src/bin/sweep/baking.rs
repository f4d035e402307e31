//! Passes of baking, after one edit or many. The size is a number of sibling objects, or of prefab files.

use std::time::Duration;

use kiln_ecs::authoring::{Scene, SceneObject};
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;

use crate::scenes::{Weight, read, siblings, text, weighted};
use crate::{Row, fixed, linear, scattered, time, time_each};

#[derive(Authoring)]
struct Sociable;

#[baker]
fn bake_sociable(_: &Sociable, baker: &mut Baker) {
    let parent = baker.parent(baker.object()).unwrap();
    let above = baker.component_in_ancestors::<Weight>(parent).map_or(0, |(_, weight)| weight.0);
    baker.add(baker.entity(TransformUsage::NONE), Weight(baker.children(parent).len() as u32 + above));
}

#[derive(Authoring)]
struct Spawner(PrefabRef);

#[baker]
fn bake_spawner(spawner: &Spawner, baker: &mut Baker) {
    baker.template(&spawner.0);
}

#[derive(Authoring)]
struct Tiles(u32);

#[baker]
fn bake_tiles(tiles: &Tiles, baker: &mut Baker) {
    (0..tiles.0).for_each(|at| baker.add(baker.additional_entity(TransformUsage::DYNAMIC), Weight(at)));
}

fn baked(scene: Scene) -> Bake {
    let mut bake = Bake::new(scene, BakeOptions::new()).unwrap();
    bake.pass().unwrap();
    bake
}

fn flat(size: usize) -> Scene {
    read(text(size, "", weighted))
}

fn sociable(size: usize) -> Scene {
    read(text(size, "", |_| r#"components: { "Sociable": () }"#.to_owned()))
}

fn prefab(weight: usize) -> String {
    format!("(objects: [({})])", weighted(weight))
}

/// Each object names a prefab file of its own, by the keys that `keys` gives. All those start from `base.ron`.
fn with_prefabs(size: usize, keys: fn(usize) -> String) -> Scene {
    let mut scene = read(text(size, "", keys));
    scene.set_file("base.ron", prefab(0));
    (0..size).for_each(|at| scene.set_file(&format!("{at}.ron"), r#"(objects: [(prefab: "base.ron")])"#));
    scene
}

fn instances(size: usize) -> Scene {
    with_prefabs(size, |at| format!(r#"prefab: "{at}.ron""#))
}

fn templates(size: usize) -> Scene {
    with_prefabs(size, |at| format!(r#"components: {{ "Spawner": ("{at}.ron") }}"#))
}

fn first_pass(scene: Scene) -> Duration {
    time(|| baked(scene))
}

/// Times one edit, which is given the parent of all, and the pass after it.
fn edited<R>(scene: Scene, edit: impl FnOnce(&mut Scene, SceneObject) -> R) -> Duration {
    let mut bake = baked(scene);
    let top = bake.scene().find("Top").unwrap();
    time(|| (edit(bake.scene_mut(), top), bake.pass().unwrap()))
}

/// Times an edit to each of a few objects, with a pass after each.
fn single_edits<R>(scene: Scene, edit: impl Fn(&mut Scene, SceneObject, usize) -> R) -> Duration {
    let mut bake = baked(scene);
    let objects = siblings(bake.scene());
    time_each(scattered(objects.len()), |at| (edit(bake.scene_mut(), objects[at], at), bake.pass().unwrap()))
}

fn reweigh(scene: &mut Scene, object: SceneObject, _: usize) {
    scene.set_component(object, &Weight(u32::MAX)).unwrap();
}

pub fn rows() -> Vec<Row> {
    vec![
        linear("bake: first pass", |size| first_pass(flat(size))),
        linear("bake: first pass, each baker asking for its siblings", |size| first_pass(sociable(size))),
        linear("bake: first pass, of instances of many prefabs", |size| first_pass(instances(size))),
        linear("bake: first pass, of many templates", |size| first_pass(templates(size))),
        linear("bake: one baker with many additional entities", |size| {
            edited(flat(1), |scene, top| scene.set_component(top, &Tiles(size as u32)))
        }),
        linear("bake: output and entity_scene", |size| {
            let bake = baked(flat(size));
            time(|| (bake.output().unwrap(), bake.entity_scene().unwrap()))
        }),
        linear("bake: provenance of each", |size| {
            let bake = baked(flat(size));
            time_each(siblings(bake.scene()), |object| {
                bake.provenance(bake.scene().guid(object).unwrap()).unwrap()
            })
        }),
        linear("bake: move the parent of all", |size| {
            edited(flat(size), |scene, top| scene.set_position(top, Vec3::X))
        }),
        linear("bake: edit what all bakers read above them", |size| {
            edited(sociable(size), |scene, top| scene.set_component(top, &Weight(1)))
        }),
        linear("bake: add a sibling that all bakers count", |size| {
            edited(sociable(size), |scene, top| scene.add_object(Some(top), None))
        }),
        linear("bake: remove the parent of all", |size| edited(flat(size), Scene::remove_object)),
        linear("bake: drop many templates", |size| edited(templates(size), Scene::remove_object)),
        linear("bake: edit the base of many prefabs", |size| {
            edited(instances(size), |scene, _| scene.set_file("base.ron", prefab(1)))
        }),
        fixed("bake: edit one component", |size| single_edits(flat(size), reweigh)),
        fixed("bake: move one object", |size| {
            single_edits(flat(size), |scene, object, _| scene.set_position(object, Vec3::X))
        }),
        fixed("bake: edit one, among instances of many prefabs", |size| {
            single_edits(instances(size), reweigh)
        }),
        fixed("bake: edit one, among many templates", |size| single_edits(templates(size), reweigh)),
        fixed("bake: edit one of many prefab files", |size| {
            single_edits(instances(size), |scene, _, at| scene.set_file(&format!("{at}.ron"), prefab(1)))
        }),
        fixed("bake: edit one in a large linked group", |size| {
            single_edits(read(text(size, r#"components: { "LinkedGroup": () },"#, weighted)), reweigh)
        }),
        fixed("bake: add one child", |size| {
            single_edits(flat(size), |scene, object, _| scene.add_object(Some(object), None))
        }),
        fixed("bake: remove one of many siblings", |size| {
            single_edits(flat(size), |scene, object, _| scene.remove_object(object))
        }),
    ]
}
