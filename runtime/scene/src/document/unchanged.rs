//! Finding the objects of a saved file whose text has not changed.

use super::revision::ListPart;
use super::tree::{Document, NodeId, TextSpan};

/// The old children of the object that is being read, and how far they have been matched.
pub(super) struct OldChildren<'d> {
    document: &'d Document,
    children: &'d [NodeId],
    /// Where their parent's text started.
    parent_start: u32,
    next: usize,
}

impl<'d> OldChildren<'d> {
    pub(super) fn top(document: &'d Document) -> Self {
        Self { document, children: document.listed_objects(), parent_start: 0, next: 0 }
    }

    /// No old children, for a list that must be read in full.
    pub(super) fn none(&self) -> Self {
        Self { children: &[], next: 0, ..*self }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.children.is_empty()
    }

    fn span(&self, node: NodeId) -> TextSpan {
        self.document.spans[node.index()]
    }

    /// If the new text `rest` starts with old children, takes them and returns their length too.
    /// `start` is where `rest` lies in its parent's text.
    pub(super) fn take_unchanged(&mut self, rest: &str, start: u32) -> Option<(ListPart, usize)> {
        if !self.document.matches_text {
            return None;
        }
        // After an insertion the match is the next old child, and after a removal it is the child after that.
        [self.next, self.next + 1].into_iter().chain(self.as_far_from_the_end(rest)).find_map(|first| {
            let from = self.span(*self.children.get(first)?).start;
            let spans = &self.document.spans;
            let end_of =
                |node: NodeId| (spans[node.index()].start + spans[node.index()].length - from) as usize;
            let old_text = &self.document.text().as_bytes()[(self.parent_start + from) as usize..];
            let equal = common_prefix(&old_text[..end_of(*self.children.last()?)], rest.as_bytes());
            if equal < end_of(self.children[first]) {
                return None;
            }
            self.next = first + self.children[first..].partition_point(|&node| end_of(node) <= equal);
            let kept = ListPart::Kept { old: first..self.next, shift: start.wrapping_sub(from) };
            Some((kept, end_of(self.children[self.next - 1])))
        })
    }

    /// The old child that lay as far from the end of the file as `rest` does. After the last edit in the file this is
    /// the match, however many objects were removed.
    fn as_far_from_the_end(&self, rest: &str) -> Option<usize> {
        let start = self.document.text().len().checked_sub(rest.len() + self.parent_start as usize)?;
        let later =
            self.children[self.next..].binary_search_by_key(&start, |&node| self.span(node).start as usize);
        Some(self.next + later.ok()?)
    }

    /// The old child that an edited object most likely was, with its own children.
    pub(super) fn candidate(&self) -> Self {
        let Some(&node) = self.children.get(self.next) else {
            return self.none();
        };
        let parent_start = self.parent_start.wrapping_add(self.span(node).start);
        Self { document: self.document, children: self.document.node(node).children(), parent_start, next: 0 }
    }

    /// Takes the candidate as the old version of the object called `name`, unless the object looks newly inserted.
    pub(super) fn take_candidate(&mut self, candidate: &Self, name: &str, rest: &str) -> Option<usize> {
        let &node = self.children.get(self.next)?;
        let old_start = (self.parent_start.wrapping_add(self.span(node).start)) as usize;
        let comes_next = || {
            let old_text = self.document.text().get(old_start..old_start + self.span(node).length as usize);
            let rest = rest.trim_start().trim_start_matches(',').trim_start();
            self.document.matches_text && old_text.is_some_and(|old_text| rest.starts_with(old_text))
        };
        let is_new =
            candidate.next == 0 && (self.document.node(node).definition.own_name() != name || comes_next());
        (!is_new).then(|| {
            self.next += 1;
            self.next - 1
        })
    }
}

fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    // Comparing slices is a `memcmp`; only the block that differs is walked.
    const BLOCK: usize = 4096;
    let blocks =
        left.chunks_exact(BLOCK).zip(right.chunks_exact(BLOCK)).take_while(|(left, right)| left == right);
    let equal = blocks.count() * BLOCK;
    equal + left[equal..].iter().zip(&right[equal..]).take_while(|(left, right)| left == right).count()
}
