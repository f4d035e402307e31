//! What `#[baker]` expands to, and the list of bakers that a bake uses.

use std::any::{Any, TypeId};
use std::fmt::Display;
use std::ops::Index;

use kiln_ecs_base::diagnostic::Error;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::registration::registered;
use kiln_ecs_base::sorting::StableSort;
use kiln_ecs_core::component::ObjectId;
use kiln_ecs_scene::{Authoring, AuthoringIndex, Scene};

use super::baker::{BakeResult, Baker, Identity};

/// What `#[baker]` registers.
pub struct BakerType {
    pub(super) name: &'static str,
    module: &'static str,
    pub(super) includes_disabled: bool,
    authoring: TypeId,
    id: fn() -> TypeId,
    pub(super) bake: fn(&dyn Any, &mut Baker<'_>) -> BakeResult,
}

impl BakerType {
    /// Describes a baker of `T`.
    pub const fn new<T: Authoring>(
        name: &'static str,
        module: &'static str,
        includes_disabled: bool,
        id: fn() -> TypeId,
        bake: fn(&dyn Any, &mut Baker<'_>) -> BakeResult,
    ) -> Self {
        Self { name, module, includes_disabled, authoring: TypeId::of::<T>(), id, bake }
    }
}

/// Recovers the authoring component that a baker was registered for.
pub fn downcast<T: 'static>(value: &dyn Any) -> &T {
    value.downcast_ref().expect("a baker is given its own authoring type")
}

/// What a baker may return.
#[diagnostic::on_unimplemented(
    message = "a baker cannot return `{Self}`",
    label = "return `BakeResult`, or nothing"
)]
pub trait BakerOutput {
    /// Converts the baker's return value.
    fn into_result(self) -> BakeResult;
}

impl BakerOutput for () {
    fn into_result(self) -> BakeResult {
        Ok(())
    }
}

impl<E: Into<Error>> BakerOutput for Result<(), E> {
    fn into_result(self) -> BakeResult {
        self.map_err(Into::into)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BakerIndex(u32);

impl BakerIndex {
    pub(super) const FIRST: Self = Self(0);
}

pub(super) struct SelectedBaker {
    pub(super) baker: &'static BakerType,
    pub(super) of_type: AuthoringIndex,
    /// Seeds the guids of the baker's additional entities. It depends on names only, not on modules or link order.
    identity: Guid,
}

// Ordinals that no additional entity can have.
const KEYED: u64 = u64::MAX;
const PLACED: u64 = u64::MAX - 1;

impl SelectedBaker {
    /// The guid of an additional entity that this baker makes for `object`.
    pub(super) fn additional_guid(&self, object: Guid, identity: &Identity) -> Guid {
        match identity {
            Identity::Ordinal(ordinal) => self.derive(object, *ordinal as u64),
            Identity::Key(key) => self.derive(object, KEYED).derive(key, 0),
        }
    }

    /// What tells a keyed entity from the others of its object, even if that object's guid changes.
    pub(super) fn additional_id(&self, identity: &Identity) -> Option<ObjectId> {
        matches!(identity, Identity::Key(_))
            .then(|| ObjectId::of_key(self.additional_guid(Guid::default(), identity)))
    }

    /// The guid of the root of a prefab that this baker places under `object`.
    pub(super) fn placed_guid(&self, object: Guid, key: &str) -> Guid {
        self.derive(object, PLACED).derive(key, 0)
    }

    fn derive(&self, object: Guid, ordinal: u64) -> Guid {
        object.derive(self.identity.to_bits().to_le_bytes(), ordinal)
    }
}

/// The selected bakers, sorted by authoring type and then by name.
pub(super) struct Bakers(Vec<SelectedBaker>);

impl Bakers {
    pub(super) fn for_scene(scene: &Scene) -> Self {
        let all = registered::<BakerType>();
        let taken = all.filter(|baker| scene.selection().includes(baker.module, (baker.id)()));
        let mut taken: Vec<_> =
            taken.filter_map(|baker| Some((scene.registry().index_of(baker.authoring)?, baker))).collect();
        taken.stable_sort_by_key(|&(of_type, baker)| (of_type, baker.name, baker.module));
        let same_name = taken.chunk_by(|(left_type, left), (right_type, right)| {
            (left_type, left.name) == (right_type, right.name)
        });
        let selected =
            same_name.flat_map(|same_name| same_name.iter().zip(0..)).map(|(&(of_type, baker), ordinal)| {
                let identity =
                    Guid::default().derive(scene.registry().get(of_type).name, 0).derive(baker.name, ordinal);
                SelectedBaker { baker, of_type, identity }
            });
        Self(selected.collect())
    }

    pub(super) fn of_type(&self, of_type: AuthoringIndex) -> impl Iterator<Item = BakerIndex> {
        let first = self.0.partition_point(|baker| baker.of_type < of_type);
        (first..self.0.len())
            .take_while(move |&index| self.0[index].of_type == of_type)
            .map(|index| BakerIndex(index as u32))
    }
}

impl Index<BakerIndex> for Bakers {
    type Output = SelectedBaker;

    fn index(&self, index: BakerIndex) -> &SelectedBaker {
        &self.0[index.0 as usize]
    }
}

/// Converts an error with `Into`.
pub struct UsingInto;

/// Converts an error through its message.
pub struct UsingDisplay;

/// Chosen for errors that convert into [`Error`].
pub trait ByInto {
    /// The converter for this error.
    fn kiln_conversion(&self) -> UsingInto {
        UsingInto
    }
}

/// Chosen for any other error that can be displayed.
pub trait ByDisplay {
    /// The converter for this error.
    fn kiln_conversion(&self) -> UsingDisplay {
        UsingDisplay
    }
}

/// Lets `?` in a baker take any error.
///
/// [`Error`] is a standard error itself, so it cannot implement `From` for all of them. `#[baker]` therefore passes
/// each error through `(&Failed(&error)).kiln_conversion().convert(error)`. Method look-up finds [`ByInto`] first if
/// there is a `From`, and otherwise falls back on [`ByDisplay`] by auto-referencing.
pub struct Failed<'e, E>(pub &'e E);

impl<E: Into<Error>> ByInto for Failed<'_, E> {}
impl<E: Display> ByDisplay for &Failed<'_, E> {}

#[doc(hidden)]
impl UsingInto {
    /// Converts the error.
    pub fn convert(self, error: impl Into<Error>) -> Error {
        error.into()
    }
}

#[doc(hidden)]
impl UsingDisplay {
    /// Converts the error.
    pub fn convert(self, error: impl Display) -> Error {
        Error::other(error)
    }
}
