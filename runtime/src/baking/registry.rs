//! The bakers that a bake uses.

use std::any::{Any, TypeId};
use std::ops::Index;

use kiln_ecs_base::diagnostic::Error;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::registration::registered;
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

/// The component that a baker was registered for.
pub fn downcast<T: 'static>(value: &dyn Any) -> &T {
    value.downcast_ref().expect("a baker is given its own authoring type")
}

/// What a baker may return.
#[diagnostic::on_unimplemented(
    message = "a baker cannot return `{Self}`",
    label = "return `BakeResult`, or nothing"
)]
pub trait BakerOutput {
    /// The outcome.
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
    /// What the guids of its additional entities are derived with: names, but no module or order of linking.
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

    /// The guid of the root of a prefab that this baker places under `object`.
    pub(super) fn placed_guid(&self, object: Guid, key: &str) -> Guid {
        self.derive(object, PLACED).derive(key, 0)
    }

    fn derive(&self, object: Guid, ordinal: u64) -> Guid {
        object.derive(self.identity.to_bits().to_le_bytes(), ordinal)
    }
}

/// In order of authoring type, then name.
pub(super) struct Bakers(Vec<SelectedBaker>);

impl Bakers {
    pub(super) fn for_scene(scene: &Scene) -> Self {
        let all = registered::<BakerType>();
        let taken = all.filter(|baker| scene.selection().includes(baker.module, (baker.id)()));
        let mut taken: Vec<_> =
            taken.filter_map(|baker| Some((scene.registry().index_of(baker.authoring)?, baker))).collect();
        taken.sort_by_key(|&(of_type, baker)| (of_type, baker.name, baker.module));
        let namesakes = taken.chunk_by(|(left_type, left), (right_type, right)| {
            (left_type, left.name) == (right_type, right.name)
        });
        let selected =
            namesakes.flat_map(|namesakes| namesakes.iter().zip(0..)).map(|(&(of_type, baker), ordinal)| {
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
