//! Baking systems: when they run, what they see, and verify mode holding them to account.

use kiln_ecs::prelude::*;

use crate::kit::{Amount, Target};
use crate::rig::{NO_BAKERS, Rig, assert_says, bakers_run};

fn with(module: &str, objects: &str) -> Rig {
    Rig::with_module(&format!("{}::{module}", module_path!()), objects)
}

const ONE: &str = r#"(name: "A", components: { "Value": 1 })"#;

mod order {
    use super::*;

    #[derive(Authoring)]
    struct Fresh;

    #[derive(Component, Clone)]
    #[temporary_baking_type]
    struct JustBaked;

    #[baker]
    fn fresh(_: &Fresh, baker: &mut Baker) {
        baker.add(baker.entity(TransformUsage::DYNAMIC), JustBaked);
    }

    #[derive(Resource, Clone, Default)]
    struct Log(Vec<String>);

    fn note(world: &mut World, group: &str) {
        let (baked, placed) =
            (world.read::<&JustBaked, ()>().count(), world.read::<&LocalToWorld, ()>().count());
        let line = format!("{group} {baked} {placed} {}", world.read::<&Buffer<Linked>, ()>().count());
        world.resource_or_default::<Log>().0.push(line);
    }

    #[system(baking, update_in_group = PostBakingGroup)]
    fn a_post(world: &mut World) {
        note(world, "post");
    }

    #[system(baking)]
    fn b_default(world: &mut World) {
        note(world, "default");
    }

    #[system(baking, update_in_group = TransformBakingGroup)]
    fn c_transform(world: &mut World) {
        note(world, "transform");
    }

    #[system(baking, update_in_group = PreBakingGroup)]
    fn d_pre(world: &mut World) {
        note(world, "pre");
    }

    #[test]
    fn a_pass_runs_every_group_in_order_even_when_no_baker_ran() {
        let mut rig = with("order", r#"(components: { "Fresh": (), "LinkedGroup": () })"#);
        assert_eq!(bakers_run(&rig.pass().unwrap()), NO_BAKERS);
        let log = &rig.bake.conversion_world().resource::<Log>().unwrap().0;
        assert_eq!(log[..4], ["pre 0 0 0", "transform 1 1 0", "default 1 1 0", "post 1 1 1"]);
        assert_eq!(log[4..], ["pre 0 1 1", "transform 0 1 1", "default 0 1 1", "post 0 1 1"]);
    }
}

mod tagging {
    use super::*;

    #[derive(Authoring, Component, Clone)]
    pub struct RotationSpeed(f32);

    #[derive(Component, Clone)]
    struct Rotates;

    #[baker]
    fn rotation_speed(speed: &RotationSpeed, baker: &mut Baker) {
        baker.add(baker.entity(TransformUsage::NONE), speed.clone());
    }

    #[system(baking)]
    fn tag_rotating(commands: &mut Commands) {
        commands.bulk::<(With<RotationSpeed>, Without<Rotates>)>().add(Rotates);
    }

    #[system(baking)]
    fn untag_still(commands: &mut Commands) {
        commands.bulk::<(With<Rotates>, Without<RotationSpeed>)>().remove::<Rotates>();
    }

    const SPINNING: &str = r#"(name: "A", components: { "Value": 1, "RotationSpeed": 2 })"#;

    fn forgetful(verifies: bool) -> Rig {
        let selection = crate::rig::selection(module_path!()).without_item(untag_still);
        let scene =
            kiln_ecs::authoring::Scene::from_text("level.ron", crate::rig::file(SPINNING), &selection);
        let mut rig = Rig::of_scene(scene, kiln_ecs::baking::BakeOptions::new().verify(verifies));
        rig.pass().unwrap();
        rig
    }

    #[test]
    fn what_a_system_adds_is_output_and_never_withdrawn_for_it() {
        let mut rig = forgetful(false);
        assert_eq!(rig.save(ONE), NO_BAKERS);
        assert!(rig.has::<Rotates>("A") && !rig.has::<RotationSpeed>("A"));
    }

    #[test]
    fn verify_names_the_entity_the_tag_and_the_system_that_forgot_to_undo() {
        let mut rig = forgetful(true);
        let error = rig.try_save(ONE).unwrap_err();
        assert_says(&error, &["\"A\" has `Rotates`, which a fresh bake does not give it"]);
        assert!(
            error.diagnostics()[0].system().unwrap().ends_with("tag_rotating")
                && rig.has::<RotationSpeed>("A")
        );
        assert_eq!(bakers_run(&rig.pass().unwrap()), ["value@A"]);
        assert!(!rig.has::<Rotates>("A"));
    }

    #[test]
    fn with_its_clean_up_half_the_system_passes() {
        let mut rig = with("tagging", SPINNING);
        assert_eq!(rig.save(ONE), NO_BAKERS);
        assert!(!rig.has::<Rotates>("A"));
    }
}

mod stateful_baker {
    use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

    use super::*;

    #[derive(Authoring)]
    struct Serial;

    #[baker]
    fn serial(_: &Serial, baker: &mut Baker) {
        static NEXT: AtomicI32 = AtomicI32::new(0);
        baker.add(baker.entity(TransformUsage::NONE), Amount(NEXT.fetch_add(1, Relaxed)));
    }

