use kiln_ecs::prelude::*;
use kiln_ecs::{CHUNK_ROWS, ErrorKind, PreparedQuery};

use crate::support::*;

/// 0 lacks the switch, 1 has it on and 2 has it off.
fn three_states() -> (World, [Entity; 3]) {
    let mut world = World::new();
    let entities = [world.spawn(A(0)), world.spawn((A(1), Switch(1))), world.spawn((A(2), Switch(2)))];
    world.set_enabled::<Switch>(entities[2], false).unwrap();
    (world, entities)
}

#[test]
fn each_clause_treats_missing_enabled_and_disabled_as_it_says() {
    let (mut world, entities) = three_states();
    assert_eq!(matching::<With<Switch>>(&world), [1]);
    assert_eq!(matching::<Without<Switch>>(&world), [0, 2]);
    assert_eq!(matching::<WithDisabled<Switch>>(&world), [2]);
    assert_eq!(matching::<Absent<Switch>>(&world), [0]);
    assert_eq!(matching::<Present<Switch>>(&world), [1, 2]);
    assert_eq!(matching::<AnyOf<(Switch, Tag)>>(&world), [1]);
    assert!(matching::<WithDisabled<A>>(&world).is_empty());
    world.add(entities[2], Tag).unwrap();
    assert_eq!(matching::<AnyOf<(Switch, Tag)>>(&world), [1, 2]);
    assert!(matching::<(AnyOf<(Switch, B)>, AnyOf<(Tag, B)>)>(&world).is_empty());
    assert_eq!(matching::<Without<(Switch, Tag)>>(&world), [0]);
}

#[test]
fn data_is_enabled_unless_a_clause_says_otherwise() {
    let (world, _) = three_states();
    assert_eq!(world.read::<&Switch, ()>().iter().collect::<Vec<_>>(), [&Switch(1)]);
    assert_eq!(world.read::<&Switch, WithDisabled<Switch>>().iter().collect::<Vec<_>>(), [&Switch(2)]);
    assert_eq!(world.read::<&Switch, Present<Switch>>().count(), 2);
    let optional: Vec<_> = world.read::<(Option<&Switch>, Has<Switch>), ()>().iter().collect();
    assert_eq!(optional, [(None, false), (Some(&Switch(1)), true), (None, false)]);
}

#[test]
fn chunks_end_where_an_optional_component_comes_or_goes() {
    let (mut world, _) = three_states();
    let mut chunks = Vec::new();
    world.query::<(&A, Option<&Switch>, Has<Switch>), ()>().for_each_chunk(|(all, switches, has)| {
        chunks.push((all.len(), switches.map(<[_]>::len), has));
    });
    assert_eq!(chunks, [(1, None, false), (1, Some(1), true), (1, None, false)]);
}

#[test]
fn chunks_are_slices_of_at_most_256_rows() {
    let mut world = World::new();
    world.spawn_batch((0..600).map(A));
    let mut chunks = Vec::new();
    world.query::<(Entity, &mut A, IndexInQuery), ()>().for_each_chunk(|(entities, all, indices)| {
        assert_eq!(entities.len(), all.len());
        chunks.push((all[0].0, indices));
    });
    assert_eq!(CHUNK_ROWS, 256);
    assert_eq!(chunks, [(0, 0..256), (256, 256..512), (512, 512..600)]);
}

#[test]
fn templates_and_disabled_entities_need_separate_opt_ins() {
    let mut world = World::new();
    world.spawn(A(0));
    world.spawn((A(1), Prefab));
    world.spawn((A(2), Disabled));
    world.spawn((A(3), Prefab, Disabled));
    assert_eq!(matching::<()>(&world), [0]);
    assert_eq!(matching::<IncludePrefabs>(&world), [0, 1]);
    assert_eq!(matching::<IncludeDisabled>(&world), [0, 2]);
    assert_eq!(matching::<With<Prefab>>(&world), [1]);
    assert_eq!(matching::<(With<Prefab>, IncludeDisabled)>(&world), [1, 3]);
}

