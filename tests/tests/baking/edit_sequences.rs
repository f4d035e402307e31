//! Random edits, with broken saves among them. After each, the incremental output must equal a fresh bake of the
//! same text, and the patched world a fresh load.
//!
//! `KILN_CASES=100000` runs more of them, and `KILN_FIRST_SEED` starts elsewhere.

use std::collections::BTreeMap;

use fastrand::Rng;
use kiln_ecs::authoring::{Scene, SceneObject};
use kiln_ecs::baking::{BakeOptions, Derived, DerivedFrom};
use kiln_ecs::diff::Differ;
use kiln_ecs::math::Vec3;
use kiln_ecs::prelude::*;
use kiln_ecs::{EntityGuid, Result, Selection};

use crate::kit::{Amount, Seen, Target};
use crate::rig::{Rig, file, selection};

const STEPS: usize = 8;
const SCENE: &str = "level.ron";
const PREFABS: [&str; 3] = ["p.ron", "q.ron", "r.ron"];
// Few, so that namesakes and ambiguous paths are common.
const NAMES: [&str; 4] = ["A", "B", "C", "A/B"];
const IDS: [&str; 5] = ["x", "y", "z", "w", "A"];
const FLAGS: [&str; 8] = [
    "",
    "Renderable",
    "Dynamic",
    "Dynamic",
    "WorldSpace",
    "WorldSpace, Dynamic",
    "Dynamic, NonUniform",
    "Manual",
];
const KEYS: [&str; 5] = ["[]", "[1]", "[2]", "[1, 2]", "[2, 0]"];
const ASKS: [&str; 17] = [
    "Note",
    "NoteDisabled",
    "NearestAbove",
    "AllAbove",
    "FirstBelow",
    "AllBelow",
    "Parent",
    "Children",
    "ChildCount",
    "Descendants",
    "Name",
    "Active",
    "Static",
    "Pose",
    "WorldPosition",
    "File(\"motto.txt\")",
    "Asset(\"armour.ron\")",
];

#[derive(Component, Clone)]
struct AimedAtBy(Option<i32>, Option<Vec3>);

#[derive(Component, Clone)]
struct Greatest;

/// Several may aim at one, and what they look up comes and goes.
#[system(baking)]
fn mark_targets(mut aims: DerivedFrom<Target, (Amount, LocalToWorld)>) {
    aims.for_each(|entity, target, derived| {
        let amount = derived.get::<Amount>(entity).map(|amount| amount.0);
        derived.add(
            target.0,
            AimedAtBy(amount, derived.get::<LocalToWorld>(entity).map(LocalToWorld::position)),
        );
    });
}

/// Covers what bakers add and what is generated, and hides members of linked groups.
#[system(baking, update_after = mark_targets)]
fn cover(mut marked: DerivedFrom<AimedAtBy>) {
    marked.for_each(|entity, mark, derived| {
        derived.add(entity, Seen(format!("{:?}", mark.0)));
        derived.add(entity, Name::new("Aimed at"));
        if mark.0 == Some(1) {
            derived.add(entity, BakingOnly);
        }
    });
}

#[system(baking)]
fn mark_greatest(amounts: Query<(&Amount, &EntityGuid, Entity), IncludePrefabs>, mut derived: Derived) {
    if let Some((.., entity)) = amounts.iter().max_by_key(|&(amount, guid, _)| (amount.0, guid)) {
        derived.add(entity, Greatest);
    }
}

type Files = BTreeMap<&'static str, String>;

/// Makes random edits to one file.
struct Editor<'e> {
    rng: &'e mut Rng,
    scene: &'e mut Scene,
    /// The prefabs that it can place without a cycle.
    placeable: &'static [&'static str],
    /// The ids and paths in each prefab, which overrides can aim at.
    targets: &'e BTreeMap<&'static str, Vec<String>>,
    is_prefab: bool,
}

