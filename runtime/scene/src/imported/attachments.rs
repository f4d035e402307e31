//! The data that an importer attaches to one object.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

trait Attachment: Any + Debug + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: Any + Debug + PartialEq + Send + Sync> Attachment for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

fn as_any(attachment: &Arc<dyn Attachment>) -> &dyn Any {
    &**attachment
}

/// The data attached to an object: at most one value of each type.
#[derive(Clone, Debug, Default)]
pub struct Imported(Vec<Arc<dyn Attachment>>);

impl Imported {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The attached `T`, if there is one.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().find_map(|attachment| as_any(attachment).downcast_ref())
    }

    pub(crate) fn insert<T: Any + Debug + PartialEq + Send + Sync>(&mut self, value: Arc<T>) {
        self.0.retain(|attachment| !as_any(attachment).is::<T>());
        self.0.push(value);
    }

    /// Copies from `other` each value whose type is missing here.
    pub(crate) fn fill_from(&mut self, other: &Self) {
        for attachment in &other.0 {
            if self.0.iter().all(|own| as_any(own).type_id() != as_any(attachment).type_id()) {
                self.0.push(attachment.clone());
            }
        }
    }

    /// Each type from the first of the `layers` that has it.
    pub(crate) fn merged<'l>(mut layers: impl Iterator<Item = &'l Arc<Self>>) -> Option<Arc<Self>> {
        let mut merged = layers.next()?.clone();
        layers.for_each(|layer| Arc::make_mut(&mut merged).fill_from(layer));
        Some(merged)
    }
}

impl PartialEq for Imported {
    fn eq(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        self.0.len() == other.0.len()
            && pairs.all(|(left, right)| Arc::ptr_eq(left, right) || (**left).equals(as_any(right)))
    }
}

/// A hash of all that `Debug` shows of `value`. Data that many attachments share is compared by it.
#[cfg(any(feature = "tiled", feature = "ldtk"))]
pub(super) fn fingerprint(value: &impl Debug) -> u128 {
    xxhash_rust::xxh3::xxh3_128(format!("{value:?}").as_bytes())
}
