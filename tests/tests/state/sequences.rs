//! Random play, edits, renames, namesakes, broken saves, snapshots, restores, saves, resumes and requests, held to the model.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use kiln_ecs::diff::Precedence;
use kiln_ecs::prelude::*;
use kiln_ecs::scenes::{Pace, SceneEvent};
use kiln_ecs::{ResumeOptions, SceneFolder, Snapshot, StateHash};

use crate::kit::{Chest, Lamp, Says, Team, Watches};
use crate::model::{Level, Object, Part, Parts, SECTIONS, Stage, WATCHED, Winner};
use crate::support::*;

const LEVELS: usize = 2;
const OBJECTS: u32 = 6;
/// Few, so that both sides often choose the same one.
const VALUES: u32 = 3;
/// Stands for a reference to what is no longer in the scene.
const GONE: u32 = 99;

mod tag {
    #[derive(kiln_ecs::Component, Clone)]
    pub struct Instance(pub u32);
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Shipped,
    Source,
    Live,
}

type Stages = [Option<(SceneId, Stage)>; LEVELS];

struct Moment<T> {
    state: T,
    stages: Stages,
    put_away: [Option<Stage>; LEVELS],
    hash: StateHash,
}

struct Sequence {
    random: Rng,
    form: Form,
    levels: Levels,
    app: App,
    /// The last good content of each file.
    files: [Level; LEVELS],
    is_broken: [bool; LEVELS],
    /// What the app has read of each file, if it has.
    known: [Option<Level>; LEVELS],
    stages: Stages,
    put_away: [Option<Stage>; LEVELS],
    snapshots: Vec<Moment<Snapshot>>,
    saves: Vec<Moment<SavedWorld>>,
    instances: u32,
    /// By file and revision.
    baked: BTreeMap<(usize, u32), EntityScene>,
}

