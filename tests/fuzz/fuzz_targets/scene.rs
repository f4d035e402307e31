//! Scene files of every kind: read, baked, and read again over an earlier version. A first byte of `g` makes the
//! rest a `.gltf` file, one of `l` an `.ldtk` file, one of `t` a `.tmj` file, and one of `p` the project of a map. A file
//! that starts with `<` is a `.tmx` file. Seed it with `sample/scenes` and `tests/tests/scenes/inputs`.
//!
//! A scene can name any path, and the reader will open it: run this where it can reach nothing of value.
#![no_main]

#[path = "../../tests/baking/kit.rs"]
mod kit;

use kiln_ecs::Selection;
use kiln_ecs::authoring::Scene;
use kiln_ecs::authoring::imported::{HasMesh, HasTiles, Model, TileLayer};
use kiln_ecs::baking::{Bake, BakeOptions, BakeResult, Baker, baker};

/// A mesh is decoded only if a baker asks.
#[baker]
fn decode_mesh(_: &HasMesh, baker: &mut Baker) -> BakeResult {
    baker.mesh(baker.object())?;
    for primitive in baker.imported::<Model>(baker.object()).into_iter().flat_map(Model::primitives) {
        primitive.geometry()?;
        primitive
            .material()
            .and_then(|material| material.base_color_texture.as_ref())
            .map(|texture| texture.embedded());
    }
    Ok(())
}

#[baker]
fn place_tiles(_: &HasTiles, baker: &mut Baker) {
    let Some(layer) = baker.imported::<TileLayer>(baker.object()) else { return };
    for tile in layer.tiles_in_drawing_order() {
        std::hint::black_box((layer.sprite(tile).corners(), layer.frames(tile).next()));
    }
}

const MAP_OF_PROJECT: &str = r#"<map tilewidth="8" tileheight="8" class="Stats"><objectgroup><object type="Armour">
    <properties><property name="Stats" type="class" propertytype="Armour"/>
    <property name="front" type="int" propertytype="Temper" value="5"/></properties></object></objectgroup></map>"#;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let project = bytes.strip_prefix(b"p");
    let (path, bytes) = match bytes {
        [b'p', ..] => ("nowhere/level.tmx", MAP_OF_PROJECT.as_bytes()),
        [b't', json @ ..] => ("nowhere/level.tmj", json),
        [b'g', json @ ..] if !bytes.starts_with(b"glTF") => ("nowhere/level.gltf", json),
        [b'l', json @ ..] => ("nowhere/level.ldtk", json),
        [b'<', ..] => ("nowhere/level.tmx", bytes),
        _ => ("nowhere/level.ron", bytes),
    };
    // A form feed parts an earlier version of the file from the one that is saved over it.
    let cut = bytes.iter().position(|&byte| byte == 0x0c).filter(|_| !bytes.starts_with(b"glTF"));
    let (earlier, later) = cut.map_or((bytes, None), |cut| (&bytes[..cut], Some(&bytes[cut + 1..])));
    let mut scene = Scene::from_text(path, "", &Selection::all());
    // Small, so that the fuzzer's own limit on memory finds whatever is not charged.
    scene.set_memory_budget(8 << 20);
    project.into_iter().for_each(|project| scene.set_file("game.tiled-project", project));
    scene.set_file(
        "p.ron",
        r#"(objects: [(name: "P", children: [(id: "x", components: { "Stats": (speed: 2) })])])"#,
    );
    scene.set_file(
        "set.tsx",
        r#"<tileset tilewidth="8" tileheight="8"><tile id="0" type="Stats"/></tileset>"#,
    );
    scene.set_file(
        "kind.tx",
        r#"<template><tileset firstgid="1" source="set.tsx"/><object gid="1"/></template>"#,
    );
    scene.set_text(earlier);
    let mut bake = Bake::new(scene, BakeOptions::new().verify(later.is_some())).unwrap();
    for text in [None].into_iter().chain(later.map(Some)) {
        text.into_iter().for_each(|text| bake.scene_mut().set_text(text));
        if let Err(error) = bake.pass() {
            assert!(
                error.to_string().contains("error")
                    && !error.to_string().contains("panicked")
                    && error
                        .diagnostics()
                        .iter()
                        .all(|problem| !problem.message().starts_with("the entity of")),
                "{error}"
            );
        }
    }
});
