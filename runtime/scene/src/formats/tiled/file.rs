//! Opening one of Tiled's files in either form, and warning of what it holds that Kiln does not know.

use foldhash::HashSet;
use kiln_ecs_base::diagnostic::Result;

use super::element::Element;
use super::{json, xml};
use crate::formats::json::{Json, Origin};
use crate::import::{Import, Source};
use crate::syntax::shortened;

const LAYER: &str = "id name class x y width height offsetx offsety parallaxx parallaxy opacity visible tintcolor mode \
                     properties";

/// For each element, the attributes and children that are read, and those that have no bearing on a game.
const VOCABULARY: &[(&str, &[&str], &str)] = &[
    (
        "map",
        &[
            "class orientation renderorder width height tilewidth tileheight hexsidelength staggeraxis staggerindex",
            "skewx skewy parallaxoriginx parallaxoriginy backgroundcolor infinite",
            "properties tileset layer objectgroup imagelayer group",
        ],
        "version tiledversion compressionlevel nextlayerid nextobjectid editorsettings",
    ),
    (
        "tileset",
        &[
            "firstgid source name class tilewidth tileheight spacing margin tilecount columns objectalignment",
            "tilerendersize fillmode image tileoffset grid properties tile",
        ],
        "version tiledversion backgroundcolor editorsettings terraintypes terrains wangsets transformations",
    ),
    ("tileoffset", &["x y"], ""),
    ("grid", &["orientation width height"], ""),
    ("image", &["source trans width height"], "id format"),
    (
        "tile",
        &["id gid class type x y width height image properties objectgroup animation"],
        "probability terrain",
    ),
    ("animation", &["frame"], ""),
    ("frame", &["tileid duration"], ""),
    ("layer", &[LAYER, "data"], "locked"),
    ("data", &["encoding compression x y chunk tile"], ""),
    ("chunk", &["x y width height tile"], ""),
    ("objectgroup", &[LAYER, "draworder object"], "locked color"),
    ("imagelayer", &[LAYER, "repeatx repeaty image"], "locked"),
    ("group", &[LAYER, "layer objectgroup imagelayer group"], "locked"),
    (
        "object",
        &[
            "id name class type x y width height rotation opacity gid visible template",
            "properties point ellipse capsule polygon polyline text",
        ],
        "",
    ),
    ("polygon", &["points"], ""),
    ("polyline", &["points"], ""),
    ("text", &["fontfamily pixelsize wrap color bold italic underline strikeout kerning halign valign"], ""),
    ("template", &["tileset object"], ""),
    ("properties", &["property"], ""),
    ("property", &["name type jsontype propertytype value properties item"], ""),
    ("item", &["type jsontype propertytype value properties item"], ""),
];

/// Parses `source`, whose root must be a `name`, and calls `read` with that.
pub(super) fn with_root<'s, T>(
    source: &Source,
    name: &'static str,
    import: &mut Import<'s>,
    read: impl FnOnce(Element<'_>, &mut Import<'s>) -> Result<T>,
) -> Result<T> {
    let text = source.text()?;
    let (document, origin, value);
    let node = if text.trim_start().starts_with(['{', '/']) {
        origin = Origin::new(source, true);
        value = origin.parse(text, import)?;
        json::root(name, Json::new(&value, &origin))?
    } else if text.trim_start().starts_with('<') {
        document = xml::parse(source, import)?;
        xml::node(document.root_element())
    } else {
        let problem = if text.trim().is_empty() { "is empty" } else { "starts as neither XML nor JSON does" };
        return Err(source.at(0).error(format!("the file of a Tiled {name} {problem}")));
    };
    let root = Element { node: &node, source };
    if root.name() != name {
        return Err(root.error(format!("expected `<{name}>`, found `<{}>`", shortened(root.name()))));
    }
    warn_of_unknown(root, &mut HashSet::default(), import);
    read(root, import)
}

/// `settled` has the names that need no further look, each with its element's.
fn warn_of_unknown<'x>(
    element: Element<'x>,
    settled: &mut HashSet<(&'x str, &'x str)>,
    import: &mut Import<'_>,
) {
    let Some((owner, read, ignored)) = VOCABULARY.iter().find(|(name, ..)| *name == element.name()) else {
        return;
    };
    let lists = |words: &str, name: &str| words.split(' ').any(|word| word == name);
    let attributes = element.node.attributes.iter().map(|attribute| (attribute.name, attribute.offset));
    for (name, offset) in
        attributes.chain(element.node.children.iter().map(|child| (child.name, child.offset)))
    {
        if settled.insert((owner, name)) && !read.iter().chain([ignored]).any(|words| lists(words, name)) {
            let warning = match (*owner, name) {
                ("image", "data") => "an embedded image is passed over".to_owned(),
                _ => format!("`{}` of a Tiled {owner} is passed over", shortened(name)),
            };
            import.report(element.source.at(offset).warning(warning));
        }
    }
    element.children().for_each(|child| warn_of_unknown(child, settled, import));
}
