//! A new version of a file's objects, and how it replaces the old one.

use std::ops::Range;
use std::path::Path;

use kiln_ecs_base::diagnostic::Diagnostic;

use super::definition::Definition;
use super::tree::{Document, NodeId, TextSpan};
use crate::report::Report;
use crate::syntax::shortened;

/// Part of a list of children. Parts name the old children in order, each at most once.
#[allow(
    clippy::large_enum_variant,
    reason = "nearly all parts are read, and a box for each would slow a first reading"
)]
pub(crate) enum ListPart {
    /// Old children whose text is the same, but may have moved within the parent's.
    Kept { old: Range<usize>, shift: u32 },
    /// An object that was read.
    Read(ReadObject),
}

#[derive(Default)]
pub(crate) struct ReadObject {
    pub(crate) definition: Definition,
    pub(crate) span: TextSpan,
    pub(crate) children: Vec<ListPart>,
    /// The overrides, which are always read again with their instance.
    pub(crate) overrides: Vec<ReadObject>,
    /// The index of the old child that this object replaces, and that `children` refers to. A wrong guess only costs
    /// time.
    pub(crate) replaces: Option<usize>,
}

/// A whole file as it was read.
#[derive(Default)]
pub(crate) struct Revision {
    /// The top-level objects, in the pieces that they were read in.
    pub(crate) objects: Vec<Vec<ListPart>>,
    pub(crate) objects_read: usize,
    pub(crate) report: Report,
    /// What its importer was charged.
    pub(crate) cost: u64,
}

impl Document {
    /// Applies `revision`, which was read from `text`. Returns the old text and every problem.
    pub(super) fn revise(&mut self, revision: Revision, text: String, file: &Path) -> (String, Report) {
        let mut report = revision.report;
        let old_text = self.replace_text(text);
        let mut with_ids = Vec::new();
        self.reserve(revision.objects_read + 1);
        self.revise_children(NodeId::TOP, revision.objects.into_iter().flatten(), &mut with_ids);
        // Ids are claimed last, since one may have moved from a later object to an earlier one.
        for node in with_ids {
            let Err(id) = self.claim_id(node) else { continue };
            report.add_error(|| {
                let first = self.with_id(&id).and_then(|first| self.place(file, first, Some(0)).line());
                let help = first.map_or("give each object its own".to_owned(), |line| {
                    format!("the other is on line {line}")
                });
                let repeated = Diagnostic::error(format!("the id \"{}\" is used twice", shortened(&id)));
                self.blame(repeated.with_help(help), file, node, Some(0))
            });
        }
        self.matches_text = !report.has_errors() && !self.text().is_empty();
        (old_text, report)
    }

    fn revise_children(
        &mut self,
        parent: NodeId,
        parts: impl Iterator<Item = ListPart>,
        with_ids: &mut Vec<NodeId>,
    ) {
        let old = self.replace_children(parent, Vec::new());
        let mut children = Vec::with_capacity(old.len().max(parts.size_hint().0));
        let mut next_old = 0;
        for part in parts {
            let used = match &part {
                ListPart::Kept { old, .. } => old.clone(),
                ListPart::Read(object) => {
                    object.replaces.map_or(next_old..next_old, |index| index..index + 1)
                }
            };
            self.discard_all(&old[next_old..used.start]);
            next_old = used.end;
            match part {
                ListPart::Kept { shift, .. } => {
                    for node in old[used.clone()].iter().filter(|_| shift != 0) {
                        let span = &mut self.spans[node.index()];
                        span.start = span.start.wrapping_add(shift);
                    }
                    children.extend_from_slice(&old[used]);
                }
                ListPart::Read(object) => {
                    children.push(self.revise_object(parent, old[used].first(), object, with_ids))
                }
            }
        }
        self.discard_all(&old[next_old..]);
        self.replace_children(parent, children);
    }

    fn revise_object(
        &mut self,
        parent: NodeId,
        old: Option<&NodeId>,
        object: ReadObject,
        with_ids: &mut Vec<NodeId>,
    ) -> NodeId {
        let has_id = object.definition.extra.id.is_some();
        let node = match old {
            Some(&node) => {
                self.redefine(node, object.definition);
                node
            }
            None => {
                let node = self.create(parent, object.definition);
                self.log_regrouped(node);
                node
            }
        };
        with_ids.extend(has_id.then_some(node));
        self.spans[node.index()] = object.span;
        self.revise_children(node, object.children.into_iter(), with_ids);
        self.replace_overrides(node, Vec::new()).into_iter().for_each(|old| self.discard(old));
        let overrides =
            object.overrides.into_iter().map(|entry| self.revise_object(node, None, entry, with_ids));
        let overrides = overrides.collect();
        self.replace_overrides(node, overrides);
        node
    }

    fn discard_all(&mut self, nodes: &[NodeId]) {
        for &node in nodes {
            self.log_regrouped(node);
            self.discard(node);
        }
    }
}