#[test]
fn toggles_work_in_loops_look_ups_and_chunks() {
    let (mut world, entities) = three_states();
    world.query::<(Toggle<Switch>, &mut Switch), ()>().for_each(|(on, value)| {
        on.set(!on.get());
        value.0 += 10;
    });
    assert_eq!(world.read::<&Switch, ()>().single().unwrap(), &Switch(12));
    world.query::<Toggle<Switch>, ()>().get_mut(entities[1]).unwrap().set(true);
    assert_eq!(matching::<With<Switch>>(&world), [1, 2]);
    world.query::<Toggle<Switch>, With<Switch>>().for_each_chunk(|all| all.for_each(|on| on.set(false)));
    assert!(matching::<With<Switch>>(&world).is_empty());
}

#[test]
fn a_look_up_honours_every_filter() {
    let (mut world, entities) = three_states();
    world.add(entities[1], Team(1)).unwrap();
    let mut query = world.read::<(&A, IndexInQuery), Without<Switch>>();
    assert_eq!(entities.map(|entity| query.get(entity)), [Some((&A(0), 0)), None, Some((&A(2), 1))]);
    assert!(!query.with_shared(&Team(1)).contains(entities[0]));
    assert_eq!(query.get(Entity::NULL), None);
    assert!(world.read::<&A, ()>().with_shared(&Team(1)).contains(entities[1]));
}

#[test]
fn several_entities_are_borrowed_mutably_if_they_differ() {
    let (mut world, [first, second, third]) = three_states();
    let mut query = world.query::<&mut A, Without<Switch>>();
    let [a, b] = query.get_many_mut([first, third]).unwrap();
    std::mem::swap(a, b);
    assert_eq!(query.get_many_mut([first, first]).unwrap_err().kind(), ErrorKind::InvalidOperation);
    let error = query.get_many_mut([first, second]).unwrap_err().to_string();
    assert!(
        error.contains(&format!("entity {second} does not match `Query<&mut A, Without<Switch>>`")),
        "{error}"
    );
    assert_eq!(world.get::<A>(first), Some(&A(2)));
}

#[test]
fn shared_filters_all_have_to_match() {
    #[derive(Component, Clone)]
    #[component(shared)]
    struct Zone(u8);

    let mut world = World::new();
    world.spawn_batch((0..12).map(|value| (A(value), Team(value % 3), Zone(value as u8 % 2))));
    let mut query = world.read::<&A, ()>();
    let found: Vec<_> = query.with_shared(&Team(1)).with_shared(&Zone(0)).iter().map(|a| a.0).collect();
    assert_eq!(found, [4, 10]);
    assert!(query.with_shared(&Team(9)).is_empty());
}

#[test]
fn a_singleton_needs_exactly_one_match_after_filtering() {
    let (mut world, _) = three_states();
    assert_eq!(world.query::<&mut A, With<Switch>>().single_mut().unwrap(), &A(1));
    assert_eq!(world.read::<&B, ()>().single().unwrap_err().kind(), ErrorKind::NotSingle);
    let error = world.read::<&A, ()>().single().unwrap_err().to_string();
    assert!(error.contains("`Query<&A>` should match one entity, but matches 3"), "{error}");
}

#[test]
fn a_derived_struct_names_the_data() {
    #[derive(QueryData)]
    struct Extras<'a, T: Component>(Option<&'a T>, Entity);

    #[derive(QueryData)]
    struct Row<'a> {
        a: &'a mut A,
        extras: Extras<'a, Switch>,
    }

    let (mut world, entities) = three_states();
    for Row { a, extras } in &mut world.query::<Row, ()>() {
        a.0 = extras.0.map_or(0, |switch| switch.0 * 100) + extras.1.index();
    }
    assert_eq!(entities.map(|entity| world.get::<A>(entity).unwrap().0), [0, 101, 2]);
}

#[test]
fn a_field_can_ask_whether_there_is_an_enabled_component() {
    #[derive(QueryData)]
    struct Row {
        #[has(Switch)]
        is_on: bool,
    }

    let (world, entities) = three_states();
    let rows = world.read::<Row, ()>();
    assert_eq!(entities.map(|entity| rows.get(entity).unwrap().is_on), [false, true, false]);
}

#[test]
fn the_order_does_not_depend_on_which_archetype_came_first() {
    let order = |tagged_first: bool| {
        let mut world = World::new();
        for tagged in [tagged_first, !tagged_first] {
            if tagged {
                world.spawn((A(1), Tag))
            } else {
                world.spawn((A(0), B(0)))
            };
        }
        world.read::<&A, ()>().iter().map(|a| a.0).collect::<Vec<_>>()
    };
    assert_eq!(order(true), order(false));
}

