//! Growable memory for values of one type.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

use super::mapping;
use crate::component::ComponentType;
use crate::simd::CACHE_LINE;

/// Room for values. It knows nothing of which are initialised, and never drops one.
pub(in crate::storage) struct Allocation {
    start: NonNull<u8>,
    capacity: usize,
    ty: ComponentType,
    origin: Origin,
}

#[derive(Clone, Copy)]
enum Origin {
    /// On the heap. `padding` is the number of bytes between the allocator's pointer and `start`.
    Heap { padding: u8 },
    /// In memory-mapped pages, which can grow without being copied.
    Mapping,
}

// SAFETY: this is plain memory, and every component and resource type is `Send`.
unsafe impl Send for Allocation {}
// SAFETY: as above, and every such type is `Sync`.
unsafe impl Sync for Allocation {}

/// Long columns start on a cache line. They are padded to it by hand, because `realloc` can grow a block
/// without copying it only at the allocator's own alignment.
const SHORTEST_PADDED: usize = 4 * CACHE_LINE;

/// Fresh pages are slower than a heap that is used again, so a block is mapped only once it has shown that it grows,
/// or is so large that one copy would show in a frame.
const SMALLEST_MAPPED_BY_GROWING: usize = 1 << 20;
const SMALLEST_MAPPED_AT_ONCE: usize = 8 << 20;

impl Allocation {
    pub(in crate::storage) fn new(ty: ComponentType) -> Self {
        let aligned = ptr::without_provenance_mut(ty.layout().align());
        let capacity = if ty.size() == 0 { usize::MAX } else { 0 };
        Self {
            start: NonNull::new(aligned).expect("an alignment is not zero"),
            capacity,
            ty,
            origin: Origin::Heap { padding: 0 },
        }
    }

    #[inline(always)]
    pub(in crate::storage) fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// The address of value `index`. It may be used only if `index` is within the capacity.
    #[inline(always)]
    pub(in crate::storage) fn at(&self, index: usize) -> *mut u8 {
        self.start().wrapping_add(index * self.ty.size())
    }

    #[inline(always)]
    pub(in crate::storage) fn ty(&self) -> ComponentType {
        self.ty
    }

    pub(in crate::storage) fn capacity(&self) -> usize {
        self.capacity
    }

    /// The layout to allocate, and whether it includes room for padding.
    fn block(&self, capacity: usize) -> (Layout, bool) {
        let bytes = self.ty.size().saturating_mul(capacity);
        let is_padded = bytes >= SHORTEST_PADDED;
        let size = bytes.saturating_add(if is_padded { CACHE_LINE } else { 0 });
        let layout = Layout::from_size_align(size, self.ty.layout().align());
        (
            layout.unwrap_or_else(|_| panic!("{capacity} values of `{}` do not fit in memory", self.ty)),
            is_padded,
        )
    }

    /// Makes room for `capacity` values in all, keeping the bytes that are there.
    pub(in crate::storage) fn grow_to(&mut self, capacity: usize) {
        if capacity <= self.capacity {
            return;
        }
        let (new, _) = self.block(capacity);
        let smallest_mapped =
            if self.capacity == 0 { SMALLEST_MAPPED_AT_ONCE } else { SMALLEST_MAPPED_BY_GROWING };
        match self.origin {
            Origin::Mapping => {
                // SAFETY: this is the mapping, and its size.
                let grown =
                    unsafe { mapping::grow(self.start, self.block(self.capacity).0.size(), new.size()) };
                self.start = grown.unwrap_or_else(|| alloc::handle_alloc_error(new));
                self.capacity = capacity;
            }
            Origin::Heap { padding } => {
                if new.size() < smallest_mapped || !self.move_to_mapping(capacity) {
                    self.grow_on_heap(capacity, padding.into());
                }
            }
        }
    }

    /// Moves the values to memory-mapped pages. Returns false if the system gives none.
    fn move_to_mapping(&mut self, capacity: usize) -> bool {
        let Some(start) = mapping::new(self.block(capacity).0) else { return false };
        // SAFETY: these are two blocks, and the new one is the larger.
        unsafe { ptr::copy_nonoverlapping(self.start(), start.as_ptr(), self.capacity * self.ty.size()) };
        *self = Self { start, capacity, ty: self.ty, origin: Origin::Mapping };
        true
    }

    fn grow_on_heap(&mut self, capacity: usize, old_padding: usize) {
        let (old, _) = self.block(self.capacity);
        let (new, is_padded) = self.block(capacity);
        // SAFETY: the size is not zero, since types without one have endless capacity; and a capacity above
        // zero means that `start - padding` came from the allocator with layout `old`.
        let block = unsafe {
            match self.capacity {
                0 => alloc::alloc(new),
                _ => alloc::realloc(self.start().sub(old_padding), old, new.size()),
            }
        };
        let Some(block) = NonNull::new(block) else { alloc::handle_alloc_error(new) };
        let padding = if is_padded { block.addr().get().wrapping_neg() % CACHE_LINE } else { 0 };
        // SAFETY: both paddings leave room for the old bytes inside the new block. A start on a cache line suits
        // any smaller alignment, and a larger one needs no padding.
        unsafe {
            self.start = block.add(padding);
            if padding != old_padding {
                ptr::copy(block.add(old_padding).as_ptr(), self.start(), self.capacity * self.ty.size());
            }
        }
        self.capacity = capacity;
        self.origin = Origin::Heap { padding: padding as u8 };
    }

    /// Keeps only the first `capacity` values' bytes. They move to a new block, since a shortened one would pin
    /// the middle of the heap.
    pub(in crate::storage) fn shrink_to(&mut self, capacity: usize) {
        let mut smaller = Self::new(self.ty);
        smaller.grow_to(capacity);
        let bytes = capacity.min(self.capacity) * self.ty.size();
        // SAFETY: these are two blocks, and each has room for that many bytes.
        unsafe { ptr::copy_nonoverlapping(self.start(), smaller.start(), bytes) };
        *self = smaller;
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.ty.size() != 0 && self.capacity != 0 {
            let (block, _) = self.block(self.capacity);
            // SAFETY: `grow_to` got this block from there, with this layout.
            unsafe {
                match self.origin {
                    Origin::Heap { padding } => alloc::dealloc(self.start().sub(padding.into()), block),
                    Origin::Mapping => mapping::free(self.start, block.size()),
                }
            }
        }
    }
}
