//! What bakers ask of an entity's transform.

use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use kiln_ecs_scene::StaticDefault;

/// What an entity's transform is needed for. The requests of all bakers are combined, and the entity gets the fewest
/// components that satisfy them.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Authoring)]
/// struct Balloon;
///
/// #[baker]
/// fn bake_balloon(_: &Balloon, baker: &mut Baker) {
///     // It gets a `LocalTransform` and a `LocalToWorld`, and no `Parent` wherever it is in the scene.
///     baker.entity(TransformUsage::DYNAMIC | TransformUsage::WORLD_SPACE);
/// }
/// ```
///
/// | Usage | With no moving ancestor | Under a `DYNAMIC` or `MANUAL` ancestor |
/// |---|---|---|
/// | `NONE` | nothing | nothing |
/// | `RENDERABLE` | `LocalToWorld` | `LocalToWorld`, `LocalTransform`, `Parent` |
/// | `DYNAMIC` | `LocalToWorld`, and the world pose in `LocalTransform` | `LocalToWorld`, `LocalTransform`, `Parent` |
/// | with `WORLD_SPACE` | as above | as with no moving ancestor |
/// | `MANUAL` | only what bakers add | only what bakers add |
///
/// - The objects between an entity with a `Parent` and its moving ancestor get entities too, with all three components.
/// - Shear, and a scale whose axes differ in sign or by more than a thousandth, go whole into a `PostTransformMatrix`.
///   `NON_UNIFORM_SCALE` asks for that matrix always.
/// - A static object has at most a `LocalToWorld`, except in a template.
/// - An additional entity counts as a child that stands where its object does.
/// - A component that a baker adds takes the place of the generated one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct TransformUsage(u8);

const NAMES: [&str; 5] = ["RENDERABLE", "DYNAMIC", "WORLD_SPACE", "NON_UNIFORM_SCALE", "MANUAL"];

impl TransformUsage {
    /// The entity is needed, but has no position.
    pub const NONE: Self = Self(0);
    /// The entity needs a `LocalToWorld`, and moves only if an ancestor does.
    pub const RENDERABLE: Self = Self(1);
    /// The game moves the entity, so it needs a `LocalTransform` too.
    pub const DYNAMIC: Self = Self(1 << 1);
    /// The entity does not follow its parent.
    pub const WORLD_SPACE: Self = Self(1 << 2);
    /// The entity's scale goes in a `PostTransformMatrix`, even if it is uniform.
    pub const NON_UNIFORM_SCALE: Self = Self(1 << 3);
    /// Bakers add the entity's transform components themselves. This overrides every other request.
    pub const MANUAL: Self = Self(1 << 4);

    /// Whether every flag of `other` is set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    fn flags(self) -> impl Iterator<Item = usize> {
        (0..NAMES.len()).filter(move |flag| self.0 >> flag & 1 == 1)
    }

    /// What is left once `MANUAL` has overridden the rest.
    pub(super) fn effective(self) -> Self {
        if self.contains(Self::MANUAL) { Self::MANUAL } else { self }
    }

    /// Whether an entity's children can move at run time. `is_carried` says whether the entity's parent moves it.
    pub(super) fn carries_children(self, is_carried: bool) -> bool {
        self.contains(Self::DYNAMIC)
            || self.contains(Self::MANUAL)
            || is_carried && !self.contains(Self::WORLD_SPACE)
    }
}

impl BitOr for TransformUsage {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for TransformUsage {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl fmt::Debug for TransformUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.flags().map(|flag| NAMES[flag]).collect();
        if names.is_empty() { f.write_str("NONE") } else { f.write_str(&names.join(" | ")) }
    }
}

/// The requests for one entity, counted so that each can be withdrawn.
#[derive(Clone, Copy, Default)]
pub(super) struct Requests {
    all: u32,
    by_flag: [u32; NAMES.len()],
}

impl StaticDefault for Requests {
    fn static_default() -> &'static Self {
        &Self { all: 0, by_flag: [0; NAMES.len()] }
    }
}

impl Requests {
    pub(super) fn add(&mut self, usage: TransformUsage) {
        self.all += 1;
        usage.flags().for_each(|flag| self.by_flag[flag] += 1);
    }

    pub(super) fn withdraw(&mut self, usage: TransformUsage) {
        self.all -= 1;
        usage.flags().for_each(|flag| self.by_flag[flag] -= 1);
    }

    /// The union of the requests, or `None` if there are none.
    pub(super) fn union(&self) -> Option<TransformUsage> {
        let bits = self.by_flag.iter().rev().fold(0, |bits, &count| bits << 1 | u8::from(count > 0));
        (self.all > 0).then_some(TransformUsage(bits))
    }
}
