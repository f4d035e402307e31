//! Telling which objects of an old bake are which objects of a new one.
//!
//! A guid comes from an object's place in its file, so a rename or a move changes it, and inserting a namesake gives
//! it to another object. So the objects that differ are paired by content, as git finds renames.
//!
//! Pairing goes down the tree one *family* at a time: the children of an old parent, and those of its new partner.
//! Content has three facets: name, pose and values. A pair may differ in one facet, and must be the only match. An
//! object keeps its guid's partner whatever has changed, unless its namesakes have shifted.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::guid::Guid;
use kiln_ecs_base::sorting::StableSort;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::ChangeSet;
use crate::component::{
    Buffer, ComponentType, EntityGuid, Linked, Name, ObjectId, Parent, PartOf, Prefab, SiblingRank,
    TemplateId,
};
use crate::packing::{BakedRecord, CarriedOut, Key, NULL_TOKEN, Records, SceneSection};

/// The components that say where an entity is, from the most local to the most global. They go by stored name, since
/// their types belong to a higher floor.
const POSES: [&str; 3] = ["kiln.LocalTransform", "kiln.PostTransformMatrix", "kiln.LocalToWorld"];

/// The guids that change from one bake to the next.
#[derive(Clone, Default)]
pub(crate) struct Moves {
    /// Each old guid with its new one, sorted.
    list: Vec<(Guid, Guid)>,
    by_key: HashMap<Key, Guid>,
}

impl Moves {
    pub(crate) fn new(mut list: Vec<(Guid, Guid)>) -> Self {
        list.stable_sort();
        Self { by_key: list.iter().map(|&(from, to)| (Key::of(from), to)).collect(), list }
    }

