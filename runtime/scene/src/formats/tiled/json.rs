//! Reading Tiled's JSON into the nodes that its XML gives, so that one mapping serves both.
//!
//! Most keys are attributes of the same name. This file lists the ones that are not, for every version since 1.0.

use std::borrow::Cow;

use kiln_ecs_base::diagnostic::Result;

use super::element::{Attribute, Node};
use crate::formats::json::Json;
use crate::syntax::{Kind, shortened};

/// Keys that are read together with another.
const READ_ELSEWHERE: [&str; 9] = [
    "imagewidth",
    "imageheight",
    "transparentcolor",
    "encoding",
    "compression",
    "startx",
    "starty",
    "propertytypes",
    "tilepropertytypes",
];

/// The root of a file, which has to be a `name`.
pub(super) fn root<'x>(name: &'x str, file: Json<'x>) -> Result<Node<'x>> {
    match file.get("type").map(Json::text).transpose()? {
        Some(other) if other != name => {
            Err(file.fault(format!("expected a Tiled {name}, found a {}", shortened(other))))
        }
        _ => node(name, file),
    }
}

fn empty<'x>(name: &'x str, at: Json<'x>) -> Node<'x> {
    Node { name, offset: at.value.mark.offset as usize, ..Node::default() }
}

fn scalar(json: Json<'_>) -> Result<&str> {
    match &json.value.kind {
        Kind::Number(digits) => Ok(digits),
        Kind::Bool(truth) => Ok(if *truth { "true" } else { "false" }),
        _ => json.text(),
    }
}

impl<'x> Node<'x> {
    fn set(&mut self, name: &'x str, value: impl Into<Cow<'x, str>>, at: Json<'x>) {
        self.attributes.push(Attribute { name, value: value.into(), offset: at.value.mark.offset as usize });
    }

    /// Sets the attribute `name` from a key of `owner`, if that is there.
    fn copy(&mut self, name: &'x str, owner: Json<'x>, key: &str) -> Result<()> {
        owner.get(key).map_or(Ok(()), |value| scalar(value).map(|text| self.set(name, text, value)))
    }

    fn add_each(&mut self, name: &'x str, list: Json<'x>) -> Result<()> {
        list.items()?.try_for_each(|item| node(name, item).map(|child| self.children.push(child)))
    }
}

fn node<'x>(name: &'x str, json: Json<'x>) -> Result<Node<'x>> {
    json.value
        .entries()
        .ok_or_else(|| json.fault(format!("expected a {name}, found {}", json.value.description())))?;
    let mut read = empty(name, json);
    for member in json.members().filter(|member| !matches!(member.value.kind, Kind::Null)) {
        match (name, member.key) {
            (_, key) if READ_ELSEWHERE.contains(&key) => {}
            (_, "type") if !matches!(name, "object" | "tile") => {}
            (_, "properties") => read.children.push(properties(member, json.get("propertytypes"))?),
            (_, "layers") => {
                member.items()?.try_for_each(|item| layer(item).map(|it| read.children.push(it)))?
            }
            (_, "tilesets") => read.add_each("tileset", member)?,
            (_, "objects") => read.add_each("object", member)?,
            ("tileset", "tiles") if member.value.items().is_some() => read.add_each("tile", member)?,
            ("tileset", "tiles" | "tileproperties") => {}
            ("layer", "data" | "chunks") => read.children.push(tile_data(json, member)?),
            ("chunk", "data") => read.content = cells(member)?,
            ("text", "text") => read.content = member.text()?.to_owned(),
            (_, "image") => read.children.push(image(json, member)?),
            ("tile", "animation") => {
                let mut animation = empty("animation", member);
                animation.add_each("frame", member)?;
                read.children.push(animation);
            }
            ("object", "point" | "ellipse" | "capsule") => {
                read.children.extend(member.decode::<bool>()?.then(|| empty(member.key, member)));
            }
            ("object", "polygon" | "polyline") => read.children.push(outline(member)?),
            (_, key) => match member.value.kind {
                Kind::Map(_) => read.children.push(node(key, member)?),
                Kind::List(_) => read.children.push(empty(key, member)),
                _ => read.set(key, scalar(member)?, member),
            },
        }
    }
    if name == "tileset" {
        read.children.extend(tiles_by_key(json)?);
    }
    Ok(read)
}

