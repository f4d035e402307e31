//! Ids inside a Blender collection that is instanced more than once.
//!
//! The exporter writes the collection's nodes again for each instance, ids and all. So where nodes have one id *and* one
//! name, under parents with different paths, each id gets the path of its instance before it: `Left/bait`. Any other
//! repeated id is the user's mistake, and is left to be reported.

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;

use crate::import::{Import, ImportedObject};

/// The path of names of a node that has an id.
type NamePath = Vec<String>;

pub(super) fn disambiguate_copies(root: &mut ImportedObject, import: &Import<'_>) -> Result<()> {
    let mut bytes = 0;
    visit(root, &mut Vec::new(), &mut |_, path| {
        bytes += path.iter().map(|name| (size_of::<String>() + name.len()) as u64).sum::<u64>();
    });
    import.reserve(bytes, &root.spot)?;
    let mut paths = HashMap::<String, Vec<NamePath>>::default();
    visit(root, &mut Vec::new(), &mut |id, path| paths.entry(id.clone()).or_default().push(path.to_vec()));
    let shared: HashMap<_, _> =
        paths.iter().filter_map(|(id, paths)| Some((id, shared_ending(paths)?))).collect();
    if shared.is_empty() {
        return Ok(());
    }
    visit(root, &mut Vec::new(), &mut |id, path| {
        let Some(ending) = shared.get(id) else { return };
        let instance = path[..path.len() - ending].iter().skip_while(|name| name.is_empty());
        *id = instance.chain([&*id]).map(String::as_str).collect::<Vec<_>>().join("/");
    });
    Ok(())
}

/// How many names at the end of their paths all `paths` share, if they are copies of one node.
fn shared_ending(paths: &[NamePath]) -> Option<usize> {
    let [first, _, ..] = paths else { return None };
    let in_common =
        |other: &NamePath| first.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count();
    let ending = paths.iter().map(in_common).min()?;
    let paths_differ = paths.iter().collect::<HashSet<_>>().len() == paths.len();
    (ending > 0 && paths_differ).then_some(ending)
}

fn visit(parent: &mut ImportedObject, path: &mut NamePath, action: &mut impl FnMut(&mut String, &[String])) {
    for child in &mut parent.children {
        path.push(child.name.clone().unwrap_or_default());
        if let Some(id) = &mut child.id {
            action(id, path);
        }
        visit(child, path, action);
        path.pop();
    }
}