    pub(crate) fn list(&self) -> &[(Guid, Guid)] {
        &self.list
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub(crate) fn key(&self, key: Key) -> Key {
        self.by_key.get(&key).map_or(key, |&to| Key::of(to))
    }

    /// The record with its guid and its references moved.
    pub(crate) fn record(&self, record: &BakedRecord) -> Result<BakedRecord> {
        let guid = self.by_key.get(&Key::of(record.guid())).filter(|_| !record.has::<CarriedOut>());
        if guid.is_none() && !record.references().iter().any(|key| self.by_key.contains_key(key)) {
            return Ok(record.clone());
        }
        record.renamed(guid.copied().unwrap_or(record.guid()), &|key| self.key(key))
    }

    /// Whether a guid has passed to another object. Records that look unchanged may then mean something else.
    pub(crate) fn have_shifted(&self, new: &Records) -> bool {
        self.list.iter().any(|&(from, _)| new.get(Key::of(from)).is_some())
    }

    /// Rewrites the `records` of `old`, among which must be all that move or refer to one that does.
    pub(crate) fn apply(&self, old: &mut Records, records: &[BakedRecord]) -> Result<()> {
        self.list.iter().for_each(|&(from, _)| old.remove(Key::of(from)));
        records.iter().try_for_each(|record| self.record(record).map(|moved| old.insert(moved)))
    }
}

/// A guid that no bake gives, for an old object whose guid another may take.
pub(crate) fn retired(guid: Guid) -> Guid {
    guid.derive("\0retired", 0)
}

/// The old and the new records that differ, or all of them.
pub(crate) fn candidates(old: &Records, new: &Records, wants_all: bool) -> [Vec<BakedRecord>; 2] {
    let mut sides = [Vec::new(), Vec::new()];
    if wants_all {
        sides = [old, new].map(|records| records.iter().cloned().collect());
    } else if !old.is_empty() {
        for pair in old.differences(new) {
            sides.iter_mut().zip(pair).for_each(|(side, record)| side.extend(record.cloned()));
        }
    }
    sides
}

/// The moves from `old` to `new`, if there are any, and the changes that are left after them.
pub(super) fn paired_changes(mut old: Records, new: &Records) -> Result<Option<(Moves, ChangeSet)>> {
    let [mut left, mut came] = candidates(&old, new, false);
    let mut moves = pair(&left, &came)?;
    if moves.have_shifted(new) {
        [left, came] = candidates(&old, new, true);
        moves = pair(&left, &came)?;
    }
    if moves.is_empty() {
        return Ok(None);
    }
    moves.apply(&mut old, &left)?;
    Ok(Some((moves, ChangeSet::of_pairs(&old, &mut old.differences(new)))))
}

/// Pairs the records that `left` with those that `came`.
pub(crate) fn pair(left: &[BakedRecord], came: &[BakedRecord]) -> Result<Moves> {
    if left.is_empty() || came.is_empty() {
        return Ok(Moves::default());
    }
    // Saves and files of release 0.1 have no owners.
    let has_owners = left.iter().any(|record| record.has::<PartOf>());
    let mut objects = Vec::with_capacity(left.len() + came.len());
    for record in left.iter().chain(came) {
        objects.push(Object::new(record, has_owners)?);
    }
    let mut pairing = Pairing::new(objects, left.len());
    pairing.run();
    Ok(pairing.moves())
}

/// Short hashes of a record's name with other facets. None depends on its guid or its place in the tree. Saves
/// hold them, so how they are made is part of the format.
pub(crate) struct Fingerprints {
    pub(crate) content: u32,
    pub(crate) pose: u32,
    pub(crate) values: u32,
}

impl Fingerprints {
    pub(crate) fn of(record: &BakedRecord) -> Result<Self> {
        let Object { name, world_pose: pose, values, .. } = Object::new(record, false)?;
        let [content, pose, values] = [pose ^ values, !pose, values].map(|facet| (name ^ facet) as u32);
        Ok(Self { content, pose, values })
    }
}

/// One record, with a hash of each facet.
#[derive(Default)]
struct Object {
    guid: Guid,
    /// Its parent, or else its owner.
    above: Option<Key>,
    id: Option<u64>,
    /// On the root of a template, as [`TemplateId`].
    template_id: Option<u64>,
    is_template: bool,
    rank: Option<SiblingRank>,
    name: u64,
    pose: u64,
    world_pose: u64,
    values: u64,
    partner: Option<usize>,
    /// Whether its guid may have passed to a namesake.
    is_suspect: bool,
}

impl Object {
    fn new(record: &BakedRecord, has_owners: bool) -> Result<Self> {
        let hash_of = |ty| record.cell(ty).map(|cell| xxh3_64_with_seed(cell.value, 1));
        let poses = POSES.map(|name| record.types().find(|ty| ty.name() == name));
        let placing = [
            ComponentType::of::<EntityGuid>(),
            ComponentType::of::<Name>(),
            ComponentType::of::<ObjectId>(),
            ComponentType::of::<TemplateId>(),
            ComponentType::of::<Parent>(),
            ComponentType::of::<PartOf>(),
            ComponentType::of::<SiblingRank>(),
            ComponentType::of::<SceneSection>(),
            ComponentType::of::<Buffer<Linked>>(),
        ];
        let is_value = |ty: ComponentType| !placing.contains(&ty) && !poses.contains(&Some(ty));
        // References change with the guids of their targets, so they are left out.
        let has_references = record.cells().any(|cell| cell.ty.has_entities() && is_value(cell.ty));
        let plain =
            has_references.then(|| record.renamed(record.guid(), &|_| Key(NULL_TOKEN))).transpose()?;
        let mut values = 0;
        for cell in plain.as_ref().unwrap_or(record).cells().filter(|cell| is_value(cell.ty)) {
            values = xxh3_64_with_seed(cell.value, xxh3_64_with_seed(cell.ty.name().as_bytes(), values));
        }
        Ok(Self {
            guid: record.guid(),
            above: if has_owners { record.above() } else { record.target::<Parent>() },
            id: record.get().map(ObjectId::to_bits),
            template_id: hash_of(ComponentType::of::<TemplateId>()),
            rank: record.get(),
            is_template: record.has::<Prefab>(),
            name: hash_of(ComponentType::of::<Name>()).unwrap_or(0),
            pose: poses.iter().find_map(|&ty| hash_of(ty?)).unwrap_or(0),
            world_pose: poses.iter().rev().find_map(|&ty| hash_of(ty?)).unwrap_or(0),
            values,
            ..Self::default()
        })
    }