fn components(parts: &Parts) -> String {
    let texts = parts.iter().map(|(part, fields)| match part {
        Part::Sign => format!(r#""Sign": "{}""#, fields[0]),
        Part::Chest => format!(r#""Chest": (capacity: {}, coins: {})"#, fields[0], fields[1]),
        Part::Lamp => format!(r#""Lamp": {}"#, fields[0]),
        Part::Team => format!(r#""Team": (colour: {}, morale: {})"#, fields[0], fields[1]),
        Part::Watch => format!(r#""Watch": "{}""#, fields[0]),
    });
    texts.collect::<Vec<_>>().join(", ")
}

fn prefab_path(at: usize, level: &Level) -> String {
    format!("imp-{at}-{}.ron", level.prefab_place)
}

fn objects(at: usize, level: &Level) -> Vec<String> {
    let nest = format!(r#""Nest": "{}", "Lamp": {}"#, prefab_path(at, level), level.revision);
    let mut objects = Vec::new();
    for (&number, Object { section, parts, renames, namesakes }) in &level.objects {
        let id = if number < WATCHED { format!(r#"id: "{number}", "#) } else { String::new() };
        // The newest namesake comes first.
        for height in (0..=*namesakes).rev() {
            let parts = if height == 0 { components(parts) } else { r#""Lamp": 9"#.to_owned() };
            objects.push(format!(
                r#"({id}name: "{number}-{renames}", position: ({number}, {height}, 0),
                    components: {{ "Section": (index: {section}), "Stands": (), {parts} }})"#
            ));
        }
    }
    objects.push(object("Nest", &nest));
    objects
}

fn number_of(world: &World, entity: Entity) -> Option<u32> {
    let is_namesake = world.get::<LocalTransform>(entity)?.position.y > 0.0;
    world.get::<Name>(entity).filter(|_| !is_namesake)?.as_str().split('-').next()?.parse().ok()
}

fn parts_of(world: &World, entity: Entity) -> Parts {
    let watched = |&Watches(target): &Watches| {
        let is_in_scene = world.get::<SceneId>(target) == world.get(entity);
        vec![number_of(world, target).filter(|_| is_in_scene).unwrap_or(GONE)]
    };
    let parts = [
        (Part::Sign, world.get::<Says>(entity).map(|says| vec![says.0.parse().unwrap()])),
        (Part::Chest, world.get::<Chest>(entity).map(|chest| vec![chest.capacity, chest.coins])),
        (Part::Lamp, world.get::<Lamp>(entity).map(|lamp| vec![lamp.0])),
        (Part::Team, world.get::<Team>(entity).map(|team| vec![team.colour, team.morale])),
        (Part::Watch, world.get(entity).map(watched)),
    ];
    parts.into_iter().filter_map(|(part, fields)| Some((part, fields?))).collect()
}

fn set_part(world: &mut World, entity: Entity, part: Part, fields: Option<&[u32]>) {
    match (part, fields) {
        (Part::Sign, Some(&[text])) => world.add(entity, Says(Blob::new(text.to_string()))).unwrap(),
        (Part::Chest, Some(&[capacity, coins])) => world.add(entity, Chest { capacity, coins }).unwrap(),
        (Part::Lamp, Some(&[light])) => world.add(entity, Lamp(light)).unwrap(),
        (Part::Team, Some(&[colour, morale])) => world.add(entity, Team { colour, morale }).unwrap(),
        (Part::Chest, None) => world.remove::<Chest>(entity),
        (Part::Lamp, None) => world.remove::<Lamp>(entity),
        (Part::Team, None) => world.remove::<Team>(entity),
        _ => unreachable!("the game does not do that"),
    }
}

/// The entities of a scene that have a number.
fn numbered(world: &World, scene: SceneId, number: impl Fn(Entity) -> Option<u32>) -> BTreeMap<u32, Entity> {
    let mut found = BTreeMap::new();
    for entity in world.entities().filter(|&entity| world.get(entity) == Some(&scene)) {
        assert!(
            number(entity).is_none_or(|number| found.insert(number, entity).is_none()),
            "it is there twice"
        );
    }
    found
}

fn things(world: &World, scene: SceneId) -> BTreeMap<u32, Entity> {
    numbered(world, scene, |entity| number_of(world, entity))
}

fn instances(world: &World, scene: SceneId) -> BTreeMap<u32, Entity> {
    numbered(world, scene, |entity| world.get::<tag::Instance>(entity).map(|instance| instance.0))
}

fn described(world: &World, entities: BTreeMap<u32, Entity>) -> BTreeMap<u32, Parts> {
    entities.into_iter().map(|(number, entity)| (number, parts_of(world, entity))).collect()
}

/// Adds, alters or removes a part, and says which.
fn vary(random: &mut Rng, parts: &mut Parts) -> Part {
    let part =
        random.choice([Part::Sign, Part::Chest, Part::Chest, Part::Lamp, Part::Team, Part::Team]).unwrap();
    if part != Part::Sign && random.u32(..6) == 0 {
        parts.remove(&part);
    } else {
        parts.entry(part).or_insert(vec![0; part.fields()])[random.usize(..part.fields())] =
            random.u32(..VALUES);
    }
    part
}

fn edit(random: &mut Rng, level: &mut Level) {
    let number = random.u32(..OBJECTS);
    // Under its old name, a new object could not be told from the namesakes that went with the old one.
    level.names += 1;
    let fresh = Object {
        section: usize::from(number == 1),
        parts: [(Part::Sign, vec![0])].into(),
        renames: level.names,
        namesakes: 0,
    };
    let object = level.objects.entry(number).or_insert(fresh);
    match random.u32(..18) {
        15 => object.renames = level.names,
        16 | 17 if number >= WATCHED => object.namesakes += 1,
        0 => drop(level.objects.remove(&number)),
        1 | 2 if number >= WATCHED => object.section = random.usize(..SECTIONS),
        3 | 8 | 9 => drop(object.parts.insert(Part::Watch, vec![random.u32(..WATCHED)])),
        4 | 5 => drop(vary(random, &mut level.prefab)),
        6 => level.prefab_place += 1,
        7 => level.prefab_has_child ^= true,
        _ => drop(vary(random, &mut object.parts)),
    }
    let present: Vec<_> = level.objects.keys().copied().collect();
    for object in level.objects.values_mut() {
        object.parts.retain(|&part, fields| part != Part::Watch || present.contains(&fields[0]));
    }
}

impl Sequence {
    fn new(seed: u64) -> Self {
        // Following files takes a thread, and a pause after each save.
        let form = match seed % 16 {
            0 => Form::Live,
            odd if odd % 2 == 1 => Form::Shipped,
            _ => Form::Source,
        };
        let levels = Levels::new();
        let empty = Level { prefab: [(Part::Sign, vec![0])].into(), ..Level::default() };
        let mut sequence = Self {
            random: Rng::with_seed(seed),
            form,
            app: Self::app(&levels, form),
            levels,
            files: [empty.clone(), empty],
            is_broken: [false; LEVELS],
            known: Default::default(),
            stages: Default::default(),
            put_away: Default::default(),
            snapshots: Vec::new(),
            saves: Vec::new(),
            instances: 0,
            baked: BTreeMap::new(),
        };
        (0..LEVELS).for_each(|at| sequence.save_file(at, 20));
        sequence
    }

    fn app(levels: &Levels, form: Form) -> App {
        let mut app = App::with_selection(kit().with_module("state::sequences::tag")).unwrap();
        app.set_scene_folder(SceneFolder::new(levels.folder()).live(form == Form::Live));
        app
    }

    fn name(&self, at: usize) -> String {
        format!("level-{at}.{}", if self.form == Form::Shipped { "entities" } else { "ron" })
    }

    fn read(&self, at: usize) -> Option<Level> {
        (!self.is_broken[at]).then(|| self.files[at].clone())
    }

    fn is_followed(&self, at: usize) -> bool {
        self.form == Form::Live && self.known[at].is_some()
    }

    fn save_file(&mut self, at: usize, edits: u32) {
        let before = self.files[at].clone();
        let level = &mut self.files[at];
        (0..edits).for_each(|_| edit(&mut self.random, level));
        level.revision += 1;
        // A live scene might be patched between the two files, which would be two saves and not one.
        let is_prefab_edited =
            level.prefab != before.prefab || level.prefab_has_child != before.prefab_has_child;
        if is_prefab_edited && self.form == Form::Live {
            level.prefab_place += 1;
        }
        let level = level.clone();
        let child = if level.prefab_has_child { object("Tail", r#""Lamp": 1"#) } else { String::new() };
        let parts = components(&level.prefab);
        let prefab = format!(r#"(id: "imp", name: "Imp", components: {{ {parts} }}, children: [{child}])"#);
        self.levels.write(&prefab_path(at, &level), &[prefab]);
        self.levels.write(&self.name(at), &objects(at, &level));
        self.is_broken[at] = false;
        if self.is_followed(at) {
            let (scene, stage) = self.stages[at].as_mut().unwrap();
            until(&mut self.app, |app| {
                let nests = app.world().read::<(&SceneId, &Lamp), With<crate::kit::Breeds>>();
                nests.iter().any(|nest| nest == (&*scene, &Lamp(level.revision)))
            });
            stage.catch_up(&level, Winner::File);
            self.known[at] = Some(level);
            self.compare_with_fresh_load(at);
        }
    }

    fn break_file(&mut self, at: usize) {
        if !std::mem::replace(&mut self.is_broken[at], true) {
            self.levels.write_bytes(&self.name(at), "(objects: [(name: ");
            if self.is_followed(at) {
                until(&mut self.app, |app| app.reloads().iter().any(|reload| reload.outcome.is_err()));
            }
        }
    }

    fn play(&mut self, at: usize) {
        let Some((scene, stage)) = &mut self.stages[at] else { return };
        let world = self.app.world_mut();
        let action = self.random.u32(..12);
        if action < 2 {
            let template = scene.template(world, &prefab_path(at, &stage.baseline)).unwrap();
            let instance = world.instantiate(template).unwrap();
            self.instances += 1;
            world.add(instance, tag::Instance(self.instances)).unwrap();
            stage.instances.insert(self.instances, stage.baseline.prefab.clone());
            return;
        }
        let is_instance = self.random.u32(..4) == 0;
        let (entities, modelled) = match is_instance {
            true => (instances(world, *scene), &mut stage.instances),
            false => (things(world, *scene), &mut stage.things),
        };
        let Some((number, entity)) = self.random.choice(entities) else { return };
        stage.touched.extend((!is_instance).then_some(number));
        match action {
            2 => drop(world.despawn(entity)),
            3 => world.leave_scene(entity).unwrap(),
            _ => {
                let parts = modelled.get_mut(&number).unwrap();
                let part = vary(&mut self.random, parts);
                return set_part(world, entity, part, parts.get(&part).map(Vec::as_slice));
            }
        }
        modelled.remove(&number);
    }

    fn request(&mut self, at: usize) {
        let pace = self.random.choice([Pace::Blocking, Pace::Streamed]).unwrap();
        let is_interrupted = self.random.u32(..4) == 0;
        if is_interrupted {
            // After this, going back to the present changes nothing.
            self.take_snapshot();
            self.restore(self.snapshots.len() - 1);
        }
        let index = self.random.usize(1..SECTIONS);
        let section = SceneSection(index as i32);
        let name = self.name(at);
        let file = self.read(at);
        let requests = requests(&mut self.app);
        let mut unsure_load = false;
        let succeeds = match (&mut self.stages[at], self.random.u32(..9)) {
            (None, choice) => {
                let is_whole = choice > 2;
                let scene = if is_whole {
                    requests.open(&name, pace)
                } else {
                    requests.open_main_section(&name, pace)
                };
                self.stages[at] = file.as_ref().map(|level| match self.put_away[at].take() {
                    Some(mut stage) => {
                        stage.reopen(
                            level,
                            if self.form == Form::Live { Winner::File } else { Winner::Game },
                            is_whole,
                        );
                        (scene, stage)
                    }
                    None => (scene, Stage::open(level, [true, is_whole, is_whole])),
                });
                self.known[at] = file;
                !self.is_broken[at]
            }
            (Some((scene, _)), 0) => {
                requests.close(*scene, pace);
                self.stages[at] = None;
                self.known[at] = None;
                true
            }
            (Some((scene, _)), 1 | 2) => {
                requests.put_away(*scene, pace);
                self.put_away[at] = self.stages[at].take().map(|(_, stage)| stage);
                self.known[at] = None;
                true
            }
            (Some((scene, stage)), 3..6) => {
                requests.unload_section(*scene, section, pace);
                stage.unload(index);
                true
            }
            (Some((scene, stage)), _) => {
                requests.load_section(*scene, section, pace);
                stage.load(index).unwrap_or_else(|| {
                    unsure_load = true;
                    false
                })
            }
        };
        let mut answers = Vec::new();
        if is_interrupted {
            frame(&mut self.app);
            answers.extend_from_slice(self.app.world().events());
            self.app.restore(&self.app.snapshot().unwrap());
        }
        answers.extend(serve(&mut self.app));
        let [answer] = &answers[..] else { panic!("one request had the answers {answers:?}") };
        let has_succeeded = !matches!(answer, SceneEvent::Failed { .. });
        match &mut self.stages[at] {
            Some((_, stage)) if unsure_load && has_succeeded => stage.arrive(index),
            _ => assert_eq!(has_succeeded, succeeds, "{answer:?}"),
        }
    }

    fn moment<T>(&self, state: T) -> Moment<T> {
        Moment {
            state,
            stages: self.stages.clone(),
            put_away: self.put_away.clone(),
            hash: self.app.world().state_hash(),
        }
    }

    fn take_snapshot(&mut self) {
        self.snapshots.push(self.moment(self.app.snapshot().unwrap()));
    }

    fn restore(&mut self, which: usize) {
        let Moment { state, stages, put_away, hash } = &self.snapshots[which];
        self.app.restore(state);
        self.stages = stages.clone();
        self.put_away = put_away.clone();
        self.follow_going_back(*hash, Winner::File, self.form == Form::Live);
    }

    fn resume(&mut self, which: usize) {
        if self.random.bool() {
            self.app = Self::app(&self.levels, self.form);
            self.known = Default::default();
        }
        let (options, winner) = match self.random.u32(..4) {
            0 => (ResumeOptions::new().precedence(Precedence::Game), Winner::Game),
            1 => (ResumeOptions::new().precedence(Precedence::Scene), Winner::File),
            _ => (ResumeOptions::new(), if self.form == Form::Live { Winner::File } else { Winner::Game }),
        };
        let Moment { state, stages, put_away, hash } = &self.saves[which];
        self.app.resume_with(state, &options).unwrap();
        self.stages = stages.clone();
        self.put_away = put_away.clone();
        self.stages.iter_mut().flatten().for_each(|(_, stage)| stage.has_whole_baseline = false);
        self.follow_going_back(*hash, winner, true);
    }

    fn follow_going_back(&mut self, hash: StateHash, winner: Winner, reads_files: bool) {
        let mut is_unchanged = true;
        for at in 0..LEVELS {
            let known = self.known[at].take().or_else(|| self.read(at).filter(|_| reads_files));
            let Some((scene, stage)) = &mut self.stages[at] else { continue };
            let report = self.app.resume_report().scenes.iter().find(|report| report.scene == *scene);
            let report = report.and_then(|report| report.outcome.as_ref().ok());
            assert_eq!(report.is_some(), known.is_some(), "{}", self.app.resume_report());
            let Some((level, report)) = known.zip(report) else { continue };
            is_unchanged &= level == stage.baseline;
            let expected = stage.catch_up(&level, winner);
            let mut expected: Vec<_> =
                expected.iter().map(|(number, part)| format!("{number} {part:?}")).collect();
            let mut reported = Vec::new();
            for conflict in &report.patch.conflicts {
                let part = conflict.component.name().replace("Says", "Sign");
                let number = number_of(self.app.world(), conflict.entity);
                reported.extend(number.map(|number| format!("{number} {part}")));
            }
            expected.sort();
            reported.sort();
            assert_eq!(reported, expected, "{}", self.app.resume_report());
            self.known[at] = Some(level);
            self.compare_with_fresh_load(at);
        }
        assert!(!is_unchanged || self.app.world().state_hash() == hash, "with unchanged levels, it is exact");
        // The answers that were waiting to be read expire.
        frame(&mut self.app);
    }

    fn compare_with_fresh_load(&mut self, at: usize) {
        let (scene, stage) = self.stages[at].as_ref().unwrap();
        let mut fresh = World::new();
        let bake = || self.levels.bake(&objects(at, &stage.baseline));
        let copy =
            self.baked.entry((at, stage.baseline.revision)).or_insert_with(bake).load(&mut fresh).unwrap();
        let world = self.app.world();
        let own = things(world, *scene);
        for (number, entity) in things(&fresh, copy) {
            let mut expected = parts_of(&fresh, entity);
            let is_touched = |number| stage.touched.contains(number) || stage.unsure.contains(number);
            if stage.loaded[stage.baseline.objects[&number].section] && !is_touched(&number) {
                let lost = expected.get_mut(&Part::Watch).filter(|target| !own.contains_key(&target[0]));
                lost.into_iter().for_each(|target| target[0] = GONE);
                assert_eq!(parts_of(world, own[&number]), expected);
                let types = |world: &World, entity| {
                    world.components(entity).map(|value| value.ty()).collect::<Vec<_>>()
                };
                assert_eq!(types(world, own[&number]), types(&fresh, entity));
            }
        }
    }

    fn compare_with_model(&self) {
        let world = self.app.world();
        let mut open: Vec<_> = self.stages.iter().flatten().map(|(scene, _)| *scene).collect();
        open.sort();
        assert_eq!(world.scenes().collect::<Vec<_>>(), open);
        assert!(world.entities().filter_map(|entity| world.get(entity)).all(|scene| open.contains(scene)));
        for (scene, stage) in self.stages.iter().flatten() {
            let mut expected = stage.things.clone();
            let watches = expected.values_mut().filter_map(|parts| parts.get_mut(&Part::Watch));
            watches
                .filter(|target| !stage.things.contains_key(&target[0]))
                .for_each(|target| target[0] = GONE);
            let mut found = described(world, things(world, *scene));
            for things in [&mut found, &mut expected] {
                let unsure = things.iter_mut().filter(|(number, _)| stage.unsure.contains(number));
                unsure.for_each(|(_, parts)| drop(parts.remove(&Part::Watch)));
            }
            assert_eq!(found, expected);
            // The game never touches a namesake, so each is as it was baked.
            let objects = stage.baseline.objects.values().filter(|object| stage.loaded[object.section]);
            let namesakes = world.read::<(Entity, &LocalTransform, &SceneId), ()>().into_iter();
            let namesakes: Vec<_> =
                namesakes.filter(|own| own.1.position.y > 0.0 && own.2 == scene).collect();
            assert_eq!(namesakes.len() as u32, objects.map(|object| object.namesakes).sum::<u32>());
            assert!(namesakes.iter().all(|own| parts_of(world, own.0) == [(Part::Lamp, vec![9])].into()));
            assert_eq!(described(world, instances(world, *scene)), stage.instances);
            let tails = all_named(world, "Tail").into_iter().filter(|&tail| world.get(tail) == Some(scene));
            assert_eq!(
                tails.count(),
                usize::from(stage.baseline.prefab_has_child) * (stage.instances.len() + 1)
            );
            let loaded = std::array::from_fn(|at| scene.is_section_loaded(world, SceneSection(at as i32)));
            assert_eq!(loaded, stage.loaded);
        }
    }

    fn step(&mut self) {
        let at = self.random.usize(..LEVELS);
        match self.random.u32(..32) {
            _ if self.stages.iter().all(Option::is_none) && self.random.bool() => self.request(at),
            0..5 => self.save_file(at, 4),
            5 => self.break_file(at),
            6..11 | 22..26 => self.request(at),
            11..13 => self.take_snapshot(),
            13..16 => self.saves.push(self.moment(save(&self.app))),
            16..18 if !self.snapshots.is_empty() => {
                let which = self.random.usize(..self.snapshots.len());
                self.restore(which);
            }
            18..22 if !self.saves.is_empty() => {
                let which = self.random.usize(..self.saves.len());
                self.resume(which);
            }
            _ => (0..3).for_each(|_| self.play(at)),
        }
        self.compare_with_model();
    }
}

#[test]
fn any_sequence_agrees_with_the_model() {
    let next_seed = AtomicU64::new(0);
    let seeds = kiln_tests::cases(48);
    let run = || {
        while let seed = next_seed.fetch_add(1, Relaxed)
            && seed < seeds
        {
            let outcome = std::panic::catch_unwind(|| {
                let mut sequence = Sequence::new(seed);
                (0..40).for_each(|_| sequence.step());
            });
            if outcome.is_err() {
                next_seed.store(seeds, Relaxed);
                panic!("the sequence with seed {seed} went wrong");
            }
        }
    };
    // A sequence spends much of its time waiting for other threads.
    std::thread::scope(|scope| (0..12).for_each(|_| drop(scope.spawn(run))));
}