impl Editor<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn objects(&self) -> Vec<SceneObject> {
        let mut objects: Vec<_> = self.scene.children(None).collect();
        let mut next = 0;
        while let Some(&object) = objects.get(next) {
            objects.extend(self.scene.children(Some(object)));
            objects.extend(self.scene.overrides(object).map(|(_, entry)| entry));
            next += 1;
        }
        objects
    }

    fn object(&mut self) -> Option<SceneObject> {
        self.rng.choice(self.objects())
    }

    fn parent(&mut self) -> Option<SceneObject> {
        self.object().filter(|_| self.is_prefab || self.rng.u8(..4) > 0)
    }

    /// Mostly the id or path of an object that exists.
    fn reference(&mut self) -> String {
        let Some(target) = self.object() else { return "None".to_owned() };
        let lineage = std::iter::successors(Some(target), |&object| self.scene.parent(object));
        let names: Option<Vec<_>> = lineage.map(|object| self.scene.name(object)).collect();
        let path = names.map(|names| names.into_iter().rev().collect::<Vec<_>>().join("/"));
        self.scene
            .id(target)
            .map(str::to_owned)
            .or(path)
            .map_or("None".to_owned(), |text| format!("{text:?}"))
    }

    fn component(&mut self) -> (&'static str, String) {
        let number = self.rng.i32(0..3);
        match self.rng.u8(..21) {
            0..3 => ("Note", number.to_string()),
            3 => ("Value", (number - i32::from(self.rng.u8(..4) == 0)).to_string()),
            4 => (
                "Stats",
                format!(
                    "({})",
                    self.pick(&["", "speed: 2", "armour: (front: 1)", "armour: (back: 1), tags: [\"t\"]"])
                ),
            ),
            5..8 => ("Use", format!("[{}]", self.pick(&FLAGS))),
            8 => ("Aim", format!("(at: {}, flags: [{}])", self.reference(), self.pick(&FLAGS))),
            9 => ("Extras", format!("(count: {number}, flags: [{}])", self.pick(&FLAGS))),
            10 => ("Spawner", format!("{:?}", self.pick(&PREFABS))),
            11 => ("Probe", format!("(ask: {}, of: {})", self.pick(&ASKS), self.reference())),
            12 => ("Probe", format!("(ask: {}, of_prefab: {:?})", self.pick(&ASKS), self.pick(&PREFABS))),
            13 | 14 => ("Probe", format!("(ask: {})", self.pick(&ASKS))),
            15 => (self.pick(&["BakingOnly", "LinkedGroup", "LinkedGroup"]), "()".to_owned()),
            16 => ("Tiles", self.pick(&KEYS).to_owned()),
            17 | 18 if !self.placeable.is_empty() => {
                let prefab = self.pick(self.placeable);
                ("Row", format!("(of: {prefab:?}, at: {}, height: {number})", self.pick(&KEYS)))
            }
            19 => ("Value", number.to_string()),
            _ => ("Section", format!("(index: {})", number - 1)),
        }
    }

    fn add(&mut self) -> Result<()> {
        let (parent, name, id) = (self.parent(), self.pick(&NAMES), self.pick(&IDS));
        let object = self.scene.add_object(parent, Some(name).filter(|_| self.rng.u8(..6) > 0))?;
        for _ in 0..self.rng.u8(..4) {
            let (name, text) = self.component();
            self.scene.set_component_text(object, name, Some(&text))?;
        }
        self.scene.set_id(object, Some(id).filter(|_| self.rng.bool()))
    }

    /// Overrides something in an instance, which is made first if there is none.
    fn add_override(&mut self) -> Result<()> {
        let mut instances = self.objects();
        instances.retain(|&object| self.scene.prefab(object).is_some());
        let instance = match self.rng.choice(instances) {
            Some(instance) => instance,
            None => {
                let Some(&prefab) = self.rng.choice(self.placeable) else { return Ok(()) };
                let Some(object) = self.object() else { return Ok(()) };
                self.scene.set_prefab(object, Some(prefab))?;
                object
            }
        };
        let prefab = self.scene.prefab(instance).unwrap();
        let Some(target) = self.rng.choice(&self.targets[prefab.as_str()]) else { return Ok(()) };
        let entry = self.scene.add_override(instance, target)?;
        let (component, text) = self.component();
        let name = self.pick(&NAMES);
        match self.rng.u8(..6) {
            0 => self.scene.set_removed(entry, !self.scene.is_removed(entry)),
            1 => self.scene.set_name(entry, Some(name)),
            2 => {
                let child = self.scene.add_object(Some(entry), Some(name))?;
                self.scene.set_component_text(child, component, Some(&text))
            }
            _ => self.scene.set_component_text(entry, component, Some(&text)),
        }
    }

    fn edit(&mut self) -> Result<()> {
        if self.rng.u8(..5) == 0 {
            return self.add_override();
        }
        let Some(object) = self.object() else { return self.add() };
        let is_prefab_root = self.is_prefab && self.scene.parent(object).is_none();
        let (vector, flip) =
            (Vec3::new(self.pick(&[1.0, 2.0, -1.0]), self.pick(&[1.0, 2.0]), 1.0), self.rng.bool());
        let ((component, text), name, id, parent) =
            (self.component(), self.pick(&NAMES), self.pick(&IDS), self.parent());
        let scene = &mut *self.scene;
        match self.rng.u8(..20) {
            0 if !is_prefab_root => scene.remove_object(object),
            1..4 if !is_prefab_root => scene.move_object(object, parent, self.rng.usize(..3)),
            4 => scene.move_object(object, scene.parent(object), self.rng.usize(..3)),
            5 => scene.set_name(object, Some(name)),
            6 => scene.set_id(object, Some(id).filter(|_| flip)),
            7 => scene.set_position(object, vector),
            8 if flip => scene.set_rotation(object, vector * 30.0),
            8 => scene.set_scale(object, vector),
            9 => scene.set_active(object, flip),
            10 => scene.set_static(object, flip),
            11 => {
                let choices = if self.rng.u8(..10) == 0 { &PREFABS } else { self.placeable };
                scene.set_prefab(object, self.rng.choice(choices).copied().filter(|_| self.rng.u8(..4) > 0))
            }
            12 if flip => scene.set_without(object, &[component]),
            12 => scene.set_disabled(object, &[component]),
            13 | 14 => {
                let own = self.rng.choice(scene.components(object).map(|(name, _)| name).collect::<Vec<_>>());
                scene.set_component_text(object, own.unwrap_or(component), None)
            }
            15..18 => scene.set_component_text(object, component, Some(&text)),
            _ => self.add(),
        }
    }
}