#[test]
fn a_prepared_query_sees_new_archetypes_and_other_worlds() {
    let (mut first, mut second) = (World::new(), World::new());
    let mut query = PreparedQuery::<&A>::new();
    first.spawn(A(1));
    assert_eq!(query.on(&mut first).count(), 1);
    first.spawn((A(2), Tag));
    assert_eq!(query.on(&mut first).count(), 2);
    second.spawn(Name::new("not an A"));
    second.spawn((A(3), B(0)));
    assert_eq!(query.on(&mut second).iter().collect::<Vec<_>>(), [&A(3)]);
}

mod write_groups {
    use super::*;

    #[derive(Component, Clone)]
    #[component(write_group = A, enableable)]
    struct Override;

    #[derive(Component, Clone)]
    #[component(write_group = A)]
    struct Input;

    #[derive(Component, Clone)]
    #[component(write_group = A, write_group = Input)]
    struct Source;

    #[derive(Component, Clone)]
    #[component(write_group = A, write_group = Source)]
    struct Origin;

    fn written<F: kiln_ecs::QueryFilter>(world: &mut World) -> Vec<u32> {
        let mut values: Vec<_> = world.query::<&mut A, F>().into_iter().map(|a| a.0).collect();
        values.sort_unstable();
        values
    }

    #[test]
    fn an_enabled_member_that_is_not_named_excludes_its_entity_from_queries_that_opt_in() {
        let mut world = World::new();
        world.spawn(A(0));
        world.spawn((A(1), Override));
        let disabled = world.spawn((A(2), Override));
        world.set_enabled::<Override>(disabled, false).unwrap();
        assert_eq!(written::<()>(&mut world), [0, 1, 2]);
        assert_eq!(written::<WriteGroups>(&mut world), [0, 2]);
        assert_eq!(written::<(WriteGroups, With<Override>)>(&mut world), [1]);
        assert_eq!(matching::<WriteGroups>(&world), [0, 1, 2]);
    }

    #[test]
    fn what_feeds_a_named_input_counts_as_named() {
        let mut world = World::new();
        world.spawn((A(0), Input));
        world.spawn((A(1), Input, Source, Origin));
        world.spawn((A(2), Input, Override));
        assert_eq!(written::<(WriteGroups, With<Input>)>(&mut world), [0, 1]);
    }
}

#[test]
fn counting_agrees_with_iterating_at_any_length() {
    use kiln_ecs::QueryFilter;

    #[derive(Component, Clone, Default)]
    #[component(sparse)]
    struct Rare;
    #[derive(Component, Clone)]
    #[component(transient, clone, enableable)]
    struct Skin;

    fn agree<F: QueryFilter>(query: Query<Entity, F>) {
        assert_eq!(query.count(), query.iter().fold(0, |sum, _| sum + 1), "{}", std::any::type_name::<F>());
    }
    for len in [1, 63, 64, 65, 255, 256, 257, 700] {
        let mut app = app_with([
            System::new(agree::<With<Switch>>),
            System::new(agree::<WithDisabled<Switch>>),
            System::new(agree::<With<Rare>>),
            System::new(agree::<Without<Rare>>),
            System::new(agree::<With<Skin>>).update_in_group(PresentationGroup),
            System::new(agree::<Absent<Skin>>).update_in_group(PresentationGroup),
            System::new(agree::<Or<(With<Rare>, Not<With<Switch>>)>>),
            System::new(agree::<Changed<A>>),
            System::new(agree::<Not<Changed<A>>>),
            System::new(agree::<(ChunkChanged<A>, With<Switch>)>),
            System::new(agree::<Or<(ChunkChanged<A>, With<Rare>)>>),
        ]);
        // The table grows after its bits were made.
        for _ in 0..2 {
            let entities: Vec<_> = (0..len).map(|at| app.world_mut().spawn((A(at), Switch(at)))).collect();
            frame(&mut app);
            let world = app.world_mut();
            entities
                .iter()
                .step_by(3)
                .for_each(|&entity| world.set_enabled::<Switch>(entity, false).unwrap());
            entities.iter().step_by(5).for_each(|&entity| world.add(entity, Rare).unwrap());
            entities.iter().step_by(7).for_each(|&entity| world.add(entity, Skin).unwrap());
            world.add(entities[entities.len() - 1], A(len)).unwrap();
            frame(&mut app);
            frame(&mut app);
        }
    }
}
