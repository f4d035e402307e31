//! Sections that are unloaded, and scenes that are put away, come back as the game left them.

use kiln_ecs::prelude::*;

use crate::kit::{Breeds, Chest, Lamp, Team, Watches};
use crate::support::*;

const CAVE: SceneSection = SceneSection(1);
const TOWER: SceneSection = SceneSection(2);

mod extras {
    use kiln_ecs::prelude::*;

    #[derive(Component, Clone, Debug, PartialEq)]
    #[component(relation)]
    pub struct Likes(pub Entity);

    #[derive(Component, Clone)]
    #[component(relation, when_target_goes = despawn)]
    pub struct Follows(pub Entity);

    #[derive(Resource, Clone)]
    pub struct Goal(pub Entity);

    #[derive(Component, Clone, Debug, PartialEq)]
    #[component(opaque, clone)]
    pub struct Script(pub std::sync::Arc<str>);

    #[derive(Component)]
    #[component(opaque)]
    pub struct Socket;

    #[derive(Component, Clone)]
    #[component(sparse)]
    #[derive(Default)]
    pub struct Wet;
}

mod set_up {
    use kiln_ecs::prelude::*;

    use crate::kit::Chest;

    #[derive(Resource, Clone, Default, Debug, PartialEq)]
    #[resource(default)]
    pub struct Counts {
        pub simulated: usize,
        pub drawn: usize,
        pub mirrored: usize,
    }

    #[observer]
    fn give_a_lid(on: On<Add, Chest>, commands: &mut Commands) {
        commands.spawn((Name::new("Lid"), Parent(on.entity())));
    }

    #[system]
    fn simulate(new: Query<(), Added<Chest>>, counts: ResMut<Counts>) {
        counts.simulated += new.count();
    }

    #[system(update_in_group = PresentationGroup)]
    fn draw(new: Query<(), Added<Chest>>, counts: ResMut<Counts>) {
        counts.drawn += new.count();
    }

    #[system(mirror)]
    fn mirror(new: Query<(), Added<Chest>>, counts: ResMut<Counts>) {
        counts.mirrored += new.count();
    }
}

use extras::{Follows, Goal, Likes, Script, Socket, Wet};

fn in_section(section: SceneSection, name: &str, components: &str, children: &[String]) -> String {
    format!(
        r#"(name: "{name}", id: "{name}", components: {{ "Section": (index: {}), {components} }}, children: [{}])"#,
        section.0,
        children.join(", ")
    )
}