fn layer(json: Json<'_>) -> Result<Node<'_>> {
    let kind = json.require("type")?.text()?;
    node(if kind == "tilelayer" { "layer" } else { kind }, json)
}

fn image<'x>(owner: Json<'x>, path: Json<'x>) -> Result<Node<'x>> {
    let mut image = empty("image", path);
    let keys = [
        ("source", "image"),
        ("width", "imagewidth"),
        ("height", "imageheight"),
        ("trans", "transparentcolor"),
    ];
    keys.into_iter().try_for_each(|(name, key)| image.copy(name, owner, key))?;
    Ok(image)
}

fn outline(points: Json<'_>) -> Result<Node<'_>> {
    let mut text = String::new();
    for point in points.items()? {
        text.extend([scalar(point.require("x")?)?, ",", scalar(point.require("y")?)?, " "]);
    }
    let mut outline = empty(points.key, points);
    outline.set("points", text, points);
    Ok(outline)
}

fn tile_data<'x>(layer: Json<'x>, written: Json<'x>) -> Result<Node<'x>> {
    let mut data = empty("data", written);
    data.set("encoding", layer.get("encoding").map_or(Ok("csv"), Json::text)?, written);
    data.copy("compression", layer, "compression")?;
    if written.key == "chunks" {
        data.add_each("chunk", written)?;
    } else {
        data.copy("x", layer, "startx")?;
        data.copy("y", layer, "starty")?;
        data.content = cells(written)?;
    }
    Ok(data)
}

/// Base64 as it is, or a list of numbers as CSV.
fn cells(data: Json<'_>) -> Result<String> {
    if let Some(text) = data.value.as_text() {
        return Ok(text.to_owned());
    }
    data.items()?.try_fold(String::new(), |text, cell| Ok(text + scalar(cell)? + ","))
}

/// Before 1.2, a tileset had its tiles, their properties and the types of those in three objects, keyed by id.
fn tiles_by_key(tileset: Json<'_>) -> Result<Vec<Node<'_>>> {
    let members = |key| tileset.get(key).into_iter().flat_map(Json::members);
    let types = foldhash::HashMap::from_iter(members("tilepropertytypes").map(|types| (types.key, types)));
    let mut tiles = std::collections::BTreeMap::new();
    for tile in members("tiles") {
        tiles.insert(tile.key, (node("tile", tile)?, tile));
    }
    for written in members("tileproperties") {
        let (tile, _) = tiles.entry(written.key).or_insert_with(|| (empty("tile", written), written));
        tile.children.push(properties(written, types.get(written.key).copied())?);
    }
    for (id, (tile, at)) in &mut tiles {
        tile.set("id", *id, *at);
    }
    Ok(tiles.into_values().map(|(tile, _)| tile).collect())
}

/// A list of properties; or an object of bare values, as in a class or before 1.2, when `types` went beside it.
pub(super) fn properties<'x>(written: Json<'x>, types: Option<Json<'x>>) -> Result<Node<'x>> {
    let mut list = empty("properties", written);
    if written.value.entries().is_none() {
        list.children = written.items()?.map(|item| described("property", item)).collect::<Result<_>>()?;
    }
    let types =
        foldhash::HashMap::from_iter(types.into_iter().flat_map(Json::members).map(|it| (it.key, it)));
    for member in written.members() {
        let mut property = bare("property", member)?;
        property.set("name", member.key, member);
        if let Some(&kind) = types.get(member.key) {
            property.set("type", kind.text()?, kind);
        }
        list.children.push(property);
    }
    Ok(list)
}

/// A property or an item that has its value under a key, beside its type.
fn described<'x>(name: &'x str, json: Json<'x>) -> Result<Node<'x>> {
    let mut property = json.get("value").map_or(Ok(empty(name, json)), |value| bare(name, value))?;
    property.offset = json.value.mark.offset as usize;
    // A project spells the last key with a capital.
    let keys = [
        ("name", "name"),
        ("type", "type"),
        ("propertytype", "propertytype"),
        ("propertytype", "propertyType"),
    ];
    keys.into_iter().try_for_each(|(name, key)| property.copy(name, json, key))?;
    Ok(property)
}

/// A value whose type is not written. `jsontype` says what it looks like, for when the project does not give the type.
fn bare<'x>(name: &'x str, value: Json<'x>) -> Result<Node<'x>> {
    let mut property = empty(name, value);
    let kind = match value.value.kind {
        Kind::Map(_) => {
            property.children.push(properties(value, None)?);
            "class"
        }
        Kind::List(_) => {
            let item = |item: Json<'x>| match item.get("type") {
                Some(_) => described("item", item),
                None => bare("item", item),
            };
            property.children = value.items()?.map(item).collect::<Result<_>>()?;
            "list"
        }
        Kind::Null => "string",
        ref kind => {
            property.set("value", scalar(value)?, value);
            match kind {
                Kind::Bool(_) => "bool",
                Kind::Number(_) => "float",
                _ => "string",
            }
        }
    };
    property.set("jsontype", kind, value);
    Ok(property)
}
