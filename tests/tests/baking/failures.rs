//! A pass that fails changes nothing, and the next good one catches up.

use kiln_ecs::prelude::*;

use crate::kit::Amount;
use crate::rig::{NO_BAKERS, Rig, assert_says};

#[derive(Authoring)]
enum Misdeed {
    Panic,
    AddAmount,
    AddTwice,
    SetAmount,
    WriteTo(ObjectRef),
}

#[baker]
fn misdeed(misdeed: &Misdeed, baker: &mut Baker) {
    let own = baker.entity(TransformUsage::NONE);
    match misdeed {
        Misdeed::Panic => panic!("on purpose"),
        Misdeed::AddAmount => baker.add(own, Amount(0)),
        Misdeed::AddTwice => (0..2).for_each(|amount| baker.add(own, Amount(amount))),
        Misdeed::SetAmount => baker.set(own, Amount(0)),
        Misdeed::WriteTo(other) => baker.add(baker.entity_of(other, TransformUsage::NONE), Amount(0)),
    }
}

fn error_of(components: &str) -> kiln_ecs::Error {
    Rig::unbaked(module_path!(), &format!(r#"(name: "A", components: {{ {components} }}), (name: "B")"#))
        .pass()
        .unwrap_err()
}

#[test]
fn a_baker_writes_only_to_its_own_entities() {
    assert_says(&error_of(r#""Misdeed": WriteTo("B")"#), &["`Amount`", "not its own", "object: A"]);
}

#[test]
fn a_baker_changes_only_what_it_added() {
    assert_says(&error_of(r#""Misdeed": SetAmount, "Value": 1"#), &["`Amount`", "has not added"]);
}

#[test]
fn a_type_added_twice_is_an_error_that_names_the_bakers() {
    assert_says(&error_of(r#""Misdeed": AddTwice"#), &["`Amount` is added twice"]);
    assert_says(
        &error_of(r#""Misdeed": AddAmount, "Value": 1"#),
        &["`Amount` is added by both `misdeed` and `value`"],
    );
}

#[test]
fn a_clash_with_an_earlier_pass_is_found_and_ends_when_either_baker_goes() {
    let mut rig = Rig::with_module(module_path!(), r#"(name: "A", components: { "Value": 1 })"#);
    let error = rig.try_save(r#"(name: "A", components: { "Value": 1, "Misdeed": AddAmount })"#).unwrap_err();
    assert_says(&error, &["both `misdeed` and `value`"]);
    assert_eq!(rig.get::<Amount>("A").0, 1);
    assert_eq!(rig.set("A", "Value", ""), ["misdeed@A"]);
    assert_eq!(rig.get::<Amount>("A").0, 0);
}

#[test]
fn all_errors_and_panics_are_reported_together_with_their_places() {
    let objects =
        "\n(name: \"A\", components: { \"Value\": -1 }),\n(name: \"B\", components: { \"Misdeed\": Panic })";
    let error = Rig::unbaked(module_path!(), objects).pass().unwrap_err();
    assert_says(
        &error,
        &["-1 is negative", "level.ron:2:36", "`misdeed` panicked: on purpose", "level.ron:3:38"],
    );
    assert_eq!(error.diagnostics().len(), 2);
}

#[test]
fn the_good_half_of_a_failed_pass_arrives_with_the_next_good_one() {
    let objects = |a, b| {
        format!(r#"(name: "A", components: {{ "Value": {a} }}), (name: "B", components: {{ "Value": {b} }})"#)
    };
    let mut rig = Rig::new(&objects(1, 1));
    assert!(rig.try_save(&objects(2, -1)).is_err() && rig.pass().is_err());
    assert!(rig.get::<Amount>("A").0 == 1 && rig.bake.output().is_err());
    assert_eq!(rig.save(&objects(2, 3)), ["value@B"]);
    assert_eq!((rig.get::<Amount>("A").0, rig.get::<Amount>("B").0), (2, 3));
}

#[test]
fn what_is_built_without_a_diff_comes_with_the_next_pass() {
    let mut rig = Rig::unbaked("", r#"(name: "A", components: { "Value": 1 })"#);
    assert!(rig.bake.output().is_err());
    rig.bake.build().unwrap();
    assert_eq!(rig.bake.output().unwrap().len(), 1);
    let pass = rig.pass().unwrap();
    assert_eq!((pass.bakers_run.len(), pass.changes.created().count()), (0, 1));
}

#[test]
fn a_broken_save_that_is_undone_costs_no_baker() {
    let good = r#"(name: "A", prefab: "p.ron", components: { "Value": 1 })"#;
    let mut rig =
        Rig::with_prefabs(&[("p.ron", r#"(children: [(name: "Part", components: { "Value": 2 })])"#)], good);
    for broken in [&good[..20], &good.replace('1', "\"one\""), &good.replace("p.ron", "q.ron")] {
        assert!(rig.try_save(broken).is_err());
        assert_eq!(rig.save(good), NO_BAKERS);
    }
    assert_eq!(rig.get::<Amount>("Part").0, 2);
}

mod any_error {
    use kiln_ecs::prelude::*;

    use crate::kit::Target;
    use crate::rig::{Rig, assert_says};

    #[derive(Authoring)]
    struct Written {
        number: String,
        json: String,
        friend: Option<ObjectRef>,
    }

    #[baker]
    fn written(written: &Written, baker: &mut Baker) -> BakeResult {
        let number: u8 = written.number.parse()?;
        serde_json::from_str::<serde_json::Value>(&written.json)?;
        number.checked_sub(1).ok_or("it must not be zero")?;
        let friend = baker.entity_of(&written.friend, TransformUsage::NONE);
        assert!(baker.entity_of(None, TransformUsage::NONE).is_null());
        baker.add(baker.entity(TransformUsage::NONE), Target(friend));
        Ok(())
    }

    #[test]
    fn a_question_mark_takes_any_error_and_a_reference_may_be_optional() {
        let object = |number, json| {
            format!(
                r#"(name: "A", components: {{ "Written": (number: "{number}", json: "{json}", friend: "A") }})"#
            )
        };
        let mut rig = Rig::with_module(module_path!(), &object("1", "[]"));
        assert_eq!(rig.get::<Target>("A").0, rig.entity("A"));
        for (number, json, phrase) in [("x", "[]", "invalid digit"), ("1", "[", "EOF"), ("0", "[]", "zero")] {
            assert_says(&rig.try_save(&object(number, json)).unwrap_err(), &[phrase]);
        }
    }
}
