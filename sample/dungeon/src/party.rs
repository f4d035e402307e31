//! Gives each player a knight. The first is in `game.ron`; the others are made when they are needed.

use kiln_ecs::prelude::*;

use crate::flow::Screen;
use crate::hero::Hero;

/// Knights who enter together stand so far apart.
pub const ELBOW_ROOM: Vec3 = Vec3::new(3.0, 0.0, 0.0);

#[derive(Authoring)]
struct Party {
    knight: PrefabRef,
}

#[derive(Component, Clone)]
struct Recruits(Entity);

#[baker]
fn bake_party(party: &Party, baker: &mut Baker) {
    let template = baker.template(&party.knight);
    baker.add(baker.entity(TransformUsage::NONE), Recruits(template));
}

/// The knight of a player who has left stands still, with all that it carries, until someone takes that seat.
#[system(update_in_group = InitializationGroup, update_after = crate::rooms::arrive)]
fn seat_players(
    buttons: Inputs<crate::hero::Buttons>,
    knights: Query<(Entity, Option<&Player>, &LocalTransform), With<Hero>>,
    recruits: Single<&Recruits>,
    commands: &mut Commands,
) {
    let Some((.., &leader)) = knights.iter().next() else { return };
    let mut unclaimed = knights.iter().filter(|(_, owner, _)| owner.is_none()).map(|(knight, ..)| knight);
    for (player, _) in
        buttons.iter().filter(|(player, _)| knights.iter().all(|(_, owner, _)| owner != Some(player)))
    {
        let knight = unclaimed.next().unwrap_or_else(|| {
            let knight = commands.instantiate(recruits.0);
            let position = leader.position + ELBOW_ROOM * f32::from(player.0);
            commands.add(knight, (LocalTransform { position, ..leader }, During(Screen::Playing)));
            knight
        });
        commands.add(knight, player);
    }
}
