//! What a baker has asked about the scene, and whether the answer is still the same.
//!
//! A [`Read`] is a question about the scene, and an [`Answer`] is a hash of the result. Each read has a [`Dependency`]:
//! the object and the kind of edit that can change its answer. After an edit, only the reads with a matching dependency
//! are asked again, and a baker runs again only if an answer differs.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use kiln_ecs_scene::{AuthoringIndex, FileId, Object, Objects};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::world_pose::WorldPose;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Read {
    Object(Object, Question),
    File(FileId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Question {
    Components { of_type: AuthoringIndex, within: Within, first_only: bool },
    Disabled(AuthoringIndex),
    Parent,
    Children,
    ChildCount,
    Descendants,
    Name,
    Active,
    Static,
    Pose,
    WorldMatrix,
    Imported,
}

/// Where a component is looked for. Every variant includes the object itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Within {
    Object,
    Ancestors,
    Descendants,
}

impl Within {
    pub(super) fn objects(self, objects: &Objects, object: Object) -> impl Iterator<Item = Object> {
        let above = (self == Self::Ancestors).then(|| objects.lineage(object).skip(1));
        let below = (self == Self::Descendants).then(|| objects.subtree(object).skip(1));
        std::iter::once(object).chain(above.into_iter().flatten()).chain(below.into_iter().flatten())
    }
}

/// Where an edit must happen, relative to an object, to change an answer. With a type, only edits to components of that
/// type count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Scope {
    Itself(Option<AuthoringIndex>),
    Above(Option<AuthoringIndex>),
    Below(Option<AuthoringIndex>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dependency {
    Object(Object, Scope),
    File(FileId),
}

/// A hash of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Answer(u64);

impl Answer {
    const NOTHING: Self = Self(0);
    const GONE: Self = Self(1);

    fn of(numbers: impl IntoIterator<Item = u64>) -> Self {
        Self(numbers.into_iter().fold(0, |hash, number| xxh3_64_with_seed(&number.to_le_bytes(), hash)))
    }

    fn of_objects(objects: impl IntoIterator<Item = Object>) -> Self {
        Self::of(objects.into_iter().map(|object| object.index() as u64))
    }

    fn of_floats(floats: impl IntoIterator<Item = f32>) -> Self {
        Self::of(floats.into_iter().map(|float| float.to_bits().into()))
    }
}

pub(super) fn is_active(objects: &Objects, object: Object) -> bool {
    objects.lineage(object).all(|object| objects[object].active)
}

pub(super) fn is_static(objects: &Objects, object: Object) -> bool {
    objects.lineage(object).any(|object| objects[object].is_static)
}

impl Read {
    pub(super) fn dependency(self) -> Dependency {
        let (object, question) = match self {
            Self::Object(object, question) => (object, question),
            Self::File(file) => return Dependency::File(file),
        };
        let scope = match question {
            Question::Components { of_type, within: Within::Object, .. } => Scope::Itself(Some(of_type)),
            Question::Components { of_type, within: Within::Ancestors, .. } => Scope::Above(Some(of_type)),
            Question::Components { of_type, within: Within::Descendants, .. } => Scope::Below(Some(of_type)),
            Question::Disabled(of_type) => Scope::Itself(Some(of_type)),
            Question::Active | Question::Static | Question::WorldMatrix => Scope::Above(None),
            Question::Descendants => Scope::Below(None),
            Question::Parent | Question::Children | Question::ChildCount => Scope::Itself(None),
            Question::Name | Question::Pose | Question::Imported => Scope::Itself(None),
        };
        Dependency::Object(object, scope)
    }

    /// Whether computing the answer can mean walking many objects.
    fn is_costly(self, objects: &Objects) -> bool {
        const FEW_CHILDREN: usize = 16;
        let Self::Object(object, question) = self else { return false };
        let children = if objects.is_alive(object) { objects[object].children.len() } else { 0 };
        match question {
            Question::Children => children > FEW_CHILDREN,
            Question::Descendants | Question::Components { within: Within::Descendants, .. } => children > 0,
            _ => false,
        }
    }

    /// Files are not hashed here, since the scene reports which files have changed.
    fn answer(self, objects: &Objects) -> Answer {
        let Self::Object(object, question) = self else { return Answer::NOTHING };
        if !objects.is_alive(object) {
            return Answer::GONE;
        }
        let record = &objects[object];
        match question {
            Question::Components { of_type, within, first_only } => {
                let holder = |object: Object| {
                    Some([object.index() as u64, objects[object].component(of_type)?.revision])
                };
                let found = within.objects(objects, object).filter_map(holder);
                Answer::of(found.take(if first_only { 1 } else { usize::MAX }).flatten())
            }
            Question::Disabled(of_type) => {
                Answer::of([record.component(of_type).is_some_and(|component| !component.is_enabled).into()])
            }
            Question::Parent => Answer::of_objects([record.parent]),
            Question::Children => Answer::of_objects(record.children.iter().copied()),
            Question::ChildCount => Answer::of([record.children.len() as u64]),
            Question::Descendants => Answer::of_objects(objects.subtree(object)),
            Question::Name => record
                .name
                .as_ref()
                .map_or(Answer::NOTHING, |name| Answer(xxh3_64_with_seed(name.as_bytes(), 0))),
            Question::Active => Answer::of([is_active(objects, object).into()]),
            Question::Static => Answer::of([is_static(objects, object).into()]),
            Question::Pose => {
                let vectors = [record.pose.position, record.pose.scale]
                    .into_iter()
                    .flat_map(|vector| vector.to_array());
                Answer::of_floats(vectors.chain(record.pose.rotation.to_array()))
            }
            Question::WorldMatrix => Answer::of_floats(WorldPose::of(objects, object).matrix.to_cols_array()),
            Question::Imported => Answer::of(record.extra.imported.as_ref().map(|(_, revision)| *revision)),
        }
    }
}

/// Computes answers during one pass. Costly answers are cached, since every sibling may ask about the same parent.
pub(super) struct Answers<'s> {
    objects: &'s Objects,
    costly: Mutex<HashMap<Read, Answer>>,
}

impl<'s> Answers<'s> {
    pub(super) fn new(objects: &'s Objects) -> Self {
        Self { objects, costly: Mutex::default() }
    }

    pub(super) fn to(&self, read: Read) -> Answer {
        if !read.is_costly(self.objects) {
            return read.answer(self.objects);
        }
        let costly = || self.costly.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = costly().get(&read) {
            return known;
        }
        // The lock is released meanwhile, so at worst each thread computes the answer once.
        let answer = read.answer(self.objects);
        costly().insert(read, answer);
        answer
    }
}
