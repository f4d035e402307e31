//! Health, the inventory, and messages.

use dungeon::combat::{Condition, Fighter, Targets};
use dungeon::flow::{Effect, Mode};

use dungeon::items::{Item, Pockets};
use kiln_ecs::prelude::*;
use kiln_net::NetStatus;
use macroquad::prelude as mq;

use super::Own;
use super::canvas::{BLOOD, Canvas, GOLD, INK, MIST, PAPER, draw_bar, screen_size, write, write_centred};
use super::scene::Overlay;

const NOTICE_SECONDS: f32 = 2.5;
const HELP: &str = "WASD move    Space strike    E drink    Esc pause";

#[system(update_in_group = Overlay, main_thread)]
fn draw_status(
    hero: Single<(Entity, &Fighter, &Condition), With<Own>>,
    pockets: Pockets,
    canvas: Res<Canvas>,
) {
    let (hero, fighter, condition) = *hero;
    let health = fighter.health_left(condition);
    draw_panel(12.0, 252.0);
    draw_bar(mq::Rect::new(24.0, 24.0, 228.0, 18.0), health as f32 / fighter.health as f32);
    write_centred(&format!("{health} / {}", fighter.health), 138.0, 37.0, 16, PAPER);

    for (slot, kind) in [Item::Potion, Item::Key, Item::Coin].into_iter().enumerate() {
        let count = pockets.find(hero, kind).count();
        let x = 22.0 + 80.0 * slot as f32;
        let opacity = if count == 0 { 0.3 } else { 1.0 };
        canvas.draw_icon(kind.picture(), x, 54.0, mq::WHITE.with_alpha(opacity));
        write(&count.to_string(), x + 36.0, 78.0, 32, PAPER.with_alpha(opacity));
    }
}

#[system(update_in_group = Overlay, main_thread)]
fn draw_target(
    hero: Single<(Entity, &Targets), With<Own>>,
    foes: Query<(&Name, &Fighter, &Condition)>,
    hunters: Related<Targets>,
) {
    let (hero, targets) = *hero;
    let Some((name, fighter, condition)) = foes.get(targets.0) else { return };
    let middle = screen_size().x - 114.0;
    draw_panel(middle - 102.0, 204.0);
    write_centred(name.as_str(), middle, 42.0, 32, GOLD);
    let fraction = fighter.health_left(condition) as f32 / fighter.health as f32;
    draw_bar(mq::Rect::new(middle - 90.0, 54.0, 180.0, 9.0), fraction);
    write_centred(&format!("Hunting you: {}", hunters.sources(hero).count()), middle, 84.0, 16, MIST);
}

fn draw_panel(x: f32, width: f32) {
    mq::draw_rectangle(x, 12.0, width, 84.0, INK.with_alpha(0.85));
    mq::draw_rectangle_lines(x, 12.0, width, 84.0, 2.0, MIST.with_alpha(0.4));
}

#[system(update_in_group = Overlay, main_thread)]
fn draw_network(status: Option<Res<NetStatus>>) {
    let Some(status) = status else { return };
    let line = format!(
        "{}    ping {} ms    {} rollbacks",
        status.phase,
        status.ping().as_millis(),
        status.rollbacks
    );
    write_centred(&line, screen_size().x / 2.0, 24.0, 16, MIST);
}

/// The message that is showing.
#[derive(Default)]
struct Notice {
    text: String,
    seconds_left: f32,
}

#[system(update_in_group = Overlay, in_state = Mode::Running, main_thread)]
fn draw_notice(mut effects: EventReader<Effect>, mut notice: Scratch<Notice>, time: Res<Time>) {
    for effect in effects.read() {
        if let Effect::Notice(text) = effect {
            *notice = Notice { text: text.clone(), seconds_left: NOTICE_SECONDS };
        }
    }
    notice.seconds_left -= time.real_delta();
    let screen = screen_size();
    let colour = GOLD.with_alpha((notice.seconds_left * 2.0).clamp(0.0, 1.0));
    write_centred(&notice.text, screen.x / 2.0, screen.y - 64.0, 32, colour);
    mq::draw_rectangle(0.0, screen.y - 26.0, screen.x, 26.0, INK.with_alpha(0.75));
    write_centred(HELP, screen.x / 2.0, screen.y - 9.0, 16, MIST);
}

/// Shows what is wrong with a scene file until one is read without an error.
#[system(update_in_group = Overlay, order_last, main_thread)]
fn draw_problem(
    mut reloads: EventReader<Reload>,
    mut answers: EventReader<SceneEvent>,
    mut problem: Scratch<String>,
) {
    for reload in reloads.read() {
        *problem = reload.outcome.as_ref().err().map(ToString::to_string).unwrap_or_default();
    }
    for answer in answers.read() {
        if let SceneEvent::Failed { error, .. } = answer {
            problem.clone_from(error);
        }
    }
    draw_error(&problem);
}

pub fn draw_error(error: &str) {
    for (number, line) in error.lines().enumerate() {
        let y = 130.0 + 18.0 * number as f32;
        mq::draw_rectangle(0.0, y, screen_size().x, 18.0, INK.with_alpha(0.9));
        write(line, 14.0, y + 13.0, 16, BLOOD);
    }
}
