//! Baking systems whose writes are withdrawn for them. The rig holds every pass to a fresh bake.

use kiln_ecs::EntityGuid;
use kiln_ecs::baking::{Derived, DerivedFrom};
use kiln_ecs::prelude::*;

use crate::kit::{Amount, Seen, Target};
use crate::rig::{Rig, assert_says};

fn with(module: &str, objects: &str) -> Rig {
    Rig::with_module(&format!("{}::{module}", module_path!()), objects)
}

mod from_each {
    use super::*;

    #[derive(Resource, Clone, Default)]
    #[resource(default)]
    struct Visits(usize);

    #[system(baking)]
    fn tell_targets(mut aims: DerivedFrom<Target, Amount>, commands: &mut Commands) {
        let mut visits = 0;
        aims.for_each(|entity, target, derived| {
            visits += 1;
            derived.add(target.0, Seen(format!("{:?}", derived.get::<Amount>(entity))));
        });
        commands.insert_resource(Visits(visits));
    }

    fn visits(rig: &Rig) -> usize {
        rig.bake.conversion_world().resource::<Visits>().unwrap().0
    }

    #[test]
    fn a_write_follows_its_source_and_what_it_looked_up_and_nothing_else_is_visited() {
        let crowd = r#"(components: { "Aim": (at: "Crowded"), "Value": 0 }),"#.repeat(1000);
        let rest = r#"(name: "A", components: { "Aim": (at: "B") }), (name: "B", components: { "Value": 0 }), (name: "C")"#;
        let mut rig = with("from_each", &format!(r#"{crowd} (name: "Crowded"), {rest}"#));
        assert_eq!((visits(&rig), &*rig.get::<Seen>("B").0), (1001, "None"));
        rig.set("A", "Value", "1");
        assert_eq!((visits(&rig), &*rig.get::<Seen>("B").0), (1, "Some(Amount(1))"));
        rig.set("B", "Value", "2");
        assert_eq!((visits(&rig), rig.has::<Seen>("B")), (0, true));
        rig.set("A", "Aim", r#"(at: "C")"#);
        assert_eq!((visits(&rig), rig.has::<Seen>("B"), rig.has::<Seen>("C")), (1, false, true));
        rig.edit("A", |scene, object| scene.remove_object(object));
        assert_eq!((visits(&rig), rig.has_in_conversion::<Seen>("C")), (0, false));
    }

    #[test]
    fn a_write_covers_a_bakers_value_which_shows_again_as_it_is_by_then() {
        let aim = |name, value| {
            format!(r#"(name: "{name}", components: {{ "Aim": (at: "C"), "Value": {value} }})"#)
        };
        let target = r#"(name: "C", components: { "Probe": (ask: Name) })"#;
        let mut rig = with("from_each", &format!("{}, {}, {target}", aim("A", 1), aim("B", 2)));
        rig.set("C", "Probe", "(ask: ChildCount)");
        rig.set("A", "Aim", "");
        assert_eq!(rig.get::<Seen>("C").0, "Some(Amount(2))");
        rig.set("B", "Aim", "");
        assert_eq!(rig.get::<Seen>("C").0, "0");
    }
}

mod from_all {
    use super::*;

    #[system(baking)]
    fn hide_greatest(amounts: Query<(&Amount, &EntityGuid, Entity)>, mut derived: Derived) {
        if let Some((.., entity)) = amounts.iter().max_by_key(|&(amount, guid, _)| (amount.0, guid)) {
            derived.add(entity, BakingOnly);
        }
    }

    #[test]
    fn a_write_that_is_not_repeated_goes_and_linked_groups_follow() {
        let group = r#"(name: "G", components: { "LinkedGroup": () }, children: [(name: "A", components: { "Value": 2 })])"#;
        let mut rig = with("from_all", &format!(r#"{group}, (name: "B", components: {{ "Value": 1 }})"#));
        assert_eq!(
            (rig.is_output("A"), rig.is_output("B"), rig.get::<Buffer<Linked>>("G").len()),
            (false, true, 1)
        );
        rig.set("B", "Value", "3");
        assert_eq!(
            (rig.is_output("A"), rig.is_output("B"), rig.get::<Buffer<Linked>>("G").len()),
            (true, false, 2)
        );
    }
}

mod in_a_set {
    use kiln_ecs::ParamSet;

    use super::*;

    #[derive(Component, Clone)]
    struct Marked;

    /// It takes neither parameter while any amount is zero, and otherwise the first twice.
    #[system(baking)]
    fn tell_targets(amounts: Query<(&Amount, Entity)>, mut set: ParamSet<(DerivedFrom<Target>, Derived)>) {
        if amounts.iter().any(|(amount, _)| amount.0 == 0) {
            return;
        }
        set.get::<0>().for_each(|_, target, derived| derived.add(target.0, Seen(String::new())));
        set.get::<0>().for_each(|_, _, _| panic!("nothing has changed since the first time"));
        amounts.iter().for_each(|(_, entity)| set.get::<1>().add(entity, Marked));
    }

    #[test]
    fn a_run_that_does_not_get_the_parameters_loses_no_change() {
        let value = |name| format!(r#"(name: "{name}", components: {{ "Value": 1 }})"#);
        let aim = r#"(name: "A", components: { "Aim": (at: "B") })"#;
        let mut rig = with("in_a_set", &format!("{aim}, {}, {}", value("B"), value("C")));
        assert!(rig.has::<Seen>("B") && rig.has::<Marked>("B"));
        let idle = r#"(name: "C", components: { "Value": 0 })"#;
        rig.save(&format!("{}, {}, {idle}", aim.replace("\"B\"", "\"C\""), value("B")));
        assert!(!rig.has::<Seen>("B") && !rig.has::<Marked>("B"));
        rig.set("C", "Value", "1");
        assert!(rig.has::<Seen>("C") && rig.has::<Marked>("B"));
    }
}

mod misuse {
    use super::*;

    #[derive(Component, Clone)]
    #[temporary_baking_type]
    struct Fleeting;

    #[system(baking)]
    fn misbehave(mut amounts: DerivedFrom<Amount>) -> kiln_ecs::Result<()> {
        amounts.try_for_each(|entity, amount, derived| {
            match amount.0 {
                1 => derived.add(entity, Amount(0)),
                2 => derived.add(entity, Seen(derived.get::<Target>(entity).is_some().to_string())),
                3 => derived.add(entity, Fleeting),
                4 => return Err("four is too many".into()),
                _ => {}
            }
            Ok(())
        })
    }

    #[test]
    fn what_could_not_be_kept_right_fails_the_pass() {
        let valued = |value| format!(r#"(components: {{ "Value": {value} }})"#);
        let mut rig = with("misuse", &valued(0));
        let phrases = ["is derived from itself", "does not list", "is temporary", "four is too many"];
        for (value, phrase) in (1..).zip(phrases) {
            assert_says(&rig.try_save(&valued(value)).unwrap_err(), &[phrase, "misbehave"]);
        }
        rig.save(&valued(5));
    }
}

mod in_the_game {
    use super::*;

    #[system]
    fn misplaced(_: Derived) {}

    #[test]
    fn only_a_baking_system_can_derive() {
        let mut app = App::with_selection(crate::rig::selection(module_path!())).unwrap();
        assert_says(&app.update().unwrap_err(), &["only a baking system", "misplaced"]);
    }
}
