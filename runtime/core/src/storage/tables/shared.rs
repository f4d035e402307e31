//! The value of a shared component, which a table holds once for all its rows.

use std::sync::Arc;

use kiln_ecs_base::data::{Encoder, Identity, content_hash, exact_hash};

use crate::component::ComponentType;
use crate::storage::{ComponentRef, ComponentValue};

#[derive(Clone)]
pub struct SharedValue(Arc<(SharedDigest, ComponentValue)>);

/// A 128-bit hash of a shared value and its type. It stands for the value, as a blob's hash does for the blob.
///
/// The first half is the same on every machine. The second also tells apart values that the state hash does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SharedDigest([u64; 2]);

impl SharedDigest {
    pub(crate) fn of(value: ComponentRef<'_>) -> Self {
        let write = |encoder: &mut Encoder<'_>| {
            encoder.put_counted(value.ty().name().as_bytes());
            value.encode(encoder);
        };
        Self([content_hash(&mut Identity::default(), write) as u64, (exact_hash(write) >> 64) as u64])
    }

    /// The hash under which an archetype lists the tables that have the value.
    #[inline]
    pub(crate) fn hash(self) -> u64 {
        self.0[0]
    }
}

impl SharedValue {
    pub(crate) fn new(value: ComponentValue) -> Self {
        Self(Arc::new((SharedDigest::of(value.as_ref()), value)))
    }

    pub(crate) fn ty(&self) -> ComponentType {
        self.0.1.ty()
    }

    pub(crate) fn hash(&self) -> u64 {
        self.digest().hash()
    }

    #[inline(always)]
    pub(crate) fn digest(&self) -> SharedDigest {
        self.0.0
    }

    pub(crate) fn as_ref(&self) -> ComponentRef<'_> {
        self.0.1.as_ref()
    }

    pub(in crate::storage) fn as_ptr(&self) -> *mut u8 {
        self.0.1.as_ptr()
    }

    pub(crate) fn same(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}
