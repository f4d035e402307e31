//! Doors between maps. One map is open at a time, and each is found again as the hero left it.

use kiln_ecs::prelude::*;

use crate::flow::{Effect, Mode, Screen};
use crate::hero::Hero;
use crate::party::ELBOW_ROOM;
use crate::spot;

const DOOR_REACH: f32 = 9.0;

/// Where the hero is. Changing it puts one map away and opens the next.
#[derive(State, Clone, Default)]
#[state(within = Screen::Playing)]
pub enum Room {
    #[default]
    First,
    Behind(Door),
}

impl Room {
    pub fn map(&self) -> &str {
        match self {
            Self::First => "hall.tmx",
            Self::Behind(door) => &door.map,
        }
    }

    /// The name of the [`Entrance`] that the hero comes in by.
    fn entrance(&self) -> &str {
        match self {
            Self::First => "Start",
            Self::Behind(door) => &door.entrance,
        }
    }
}

/// Leads to an entrance of another map.
#[derive(Authoring, Component, Clone)]
#[authoring(bake = TransformUsage::DYNAMIC)]
pub struct Door {
    map: String,
    entrance: String,
}

/// Where the hero can appear.
#[derive(Authoring, Component, Clone)]
#[authoring(bake = TransformUsage::DYNAMIC)]
pub struct Entrance;

/// One knight takes the whole party along. It runs once a frame, as transitions do.
#[system(update_in_group = LateSimulationGroup, in_state = Mode::Running)]
fn go_through_doors(
    heroes: Query<&LocalTransform, With<Hero>>,
    doors: Query<(&Door, &LocalTransform)>,
    commands: &mut Commands,
) {
    for (door, place) in &doors {
        if heroes.iter().any(|hero| spot(place).distance(spot(hero)) < DOOR_REACH) {
            commands.set_state(Room::Behind(door.clone()));
        }
    }
}

#[system(on_enter = Room::First | Room::Behind(_))]
fn open_map(room: Res<Current<Room>>, scenes: ResMut<SceneRequests>, commands: &mut Commands) {
    let Some(room) = room.get() else { return };
    commands.put_scene_away_after(scenes.open(room.map(), Pace::Blocking), room.clone());
}

#[system(update_in_group = InitializationGroup)]
pub(crate) fn arrive(
    mut answers: EventReader<SceneEvent>,
    room: Res<Current<Room>>,
    entrances: Query<(&Name, &LocalTransform), (With<Entrance>, Without<Hero>)>,
    heroes: Query<(&mut LocalTransform, &mut Interpolated, Option<&Player>), With<Hero>>,
    mut effects: EventWriter<Effect>,
) {
    let has_opened = answers.read().iter().any(|answer| matches!(answer, SceneEvent::Opened(_)));
    if !has_opened {
        return;
    }
    let Some(room) = room.get() else { return };
    let Some((_, entrance)) = entrances.iter().find(|(name, _)| name.as_str() == room.entrance()) else {
        effects.send(Effect::Notice(format!("{} has no entrance \"{}\"", room.map(), room.entrance())));
        return;
    };
    for (place, drawn, player) in heroes {
        place.position = entrance.position + ELBOW_ROOM * player.map_or(0.0, |player| player.0.into());
        drawn.snap();
    }
}

/// Without its map the game cannot go on.
#[system(update_in_group = InitializationGroup)]
fn give_up_on_broken_maps(
    mut answers: EventReader<SceneEvent>,
    screen: Res<Current<Screen>>,
    commands: &mut Commands,
) {
    let has_failed = answers.read().iter().any(|answer| matches!(answer, SceneEvent::Failed { .. }));
    if has_failed && screen.is(&Screen::Playing) {
        commands.set_state(Screen::Title);
    }
}
