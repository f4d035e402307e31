//! What one run of a baker has made, before it is applied to the conversion world.

use std::hash::BuildHasher;
use std::num::NonZeroU64;

use foldhash::quality::FixedState;
use foldhash::{HashSet, HashSetExt};
use kiln_ecs_base::data::{AnyBlob, EncodeTokens, Encoder};
use kiln_ecs_base::diagnostic::{Diagnostic, Severity};
use kiln_ecs_base::entity::{Entity, PlaceholderKind};
use kiln_ecs_core::component::BakingRole;
use kiln_ecs_core::storage::ComponentValue;
use kiln_ecs_scene::{FileId, Object, Pose};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use crate::baking::reads::{Answer, Read};
use crate::baking::usage::TransformUsage;

/// The components, entities and prefab copies that a run made, with its reads and problems.
#[derive(Default)]
pub(in crate::baking) struct RunOutput {
    pub(in crate::baking) components: AddedList,
    pub(in crate::baking) own_usage: Option<TransformUsage>,
    /// The entities of other objects that the baker asked for.
    pub(in crate::baking) requests: Vec<(Object, TransformUsage)>,
    pub(in crate::baking) additional: Vec<AdditionalOutput>,
    /// How many of the additional entities have no key.
    pub(super) unkeyed: usize,
    pub(in crate::baking) placed: Vec<PlacedOutput>,
    pub(in crate::baking) reads: Box<[(Read, Answer)]>,
    pub(in crate::baking) problems: Vec<Diagnostic>,
    /// What it has been charged.
    pub(in crate::baking) cost: u64,
}

/// The payload that unwinds a baker which the budget has refused.
pub(super) struct OverBudget;

/// Identifies an additional entity among those of its run.
pub(in crate::baking) enum Identity {
    /// How many entities without a key the run had made before.
    Ordinal(usize),
    Key(String),
}

pub(in crate::baking) struct AdditionalOutput {
    pub(in crate::baking) identity: Identity,
    pub(in crate::baking) usage: TransformUsage,
    pub(in crate::baking) components: AddedList,
}

impl AdditionalOutput {
    /// A hash of all that the entity is given. It has none if its bytes do not tell whether it has changed: with a
    /// baking type, which need not be data, or with a placeholder, which can come to mean another entity.
    pub(in crate::baking) fn fingerprint(&self, bytes: &mut Vec<u8>) -> Option<NonZeroU64> {
        bytes.clear();
        let mut tokens = Settled(true);
        for Added { value, is_enabled } in &self.components {
            tokens.0 &= value.ty().baking_role() == BakingRole::Output;
            bytes.push(u8::from(*is_enabled));
            bytes.extend(FixedState::default().hash_one(value.ty()).to_le_bytes());
            value.as_ref().encode(&mut Encoder::new(bytes, &mut tokens));
        }
        NonZeroU64::new(xxh3_64(bytes)).filter(|_| tokens.0)
    }
}

/// Notes whether every handle is a real entity's.
struct Settled(bool);

impl EncodeTokens for Settled {
    fn entity(&mut self, entity: Entity) -> u64 {
        self.0 &= Placeholder::of(entity).is_none();
        entity.to_bits()
    }

    fn blob(&mut self, blob: &AnyBlob) -> u64 {
        self.0 &= !blob.holds_entities();
        blob.content_hash() as u64
    }
}

pub(in crate::baking) struct PlacedOutput {
    pub(in crate::baking) key: String,
    pub(in crate::baking) prefab: FileId,
    pub(in crate::baking) pose: Pose,
}

/// Most bakers add one or two components, which then need no allocation.
pub(in crate::baking) type AddedList = SmallVec<[Added; 2]>;

pub(in crate::baking) struct Added {
    pub(in crate::baking) value: ComponentValue,
    pub(in crate::baking) is_enabled: bool,
}

/// What a handle stands for until the output is applied.
#[derive(Clone, Copy)]
pub(in crate::baking) enum Placeholder {
    Additional(usize),
    /// The entity of an object of a template that is not baked yet.
    Template(Object),
}

impl Placeholder {
    pub(super) fn to_entity(self) -> Entity {
        match self {
            Self::Additional(index) => PlaceholderKind::Additional.handle(index as u32),
            Self::Template(object) => PlaceholderKind::Template.handle(object.index() as u32),
        }
    }

    pub(in crate::baking) fn of(entity: Entity) -> Option<Self> {
        let index = entity.index() as usize;
        match PlaceholderKind::of(entity)? {
            PlaceholderKind::Additional => Some(Self::Additional(index)),
            PlaceholderKind::Template => Some(Self::Template(Object::from_index(index))),
            PlaceholderKind::Command(_) | PlaceholderKind::Patched => None,
        }
    }
}

fn repeated<'k>(keys: impl Iterator<Item = &'k String>) -> Option<&'k String> {
    let mut seen = HashSet::with_capacity(keys.size_hint().1.unwrap_or(0));
    keys.into_iter().find(|key| !seen.insert(*key))
}

impl RunOutput {
    pub(super) fn check_keys(&mut self) {
        if self.additional.is_empty() && self.placed.is_empty() {
            return;
        }
        let of_entities = self.additional.iter().filter_map(|additional| match &additional.identity {
            Identity::Key(key) => Some(key),
            Identity::Ordinal(_) => None,
        });
        let of_prefabs = self.placed.iter().map(|placed| &placed.key);
        if let Some(key) = repeated(of_entities).or(repeated(of_prefabs)) {
            let problem = Diagnostic::error(format!("a baker uses the key {key} twice"));
            self.problems
                .push(problem.with_help("a key stands for one thing, so add to it what tells the two apart"));
        }
    }

    pub(in crate::baking) fn has_failed(&self) -> bool {
        self.problems.iter().any(|problem| problem.severity() == Severity::Error)
    }
}
