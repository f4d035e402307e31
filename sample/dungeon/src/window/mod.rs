//! The window. Its systems draw in `PresentationGroup`, and keep what they need in transient resources.

mod canvas;
mod effects;
mod hud;
mod menu;
mod scene;

use dungeon::hero::Buttons;
use kiln_ecs::prelude::*;
use macroquad::input::{KeyCode, is_key_down, is_key_pressed};
use macroquad::window::{Conf, next_frame};

use canvas::Canvas;
use menu::Menu;

pub fn open() {
    let conf =
        Conf { window_title: "Dungeon".into(), window_width: 960, window_height: 600, ..Conf::default() };
    macroquad::Window::from_config(conf, async {
        if let Err(error) = run().await {
            eprintln!("{error}");
            std::process::exit(1);
        }
    });
}

async fn run() -> Result<()> {
    let mut app = dungeon::new_game(Selection::all(), SceneFolder::new(dungeon::ASSETS).live(true))?;
    app.world_mut().insert_resource(Canvas::load()?);
    #[cfg(feature = "dev")]
    {
        kiln_ecs::reload_code!(app)?;
        println!("The explorer is at {}", app.serve_explorer()?);
    }

    let mut menu = Menu::default();
    while !menu.has_quit() {
        // An edit can make a system fail, and the next edit can mend it.
        if let Err(error) = app.update() {
            hud::draw_error(&error.to_string());
        }
        menu.run(&mut app);
        next_frame().await;
    }
    app.exit()
}

#[system(update_in_group = InitializationGroup, main_thread)]
fn read_keys(buttons: ResMut<Buttons>) {
    use KeyCode::*;
    // A tap can begin and end within one frame.
    let held = |keys: [KeyCode; 2]| keys.into_iter().any(|key| is_key_down(key) || is_key_pressed(key));
    *buttons = Buttons {
        x: i8::from(held([D, Right])) - i8::from(held([A, Left])),
        y: i8::from(held([W, Up])) - i8::from(held([S, Down])),
        strike: held([Space, J]),
        drink: held([E, K]),
    };
}
