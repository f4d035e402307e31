//! Types and bakers that show what an importer made.

use kiln_ecs::authoring::Scene;
use kiln_ecs::authoring::imported::{
    Appearance, Camera, Geometry, HasCamera, HasLight, HasMesh, HasShape, HasSprite, HasTiles, Light, Model,
    Shape, Sprite, TileLayer,
};
use kiln_ecs::baking::BakeOptions;
use kiln_ecs::math::{IVec2, UVec2};
use kiln_ecs::prelude::*;

use crate::rig::{Rig, selection};

#[derive(Authoring, Debug, PartialEq)]
pub enum Temper {
    Calm,
    Fierce,
}

#[derive(Authoring, Debug)]
pub struct Guard {
    #[authoring(default = 10)]
    pub health: u32,
    #[authoring(default)]
    pub motto: String,
    pub temper: Option<Temper>,
    pub color: Option<Vec3>,
    pub glow: Option<[u8; 4]>,
    pub boss: Option<ObjectRef>,
    pub prefab: Option<FileRef>,
    pub armour: Option<crate::kit::Armour>,
    #[authoring(default)]
    pub route: Vec<Vec2>,
    pub home: Option<IVec2>,
    #[authoring(default)]
    pub moods: Vec<Temper>,
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Guarding {
    pub health: u32,
    pub boss: Entity,
}

#[baker]
fn guard(guard: &Guard, baker: &mut Baker) {
    let boss = baker.entity_of(guard.boss.as_ref().and_then(ObjectRef::object), TransformUsage::NONE);
    baker.add(baker.entity(TransformUsage::DYNAMIC), Guarding { health: guard.health, boss });
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Painted {
    pub cell: IVec2,
    pub stack: u32,
    pub position: Vec2,
    pub index: u32,
    /// Horizontal, vertical and diagonal.
    pub flips: [bool; 3],
    pub image: Option<String>,
    pub corner: UVec2,
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Counted(pub IVec2, pub i32, pub Option<String>);

/// What the tilesets say about single tiles, and how the layer is shown.
#[derive(Component, Clone, Debug)]
pub struct LayerNotes(pub String);

#[derive(Component, Clone, Debug)]
pub struct LayerOrder(pub u32);

/// The column and the class of each tile that has one.
#[derive(Component, Clone, Debug)]
pub struct Classes(pub Vec<(i32, String)>);

#[baker]
fn tiles(_: &HasTiles, baker: &mut Baker) {
    let layer = baker.imported::<TileLayer>(baker.object()).unwrap();
    for tile in &layer.tiles {
        let Sprite { image, corner, .. } = layer.tilesets[tile.tileset as usize].sprite(tile.index);
        let painted = Painted {
            cell: tile.cell,
            stack: tile.stack,
            position: tile.position,
            index: tile.index,
            flips: [tile.flip.horizontal, tile.flip.vertical, tile.flip.diagonal],
            image,
            corner,
        };
        baker.add(baker.keyed_entity((tile.cell, tile.stack), TransformUsage::NONE), painted);
    }
    for cell in &layer.values {
        let counted = Counted(cell.cell, cell.value, cell.name.as_deref().map(str::to_owned));
        baker.add(baker.keyed_entity(cell.cell, TransformUsage::NONE), counted);
    }
    let described: Vec<_> = layer.tilesets.iter().map(|tileset| &tileset.tiles).collect();
    let notes = format!("{described:?} {:?}", baker.imported::<Appearance>(baker.object()));
    baker.add(baker.entity(TransformUsage::NONE), LayerNotes(notes));
    baker.add(baker.entity(TransformUsage::NONE), LayerOrder(layer.order));
    let classes = layer.tiles.iter().filter_map(|tile| Some((tile.cell.x, layer.info(tile)?.class.clone()?)));
    baker.add(baker.entity(TransformUsage::NONE), Classes(classes.collect()));
}

macro_rules! shown {
    ($($baker:ident: $marker:ty, $data:ty, $component:ident;)*) => {$(
        #[derive(Component, Clone, Debug)]
        pub struct $component(pub String);

        #[baker]
        fn $baker(_: &$marker, baker: &mut Baker) {
            let text = format!("{:?}", baker.imported::<$data>(baker.object()).unwrap());
            baker.add(baker.entity(TransformUsage::NONE), $component(text));
        }
    )*};
}
shown! {
    shape: HasShape, Shape, ShapeText;
    sprite: HasSprite, Sprite, SpriteText;
    light: HasLight, Light, LightText;
    camera: HasCamera, Camera, CameraText;
}

#[derive(Component, Clone, Debug)]
pub struct Drawn {
    pub file: String,
    pub mesh: (Option<String>, u32),
    pub parts: Vec<Blob<Geometry>>,
    pub materials: String,
}

#[baker]
fn model(_: &HasMesh, baker: &mut Baker) -> BakeResult {
    let model = baker.imported::<Model>(baker.object()).unwrap();
    let parts =
        model.primitives().iter().map(|primitive| primitive.geometry().cloned()).collect::<Result<_, _>>()?;
    let materials: Vec<_> = model.primitives().iter().map(|primitive| primitive.material()).collect();
    let mesh = (model.name().map(str::to_owned), model.index() as u32);
    baker.add(
        baker.entity(TransformUsage::RENDERABLE),
        Drawn { file: model.file().to_owned(), mesh, parts, materials: format!("{materials:?}") },
    );
    Ok(())
}

/// Nothing is baked yet. `module` has more types than the kits.
pub fn open_with(module: &str, path: &str, bytes: impl AsRef<[u8]>, files: &[(&str, &str)]) -> Rig {
    let selection = selection(module_path!()).with_module(module);
    let mut scene = Scene::from_text(format!("no/such/{path}"), bytes, &selection);
    files.iter().for_each(|(path, text)| scene.set_file(path, text));
    Rig::of_scene(scene, BakeOptions::new().all_objects(true).verify(true))
}

pub fn open(path: &str, bytes: impl AsRef<[u8]>, files: &[(&str, &str)]) -> Rig {
    open_with(module_path!(), path, bytes, files)
}

/// It must bake without a warning.
#[track_caller]
pub fn baked(path: &str, bytes: impl AsRef<[u8]>, files: &[(&str, &str)]) -> Rig {
    let mut rig = open(path, bytes, files);
    assert_eq!(rig.pass().unwrap().warnings, []);
    rig
}

pub fn all<T: Component + Clone>(rig: &Rig) -> Vec<T> {
    rig.world.entities().filter_map(|entity| rig.world.get::<T>(entity).cloned()).collect()
}

/// Row by row.
pub fn painted(rig: &Rig) -> Vec<Painted> {
    let mut tiles = all::<Painted>(rig);
    tiles.sort_by_key(|tile| (tile.cell.y, tile.cell.x, tile.stack));
    tiles
}

#[track_caller]
pub fn position(rig: &Rig, name: &str) -> Vec3 {
    rig.get::<LocalToWorld>(name).position()
}

#[track_caller]
pub fn guard_at<'r>(rig: &'r Rig, id: &str) -> &'r Guard {
    let scene = rig.bake.scene();
    scene.component(scene.find(id).unwrap()).unwrap()
}

#[track_caller]
pub fn assert_holds(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "`{phrase}` is not in:\n{text}"));
}

