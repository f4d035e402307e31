//! The files of the page. They hold nothing of the game, so they need no token.

use super::http::{Response, Status};

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "icon.svg",
    "style.css",
    "cards.js",
    "dom.js",
    "editor.js",
    "entity.js",
    "game.js",
    "history.js",
    "log.js",
    "main.js",
    "map.js",
    "memory.js",
    "origin.js",
    "resources.js",
    "shapes.js",
    "systems.js",
    "transport.js",
    "tree.js",
];

pub(super) fn file(path: &str) -> Option<Response> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let &(name, text) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript",
    };
    Some(Response { status: Status::Ok, content_type, body: text.into() })
}
