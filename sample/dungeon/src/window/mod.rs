//! The window. Its systems draw in `PresentationGroup`, and keep what they need in the view: transient resources and
//! components, and `Transient` entities.

mod canvas;
mod effects;
mod hud;
mod menu;
mod scene;

use dungeon::hero::Buttons;
use dungeon::script::Outcome;
use kiln_ecs::ErrorKind;
use kiln_ecs::prelude::*;
use kiln_net::NetStatus;
use macroquad::input::{KeyCode, is_key_down, is_key_pressed, is_quit_requested, prevent_quit};
use macroquad::window::{Conf, next_frame};

use crate::options::Options;
use canvas::Canvas;
use menu::Menu;

/// Marks the knight of the player at this machine.
#[derive(Component)]
#[component(transient)]
struct Own;

pub fn open(options: Options) -> Result<()> {
    let conf =
        Conf { window_title: "Dungeon".into(), window_width: 960, window_height: 600, ..Conf::default() };
    macroquad::Window::from_config(conf, async move {
        if let Err(error) = run(&options).await {
            eprintln!("{error}");
            std::process::exit(1);
        }
    });
    Ok(())
}

async fn run(options: &Options) -> Result<()> {
    let mut app = dungeon::new_game(Selection::all(), SceneFolder::new(dungeon::ASSETS).live(true))?;
    app.world_mut().insert_resource(Canvas::load()?);
    #[cfg(feature = "dev")]
    {
        kiln_ecs::reload_code!(app)?;
        println!("The explorer is at {}", app.serve_explorer()?);
    }
    let mut game = options.start(app)?;
    let mut menu = Menu::default();
    // Closing the window ends the loop, so that a recording is finished.
    prevent_quit();
    while !menu.has_quit() && !is_quit_requested() {
        match game.update(Buttons { order: menu.take_order(), ..read_keys() }) {
            Err(error) if error.kind() == ErrorKind::Network => menu.strand(&error),
            Err(error) if game.is_over() => return Err(error),
            // An edit can make a system fail, and the next edit can mend it.
            Err(error) => hud::draw_error(&error.to_string()),
            Ok(()) => {}
        }
        if options.replay.is_none() {
            menu.run(&mut game);
        } else if game.is_over() {
            println!("After {} ticks: {}", game.tick(), Outcome::of(game.world()));
            break;
        }
        next_frame().await;
    }
    game.finish()?.exit()
}

fn read_keys() -> Buttons {
    use KeyCode::*;
    // A tap can begin and end within one frame.
    let held = |keys: [KeyCode; 2]| keys.into_iter().any(|key| is_key_down(key) || is_key_pressed(key));
    Buttons {
        x: i8::from(held([D, Right])) - i8::from(held([A, Left])),
        y: i8::from(held([W, Up])) - i8::from(held([S, Down])),
        strike: held([Space, J]),
        drink: held([E, K]),
        order: None,
    }
}

#[system(update_in_group = PresentationGroup, order_first, immediate_commands)]
fn mark_own_knight(
    knights: Query<(Entity, &Player, Has<Own>)>,
    status: Option<Res<NetStatus>>,
    commands: &mut Commands,
) {
    let player = status.and_then(|status| status.player).unwrap_or_default();
    for (knight, &owner, is_marked) in &knights {
        match (owner == player, is_marked) {
            (true, false) => commands.add(knight, Own),
            (false, true) => commands.remove::<Own>(knight),
            _ => {}
        }
    }
}
