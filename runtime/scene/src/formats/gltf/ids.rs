//! Ids inside a Blender collection that is instanced more than once.
//!
//! The exporter writes the collection's nodes again for each instance, ids and all. So where nodes have one id *and* one
//! name, under parents with different paths, each id gets the path of its instance before it: `Left/bait`. Any other
//! repeated id is the user's mistake, and is left to be reported.

use foldhash::{HashMap, HashSet};

use crate::import::ImportedObject;

/// A node that has an id, by the names from the top down to its own.
type Holder = Vec<String>;

pub(super) fn tell_copies_apart(root: &mut ImportedObject) {
    let mut holders = HashMap::<String, Vec<Holder>>::default();
    visit(root, &mut Vec::new(), &mut |id, path| holders.entry(id.clone()).or_default().push(path.to_vec()));
    let shared: HashMap<_, _> =
        holders.iter().filter_map(|(id, holders)| Some((id, shared_ending(holders)?))).collect();
    if shared.is_empty() {
        return;
    }
    visit(root, &mut Vec::new(), &mut |id, path| {
        let Some(ending) = shared.get(id) else { return };
        let instance = path[..path.len() - ending].iter().skip_while(|name| name.is_empty());
        *id = instance.chain([&*id]).map(String::as_str).collect::<Vec<_>>().join("/");
    });
}

/// How many names at the end of their paths all `holders` share, if they are copies of one node.
fn shared_ending(holders: &[Holder]) -> Option<usize> {
    let [first, _, ..] = holders else { return None };
    let in_common =
        |other: &Holder| first.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count();
    let ending = holders.iter().map(in_common).min()?;
    let paths_differ = holders.iter().collect::<HashSet<_>>().len() == holders.len();
    (ending > 0 && paths_differ).then_some(ending)
}

fn visit(parent: &mut ImportedObject, path: &mut Holder, action: &mut impl FnMut(&mut String, &[String])) {
    for child in &mut parent.children {
        path.push(child.name.clone().unwrap_or_default());
        if let Some(id) = &mut child.id {
            action(id, path);
        }
        visit(child, path, action);
        path.pop();
    }
}