/// The ids and paths below `parent`, in the prefabs that are placed there too.
fn targets_below(scene: &Scene, parent: SceneObject, inner: &BTreeMap<&str, Vec<String>>) -> Vec<String> {
    let inherited = scene.prefab(parent).and_then(|prefab| inner.get(prefab.as_str()));
    let mut targets = inherited.cloned().unwrap_or_default();
    for child in scene.children(Some(parent)) {
        targets.extend(scene.id(child).map(str::to_owned));
        if let Some(name) = scene.name(child) {
            targets.push(name.to_owned());
            for below in targets_below(scene, child, inner) {
                targets.push(if IDS.contains(&below.as_str()) { below } else { format!("{name}/{below}") });
            }
        }
    }
    targets
}

struct Sequence {
    rng: Rng,
    selection: Selection,
    rig: Rig,
    /// What a fresh bake would read now, and what it read when it last succeeded.
    files: Files,
    good_files: Files,
}

impl Sequence {
    fn new(seed: u64) -> Self {
        let mut files =
            Files::from([(SCENE, file("")), ("motto.txt", "0".into()), ("armour.ron", "()".into())]);
        files.extend(PREFABS.map(|prefab| (prefab, file(r#"(name: "A")"#))));
        let selection = selection(module_path!());
        Self {
            rng: Rng::with_seed(seed),
            rig: Self::rig_of(&files, &selection),
            good_files: files.clone(),
            files,
            selection,
        }
    }

    fn rig_of(files: &Files, selection: &Selection) -> Rig {
        let mut scene = Scene::from_text(SCENE, &files[SCENE], selection);
        files.iter().filter(|(path, _)| **path != SCENE).for_each(|(path, text)| scene.set_file(path, text));
        Rig::of_scene(scene, BakeOptions::new())
    }

    fn targets(&self) -> BTreeMap<&'static str, Vec<String>> {
        let mut targets = BTreeMap::new();
        for prefab in PREFABS.into_iter().rev() {
            let scene = Scene::from_text(prefab, &self.files[prefab], &self.selection);
            let root = scene.children(None).next();
            targets.insert(prefab, root.map_or(Vec::new(), |root| targets_below(&scene, root, &targets)));
        }
        targets
    }

    fn save(&mut self, path: &'static str, text: String) {
        if path == SCENE {
            self.rig.scene().set_text(&text)
        } else {
            self.rig.scene().set_file(path, &text)
        }
        self.files.insert(path, text);
    }

    /// Edits that the scene refuses, such as a repeated id, are part of the test: they must change nothing.
    fn edit_and_save(&mut self, path: &'static str, edits: usize, edit: fn(&mut Editor<'_>) -> Result<()>) {
        let mut scene = Scene::from_text(path, &self.files[path], &self.selection);
        let rank = PREFABS.iter().position(|&prefab| prefab == path);
        let placeable = &PREFABS[rank.map_or(0, |rank| rank + 1)..];
        let targets = &self.targets();
        let mut editor =
            Editor { rng: &mut self.rng, scene: &mut scene, placeable, targets, is_prefab: rank.is_some() };
        (0..edits).for_each(|_| drop(edit(&mut editor)));
        self.save(path, scene.to_ron());
    }

    /// Grows every file, keeping each growth that leaves the scene free of errors.
    fn populate(&mut self) {
        let rounds = if self.rng.u8(..4) == 0 { 3 } else { 1 };
        for path in [SCENE, "r.ron", "q.ron", "p.ron", SCENE, SCENE].repeat(rounds) {
            self.edit_and_save(path, 3, |editor| editor.add().and(editor.edit()));
            if self.rig.scene().check().is_ok() { self.good_files = self.files.clone() } else { self.undo() }
        }
    }

    fn undo(&mut self) {
        for (path, text) in self.good_files.clone() {
            self.save(path, text);
        }
    }

    fn change(&mut self) {
        let (edits, prefab, number) = (self.rng.usize(1..4), PREFABS[self.rng.usize(..3)], self.rng.u8(..3));
        match self.rng.u8(..20) {
            0..7 => self.edit_and_save(SCENE, edits, |editor| editor.edit()),
            7..13 => {
                let targets = &self.targets();
                let mut editor = Editor {
                    targets,
                    rng: &mut self.rng,
                    scene: self.rig.bake.scene_mut(),
                    placeable: &PREFABS,
                    is_prefab: false,
                };
                (0..edits).for_each(|_| drop(editor.edit()));
                self.files.insert(SCENE, self.rig.scene().to_ron());
            }
            13..17 => self.edit_and_save(prefab, edits, |editor| editor.edit()),
            17 => self.save("motto.txt", number.to_string()),
            18 => self.save("armour.ron", format!("(front: {})", i32::from(number) - 1)),
            _ => {
                let path = if self.rng.bool() { SCENE } else { prefab };
                let whole = self.files[path].clone();
                let cut = self.rng.usize(..whole.len() - 2);
                self.save(path, whole[..cut].to_owned());
                self.check();
                self.save(path, whole);
            }
        }
    }

    /// Says whether the pass succeeded.
    fn check(&mut self) -> bool {
        let (before, mut fresh) = (self.rig.world.state_hash(), Self::rig_of(&self.files, &self.selection));
        match (self.rig.pass(), fresh.pass()) {
            (Ok(_), Ok(_)) => {}
            (Err(_), Err(_)) => {
                assert_eq!(self.rig.world.state_hash(), before, "a failed pass touched the world");
                return false;
            }
            (incremental, fresh) => panic!("incremental: {incremental:?}\nfresh: {fresh:?}"),
        }
        let [incremental_file, fresh_file] = [&self.rig, &fresh].map(|rig| rig.bake.entity_scene().unwrap());
        let mut loaded = World::new();
        fresh_file.load(&mut loaded).unwrap();
        // A file cannot keep every reference between sections, and a live scene can.
        let expected = if fresh_file.sections().len() == 1 { &loaded } else { &fresh.world };
        let mut differ = Differ::new();
        differ.diff(expected).unwrap();
        let difference = differ.diff(&self.rig.world).unwrap();
        assert!(difference.is_empty(), "the patched world differs from a fresh load:\n{difference}");
        assert!(incremental_file.as_bytes() == fresh_file.as_bytes(), "the files differ");
        self.good_files = self.files.clone();
        true
    }
}

/// Shows the seed and the files when a sequence fails.
struct Evidence(u64, Sequence);

impl Drop for Evidence {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("KILN_FIRST_SEED={}", self.0);
            for (path, text) in &self.1.files {
                eprintln!("--- {path}, when last good\n{}\n--- {path}\n{text}", self.1.good_files[path]);
            }
        }
    }
}

#[test]
fn incremental_equals_fresh_and_patched_equals_loaded() {
    let first = std::env::var("KILN_FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let count = kiln_tests::cases(150);
    let (mut good, mut failed, mut entities) = (0, 0, 0);
    let mut with_overrides = 0;
    for seed in first..first + count {
        let Evidence(_, sequence) = &mut Evidence(seed, Sequence::new(seed));
        sequence.populate();
        for _ in 0..STEPS {
            if sequence.check() {
                good += 1;
            } else {
                failed += 1;
                if sequence.rng.u8(..4) > 0 {
                    sequence.undo();
                }
            }
            sequence.change();
        }
        sequence.check();
        with_overrides += u64::from(sequence.good_files.values().any(|text| text.contains("overrides")));
        entities += sequence.rig.world.len() as u64;
    }
    println!(
        "{count} sequences: {good} good passes, {failed} failed, {} entities at the end on average, \
         {with_overrides} with overrides",
        entities / count
    );
    assert!(
        count < 100 || good > failed && failed > 0 && entities > 4 * count && with_overrides > count / 4,
        "the edits have stopped being a fair test"
    );
}
