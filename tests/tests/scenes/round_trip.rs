//! Whatever `ron` and `serde_json` write reads back equal, and so does what Kiln writes.

use std::collections::BTreeMap;

use fastrand::Rng;
use kiln_ecs::authoring::Scene;
use kiln_ecs::prelude::*;
use ron::extensions::Extensions;
use ron::ser::PrettyConfig;
use serde::Serialize;

use crate::rig::selection;

#[derive(Authoring, Serialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Word {
    None,
    Some(i8),
    #[serde(rename = "true")]
    #[authoring(name = "true")]
    True,
    #[serde(rename = "inf")]
    #[authoring(name = "inf")]
    Infinite,
    #[serde(rename = "2d-view.+")]
    #[authoring(name = "2d-view.+")]
    Odd(u8, char),
    #[serde(rename = "cafe\u{301}")]
    #[authoring(name = "cafe\u{301}")]
    Accented {
        r#type: bool,
    },
}

#[derive(Authoring, Serialize, Debug, PartialEq)]
struct Wrapped((i64, u64));

#[derive(Authoring, Serialize, Debug, PartialEq)]
struct Nothing;

#[derive(Authoring, Serialize, Debug, PartialEq)]
enum Blank {
    #[serde(rename = "null")]
    #[authoring(name = "null")]
    Null,
}

#[derive(Authoring, Serialize, Debug, PartialEq)]
struct Everything {
    #[serde(rename = "move-speed")]
    #[authoring(name = "move-speed")]
    move_speed: f32,
    precise: f64,
    letter: char,
    text: String,
    word: Word,
    maybe: Option<Word>,
    wrapped: Wrapped,
    nothing: Nothing,
    blank: Blank,
    one: [i16; 1],
    by_text: BTreeMap<String, u8>,
    by_letter: BTreeMap<char, bool>,
    by_number: BTreeMap<i32, Option<u8>>,
    by_word: BTreeMap<Word, u8>,
    by_pair: BTreeMap<(u8, bool), u8>,
    more: Vec<Everything>,
}

fn letter(rng: &mut Rng) -> char {
    let awkward =
        ['\r', '\n', '\t', '\0', '\'', '"', '\\', '#', '/', '*', '\u{7f}', '\u{feff}', '\u{2028}', 'é', '🐟'];
    if rng.bool() { rng.choice(awkward).unwrap() } else { rng.char(..) }
}

fn several<T, C: FromIterator<T>>(rng: &mut Rng, most: usize, mut one: impl FnMut(&mut Rng) -> T) -> C {
    (0..rng.usize(..=most)).map(|_| one(rng)).collect()
}

fn word(rng: &mut Rng) -> Word {
    let with_fields =
        [Word::Some(rng.i8(..)), Word::Odd(rng.u8(..), letter(rng)), Word::Accented { r#type: rng.bool() }];
    rng.choice([[Word::None, Word::True, Word::Infinite], with_fields].concat()).unwrap()
}

/// JSON has no keys with parts.
fn everything(rng: &mut Rng, depth: usize, is_ron: bool) -> Everything {
    let compound_keys = if is_ron { 2 } else { 0 };
    Everything {
        move_speed: Some(f32::from_bits(rng.u32(..))).filter(|number| number.is_finite()).unwrap_or(0.0),
        precise: Some(f64::from_bits(rng.u64(..))).filter(|number| number.is_finite()).unwrap_or(1.0),
        letter: letter(rng),
        text: several(rng, 6, letter),
        word: word(rng),
        maybe: rng.bool().then(|| word(rng)),
        wrapped: Wrapped((rng.i64(..), rng.u64(..))),
        nothing: Nothing,
        blank: Blank::Null,
        one: [rng.i16(..)],
        by_text: several(rng, 2, |rng| (several(rng, 3, letter), rng.u8(..))),
        by_letter: several(rng, 2, |rng| (letter(rng), rng.bool())),
        by_number: several(rng, 2, |rng| (rng.i32(..), rng.bool().then_some(1))),
        by_word: several(rng, compound_keys, |rng| (word(rng), rng.u8(..))),
        by_pair: several(rng, compound_keys, |rng| ((rng.u8(..), rng.bool()), 0)),
        more: several(rng, depth, |rng| everything(rng, depth - 1, is_ron)),
    }
}

#[derive(Serialize)]
struct File<'v> {
    objects: Option<Vec<Object<'v>>>,
}

#[derive(Serialize)]
struct Object<'v> {
    id: Option<&'v str>,
    position: Option<(f32, f32, f32)>,
    components: Option<BTreeMap<&'v str, &'v Everything>>,
    children: Option<Vec<Object<'v>>>,
}

#[track_caller]
fn assert_reads(scene: &mut Scene, text: &str, value: &Everything) {
    scene.set_text(text);
    scene.check().unwrap_or_else(|error| panic!("{error}\nin {text}"));
    assert_eq!(scene.component::<Everything>(scene.find("a").unwrap()), Some(value), "{text}");
}

#[test]
fn what_serde_or_kiln_writes_reads_back_equal() {
    let mut scene = Scene::from_text("level.ron", "()", &selection(module_path!()));
    for seed in 0..kiln_tests::cases(300) {
        let rng = &mut Rng::with_seed(seed);
        let is_ron = seed % 4 != 0;
        let value = everything(rng, 1, is_ron);
        let components = Some([("Everything", &value)].into());
        let file = File {
            objects: Some(vec![Object { id: Some("a"), position: None, components, children: None }]),
        };
        let extensions = [Extensions::IMPLICIT_SOME, Extensions::UNWRAP_NEWTYPES];
        let style = PrettyConfig::new()
            .struct_names(rng.bool())
            .number_suffixes(rng.bool())
            .enumerate_arrays(rng.bool())
            .extensions(extensions.into_iter().filter(|_| rng.bool()).collect());
        let text = match seed % 4 {
            0 => serde_json::to_string(&file).unwrap(),
            1 => ron::to_string(&file).unwrap(),
            _ => ron::ser::to_string_pretty(&file, style).unwrap(),
        };
        assert_reads(&mut scene, &text, &value);
        scene.set_component(scene.find("a").unwrap(), &value).unwrap();
        let rewritten = scene.to_ron();
        assert_reads(&mut scene, &rewritten, &value);
    }
}