fn cave_chest(name: &str, capacity: u32, children: &[String]) -> String {
    in_section(CAVE, name, &format!(r#""Chest": (capacity: {capacity}, coins: 5)"#), children)
}

/// A game in one form of file, which streams at one pace.
struct Game {
    levels: Levels,
    name: &'static str,
    pace: Pace,
    module: &'static str,
    app: App,
    scene: SceneId,
}

fn each_way(module: &'static str, objects: &[String], check: impl Fn(&mut Game)) {
    for name in ["level.ron", "level.entities"] {
        for pace in [Pace::Blocking, Pace::Streamed] {
            println!("{name}, {pace:?}");
            let levels = Levels::new();
            levels.write("imp.ron", &[chest("Imp", 1, 1)]);
            levels.write(name, objects);
            let mut app = Game::new_app(&levels, module);
            let scene = requests(&mut app).open(name, pace);
            serve(&mut app);
            check(&mut Game { levels, name, pace, module, app, scene });
        }
    }
}

impl Game {
    fn new_app(levels: &Levels, module: &'static str) -> App {
        let mut app = App::with_selection(kit().with_module(module)).unwrap();
        app.set_scene_folder(SceneFolder::new(levels.folder()));
        app
    }

    #[track_caller]
    fn ask(&mut self, request: impl FnOnce(&mut SceneRequests, SceneId, Pace)) {
        request(requests(&mut self.app), self.scene, self.pace);
        let answers = serve(&mut self.app);
        assert!(!answers.iter().any(|answer| matches!(answer, SceneEvent::Failed { .. })), "{answers:?}");
    }

    #[track_caller]
    fn unload(&mut self, section: SceneSection) {
        self.ask(|requests, scene, pace| requests.unload_section(scene, section, pace));
    }

    #[track_caller]
    fn load(&mut self, section: SceneSection) {
        self.ask(|requests, scene, pace| requests.load_section(scene, section, pace));
    }

    #[track_caller]
    fn reopen(&mut self) {
        self.scene = requests(&mut self.app).open(self.name, self.pace);
        self.ask(|_, _, _| {});
    }

    /// Goes on in another app, from a save.
    fn resume(&mut self) {
        let saved = save(&self.app);
        self.app = Self::new_app(&self.levels, self.module);
        self.app.resume(&saved).unwrap();
    }

    fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    #[track_caller]
    fn named(&self, name: &str) -> Entity {
        named(&self.app, name)
    }

    fn instantiate(&mut self) -> Entity {
        let template = self.app.world().get::<Breeds>(self.named("Nest")).unwrap().0;
        self.world().instantiate(template).unwrap()
    }
}

const EXTRAS: &str = "state::remembering::extras";

fn cave() -> Vec<String> {
    let load = ["a", "b", "c"].map(|name| cave_chest(name, 1, &[]));
    vec![
        cave_chest("Chest", 9, &[]),
        cave_chest("Sword", 1, &[]),
        cave_chest("Barrel", 1, &[cave_chest("Apple", 1, &[])]),
        cave_chest("Cart", 1, &load),
        in_section(CAVE, "Lamp", r#""Lamp": 1, "Team": (colour: 1, morale: 1)"#, &[]),
        object("Nest", r#""Nest": "imp.ron""#),
    ]
}

fn play(game: &mut Game) {
    let [sword, barrel, cart, lamp, c] =
        ["Sword", "Barrel", "Cart", "Lamp", "c"].map(|name| game.named(name));
    loot(&mut game.app, "Chest");
    let imp = game.instantiate();
    let world = game.world();
    world.add(imp, (CAVE, Name::new("Summoned"), Watches(cart))).unwrap();
    world.leave_scene(sword).unwrap();
    world.despawn(barrel);
    world.spawn((Name::new("Arrow"), Parent(cart), Wet));
    world.spawn((Name::new("Shadow"), Follows(cart)));
    world.set_child_index(c, 0).unwrap();
    world.set_enabled::<Lamp>(lamp, false).unwrap();
    world.add(lamp, (Team { colour: 2, morale: 1 }, Wet)).unwrap();
    world.remove::<Wet>(lamp);
    world.remove::<LocalToWorld>(c);
}

#[track_caller]
fn assert_is_as_played(game: &Game) {
    let world = game.app.world();
    let expected =
        ["Arrow", "Cart", "Chest", "Imp", "Lamp", "Nest", "Shadow", "Summoned", "Sword", "a", "b", "c"];
    assert_eq!(names(&game.app), expected);
    let [cart, lamp, arrow] = ["Cart", "Lamp", "Arrow"].map(|name| game.named(name));
    assert_eq!(chest_of(&game.app, "Chest").1, 0);
    assert!(world.children(cart).eq(["c", "a", "b", "Arrow"].map(|name| game.named(name))));
    assert!(world.sources::<Follows>(cart).eq([game.named("Shadow")]));
    assert_eq!(world.get(game.named("Summoned")), Some(&Watches(cart)));
    assert_eq!(world.get(lamp), Some(&Team { colour: 2, morale: 1 }));
    assert!(world.has::<Lamp>(lamp) && !world.is_enabled::<Lamp>(lamp) && !world.has::<Wet>(lamp));
    assert!(world.has::<Wet>(arrow) && !world.has::<SceneId>(arrow));
    assert!(!world.has::<LocalToWorld>(game.named("c")));
}

#[test]
fn a_section_comes_back_as_it_was_left_through_snapshots_and_saves() {
    each_way(EXTRAS, &cave(), |game| {
        play(game);
        for round in 0..3 {
            game.unload(CAVE);
            assert_eq!(names(&game.app), ["Imp", "Nest", "Sword"]);
            let (snapshot, hash) = (game.app.snapshot().unwrap(), game.app.world().state_hash());
            if round == 1 {
                game.resume();
                assert_eq!(game.app.world().state_hash(), hash);
            }
            game.load(CAVE);
            assert_is_as_played(game);
            if round == 2 {
                loot(&mut game.app, "Cart");
                game.app.restore(&snapshot);
                game.load(CAVE);
                assert_is_as_played(game);
                assert_eq!(chest_of(&game.app, "Cart"), (1, 5));
            }
        }
    });
}

#[test]
fn a_scene_that_is_put_away_remembers_and_one_that_is_closed_forgets() {
    each_way(EXTRAS, &cave(), |game| {
        play(game);
        for is_saved in [false, true] {
            game.ask(|requests, scene, pace| requests.put_away(scene, pace));
            assert_eq!(names(&game.app), ["Sword"]);
            if is_saved {
                game.resume();
            }
            assert!(game.scene.is_put_away(game.app.world()) && !game.scene.is_open(game.app.world()));
            game.reopen();
            assert_is_as_played(game);
        }
        game.ask(|requests, scene, pace| requests.put_away(scene, pace));
        game.ask(|requests, scene, pace| requests.close(scene, pace));
        game.reopen();
        assert_eq!(chest_of(&game.app, "Chest"), (9, 5));
        loot(&mut game.app, "Chest");
        game.ask(|requests, scene, pace| requests.put_away(scene, pace));
        game.ask(|requests, _, _| requests.close_all_put_away());
        game.reopen();
        assert_eq!(chest_of(&game.app, "Chest"), (9, 5));
    });
}

#[test]
fn a_memory_takes_in_the_updates_that_came_meanwhile() {
    each_way(EXTRAS, &cave(), |game| {
        play(game);
        game.unload(CAVE);
        let mut updated = cave();
        updated[0] = cave_chest("Chest", 20, &[]);
        updated[2] = cave_chest("Barrel", 2, &[cave_chest("Apple", 1, &[]), cave_chest("Pear", 1, &[])]);
        game.levels.write("imp.ron", &[chest("Imp", 7, 1)]);
        game.levels.write(game.name, &updated);
        game.resume();
        assert_says(game.app.resume_report(), &["has changed"]);
        game.resume();
        game.load(CAVE);
        assert_is_as_played(game);
        assert_eq!((chest_of(&game.app, "Chest"), chest_of(&game.app, "Summoned")), ((20, 0), (7, 1)));
    });
}

#[test]
fn references_between_sections_lead_to_their_entity_whenever_it_is_loaded() {
    let level = [
        in_section(SceneSection(0), "King", r#""Watch": "Bat""#, &[]),
        in_section(CAVE, "Bat", r#""Watch": "Owl""#, &[]),
        in_section(TOWER, "Owl", r#""Watch": "Bat""#, &[]),
    ];
    each_way(EXTRAS, &level, |game| {
        game.ask(|requests, scene, pace| requests.close(scene, pace));
        game.scene = requests(&mut game.app).open_main_section(game.name, game.pace);
        game.ask(|_, _, _| {});
        let watched = |game: &Game, name| {
            let world = game.app.world();
            world.get::<Name>(world.get::<Watches>(game.named(name)).unwrap().0).map(Name::to_string)
        };
        assert_eq!(watched(game, "King"), None);
        game.load(TOWER);
        game.load(CAVE);
        let [bat, owl] = ["Bat", "Owl"].map(|name| game.named(name));
        let hero = game.world().spawn((Name::new("Hero"), Likes(bat)));
        game.world().add(owl, Likes(hero)).unwrap();
        game.world().insert_resource(Goal(bat));
        for order in [[CAVE, TOWER, CAVE, TOWER], [CAVE, TOWER, TOWER, CAVE], [TOWER, CAVE, CAVE, TOWER]] {
            order[..2].iter().for_each(|&section| game.unload(section));
            assert_eq!(watched(game, "King"), None);
            game.resume();
            order[2..].iter().for_each(|&section| game.load(section));
            let found = ["King", "Bat", "Owl"].map(|name| watched(game, name).unwrap());
            assert_eq!(found, ["Bat", "Owl", "Bat"]);
            let (world, bat) = (game.app.world(), game.named("Bat"));
            assert!(
                world.sources::<Likes>(bat).eq([hero])
                    && world.sources::<Likes>(hero).eq([game.named("Owl")])
            );
            assert_eq!(world.resource::<Goal>().unwrap().0, bat);
        }
        // Once the scene is closed its entities are gone for good, and relations act on that.
        game.unload(CAVE);
        game.ask(|requests, scene, pace| requests.close(scene, pace));
        assert!(!game.app.world().has::<Likes>(hero));
    });
}

#[test]
fn a_reference_to_what_was_carried_out_still_leads_there() {
    let level = [in_section(CAVE, "Smith", r#""Watch": "Sword""#, &[]), cave_chest("Sword", 1, &[])];
    each_way(EXTRAS, &level, |game| {
        let sword = game.named("Sword");
        game.world().leave_scene(sword).unwrap();
        game.unload(CAVE);
        game.resume();
        game.load(CAVE);
        assert_eq!(game.app.world().get(game.named("Smith")), Some(&Watches(game.named("Sword"))));
    });
}

#[test]
fn set_up_runs_once_while_presentation_and_mirrors_see_each_arrival() {
    each_way("state::remembering::set_up", &[cave_chest("Chest", 9, &[])], |game| {
        let counts = |game: &Game| {
            let counts = game.app.world().resource::<set_up::Counts>().unwrap();
            (all_named(game.app.world(), "Lid").len(), counts.simulated, counts.drawn, counts.mirrored)
        };
        assert_eq!(counts(game), (1, 1, 1, 1));
        game.unload(CAVE);
        game.load(CAVE);
        assert_eq!(counts(game), (1, 1, 2, 2));

        game.unload(CAVE);
        game.levels.write(game.name, &[cave_chest("Chest", 9, &[]), cave_chest("New", 1, &[])]);
        game.resume();
        game.load(CAVE);
        assert_eq!(counts(game), (2, 2, 4, 4));

        // A system's filter has not seen what was unloaded before any frame ran.
        game.app = Game::new_app(&game.levels, game.module);
        game.scene = game.app.open(game.name).unwrap();
        game.scene.unload_section(game.app.world_mut(), CAVE).unwrap();
        frame(&mut game.app);
        game.load(CAVE);
        assert_eq!(counts(game), (2, 2, 2, 2));
    });
}

#[test]
fn an_opaque_component_is_remembered_if_it_can_be_cloned_and_refused_if_not() {
    each_way(EXTRAS, &[cave_chest("Chest", 9, &[])], |game| {
        let chest = game.named("Chest");
        game.world().add(chest, (Script("open".into()), Socket)).unwrap();
        assert_says(
            game.scene.unload_section(game.app.world_mut(), CAVE).unwrap_err(),
            &["Socket", "transient"],
        );
        game.world().remove::<Socket>(chest);
        game.unload(CAVE);
        assert_says(game.app.save().unwrap_err(), &["Script", "opaque"]);
        game.load(CAVE);
        assert_eq!(game.app.world().get(game.named("Chest")), Some(&Script("open".into())));
    });
}

#[test]
fn a_state_can_put_its_scene_away() {
    #[derive(State, Clone, Copy, Default, PartialEq)]
    enum Place {
        #[default]
        Cave,
        Town,
    }

    each_way(EXTRAS, &[cave_chest("Chest", 9, &[])], |game| {
        game.app.world_mut().put_scene_away_after(game.scene, Place::Cave);
        frame(&mut game.app);
        loot(&mut game.app, "Chest");
        game.world().set_state(Place::Town);
        frame(&mut game.app);
        assert!(game.app.world().read::<&Chest, ()>().is_empty());
        game.reopen();
        assert_eq!(chest_of(&game.app, "Chest"), (9, 0));
    });
}

#[test]
fn no_altered_byte_of_a_memory_causes_a_panic() {
    let levels = Levels::new();
    levels.write("imp.ron", &[chest("Imp", 1, 1)]);
    levels.write("level.entities", &cave());
    let mut app = Game::new_app(&levels, EXTRAS);
    let scene = app.open("level.entities").unwrap();
    let mut game = Game { levels, name: "level.entities", pace: Pace::Blocking, module: EXTRAS, app, scene };
    play(&mut game);
    game.unload(CAVE);
    let good = save(&game.app).into_bytes();
    let start = good.windows(14).rposition(|window| window == b"level.entities").unwrap();
    let mut random = fastrand::Rng::with_seed(0);
    let mut refused = 0;
    for _ in 0..kiln_tests::cases(300) {
        let mut bytes = good.clone();
        bytes[random.usize(start..good.len())] ^= 1 << random.u8(..8);
        mend_checksum(&mut bytes);
        let mut app = Game::new_app(&game.levels, EXTRAS);
        if app.resume(&SavedWorld::from_bytes(bytes).unwrap()).is_err() {
            refused += 1;
            continue;
        }
        requests(&mut app).load_section(scene, CAVE, Pace::Blocking);
        serve(&mut app);
        app.put_away(scene).unwrap();
        Game::new_app(&game.levels, EXTRAS).resume(&save(&app)).unwrap();
    }
    assert!(refused > 0);
}
