//! What a prefab has inside, as the overrides of its instances see it.
//!
//! An [`Outline`] is the tree of names and ids that a prefab expands to, with its own overrides applied. It shares the
//! subtrees of nested prefabs, so it costs what the file holds and not what it expands to.
//!
//! An override's target is looked up in the outline, and becomes an *address*: the [`Step`]s from the root down to
//! the target.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::{Diagnostic, nearest};

use super::document::NodeId;
use super::handles::FileId;
use super::syntax::shortened;

/// How many objects a misspelt target is compared with.
const MAX_CANDIDATES: usize = 1024;
/// Keeps a hostile path from taking quadratic time.
const MAX_SLASHES_IN_NAME: usize = 256;

/// The file and node where a child is written, which distinguish it from its siblings.
pub(crate) type Step = (FileId, NodeId);
pub(crate) type Address = Box<[Step]>;

/// One object of an outline.
#[derive(Clone)]
pub(crate) struct OutlineNode {
    pub(crate) step: Step,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) id: Option<Arc<str>>,
    pub(crate) children: Arc<OutlineChildren>,
}

/// The children of one object.
#[derive(Default)]
pub(crate) struct OutlineChildren {
    pub(crate) list: Vec<OutlineNode>,
    /// The depth of the tree that the children form.
    pub(crate) levels: u32,
    by_name: OnceLock<HashMap<Arc<str>, Vec<usize>>>,
}

impl OutlineChildren {
    pub(crate) fn new(list: Vec<OutlineNode>) -> Arc<Self> {
        let levels = list.iter().map(|part| part.children.levels + 1).max().unwrap_or(0);
        Arc::new(Self { list, levels, by_name: OnceLock::new() })
    }

    pub(crate) fn named(&self, name: &str) -> impl Iterator<Item = &OutlineNode> + use<'_> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::default();
            for (index, part) in self.list.iter().enumerate() {
                if let Some(name) = &part.name {
                    by_name.entry(name.clone()).or_default().push(index);
                }
            }
            by_name
        });
        by_name.get(name).into_iter().flatten().map(|&index| &self.list[index])
    }

    /// Calls `visit` with the path to each descendant, until it returns false.
    fn walk<'p>(
        &'p self,
        above: &mut Vec<&'p OutlineNode>,
        visit: &mut impl FnMut(&[&'p OutlineNode]) -> bool,
    ) -> bool {
        self.list.iter().all(|part| {
            above.push(part);
            let goes_on = visit(above) && part.children.walk(above, visit);
            above.pop();
            goes_on
        })
    }

    /// Finds the objects at `path`. A name may hold `/`, so every way to split the path is tried. Stops at two
    /// matches, which prove that the path is ambiguous.
    fn follow<'p>(&'p self, path: &str, above: &mut Vec<&'p OutlineNode>, found: &mut Vec<Target>) {
        let slashes = path.match_indices('/').map(|(slash, _)| slash).take(MAX_SLASHES_IN_NAME);
        for end in slashes.chain([path.len()]) {
            for part in self.named(&path[..end]) {
                if found.len() > 1 {
                    return;
                }
                above.push(part);
                match path.get(end + 1..) {
                    Some(rest) => part.children.follow(rest, above, found),
                    None => found.push(Target::last_of(above)),
                }
                above.pop();
            }
        }
    }
}

/// An object that was found in an outline.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) address: Address,
    pub(crate) children: Arc<OutlineChildren>,
}

impl Target {
    fn last_of(lineage: &[&OutlineNode]) -> Self {
        let address = lineage.iter().map(|part| part.step).collect();
        Self { address, children: lineage[lineage.len() - 1].children.clone() }
    }

    fn file(&self) -> FileId {
        self.address[self.address.len() - 1].0
    }
}

pub(crate) struct Outline {
    pub(crate) root: OutlineNode,
    /// The prefab, then the one that it is a variant of, and so on.
    pub(crate) files: Vec<FileId>,
    by_id: OnceLock<HashMap<Arc<str>, Vec<Target>>>,
}

impl Outline {
    pub(crate) fn new(root: OutlineNode, files: Vec<FileId>) -> Self {
        Self { root, files, by_id: OnceLock::new() }
    }

    /// The object with this id in the prefab's own files, or else with this path, or else with this id in a nested
    /// prefab.
    pub(crate) fn find(&self, written: &str) -> Result<Target, Box<Diagnostic>> {
        let with_id = self.with_id(written);
        let own_file = self.files.iter().find(|&&file| with_id.iter().any(|target| target.file() == file));
        let in_own_file = with_id.iter().filter(|target| Some(&target.file()) == own_file);
        let mut found: Vec<_> = in_own_file.take(2).cloned().collect();
        if found.is_empty() {
            self.root.children.follow(written, &mut Vec::new(), &mut found);
        }
        if found.is_empty() {
            found.extend(with_id.iter().take(2).cloned());
        }
        if found.len() > 1 {
            let message = format!("\"{}\" could mean more than one object in the prefab", shortened(written));
            let help = "give the one that is meant an `id` or a name of its own, and write that";
            return Err(Box::new(Diagnostic::error(message).with_help(help)));
        }
        found.pop().ok_or_else(|| Box::new(self.unknown(written)))
    }

    fn with_id(&self, id: &str) -> &[Target] {
        let by_id = self.by_id.get_or_init(|| {
            let mut by_id = HashMap::<_, Vec<_>>::default();
            self.root.children.walk(&mut Vec::new(), &mut |lineage| {
                if let Some(id) = &lineage[lineage.len() - 1].id {
                    by_id.entry(id.clone()).or_default().push(Target::last_of(lineage));
                }
                true
            });
            by_id
        });
        by_id.get(id).map_or(&[], Vec::as_slice)
    }

    #[cold]
    fn unknown(&self, written: &str) -> Diagnostic {
        let mut known = Vec::new();
        let mut with_that_name = None;
        let mut visited = 0;
        self.root.children.walk(&mut Vec::new(), &mut |lineage| {
            let part = lineage[lineage.len() - 1];
            let names: Option<Vec<_>> = lineage.iter().map(|part| part.name.as_deref()).collect();
            let path = names.map(|names| names.join("/"));
            if with_that_name.is_none() && part.name.as_deref() == written.rsplit('/').next() {
                with_that_name = path.clone();
            }
            known.extend(path);
            known.extend(part.id.as_deref().map(str::to_owned));
            visited += 1;
            visited < MAX_CANDIDATES
        });
        let offer = with_that_name.as_deref().or_else(|| nearest(written, known.iter().map(String::as_str)));
        let help = match offer {
            Some(offer) => format!("did you mean \"{offer}\"?"),
            None => "write an object's `id`, or its path of names below the prefab's root".to_owned(),
        };
        Diagnostic::error(format!("the prefab has no object \"{}\"", shortened(written))).with_help(help)
    }
}
