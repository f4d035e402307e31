//! Loot and the inventory, which are one relation.

use kiln_ecs::prelude::*;

use crate::combat::{Condition, Fighter};
use crate::flow::{Effect, Mode, Move, Resolve, Screen, Tuning};
use crate::hero::{Buttons, Hero};
use crate::looks::Picture;
use crate::spot;

const PICK_UP_REACH: f32 = 12.0;
const LOCK_REACH: f32 = 18.0;

/// One that is a fighter's child in a scene starts in that fighter's pocket.
#[derive(Authoring, Component, Clone, Copy, Debug, PartialEq)]
pub enum Item {
    Coin,
    Potion,
    Key,
    /// Taking it wins the game.
    Crown,
}

impl Item {
    pub fn picture(self) -> Picture {
        match self {
            Self::Coin => Picture::Coin,
            Self::Potion => Picture::Potion,
            Self::Key => Picture::Key,
            Self::Crown => Picture::Crown,
        }
    }
}

/// Kiln removes it when the holder goes, so a monster's loot falls to the floor by itself.
#[derive(Component, Clone)]
#[component(relation)]
pub struct HeldBy(pub Entity);

/// Opens for a key.
#[derive(Authoring, Component, Clone)]
#[authoring(bake)]
pub struct Lock;

#[baker]
fn bake_item(item: &Item, baker: &mut Baker) {
    // With neither a parent nor an owner it is no part of its holder's tree, and so outlives the holder.
    let entity = baker.entity(TransformUsage::DYNAMIC | TransformUsage::WORLD_SPACE);
    baker.add(entity, (*item, item.picture(), PartOf::NONE));
    if let Some((holder, _)) = baker.component_in_ancestors::<Fighter>(baker.object()) {
        baker.add(entity, HeldBy(baker.entity_of(holder, TransformUsage::DYNAMIC)));
    }
}

#[derive(SystemParam)]
pub struct Pockets<'w> {
    held: Related<'w, HeldBy>,
    items: Query<'w, &'w Item>,
}

impl Pockets<'_> {
    /// The items of one kind that `holder` has, oldest first.
    pub fn find(&self, holder: Entity, kind: Item) -> impl Iterator<Item = Entity> {
        self.held.sources(holder).filter(move |&item| self.items.get(item) == Some(&kind))
    }
}

#[system(update_in_group = Move, order_last)]
fn carry(
    items: Query<(&HeldBy, &mut LocalTransform, &mut Interpolated)>,
    holders: Query<&LocalTransform, Without<HeldBy>>,
) {
    for (held_by, place, drawn) in items {
        if let Some(holder) = holders.get(held_by.0) {
            place.position = holder.position;
            drawn.snap();
        }
    }
}

#[system(update_in_group = Resolve)]
fn pick_up(
    heroes: Query<(Entity, &LocalTransform), With<Hero>>,
    lying: Query<(Entity, &Item, &LocalTransform), Without<HeldBy>>,
    mut effects: EventWriter<Effect>,
    commands: &mut Commands,
) {
    for (entity, &item, place) in &lying {
        let Some((hero, _)) =
            heroes.iter().find(|(_, here)| spot(place).distance(spot(here)) <= PICK_UP_REACH)
        else {
            continue;
        };
        // It now lasts as long as the game, and not as long as its map.
        commands.leave_scene(entity);
        commands.add(entity, (HeldBy(hero), During(Screen::Playing)));
        effects.send(Effect::Sparkle { at: spot(place) });
        match item {
            Item::Key => effects.send(Effect::Notice("You found a key".into())),
            Item::Crown => commands.set_state(Mode::Won),
            Item::Coin | Item::Potion => {}
        }
    }
}

#[system(update_in_group = Resolve)]
fn drink(
    buttons: Inputs<Buttons>,
    heroes: Query<(Entity, &Player, &LocalTransform, &mut Condition)>,
    pockets: Pockets,
    tuning: Single<&Tuning>,
    mut effects: EventWriter<Effect>,
    commands: &mut Commands,
) {
    for (hero, &player, place, condition) in heroes {
        let is_new_press = buttons.get(player).drink && !buttons.previous(player).drink;
        if is_new_press
            && condition.wounds > 0
            && let Some(potion) = pockets.find(hero, Item::Potion).next()
        {
            condition.wounds = condition.wounds.saturating_sub(tuning.potion);
            effects.send(Effect::Sparkle { at: spot(place) });
            commands.despawn(potion);
        }
    }
}

#[system(update_in_group = Resolve)]
fn unlock(
    heroes: Query<(Entity, &LocalTransform), With<Hero>>,
    locks: Query<(Entity, &LocalTransform), With<Lock>>,
    pockets: Pockets,
    mut effects: EventWriter<Effect>,
    commands: &mut Commands,
) {
    let is_near = |lock| heroes.iter().any(|(_, here)| spot(lock).distance(spot(here)) < LOCK_REACH);
    let near = locks.iter().find(|(_, place)| is_near(place));
    let Some((lock, place)) = near else { return };
    let Some(key) = heroes.iter().find_map(|(hero, _)| pockets.find(hero, Item::Key).next()) else {
        effects.send(Effect::Notice("Locked. The key lies in the crypt".into()));
        return;
    };
    effects.send(Effect::Notice("The gate opens".into()));
    effects.send(Effect::Sparkle { at: spot(place) });
    commands.despawn(key);
    commands.despawn(lock);
}
