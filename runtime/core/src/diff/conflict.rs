//! Fields that both the game and the scene have changed.
//!
//! A patch knows a component's baked value before and after. To see what the game has done to it, the value in the
//! world is encoded as baked values are, and compared with the one before.

use std::fmt;

use foldhash::HashSet;
use kiln_ecs_base::data::dynamic::{Token, changed_fields, merge};
use kiln_ecs_base::data::{AnyBlob, EncodeTokens, Encoder};
use kiln_ecs_base::entity::Entity;

use super::ChangeSet;
use super::change_set::ComponentChange;
use super::display::value_text;
use super::holders::key_of;
use crate::component::{ComponentType, Name};
use crate::packing::{Blobs, Key, NULL_TOKEN, Packer, visit_references};
use crate::world::World;

/// Whose value stays where both the game and the scene have changed a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precedence {
    /// The scene's, as a designer who is tuning it expects.
    Scene,
    /// The game's, as a player who continues a save expects. Instances also outlive a template that is gone.
    Game,
}

/// A field that the game and the scene have changed to different values. `Display` says it in a line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conflict {
    /// The entity; among instances of one template, the first.
    pub entity: Entity,
    /// Its baked name.
    pub name: Option<Name>,
    /// How many entities it concerns: more than one for instances.
    pub count: usize,
    /// The component.
    pub component: ComponentType,
    /// The path to the field, such as `.armour.front`; empty for the whole component.
    pub field: String,
    /// What the game had in `entity`, readably.
    pub game_value: String,
    /// What the scene bakes to now, readably.
    pub scene_value: String,
    /// Whose value the entities have now.
    pub kept: Precedence,
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}{}` of ", self.component, self.field)?;
        match &self.name {
            Some(name) => write!(f, "`{name}`")?,
            None => write!(f, "entity {}", self.entity)?,
        }
        if self.count > 1 {
            write!(f, " and {} more", self.count - 1)?;
        }
        let Self { game_value, scene_value, .. } = self;
        match self.kept {
            Precedence::Game => write!(f, " stays {game_value}, though the scene now says {scene_value}"),
            Precedence::Scene => write!(f, " is now {scene_value}, though the game had made it {game_value}"),
        }
    }
}

/// What the old values of `changes` refer to, and `has_holder` denies. A reference to such an entity may be null
/// because the entity was gone when it was written, and then that is not the game's doing.
pub(super) fn absent_targets(changes: &ChangeSet, has_holder: impl Fn(Key) -> bool) -> HashSet<Key> {
    let mut targets = HashSet::default();
    for (ty, change) in changes.edited.iter().flat_map(|edit| &edit.changes) {
        if let ComponentChange::Set { before, .. } = change {
            targets.extend(entity_tokens(*ty, before).into_iter().map(Key));
        }
    }
    targets.retain(|&key| !has_holder(key));
    targets
}

fn entity_tokens(ty: ComponentType, value: &[u8]) -> Vec<u64> {
    let mut tokens = Vec::new();
    if ty.has_entities() {
        visit_references(ty, value, 1, &mut |token| {
            if let Token::Entity(token) = token {
                tokens.push(token);
            }
        });
    }
    tokens
}

/// One component's change, held against each entity that it is about to reach.
pub(super) struct Dispute<'a> {
    changes: &'a ChangeSet,
    key: Key,
    ty: ComponentType,
    /// `None` if the component is new to the scene.
    before: Option<&'a [u8]>,
    after: &'a [u8],
    precedence: Precedence,
    tokens_before: Vec<u64>,
    absent_targets: &'a HashSet<Key>,
    blobs: Blobs,
    current: Vec<u8>,
    pub(super) conflicts: Vec<Conflict>,
}

impl<'a> Dispute<'a> {
    pub(super) fn new(
        changes: &'a ChangeSet,
        (key, ty): (Key, ComponentType),
        before: Option<&'a [u8]>,
        after: &'a [u8],
        precedence: Precedence,
        absent_targets: &'a HashSet<Key>,
    ) -> Self {
        let tokens_before = before.map(|before| entity_tokens(ty, before)).unwrap_or_default();
        let blobs = Blobs::default();
        Self {
            changes,
            key,
            ty,
            before,
            after,
            precedence,
            tokens_before,
            absent_targets,
            blobs,
            current: Vec::new(),
            conflicts: Vec::new(),
        }
    }

    /// Notes the conflicts of `holder`. If the game has changed its value, gives the baked value after, less the
    /// changes to the fields that the game has changed.
    pub(super) fn weigh(&mut self, world: &World, holder: Entity) -> Option<Vec<u8>> {
        let mut current = std::mem::take(&mut self.current);
        current.clear();
        let mut tokens = AsBaked {
            world,
            tokens_before: self.tokens_before.iter(),
            absent_targets: self.absent_targets,
            blobs: &mut self.blobs,
        };
        world.get_value(holder, self.ty)?.encode(&mut Encoder::new(&mut current, &mut tokens));
        let is_untouched = self.before == Some(&current);
        let undisputed = (!is_untouched).then(|| self.undisputed(holder, &current));
        self.current = current;
        undisputed
    }

    fn undisputed(&mut self, holder: Entity, current: &[u8]) -> Vec<u8> {
        let by_field = self.before.filter(|_| !self.ty.patches_whole());
        if let Some(undisputed) = by_field.and_then(|before| self.undisputed_fields(holder, before, current))
        {
            return undisputed;
        }
        if current != self.after {
            let texts = |dispute: &Self| {
                [current, dispute.after].map(|bytes| value_text(dispute.changes, dispute.ty, None, bytes))
            };
            self.note(holder, "", texts);
        }
        self.before.unwrap_or_default().to_vec()
    }

    /// `None` for a value that is beyond the decoder's limits, and so cannot be taken apart.
    fn undisputed_fields(&mut self, holder: Entity, before: &[u8], current: &[u8]) -> Option<Vec<u8>> {
        let data = self.ty.try_data()?;
        let by_game = changed_fields(&data.schema, data.shape, [before, current]).ok()?;
        for by_scene in changed_fields(&data.schema, data.shape, [before, self.after]).ok()? {
            let rival = by_game.iter().find(|field| field.path == by_scene.path);
            if let Some(rival) = rival.filter(|rival| rival.after != by_scene.after) {
                self.note(holder, &rival.path, |dispute| {
                    let text = |bytes| value_text(dispute.changes, dispute.ty, Some(rival.shape), bytes);
                    [rival.after, by_scene.after].map(text)
                });
            }
        }
        let mut undisputed = Vec::with_capacity(before.len());
        merge(&data.schema, data.shape, [before, current], [self.after, before], &mut undisputed).ok()?;
        Some(undisputed)
    }

    fn note(&mut self, entity: Entity, field: &str, texts: impl FnOnce(&Self) -> [String; 2]) {
        if let Some(known) = self.conflicts.iter_mut().find(|conflict| conflict.field == field) {
            known.count += 1;
            return;
        }
        let [game_value, scene_value] = texts(self);
        self.conflicts.push(Conflict {
            entity,
            name: self.changes.names.get(&self.key).cloned(),
            count: 1,
            component: self.ty,
            field: field.to_owned(),
            game_value,
            scene_value,
            kept: self.precedence,
        });
    }
}

/// Encodes a value of the running game with the tokens of a baked one.
struct AsBaked<'a> {
    world: &'a World,
    tokens_before: std::slice::Iter<'a, u64>,
    absent_targets: &'a HashSet<Key>,
    blobs: &'a mut Blobs,
}

/// Stands for an entity that the game spawned, which no baked value refers to.
const UNBAKED_TOKEN: u64 = NULL_TOKEN - 1;

fn token_of(world: &World, entity: Entity) -> u64 {
    key_of(world, entity).map_or(UNBAKED_TOKEN, |key| key.0)
}

impl EncodeTokens for AsBaked<'_> {
    /// The key of a dead entity is lost, so it is taken to be the one that was baked in its place.
    fn entity(&mut self, entity: Entity) -> u64 {
        let before = self.tokens_before.next().copied();
        match before {
            Some(before) if entity.is_null() && self.absent_targets.contains(&Key(before)) => before,
            _ if entity.is_null() => NULL_TOKEN,
            Some(before) if !self.world.is_alive(entity) => before,
            _ => token_of(self.world, entity),
        }
    }

    fn blob(&mut self, blob: &AnyBlob) -> u64 {
        Packer { entity: |entity| token_of(self.world, entity), blobs: self.blobs }.blob(blob)
    }
}
