//! A save that is opened by a later build of its program.

use kiln_ecs::ResumeOptions;
use kiln_ecs::prelude::*;

use crate::support::*;

#[derive(Resource, Clone, Default)]
#[resource(default)]
pub struct Log(Vec<(u32, usize)>);

#[derive(Event, Clone)]
pub struct Knock;

/// Each build logs how often its system has run, and how many knocks that heard.
macro_rules! build {
    ($module:ident, $system:ident) => {
        pub mod $module {
            use kiln_ecs::prelude::*;

            use crate::programs::{Knock, Log};

            #[system]
            pub fn $system(mut runs: Local<u32>, mut knocks: EventReader<Knock>, log: ResMut<Log>) {
                *runs += 1;
                log.0.push((*runs, knocks.read().len()));
            }
        }
    };
}

fn app_of(modules: &[&str]) -> App {
    let selection = Selection::none().with_type::<Log>();
    let with_module =
        |selection: Selection, module| selection.with_module(&format!("state::programs::{module}"));
    let mut world = World::with_selection(modules.iter().fold(selection, with_module));
    world.register_resource::<Log>();
    App::with_world(world).unwrap()
}

build!(first, answer);
build!(moved, answer);
build!(namesake, answer);
build!(renamed, reply);

fn saved_after_a_knock() -> SavedWorld {
    let mut game = app_of(&["first"]);
    game.world_mut().send(Knock);
    frame(&mut game);
    game.world_mut().send(Knock);
    save(&game)
}

fn log_of_next_frame(app: &mut App) -> Vec<(u32, usize)> {
    frame(app);
    app.world().resource::<Log>().unwrap().0[1..].to_vec()
}

#[test]
fn a_system_that_has_moved_keeps_its_state() {
    let mut later = app_of(&["moved"]);
    later.resume(&saved_after_a_knock()).unwrap();
    assert_eq!(later.resume_report().to_string(), "");
    assert_eq!(log_of_next_frame(&mut later), [(2, 1)]);
}

#[test]
fn a_renamed_system_is_reported_until_its_old_path_is_given() {
    let mut later = app_of(&["renamed"]);
    later.resume(&saved_after_a_knock()).unwrap();
    assert_says(later.resume_report(), &["no system `state::programs::first::answer`", "rename_system"]);
    let options = ResumeOptions::new().rename_system("state::programs::first::answer", renamed::reply);
    assert!(later.resume_with(&saved_after_a_knock(), &options).unwrap().warnings.is_empty());
    assert_eq!(log_of_next_frame(&mut later), [(2, 1)]);
}

#[test]
fn a_name_that_two_systems_have_is_not_guessed_at() {
    let mut later = app_of(&["moved", "namesake"]);
    later.resume(&saved_after_a_knock()).unwrap();
    assert_says(later.resume_report(), &["no system `state::programs::first::answer`"]);
    assert!(log_of_next_frame(&mut later).iter().all(|&(runs, _)| runs == 1));
}

mod added {
    use kiln_ecs::prelude::*;

    #[derive(Resource, Clone, Default)]
    #[resource(default)]
    pub struct Weather(pub u32);

    #[derive(Resource, Clone)]
    pub struct Tide(pub u32);

    fn start_tide(commands: &mut Commands) {
        commands.insert_resource(Tide(7));
    }

    #[system(on_create = start_tide)]
    fn flow(weather: Option<Res<Weather>>, tide: Option<ResMut<Tide>>) {
        if let Some((weather, tide)) = weather.zip(tide) {
            tide.0 += weather.0 + 1;
        }
    }
}

#[test]
fn resources_that_the_program_has_gained_are_there() {
    let mut later = app_of(&["first", "added"]);
    later.resume(&saved_after_a_knock()).unwrap();
    frame(&mut later);
    assert_eq!(later.world().resource::<added::Tide>().unwrap().0, 8);
}

#[test]
fn resources_that_the_game_has_removed_stay_away() {
    let mut game = app_of(&["added"]);
    game.world_mut().remove_resource::<added::Tide>();
    game.world_mut().remove_resource::<added::Weather>();
    let mut later = app_of(&["added"]);
    later.resume(&save(&game)).unwrap();
    assert!(later.world().resource::<added::Tide>().is_none());
    assert_eq!(later.world().state_hash(), game.world().state_hash());
}
