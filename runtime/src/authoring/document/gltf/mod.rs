//! glTF 2.0 files, text and binary, as scenes.

mod accessor;
mod animation;
mod buffers;
mod container;
mod extras;
mod json;
mod mesh;
mod nodes;

use container::Container;
use json::Json;

use super::context::FileContext;
use super::revision::Revision;
use crate::authoring::handles::FileId;
use crate::authoring::report::Report;
use crate::authoring::syntax::{Fault, into_text, parse};
use crate::diagnostic::{Diagnostic, Place};

/// Reads the default scene. The files of its buffers are added to `companions`.
pub(super) fn read(
    bytes: Vec<u8>,
    source: FileContext<'_>,
    companions: &mut Vec<FileId>,
) -> Result<Revision, Report> {
    let whole_file = || Place::whole_file(source.path);
    let container = Container::open(&bytes).map_err(|problem| Diagnostic::error(problem).at(whole_file()))?;
    let text = into_text(container.json.to_vec(), source.path).map_err(|diagnostic| *diagnostic)?;
    // Some writers pad the JSON of a binary file with zeros.
    let text = text.trim_end_matches('\0');
    let revision = parse(text, 0).and_then(|value| {
        let file = Json::new(&value);
        check_version(file)?;
        let buffers = buffers::load(file, container.binary, source, companions)?;
        nodes::read_scene(file, accessor::Accessors::new(file, buffers, text.len()), source)
    });
    revision.map_err(|fault| match container.is_binary {
        true => fault.diagnostic.at(whole_file()).into(),
        false => fault.locate(source.path, text).into(),
    })
}

fn check_version(file: Json<'_>) -> Result<(), Fault> {
    let version = file.require("asset")?.require("version")?;
    match version.text()? {
        text if text.split('.').next() == Some("2") => Ok(()),
        text => Err(version.fault(format!("the file is glTF {text}, and this program reads glTF 2"))),
    }
}