    fn key(&self) -> Key {
        Key::of(self.guid)
    }
}

/// What two objects must share to be paired. `None` leaves an object out.
type Likeness = fn(&Object) -> Option<[u64; 4]>;

const SAME_ID: Likeness = |object| Some([object.id?, 0, 0, 0]);
const SAME_TEMPLATE_ID: Likeness = |object| Some([object.template_id?, 0, 0, 0]);
const SAME_GUID: Likeness = |object| Some([object.key().0, 0, 0, 0]);
const UNCHANGED: Likeness = |object| Some([object.name, object.pose, object.values, object.key().0]);
const SAME_CONTENT: Likeness = |object| Some([object.name, object.pose, object.values, 0]);
const SAME_RANK: Likeness = |object| Some([object.name, object.pose, object.values, object.rank?.0.into()]);
const SAME_IN_THE_WORLD: Likeness = |object| Some([object.name, object.world_pose, object.values, 0]);
const SAME_NAME: Likeness = |object| Some([object.name, 0, 0, 0]);
const RENAMED: Likeness = |object| Some([0, object.pose, object.values, 0]);
const EDITED: Likeness = |object| Some([object.name, object.pose, 0, 0]);
const DISPLACED: Likeness = |object| Some([object.name, 0, object.values, 0]);

struct Pairing {
    /// The old objects, and then the new ones.
    objects: Vec<Object>,
    old: Range<usize>,
    /// For the old objects and for the new: the index of each key.
    by_key: [HashMap<Key, usize>; 2],
    /// Likewise, the objects below each key.
    below: [HashMap<Key, Vec<usize>>; 2],
    /// The old and the new parent of each family that is yet to be paired.
    families: Vec<[Key; 2]>,
}

/// Stands for the parent of objects that have none.
const TOP: Key = Key(NULL_TOKEN);

impl Pairing {
    fn new(objects: Vec<Object>, old_count: usize) -> Self {
        let mut by_key = [HashMap::default(), HashMap::default()];
        let mut below = [HashMap::<_, Vec<_>>::default(), HashMap::default()];
        for (at, object) in objects.iter().enumerate() {
            let side = usize::from(at >= old_count);
            by_key[side].insert(object.key(), at);
            below[side].entry(object.above.unwrap_or(TOP)).or_default().push(at);
        }
        let mut families = Vec::new();
        for &parent in below[0].keys() {
            if !by_key[0].contains_key(&parent) {
                families.push([parent; 2]);
            }
        }
        Self { objects, old: 0..old_count, by_key, below, families }
    }

    fn run(&mut self) {
        let all: Vec<_> = (0..self.objects.len()).collect();
        // A template's root is named by its path. An id in a prefab is repeated in each copy, and then says less.
        self.pair_unique(&all, |object| {
            SAME_GUID(object).filter(|_| object.is_template && object.above.is_none())
        });
        self.pair_unique(&all, SAME_TEMPLATE_ID);
        for [old, new] in self.unique_matches(&all, SAME_ID) {
            if self.objects[old].guid == self.objects[new].guid {
                self.join(old, new);
            }
        }
        // What stands unchanged where it stood has not been edited into what now has its guid.
        for [old, new] in self.unique_matches(&all, SAME_IN_THE_WORLD) {
            let [before, after] = [old, new].map(|at| &self.objects[at]);
            if before.world_pose != 0 && before.guid != after.guid {
                self.objects[old].is_suspect = true;
            }
        }
        loop {
            while let Some(parents) = self.families.pop() {
                self.pair_family(parents);
            }
            // What is left has another parent than before, or lies below something that is still unpaired.
            let mut ready = all.clone();
            ready.retain(|&at| self.objects[at].partner.is_none() && !self.awaits_parent(at));
            self.pair_unique(&ready, |object| SAME_GUID(object).filter(|_| !object.is_suspect));
            for likeness in [SAME_CONTENT, SAME_IN_THE_WORLD] {
                self.pair_unique(&ready, likeness);
            }
            let is_ready: HashSet<_> = ready.iter().copied().collect();
            for [old, new] in self.unique_matches(&all, DISPLACED) {
                if is_ready.contains(&old) && is_ready.contains(&new) {
                    self.join(old, new);
                }
            }
            if self.families.is_empty() && !self.pair_below_unpaired() {
                return;
            }
        }
    }

    /// The index of the object's parent, if that is among the objects.
    fn parent(&self, at: usize) -> Option<usize> {
        self.by_key[usize::from(!self.old.contains(&at))].get(&self.objects[at].above?).copied()
    }

    fn awaits_parent(&self, at: usize) -> bool {
        self.parent(at).is_some_and(|parent| self.objects[parent].partner.is_none())
    }

    /// Pairs what was moved out of an object that is gone, or into one that is new. What lies in a replaced object is
    /// replaced with it, unless it has kept its guid. Returns whether anything was paired.
    fn pair_below_unpaired(&mut self) -> bool {
        let mut rest: Vec<_> = (0..self.objects.len()).collect();
        rest.retain(|&at| self.objects[at].partner.is_none());
        for &at in &rest {
            // The count bounds a cycle of parents, which only a made-up file can hold.
            let mut ancestors =
                std::iter::successors(self.parent(at), |&at| self.parent(at)).take(rest.len());
            self.objects[at].is_suspect |= ancestors.any(|ancestor| self.objects[ancestor].is_suspect);
        }
        self.pair_unique(&rest, |object| SAME_GUID(object).filter(|_| !object.is_suspect));
        for likeness in [SAME_CONTENT, SAME_IN_THE_WORLD] {
            for [old, new] in self.unique_matches(&rest, likeness) {
                if !(self.awaits_parent(old) && self.awaits_parent(new)) {
                    self.join(old, new);
                }
            }
        }
        !self.families.is_empty()
    }

