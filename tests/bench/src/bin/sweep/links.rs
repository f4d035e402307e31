//! Relations, trees and linked groups. The size is a number of links.

use kiln_ecs::prelude::*;

use crate::ecs::Value;
use crate::{Row, linear, time, time_each};

#[derive(Component, Clone, Copy)]
#[component(relation)]
struct Follows(Entity);

#[derive(Component, Clone, Copy)]
#[component(buffer, relation)]
struct Knows(Entity);

/// A world with one hub, and `size` entities that are made from it.
fn around_hub<B: Bundle>(size: usize, bundle: impl Fn(Entity, u32) -> B) -> (World, Entity, Vec<Entity>) {
    let mut world = World::with_selection(Selection::none());
    let hub = world.spawn((LocalTransform::IDENTITY, Buffer::<Knows>::new()));
    let others = (0..size as u32).map(|at| world.spawn(bundle(hub, at))).collect();
    (world, hub, others)
}

fn known(size: usize) -> (World, Vec<Entity>) {
    let (mut world, hub, others) = around_hub(size, |_, at| Value(at));
    world.add(hub, others.iter().copied().map(Knows).collect::<Buffer<_>>()).unwrap();
    (world, others)
}

fn chain(size: usize) -> (World, Vec<Entity>) {
    let (mut world, hub, others) = around_hub(size, |_, _| LocalTransform::IDENTITY);
    others.iter().fold(hub, |parent, &child| world.set_parent(child, Some(parent)).map(|()| child).unwrap());
    (world, others)
}

pub fn rows() -> Vec<Row> {
    vec![
        linear("links: despawn one parent's children in bulk", |size| {
            let (mut world, ..) = around_hub(size, |hub, at| (Parent(hub), Value(at)));
            time(|| world.bulk::<With<Value>>().despawn())
        }),
        linear("links: append to one buffer by commands", |size| {
            let (mut world, hub, others) = around_hub(size, |_, at| Value(at));
            let mut commands = Commands::new();
            others.into_iter().for_each(|other| commands.append(hub, Knows(other)));
            time(|| commands.play(&mut world))
        }),
        linear("links: push to one buffer through get_mut", |size| {
            let (mut world, hub, others) = around_hub(size, |_, at| Value(at));
            time_each(others, |other| world.get_mut::<Buffer<Knows>>(hub).unwrap().push(Knows(other)))
        }),
        linear("links: despawn each target of one buffer", |size| {
            let (mut world, others) = known(size);
            time_each(others, |other| world.despawn(other))
        }),
        linear("links: despawn the targets of one buffer in bulk", |size| {
            let (mut world, _) = known(size);
            time(|| world.bulk::<With<Value>>().despawn())
        }),
        linear("links: get_mut, then sources", |size| {
            let (mut world, _, others) = around_hub(size, |hub, _| Follows(hub));
            let leader = world.spawn(());
            time_each(others, |other| {
                world.get_mut::<Follows>(other).unwrap().0 = leader;
                world.sources::<Follows>(leader).next()
            })
        }),
        linear("links: get_mut, then find", |size| {
            let (mut world, _, others) = around_hub(size, |_, at| Value(at));
            time_each(others, |other| {
                let value = world.get_mut::<Value>(other).unwrap();
                value.0 += 1 << 30;
                let value = *value;
                world.find(&value)
            })
        }),
        linear("links: build a chain by reparent", |size| {
            let (mut world, mut parent, others) = around_hub(size, |_, _| LocalTransform::IDENTITY);
            time_each(others, |child| world.reparent(child, Some(std::mem::replace(&mut parent, child))))
        }),
        linear("links: detach a chain from its end", |size| {
            let (mut world, others) = chain(size);
            time_each(others.into_iter().rev(), |child| world.detach(child))
        }),
        linear("links: despawn a chain", |size| {
            let (mut world, others) = chain(size);
            time(|| world.despawn(others[0]))
        }),
        linear("links: detach each member of a group", |size| {
            let (mut world, hub, others) = around_hub(size, |hub, _| (Parent(hub), LocalTransform::IDENTITY));
            world.add(hub, [hub].iter().chain(&others).copied().map(Linked).collect::<Buffer<_>>()).unwrap();
            time_each(others, |member| world.detach(member))
        }),
    ]
}