    #[test]
    fn verify_names_a_baker_that_keeps_state() {
        let error =
            Rig::unbaked(module_path!(), r#"(name: "A", components: { "Serial": () })"#).pass().unwrap_err();
        assert_says(&error, &["another `Amount`", "`serial` added it"]);
    }
}

mod own_entities {
    use super::*;

    #[derive(Component, Clone)]
    struct Scrap;

    #[derive(Component, Clone)]
    #[component(cleanup)]
    struct Counted;

    #[system(baking)]
    fn notice_deletions(gone: Query<Entity, (With<Counted>, Without<Amount>)>, commands: &mut Commands) {
        for entity in gone.iter() {
            commands.remove::<Counted>(entity);
            commands.spawn(Scrap);
        }
        commands.bulk::<(With<Amount>, Without<Counted>)>().add(Counted);
    }

    #[test]
    fn a_cleanup_component_shows_a_deletion_and_neither_it_nor_a_system_s_entity_is_output() {
        let mut rig = with("own_entities", ONE);
        assert!(rig.has_in_conversion::<Counted>("A") && !rig.has::<Counted>("A"));
        rig.save("");
        rig.pass().unwrap();
        assert_eq!((rig.bake.conversion_world().read::<&Scrap, ()>().count(), rig.world.len()), (1, 0));
    }
}

mod despawning {
    use super::*;

    #[system(baking)]
    fn despawn_sevens(amounts: Query<(Entity, &Amount)>, commands: &mut Commands) {
        amounts.iter().filter(|(_, amount)| amount.0 == 7).for_each(|(entity, _)| commands.despawn(entity));
    }

    #[test]
    fn an_entity_that_a_system_despawned_is_baked_again_with_a_warning() {
        let objects = r#"(name: "A", components: { "Value": 7, "Stats": () }), (name: "B", components: { "Aim": (at: "A"), "Value": 1 })"#;
        let mut rig = with("despawning", objects);
        assert!(!rig.is_output("A") && rig.get::<Target>("B").0.is_null());
        let pass = rig.try_save(&objects.replace('7', "8")).unwrap();
        assert_eq!(bakers_run(&pass), ["aim@B", "stats@A", "value@A"]);
        assert_eq!(pass.warnings[0].object(), Some("A"));
        assert_eq!(rig.get::<Target>("B").0, rig.entity("A"));
    }
}

mod failing {
    use super::*;

    #[derive(Component)]
    #[component(opaque)]
    struct Handle;

    #[system(baking)]
    fn judge(amounts: Query<(Entity, &Amount)>, commands: &mut Commands) -> kiln_ecs::Result<()> {
        for (entity, amount) in amounts.iter() {
            match amount.0 {
                13 => return Err("unlucky".into()),
                14 => panic!("worse"),
                15 => commands.add(entity, Handle),
                _ => {}
            }
        }
        Ok(())
    }

    #[test]
    fn after_a_system_fails_the_next_pass_starts_from_scratch_and_sends_only_the_difference() {
        let objects = |value| format!(r#"{ONE}, (name: "B", components: {{ "Value": {value} }})"#);
        let mut rig = with("failing", &objects(1));
        let entities = [rig.entity("A"), rig.entity("B")];
        for (value, phrase) in [(13, "judge"), (14, "panicked: worse"), (15, "`Handle` is opaque")] {
            assert_says(&rig.try_save(&objects(value)).unwrap_err(), &[phrase]);
            let pass = rig.try_save(&objects(value * 2)).unwrap();
            assert_eq!(
                (bakers_run(&pass), pass.changes.len()),
                (vec!["value@A".into(), "value@B".into()], 1)
            );
        }
        assert_eq!([rig.entity("A"), rig.entity("B")], entities);
    }
}

mod blobs {
    use super::*;

    #[derive(Authoring)]
    struct Curve(Vec<f32>);

    #[derive(Component, Clone)]
    struct Samples(Blob<Vec<f32>>);

    #[baker]
    fn curve(curve: &Curve, baker: &mut Baker) {
        baker.add(baker.entity(TransformUsage::NONE), Samples(Blob::new(curve.0.clone())));
    }

    #[test]
    fn blobs_with_equal_content_are_one_in_the_main_world() {
        let objects = |b| {
            format!(
                r#"(name: "A", components: {{ "Curve": [1, 2] }}), (name: "B", components: {{ "Curve": [1, {b}] }})"#
            )
        };
        let mut rig = with("blobs", &objects(2));
        let are_one = |rig: &Rig| Blob::ptr_eq(&rig.get::<Samples>("A").0, &rig.get::<Samples>("B").0);
        assert!(are_one(&rig));
        assert_eq!(rig.save(&objects(3)), ["curve@B"]);
        assert!(!are_one(&rig) && *rig.get::<Samples>("B").0 == [1.0, 3.0]);
    }
}

#[test]
fn a_bake_refuses_a_selection_that_names_an_unknown_module() {
    let selection = Selection::none().without_module("no_such_module");
    let scene = kiln_ecs::authoring::Scene::from_text("level.ron", "(objects: [])", &selection);
    let error = kiln_ecs::baking::Bake::new(scene, kiln_ecs::baking::BakeOptions::new()).err().unwrap();
    assert!(error.to_string().contains("no_such_module"), "{error}");
}