    fn pair_family(&mut self, parents: [Key; 2]) {
        let mut family = self.below[0].get(&parents[0]).cloned().unwrap_or_default();
        family.extend(self.below[1].get(&parents[1]).into_iter().flatten());
        self.pair_unique(&family, SAME_ID);
        self.pair_unique(&family, UNCHANGED);
        let mut unpaired = family.clone();
        unpaired.retain(|&at| self.objects[at].partner.is_none());
        self.pair_unique(&unpaired, SAME_CONTENT);
        if parents[0] == parents[1] {
            // Namesakes that have traded places and been edited are known by their poses.
            for [old, new] in self.unique_matches(&family, EDITED) {
                let same_guid = self.by_key[1].get(&self.objects[old].key()).map(|&at| &self.objects[at]);
                if same_guid
                    .is_none_or(|other| other.values != self.objects[old].values || other.partner.is_some())
                {
                    self.join(old, new);
                }
            }
            // Those that have traded places and been moved are known by their values, if the other one is known too.
            let displaced = self.unique_matches(&family, DISPLACED);
            let known: HashSet<_> = displaced.iter().map(|&[_, new]| new).collect();
            for [old, new] in displaced {
                let same_guid = self.by_key[1].get(&self.objects[old].key());
                if same_guid.is_some_and(|other| known.contains(other)) {
                    self.join(old, new);
                }
            }
            let mut shifted_names = HashSet::default();
            for &at in &family {
                if self.has_shifted(at) {
                    shifted_names.insert(self.objects[at].name);
                }
            }
            for &at in &unpaired {
                self.objects[at].is_suspect |= shifted_names.contains(&self.objects[at].name);
            }
        } else {
            // Their guids come from their parent's, and so say nothing now.
            self.pair_unique(&family, SAME_NAME);
            self.pair_unique(&family, SAME_RANK);
            unpaired.iter().for_each(|&at| self.objects[at].is_suspect = true);
        }
        self.pair_unique(&unpaired, |object| SAME_GUID(object).filter(|_| !object.is_suspect));
        for likeness in [RENAMED, EDITED, DISPLACED] {
            self.pair_unique(&family, likeness);
        }
    }

    /// Whether an object without an id has come, gone or changed its guid, which renumbers its namesakes.
    fn has_shifted(&self, at: usize) -> bool {
        let object = &self.objects[at];
        match object.partner {
            Some(partner) => self.objects[partner].guid != object.guid,
            None => {
                object.id.is_none()
                    && !self.by_key[usize::from(self.old.contains(&at))].contains_key(&object.key())
            }
        }
    }

    /// Each old and new object `among` these that are alike, and like no other.
    fn unique_matches(&self, among: &[usize], likeness: Likeness) -> Vec<[usize; 2]> {
        let mut alike = Vec::new();
        for &at in among {
            alike.extend(likeness(&self.objects[at]).map(|shared| (shared, at)));
        }
        alike.stable_sort();
        let mut matches = Vec::new();
        for group in alike.chunk_by(|a, b| a.0 == b.0) {
            if let &[(_, old), (_, new)] = group
                && self.old.contains(&old)
                && !self.old.contains(&new)
            {
                matches.push([old, new]);
            }
        }
        matches
    }

    fn pair_unique(&mut self, among: &[usize], likeness: Likeness) {
        self.unique_matches(among, likeness).into_iter().for_each(|[old, new]| self.join(old, new));
    }

    /// Pairs two objects, unless one has a partner or their ids differ.
    fn join(&mut self, old: usize, new: usize) {
        let [before, after] = [old, new].map(|at| &self.objects[at]);
        let have_other_ids = before.id.zip(after.id).is_some_and(|(before, after)| before != after);
        if before.partner.is_none() && after.partner.is_none() && !have_other_ids {
            self.families.push([before.key(), after.key()]);
            for (at, partner) in [(old, new), (new, old)] {
                self.objects[at].partner = Some(partner);
            }
            self.objects[old].is_suspect = self.objects[old].guid != self.objects[new].guid
                && self.by_key[1].contains_key(&self.objects[old].key());
            self.objects[new].is_suspect = false;
        }
    }

    fn moves(&self) -> Moves {
        let mut list = Vec::new();
        for object in &self.objects[self.old.clone()] {
            let to = match object.partner {
                Some(partner) => self.objects[partner].guid,
                None if self.by_key[1].contains_key(&object.key()) => retired(object.guid),
                None => object.guid,
            };
            if to != object.guid {
                list.push((object.guid, to));
            }
        }
        Moves::new(list)
    }
}
