//! Authoring types and bakers that between them use everything that a baker can.

use kiln_ecs::authoring::{Object, Pose};
use kiln_ecs::prelude::*;

/// Has no baker; others look it up.
#[derive(Authoring, Debug, PartialEq)]
pub struct Note(pub i32);

#[derive(Authoring, Debug, PartialEq)]
pub struct Value(pub i32);

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Amount(pub i32);

#[baker]
fn value(value: &Value, baker: &mut Baker) -> BakeResult {
    baker.add(baker.entity(TransformUsage::NONE), Amount(value.0));
    match value.0 {
        ..0 => Err(format!("{} is negative", value.0).into()),
        _ => Ok(()),
    }
}

#[derive(Authoring, Component, Clone, Debug, PartialEq)]
#[component(shared)]
pub struct Stats {
    #[authoring(default = 1)]
    pub speed: u32,
    #[authoring(default)]
    pub armour: Armour,
    #[authoring(default)]
    pub tags: Vec<String>,
}

#[derive(Authoring, Data, Clone, Debug, Default, PartialEq)]
#[authoring(default)]
pub struct Armour {
    pub front: u32,
    pub back: u32,
}

#[baker]
fn stats(stats: &Stats, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), stats.clone());
}

#[derive(Authoring, Clone, Copy)]
pub enum Flag {
    Renderable,
    Dynamic,
    WorldSpace,
    NonUniform,
    Manual,
}

fn united(flags: &[Flag]) -> TransformUsage {
    let usage = |flag: &Flag| match flag {
        Flag::Renderable => TransformUsage::RENDERABLE,
        Flag::Dynamic => TransformUsage::DYNAMIC,
        Flag::WorldSpace => TransformUsage::WORLD_SPACE,
        Flag::NonUniform => TransformUsage::NON_UNIFORM_SCALE,
        Flag::Manual => TransformUsage::MANUAL,
    };
    flags.iter().map(usage).fold(TransformUsage::NONE, |all, one| all | one)
}

#[derive(Authoring)]
pub struct Use(Vec<Flag>);

#[baker]
fn usage(flags: &Use, baker: &mut Baker) {
    baker.entity(united(&flags.0));
}

#[derive(Authoring)]
pub struct Aim {
    at: Option<ObjectRef>,
    #[authoring(default)]
    flags: Vec<Flag>,
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Target(pub Entity);

#[baker]
fn aim(aim: &Aim, baker: &mut Baker) {
    let target = baker.entity_of(aim.at.as_ref().and_then(ObjectRef::object), united(&aim.flags));
    baker.add(baker.entity(TransformUsage::NONE), Target(target));
}

#[derive(Authoring)]
pub struct Extras {
    count: i32,
    #[authoring(default)]
    flags: Vec<Flag>,
}

#[derive(Component, Clone, Debug, PartialEq)]
#[component(buffer)]
pub struct Extra(pub Entity);

#[baker]
fn extras(extras: &Extras, baker: &mut Baker) {
    let own = baker.entity(TransformUsage::NONE);
    baker.add(own, Buffer::<Extra>::new());
    for ordinal in 0..extras.count {
        let extra = baker.additional_entity(united(&extras.flags));
        baker.add(extra, Amount(ordinal));
        baker.add(extra, Target(own));
        baker.append(own, Extra(extra));
    }
}

#[derive(Authoring)]
pub struct Spawner(PrefabRef);

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Spawns(pub Entity);

#[baker]
fn spawner(spawner: &Spawner, baker: &mut Baker) {
    baker.add(baker.entity(TransformUsage::NONE), Spawns(baker.template(&spawner.0)));
}

/// An additional entity for each number, which is its key.
#[derive(Authoring)]
pub struct Tiles(Vec<i32>);

#[baker]
fn tiles(tiles: &Tiles, baker: &mut Baker) {
    for &tile in &tiles.0 {
        baker.add(baker.keyed_entity(tile, TransformUsage::RENDERABLE), Amount(tile));
    }
}

/// A copy of the prefab at each distance along x, which is its key.
#[derive(Authoring)]
pub struct Row {
    of: PrefabRef,
    at: Vec<i32>,
    #[authoring(default)]
    height: f32,
}

#[baker]
fn row(row: &Row, baker: &mut Baker) {
    for &x in &row.at {
        baker.place(x, &row.of, Pose { position: Vec3::new(x as f32, row.height, 0.0), ..Pose::IDENTITY });
    }
}

/// Asks one question about an object, by default its own.
#[derive(Authoring)]
pub struct Probe {
    ask: Ask,
    of: Option<ObjectRef>,
    of_prefab: Option<PrefabRef>,
}

#[derive(Authoring)]
pub enum Ask {
    Note,
    NoteDisabled,
    NearestAbove,
    AllAbove,
    FirstBelow,
    AllBelow,
    Parent,
    Children,
    ChildCount,
    Descendants,
    Name,
    Active,
    Static,
    Pose,
    WorldPosition,
    File(FileRef),
    Asset(Asset<Armour>),
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Seen(pub String);

#[baker]
fn probe(probe: &Probe, baker: &mut Baker) {
    let in_prefab = probe.of_prefab.as_ref().and_then(|prefab| baker.prefab_root(prefab));
    let of = probe.of.as_ref().and_then(ObjectRef::object).or(in_prefab).unwrap_or(baker.object());
    let notes = |found: &mut dyn Iterator<Item = (Object, &Note)>| {
        format!("{:?}", found.map(|(_, note)| note.0).collect::<Vec<_>>())
    };
    let names = |objects: &mut dyn Iterator<Item = Object>| {
        objects.map(|object| baker.name(object).unwrap_or("")).collect::<Vec<_>>().join(" ")
    };
    let seen = match &probe.ask {
        Ask::Note => notes(&mut baker.component(of).map(|note| (of, note)).into_iter()),
        Ask::NoteDisabled => baker.is_disabled::<Note>(of).to_string(),
        Ask::NearestAbove => notes(&mut baker.component_in_ancestors(of).into_iter()),
        Ask::AllAbove => notes(&mut baker.components_in_ancestors(of)),
        Ask::FirstBelow => notes(&mut baker.component_in_descendants(of).into_iter()),
        Ask::AllBelow => notes(&mut baker.components_in_descendants(of)),
        Ask::Parent => names(&mut baker.parent(of).into_iter()),
        Ask::Children => names(&mut baker.children(of).iter().copied()),
        Ask::ChildCount => baker.child_count(of).to_string(),
        Ask::Descendants => names(&mut baker.descendants(of)),
        Ask::Name => names(&mut [of].into_iter()),
        Ask::Active => baker.is_active(of).to_string(),
        Ask::Static => baker.is_static(of).to_string(),
        Ask::Pose => baker.pose(of).position.to_string(),
        Ask::WorldPosition => baker.world_matrix(of).w_axis.truncate().to_string(),
        Ask::File(file) => baker.read_text(file).unwrap_or("missing".to_owned()),
        Ask::Asset(armour) => armour.front.to_string(),
    };
    baker.add(baker.entity(TransformUsage::NONE), Seen(seen));
}
