//! What the viewer draws of a map.

use std::time::Duration;

use kiln_ecs::authoring::Scene;
use kiln_ecs::baking::{Bake, BakeOptions};
use kiln_ecs::prelude::*;
use sample::pictures::Pictures;
use serde_json::json;

fn baked(name: &str, text: &str) -> Vec<Pictures> {
    let mut bake = Bake::new(Scene::from_text(name, text, &Selection::all()), BakeOptions::new()).unwrap();
    bake.pass().unwrap();
    let mut all = Vec::from_iter(bake.output().unwrap().read::<&Pictures, ()>().iter().cloned());
    all.sort_by_key(|pictures| pictures.layer);
    all
}

fn map(first: u32) -> String {
    let cells = format!("{first}{}", ",1".repeat(19));
    format!(
        r#"<map tilewidth="8" tileheight="8"><tileset firstgid="1" tilewidth="8" tileheight="8" columns="4">
        <image source="a.png"/><tile id="1"><animation><frame tileid="2" duration="100"/><frame tileid="3" duration="50"/></animation></tile></tileset>
        <group opacity="0.5"><layer width="1" height="20" opacity="0.5"><data encoding="csv">{cells}</data></layer></group>
        <objectgroup visible="0"><object gid="1"/></objectgroup></map>"#
    )
}

#[test]
fn a_layer_is_baked_in_bands_with_its_animations_and_its_groups_opacity() {
    let [plain, animated] = [1, 2].map(|first| baked("a.tmx", &map(first)));
    assert_eq!((plain.len(), plain[0].tint.w), (1, 0.25));
    let is_same = Vec::from_iter(plain[0].bands.iter().zip(&animated[0].bands).map(|(old, new)| old == new));
    assert_eq!(is_same, [false, true, true]);
    let left_at = |time| animated[0].bands[0].stamps[0].at(Duration::from_millis(time)).quads[0].source[0].x;
    assert_eq!([0, 99, 100, 150].map(left_at), [16.0, 16.0, 24.0, 16.0]);
}

#[test]
fn a_nine_slice_picture_keeps_its_borders_and_repeats_its_middle() {
    let entity = json!({ "__identifier": "Frame", "defUid": 2, "px": [0, 0], "width": 10, "height": 8,
        "__tile": { "tilesetUid": 1, "x": 0, "y": 0, "w": 8, "h": 8 } });
    let project = json!({ "jsonVersion": "1.5.3", "defs": { "tilesets": [{ "uid": 1, "relPath": "a.png", "tileGridSize": 8 }],
            "entities": [{ "uid": 2, "tileRenderMode": "NineSlice", "nineSliceBorders": [0, 2, 0, 2] }] },
        "levels": [{ "identifier": "L", "layerInstances": [
            { "__identifier": "E", "__type": "Entities", "__gridSize": 8, "entityInstances": [entity] }] }] });
    let pictures = baked("a.ldtk", &project.to_string());
    let quads = &pictures[0].bands[0].stamps[0].at(Duration::ZERO).quads;
    let across =
        Vec::from_iter(quads.iter().map(|quad| [quad.source[0].x, quad.corners[0].x, quad.corners[1].x]));
    assert_eq!(across, [[2.0, 2.0, 6.0], [2.0, 6.0, 8.0], [0.0, 0.0, 2.0], [6.0, 8.0, 10.0]]);
}
