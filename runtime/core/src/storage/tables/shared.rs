//! The value of a shared component, which a table holds once for all its rows.

use std::sync::Arc;

use kiln_ecs_base::data::{Identity, content_hash};

use crate::component::ComponentType;
use crate::storage::{ComponentRef, ComponentValue};

#[derive(Clone)]
pub struct SharedValue(Arc<(u64, ComponentValue)>);

impl SharedValue {
    pub(crate) fn new(value: ComponentValue) -> Self {
        Self(Arc::new((shared_hash(value.as_ref()), value)))
    }

    pub(crate) fn ty(&self) -> ComponentType {
        self.0.1.ty()
    }

    pub(crate) fn hash(&self) -> u64 {
        self.0.0
    }

    pub(crate) fn as_ref(&self) -> ComponentRef<'_> {
        self.0.1.as_ref()
    }

    pub(in crate::storage) fn as_ptr(&self) -> *mut u8 {
        self.0.1.as_ptr()
    }

    /// Whether this is `value`, whose [`shared_hash`] is `hash`.
    pub(crate) fn is(&self, hash: u64, value: ComponentRef<'_>) -> bool {
        self.hash() == hash && self.as_ref().same(value)
    }

    pub(crate) fn same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.is(other.hash(), other.as_ref())
    }
}

/// The hash under which an archetype lists the tables that have this shared value.
pub(crate) fn shared_hash(value: ComponentRef<'_>) -> u64 {
    content_hash(&mut Identity::default(), |encoder| {
        encoder.put_counted(value.ty().name().as_bytes());
        value.encode(encoder);
    }) as u64
}
