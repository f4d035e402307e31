use std::collections::{BTreeMap, BTreeSet};

use kiln_ecs::diff::{Differ, OutputFilter};
use kiln_ecs::{Blob, Component, Entity};

use crate::support::*;

#[test]
fn new_entities_may_refer_to_each_other_in_a_cycle() {
    let mut link = Link::default();
    link.game.spawn(Hidden);
    let first = link.bake(1, Glow(0));
    let second = link.bake(2, Follows(first));
    link.source.add(first, Follows(second)).unwrap();
    link.patch();
    assert_eq!([1, 2].map(|id| link.value::<Follows>(link.find(id)).0), [link.find(2), link.find(1)]);
}

#[test]
fn a_reference_is_null_while_its_target_is_not_output() {
    let differ = Differ::with_filter(OutputFilter::new().hide_entities_with::<Hidden>());
    let mut link = Link { differ, ..Link::default() };
    let (target, stranger) = (link.bake(1, Hidden), link.source.spawn(Glow(0)));
    link.bake(2, Follows(target));
    link.bake(3, Follows(stranger));
    let followed = |link: &mut Link, id| {
        link.patch();
        link.value::<Follows>(link.find(id)).0
    };
    assert_eq!([2, 3].map(|id| followed(&mut link, id)), [Entity::NULL; 2]);
    link.source.remove::<Hidden>(target);
    assert_eq!(followed(&mut link, 2), link.find(1));
    link.source.despawn(target);
    assert_eq!(followed(&mut link, 2), Entity::NULL);
}

#[test]
fn references_inside_blobs_are_remapped() {
    #[derive(Component, Clone)]
    struct Patrol(Blob<Vec<Entity>>);

    let mut link = Link::default();
    link.game.spawn(Hidden);
    let post = link.bake(1, Glow(0));
    link.bake(2, Patrol(vec![post].into()));
    link.patch();
    assert_eq!(*link.value::<Patrol>(link.find(2)).0, [link.find(1)]);
}

#[test]
fn a_reference_to_several_instances_without_a_template_warns() {
    let mut link = Link::default();
    let target = link.bake(1, Glow(0));
    link.patch();
    link.game.instantiate(link.find(1)).unwrap();
    link.bake(2, Follows(target));
    assert!(link.patch().warnings[0].message().contains("several instances"));
    assert_eq!(link.value::<Follows>(link.find(2)).0, Entity::NULL);
}

#[test]
fn a_shared_component_that_holds_a_reference_is_refused() {
    #[derive(Component, Clone)]
    #[component(shared)]
    struct Leader(Follows);

    let mut link = Link::default();
    link.bake(1, Leader(Follows(Entity::NULL)));
    assert!(
        link.differ
            .diff(&link.source)
            .unwrap_err()
            .to_string()
            .contains("`Leader` is shared and holds an entity")
    );
}

#[test]
fn maps_and_sets_of_entities_do_not_depend_on_the_order_of_handles() {
    #[derive(Component, Clone)]
    struct Grudges(BTreeMap<Entity, u32>, BTreeSet<Entity>);

    let mut link = Link::default();
    for (order, changes) in [([1, 2], 3), ([2, 1], 0)] {
        link.source = kiln_ecs::World::new();
        let foes = order.map(|id| (link.bake(id, Hidden), id));
        link.bake(3, Grudges(foes.into(), foes.map(|foe| foe.0).into()));
        assert_eq!(link.patch().entities(), changes);
    }
    assert_eq!(link.value::<Grudges>(link.find(3)).0[&link.find(2)], 2);
}
