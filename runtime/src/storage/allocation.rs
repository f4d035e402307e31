//! Growable memory for values of one type.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

use crate::component::ComponentType;

/// Room for values. It knows nothing of which are initialised, and never drops one.
pub(super) struct Allocation {
    start: NonNull<u8>,
    capacity: usize,
    ty: ComponentType,
    /// Bytes between what the allocator gave and `start`.
    padding: usize,
}

// SAFETY: this is plain memory, and every component and resource type is `Send`.
unsafe impl Send for Allocation {}
// SAFETY: as above, and every such type is `Sync`.
unsafe impl Sync for Allocation {}

/// Long columns start on a cache line. They are padded to it by hand, because `realloc` can grow a block
/// without copying it only at the allocator's own alignment.
const CACHE_LINE: usize = 64;
const SHORTEST_PADDED: usize = 4 * CACHE_LINE;

impl Allocation {
    pub(super) fn new(ty: ComponentType) -> Self {
        let aligned = ptr::without_provenance_mut(ty.layout().align());
        let capacity = if ty.size() == 0 { usize::MAX } else { 0 };
        Self { start: NonNull::new(aligned).expect("an alignment is not zero"), capacity, ty, padding: 0 }
    }

    #[inline(always)]
    pub(super) fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// Where value `index` lies, which must not be past the capacity if the pointer is to be used.
    #[inline(always)]
    pub(super) fn at(&self, index: usize) -> *mut u8 {
        self.start().wrapping_add(index * self.ty.size())
    }

    #[inline(always)]
    pub(super) fn ty(&self) -> ComponentType {
        self.ty
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    /// The block to ask for, and whether it has room for padding.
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
    pub(super) fn grow_to(&mut self, capacity: usize) {
        if capacity <= self.capacity {
            return;
        }
        let ((old, _), (new, is_padded)) = (self.block(self.capacity), self.block(capacity));
        // SAFETY: the size is not zero, since types without one have endless capacity; and a capacity above
        // zero means that `start - padding` came from the allocator with layout `old`.
        let block = unsafe {
            match self.capacity {
                0 => alloc::alloc(new),
                _ => alloc::realloc(self.start().sub(self.padding), old, new.size()),
            }
        };
        let Some(block) = NonNull::new(block) else { alloc::handle_alloc_error(new) };
        let padding = if is_padded { block.addr().get().wrapping_neg() % CACHE_LINE } else { 0 };
        // SAFETY: both paddings leave room for the old bytes inside the new block. A start on a cache line suits
        // any smaller alignment, and a larger one needs no padding.
        unsafe {
            self.start = block.add(padding);
            if padding != self.padding {
                ptr::copy(block.add(self.padding).as_ptr(), self.start(), self.capacity * self.ty.size());
            }
        }
        (self.capacity, self.padding) = (capacity, padding);
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.ty.size() != 0 && self.capacity != 0 {
            // SAFETY: `grow_to` allocated this block with this layout.
            unsafe { alloc::dealloc(self.start().sub(self.padding), self.block(self.capacity).0) }
        }
    }
}

/// Copies one value, without a call for the sizes that most components have.
///
/// # Safety
/// As for [`ptr::copy_nonoverlapping`] of `size` bytes.
#[inline(always)]
pub(super) unsafe fn copy_value(from: *const u8, to: *mut u8, size: usize) {
    #[inline(always)]
    unsafe fn both_ends<const N: usize>(from: *const u8, to: *mut u8, size: usize) {
        // SAFETY: `size` is from `N` to twice that, so the two copies lie inside the value and cover it.
        unsafe {
            ptr::copy_nonoverlapping(from, to, N);
            ptr::copy_nonoverlapping(from.add(size - N), to.add(size - N), N);
        }
    }
    // SAFETY: each arm copies exactly the `size` bytes that the caller vouches for.
    unsafe {
        if size <= 16 {
            if size >= 8 {
                both_ends::<8>(from, to, size);
            } else if size >= 4 {
                both_ends::<4>(from, to, size);
            } else if size != 0 {
                ptr::copy_nonoverlapping(from, to, size);
            }
        } else if size <= 32 {
            both_ends::<16>(from, to, size);
        } else if size <= 64 {
            both_ends::<32>(from, to, size);
        } else {
            ptr::copy_nonoverlapping(from, to, size);
        }
    }
}