/// A file of `inputs/formats`, which may hold the authoring types of `module`, and its warnings.
#[track_caller]
pub fn input(module: &str, name: &str) -> (Scene, Vec<String>) {
    let path = format!("{}/tests/scenes/inputs/formats/{name}", env!("CARGO_MANIFEST_DIR"));
    checked(Scene::open(path, &Selection::none().with_module(module)))
}

/// As [`input`], for files in memory. The first is the scene.
#[track_caller]
pub fn in_memory(module: &str, files: &[(&str, &str)]) -> (Scene, Vec<String>) {
    let path = format!("{}/tests/scenes/inputs/formats/{}", env!("CARGO_MANIFEST_DIR"), files[0].0);
    let mut scene = Scene::from_text(path, "", &Selection::none().with_module(module));
    files[1..].iter().for_each(|(path, text)| scene.set_file(path, text));
    scene.set_text(files[0].1);
    checked(scene)
}

#[track_caller]
fn checked(mut scene: Scene) -> (Scene, Vec<String>) {
    let warnings = scene.check().unwrap().iter().map(|warning| warning.message().to_owned()).collect();
    (scene, warnings)
}

#[track_caller]
pub fn quietly((scene, warnings): (Scene, Vec<String>)) -> Scene {
    assert_eq!(warnings, [""; 0]);
    scene
}

/// What is attached to the object with this id or path.
#[track_caller]
pub fn attached<'s, T: 'static>(scene: &'s Scene, path: &str) -> &'s T {
    let object = scene.objects().with_guid(scene.guid(scene.find(path).unwrap()).unwrap()).unwrap();
    scene.objects()[object].extra.imported.as_ref().unwrap().0.get().unwrap()
}

#[track_caller]
pub fn component<'s, T: Authoring>(scene: &'s Scene, path: &str) -> &'s T {
    scene.component(scene.find(path).unwrap()).unwrap()
}

/// Left, bottom, right and top.
pub fn drawn_in(sprite: &Sprite) -> [f32; 4] {
    [sprite.min.x, sprite.min.y, sprite.max.x, sprite.max.y]
}
