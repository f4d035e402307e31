//! Reading, editing and looking into a scene. The size is a number of sibling objects, or of prefab files.

use std::time::Duration;

use kiln_ecs::authoring::{Scene, SceneObject};
use kiln_ecs::prelude::*;

use crate::{Row, linear, time, time_each};

#[derive(Authoring, Component, Clone)]
pub struct Weight(pub u32);

#[baker]
fn bake_weight(weight: &Weight, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::DYNAMIC), weight.clone());
}

#[derive(Authoring)]
struct Aim(ObjectRef);

#[baker]
fn bake_aim(aim: &Aim, baker: &mut Baker) {
    baker.entity_of(&aim.0, TransformUsage::NONE);
}

/// `size` objects under one parent, which has the keys `parent`. Each has a name, an id, and the keys that `keys` gives.
pub fn text(size: usize, parent: &str, keys: impl Fn(usize) -> String) -> String {
    let objects: String =
        (0..size).map(|at| format!("(name: \"N{at}\", id: \"i{at}\", {}),\n", keys(at))).collect();
    format!("(objects: [(name: \"Top\", {parent} children: [\n{objects}])])")
}

pub fn weighted(at: usize) -> String {
    format!(r#"components: {{ "Weight": ({at}) }}"#)
}

pub fn read(text: String) -> Scene {
    Scene::from_text("level.ron", text, &Selection::all())
}

pub fn siblings(scene: &Scene) -> Vec<SceneObject> {
    scene.children(scene.find("Top")).collect()
}

fn checked(size: usize) -> Scene {
    let mut scene = read(text(size, "", weighted));
    scene.check().unwrap();
    scene
}

fn read_and_checked(text: String) -> Duration {
    time(|| read(text).check().unwrap())
}

/// Times `work` on each object, and a check after them all.
fn each<R>(size: usize, work: impl Fn(&mut Scene, SceneObject, usize) -> R) -> Duration {
    let mut scene = checked(size);
    let objects = siblings(&scene);
    let editing = time_each(objects.into_iter().enumerate(), |(at, object)| work(&mut scene, object, at));
    editing + time(|| scene.check().unwrap())
}

pub fn rows() -> Vec<Row> {
    vec![
        linear("scene: read and check", |size| read_and_checked(text(size, "", weighted))),
        linear("scene: read objects of one name", |size| {
            read_and_checked(format!("(objects: [{}])", "(name: \"Same\"),".repeat(size)))
        }),
        linear("scene: read references by path", |size| {
            read_and_checked(text(size, "", |at| format!(r#"components: {{ "Aim": ("Top/N{}") }}"#, at / 2)))
        }),
        linear("scene: report an error in each object", |size| {
            let text = text(size, "", |_| r#"components: { "Weight": (true) }"#.to_owned());
            time(|| read(text).check().unwrap_err())
        }),
        linear("scene: set_text, with every object changed", |size| {
            let mut scene = checked(size);
            let text = text(size, "", |at| weighted(at + 1));
            time(|| (scene.set_text(text), scene.check().unwrap()))
        }),
        linear("scene: to_ron", |size| {
            let scene = checked(size);
            time(|| scene.to_ron())
        }),
        linear("scene: find by id", |size| each(size, |scene, _, at| scene.find(&format!("i{at}")).unwrap())),
        linear("scene: find by path", |size| {
            each(size, |scene, _, at| scene.find(&format!("Top/N{at}")).unwrap())
        }),
        linear("scene: parent, name, guid, pose, component", |size| {
            each(size, |scene, object, _| {
                let keys =
                    (scene.parent(object), scene.name(object).is_some(), scene.components(object).count());
                (keys, scene.guid(object), scene.pose(object), scene.component::<Weight>(object).cloned())
            })
        }),
        linear("scene: add_object, and find it", |size| {
            each(size, |scene, _, at| {
                scene.add_object(None, Some(&at.to_string())).unwrap();
                scene.find(&at.to_string()).unwrap()
            })
        }),
        linear("scene: remove_object, from the front", |size| {
            each(size, |scene, object, _| scene.remove_object(object))
        }),
        linear("scene: remove_object, from the back", |size| {
            let mut scene = checked(size);
            time_each(siblings(&scene).into_iter().rev(), |object| scene.remove_object(object))
        }),
        linear("scene: remove_object, in no order", |size| {
            let mut scene = checked(size);
            let mut objects = siblings(&scene);
            fastrand::Rng::with_seed(1).shuffle(&mut objects);
            time_each(objects, |object| scene.remove_object(object)) + time(|| scene.check().unwrap())
        }),
        linear("scene: move_object", |size| {
            each(size, |scene, object, at| scene.move_object(object, None, at))
        }),
        linear("scene: set_name and set_id", |size| {
            each(size, |scene, object, at| {
                (scene.set_name(object, Some("Same")), scene.set_id(object, Some(&at.to_string())))
            })
        }),
        linear("scene: set the pose and flags", |size| {
            each(size, |scene, object, _| {
                let pose = [Scene::set_position, Scene::set_rotation, Scene::set_scale]
                    .map(|set| set(scene, object, Vec3::ONE));
                (pose, scene.set_active(object, false), scene.set_static(object, true))
            })
        }),
        linear("scene: set, disable and remove components", |size| {
            each(size, |scene, object, _| {
                scene.set_component(object, &Weight(0))?;
                scene.set_component_text(object, "Aim", Some(r#"("Top")"#))?;
                scene.set_disabled(object, &["Aim"])?;
                scene.remove_component::<Weight>(object)
            })
        }),
        linear("scene: set_file and set_prefab, a file for each", |size| {
            each(size, |scene, object, at| {
                scene.set_file(&format!("{at}.ron"), "(objects: [(children: [()])])");
                scene.set_prefab(object, Some(&format!("{at}.ron")))
            })
        }),
    ]
}
