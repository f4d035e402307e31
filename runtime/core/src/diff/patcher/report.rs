//! The last step of a patch: describing what it did.

use std::fmt;

use kiln_ecs_base::diagnostic::Diagnostic;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;

use crate::component::{ComponentType, Name, Prefab};
use crate::diff::ChangeSet;
use crate::diff::display::label;
use crate::packing::Key;

/// What a patch did. The counts include instances.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PatchReport {
    /// Entities that were spawned.
    pub created: usize,
    /// Entities that were despawned.
    pub destroyed: usize,
    /// Entities whose components were patched.
    pub edited: usize,
    /// Where the patch met something that the game had done.
    pub warnings: Vec<Diagnostic>,
    /// The fields that the game had changed too. Where the scene has precedence, instances are not looked at.
    pub conflicts: Vec<Conflict>,
    /// Instances whose template was destroyed. They were despawned too, unless the game has precedence.
    pub orphans: usize,
    /// The objects that were recognised under another guid, after a rename, a move or a new namesake.
    pub pairs: Vec<Pair>,
    /// The objects that the game had changed, and that are gone or could not be recognised.
    pub unplaced: Vec<Unplaced>,
}

/// An object that has kept its entity and its progress under a new guid. `Display` says it in a line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pair {
    /// Its old guid and its new one.
    pub guids: [Guid; 2],
    /// Its old name and its new one.
    pub names: [Option<Name>; 2],
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [old, new] = [0, 1].map(|at| label(Key::of(self.guids[at]), self.names[at].as_ref()));
        if old == new { write!(f, "{old} has moved in the scene") } else { write!(f, "{old} is now {new}") }
    }
}

/// Progress that has no object to go to. `Display` says it in a line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unplaced {
    /// The guid that the object had.
    pub guid: Guid,
    /// The name that it had.
    pub name: Option<Name>,
}

impl fmt::Display for Unplaced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = label(Key::of(self.guid), self.name.as_ref());
        write!(f, "what the game did to {name} is lost, since no object of the scene is clearly the same")
    }
}

impl PatchReport {
    /// The entities that were created, destroyed or edited.
    pub fn entities(&self) -> usize {
        self.created + self.destroyed + self.edited
    }
}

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
    /// How many entities have this conflict: more than one for instances.
    pub count: usize,
    /// The component.
    pub component: ComponentType,
    /// The path to the field, such as `.armour.front`; empty for the whole component.
    pub field: String,
    /// The game's value in `entity`, as text.
    pub game_value: String,
    /// The newly baked value, as text.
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

/// Why a component did not simply get its baked value.
#[derive(Clone, Copy)]
pub(super) enum Warning {
    RemovedByGame,
    AddedByGame,
    AmbiguousReference,
}

/// A template that a patch destroys while it has instances.
pub(super) struct LostTemplate {
    pub(super) key: Key,
    pub(super) instances: usize,
}

/// What happened while a patch was applied.
#[derive(Default)]
pub(super) struct Outcome {
    /// The counts and the conflicts.
    pub(super) report: PatchReport,
    pub(super) lost_templates: Vec<LostTemplate>,
    pub(super) warnings: Vec<(Key, ComponentType, Warning)>,
    /// New entities whose parent or owner the game has despawned. They go the same way once observers have heard of them.
    pub(super) inside_despawned: Vec<Entity>,
}

impl Outcome {
    pub(super) fn into_report(self, changes: &ChangeSet, precedence: Precedence) -> PatchReport {
        let Self { mut report, lost_templates, warnings, .. } = self;
        let name = |key| label(key, changes.names.get(&key));
        // A template that goes as another comes has probably been moved.
        let may_have_moved = changes.created.iter().any(|table| table.column::<Prefab>().is_some());
        for LostTemplate { key, instances } in lost_templates {
            report.orphans += instances;
            if may_have_moved {
                let fate = if precedence == Precedence::Game { "stay as they are" } else { "go with it" };
                let message =
                    format!("the template {} is gone, and its instances ({instances}) {fate}", name(key));
                let help = "if its file was only moved, give the prefab's root an `id` before moving it";
                report.warnings.push(Diagnostic::warning(message).with_help(help));
            }
        }
        for (key, ty, warning) in warnings {
            let problem = match warning {
                Warning::RemovedByGame => "the game has removed it, so it stays absent",
                Warning::AddedByGame => "the game had added it already, and the baked value replaces that",
                Warning::AmbiguousReference => {
                    "it refers to an entity that has several instances and is no template, so the reference is null"
                }
            };
            report.warnings.push(Diagnostic::warning(format!("`{ty}` of {}: {problem}", name(key))));
        }
        report
    }
}
