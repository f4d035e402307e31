//! Entities that have no parent are parts of the object that they lie in.

use kiln_ecs::prelude::*;

use crate::kit::Amount;
use crate::rig::*;

fn owner<'r>(rig: &'r Rig, name: &str) -> Option<&'r str> {
    let owner = rig.world.get::<PartOf>(rig.entity(name))?;
    Some(rig.world.get::<Name>(owner.0).unwrap().as_str())
}

const HOUSE: &str = r#"
    (name: "House", id: "house", components: { "Value": 1 }, children: [
        (name: "Room", id: "room", children: [(name: "Bed", id: "bed", components: { "Value": 2 })]),
    ]),
    (name: "Barn", id: "barn", components: { "Value": 3 })"#;

#[test]
fn the_owner_is_the_nearest_ancestor_in_the_output() {
    let mut rig = Rig::new(HOUSE);
    let bed = rig.entity("Bed");
    assert_eq!([owner(&rig, "Bed"), owner(&rig, "House")], [Some("House"), None]);
    assert_eq!(rig.set("room", "Value", "5"), ["value@Room"]);
    assert_eq!([owner(&rig, "Bed"), owner(&rig, "Room")], [Some("Room"), Some("House")]);
    rig.set("room", "Value", "");
    assert_eq!(rig.reparent("room", Some("barn"), 0), NO_BAKERS);
    assert_eq!(owner(&rig, "Bed"), Some("Barn"));
    rig.set("barn", "Value", "");
    assert_eq!((owner(&rig, "Bed"), rig.entity("Bed")), (None, bed));
}

#[test]
fn an_entity_has_a_parent_or_an_owner() {
    let mut rig = Rig::new(HOUSE);
    rig.set("house", "Use", "[Dynamic]");
    rig.set("bed", "Use", "[Renderable]");
    assert!(rig.has::<Parent>("Bed") && !rig.has::<PartOf>("Bed"));
    rig.set("bed", "Use", "[Renderable, WorldSpace]");
    assert!(!rig.has::<Parent>("Bed") && owner(&rig, "Bed") == Some("House"));
}

#[test]
fn what_bakers_make_and_place_goes_with_their_object() {
    let mut rig = Rig::with_prefabs(
        &[("post.ron", r#"(name: "Post", components: { "Value": 1 })"#)],
        r#"(name: "Yard", components: { "Extras": (count: 2) }, children: [
            (name: "Floor", components: { "Tiles": [1, 2], "Row": (of: "post.ron", at: [1, 2]) }),
        ])"#,
    );
    let yard = rig.entity("Yard");
    assert_eq!(rig.world.sources::<PartOf>(yard).count(), 6);
    rig.world.despawn(yard);
    assert!(rig.world.is_empty());
}

mod loose {
    use kiln_ecs::prelude::*;

    #[derive(Authoring)]
    struct Loose;

    #[baker]
    fn loosen(_: &Loose, baker: &mut Baker) {
        baker.add(baker.entity(TransformUsage::NONE), PartOf::NONE);
    }
}

#[test]
fn a_baker_can_keep_an_entity_out_of_the_tree() {
    let mut rig = Rig::with_module("baking::owners::loose", HOUSE);
    rig.set("room", "Loose", "()");
    assert_eq!([owner(&rig, "Room"), owner(&rig, "Bed")], [None, Some("Room")]);
    rig.set("bed", "Loose", "()");
    assert_eq!(owner(&rig, "Bed"), None);
    rig.set("bed", "Loose", "");
    assert_eq!(owner(&rig, "Bed"), Some("Room"));
}

mod hiding {
    use kiln_ecs::prelude::*;

    use crate::kit::Amount;

    /// Hides every entity whose amount another entity has as a tenth of its own.
    #[system(baking)]
    fn hide(amounts: Query<(Entity, &Amount)>, commands: &mut Commands) {
        for (entity, amount) in &amounts {
            match amounts.iter().any(|(_, other)| other.0 == amount.0 * 10) {
                true => commands.add(entity, BakingOnly),
                false => commands.remove::<BakingOnly>(entity),
            }
        }
    }
}

#[test]
fn an_entity_that_a_system_hides_owns_nothing() {
    let mut rig = Rig::with_module("baking::owners::hiding", HOUSE);
    rig.set("room", "Value", "5");
    rig.set("barn", "Value", "50");
    assert!(!rig.is_output("Room") && owner(&rig, "Bed") == Some("House"));
    rig.set("barn", "Value", "3");
    assert_eq!(owner(&rig, "Bed"), Some("Room"));
}

#[test]
fn editing_an_owner_leaves_its_parts_alone() {
    let mut rig = Rig::new(HOUSE);
    let pass = rig.try_save(&HOUSE.replace(r#""Value": 1"#, r#""Value": 7"#)).unwrap();
    assert_eq!((pass.changes.len(), rig.get("House")), (1, &Amount(7)));
}
