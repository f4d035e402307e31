//! Trees, linked groups, scenes, activation, commands and exact filters, beside a plain model of them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use kiln_ecs::diff::OutputFilter;
use kiln_ecs::guid::Guid;
use kiln_ecs::prelude::*;
use kiln_ecs::{EntityGuid, PartOf};

use crate::support::*;

/// Each entity's `A` is its number in the model, and its `B` is the value that changes.
type Id = u32;

#[derive(Clone, Default)]
struct Node {
    entity: Entity,
    value: u32,
    parent: Option<Id>,
    owner: Option<Id>,
    /// Without the node itself.
    group: Option<BTreeSet<Id>>,
    scene: Option<SceneId>,
    left_scene: Option<SceneId>,
    reasons_to_be_off: u32,
    /// What the filters last reported or took in.
    seen: Option<u32>,
    /// Whether a frame has found it changed while it was off.
    is_owed: bool,
}

#[derive(Clone, Default)]
struct Model {
    nodes: BTreeMap<Id, Node>,
    scenes: Vec<SceneId>,
    next_id: Id,
}

impl Model {
    fn ids_where(&self, is_meant: impl Fn(&Node) -> bool) -> Vec<Id> {
        self.nodes.iter().filter(|(_, node)| is_meant(node)).map(|(&id, _)| id).collect()
    }

    fn below(&self, id: Id) -> Vec<Id> {
        self.ids_where(|node| node.parent == Some(id) || node.owner == Some(id))
    }

    fn tree(&self, root: Id) -> BTreeSet<Id> {
        let mut tree = BTreeSet::new();
        let mut waiting = vec![root];
        while let Some(id) = waiting.pop() {
            if self.nodes.contains_key(&id) && tree.insert(id) {
                waiting.extend(
                    self.below(id).into_iter().chain(self.nodes[&id].group.iter().flatten().copied()),
                );
            }
        }
        tree
    }

    fn above(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |id| self.nodes[id].parent.or(self.nodes[id].owner))
            .skip(1)
            .take(self.nodes.len())
    }

    fn node(&mut self, id: Id) -> &mut Node {
        self.nodes.get_mut(&id).unwrap()
    }

    fn add(&mut self, node: Node) -> Id {
        self.next_id += 1;
        self.nodes.insert(self.next_id, node);
        self.next_id
    }

    fn despawn(&mut self, root: Id) {
        self.tree(root).iter().for_each(|id| _ = self.nodes.remove(id));
    }

    fn leave_groups(&mut self, id: Id, companion: Option<Id>) {
        self.node(id).owner = None;
        let tree = self.tree(id);
        for (&root, node) in &mut self.nodes {
            if let Some(group) = &mut node.group
                && group.contains(&id)
                && !companion.is_some_and(|companion| companion == root || group.contains(&companion))
            {
                group.retain(|member| !tree.contains(member));
            }
        }
    }

    fn set_parent(&mut self, child: Id, parent: Option<Id>) {
        if std::mem::replace(&mut self.node(child).parent, parent) != parent || parent.is_none() {
            self.leave_groups(child, parent);
        }
    }

    fn close(&mut self, scene: SceneId) {
        let is_foreign = |model: &Self, id: Id| model.nodes[&id].scene.is_some_and(|other| other != scene);
        let own = self.ids_where(|node| node.scene == Some(scene));
        let carried: Vec<_> =
            own.into_iter().filter(|&id| self.above(id).any(|above| is_foreign(self, above))).collect();
        for id in carried.into_iter().flat_map(|id| self.tree(id)).collect::<Vec<_>>() {
            self.node(id).scene.take_if(|own| *own == scene);
        }
        // Guests are detached first, so that nothing of them goes along.
        let own = self.ids_where(|node| node.scene == Some(scene));
        let mut seen = BTreeSet::new();
        let mut guests = BTreeSet::new();
        let mut waiting = own.clone();
        while let Some(id) = waiting.pop() {
            let Some(node) = self.nodes.get(&id).filter(|_| seen.insert(id)) else { continue };
            if is_foreign(self, id) || node.left_scene == Some(scene) {
                guests.insert((node.entity, id));
            } else {
                waiting.extend(self.below(id).into_iter().chain(node.group.iter().flatten().copied()));
            }
        }
        for (_, guest) in guests {
            self.set_parent(guest, None);
            self.node(guest).left_scene = None;
        }
        own.into_iter().for_each(|id| self.despawn(id));
    }
}

#[derive(Resource, Clone, Default)]
#[resource(default)]
struct Reported {
    changed: Vec<Id>,
    added: Vec<Id>,
}

fn report(changed: Query<&A, Changed<B>>, added: Query<&A, Added<B>>, reported: ResMut<Reported>) {
    let sorted = |ids: BTreeSet<Id>| ids.into_iter().collect();
    reported.changed = sorted(changed.iter().map(|a| a.0).collect());
    reported.added = sorted(added.iter().map(|a| a.0).collect());
}

struct Game {
    app: App,
    model: Model,
    random: Rng,
    /// The nodes that have ever been reported as added.
    greeted: BTreeSet<Id>,
}

impl Game {
    fn pick(&mut self) -> Option<(Id, Entity)> {
        let id = self.random.choice(self.model.nodes.keys().copied().collect::<Vec<_>>())?;
        Some((id, self.model.nodes[&id].entity))
    }

    /// Makes a change on the world, or by a system's commands.
    fn change(
        &mut self,
        direct: impl FnOnce(&mut World),
        deferred: impl Fn(&mut Commands) + Clone + Send + Sync + 'static,
    ) {
        if self.random.bool() {
            direct(self.app.world_mut());
        } else {
            self.app.world_mut().run_system(deferred).unwrap();
        }
    }

    fn open_scene(&mut self) {
        let mut baked = World::new();
        let first = self.model.next_id + 1;
        let mut handles: Vec<Entity> = Vec::new();
        let mut nodes = Vec::new();
        for id in first..first + 4 {
            let entity = baked.spawn((EntityGuid(Guid::from_bits(id.into())), A(id), B(0)));
            let mut node = Node::default();
            if let Some(above) = self.random.choice(0..handles.len()) {
                let above_id = Some(first + above as u32);
                match self.random.u8(..3) {
                    0 => node.parent = baked.add(entity, Parent(handles[above])).ok().and(above_id),
                    1 => node.owner = baked.add(entity, PartOf(handles[above])).ok().and(above_id),
                    _ => {}
                }
            }
            handles.push(entity);
            nodes.push(node);
        }
        let scene = EntityScene::from_world(&baked, &OutputFilter::new())
            .unwrap()
            .load(self.app.world_mut())
            .unwrap();
        for (node, id) in nodes.into_iter().zip(first..) {
            let entity = scene.find(self.app.world(), Guid::from_bits(id.into())).unwrap();
            self.model.add(Node { entity, scene: Some(scene), ..node });
        }
        self.model.scenes.push(scene);
    }

    fn instantiate(&mut self, root: Id, entity: Entity) {
        let tree = self.model.tree(root);
        let before: BTreeSet<_> = self.app.world().entities().collect();
        self.change(
            |world| _ = world.instantiate(entity).unwrap(),
            move |commands| _ = commands.instantiate(entity),
        );
        let new_ids: BTreeMap<_, _> = tree.iter().copied().zip(self.model.next_id + 1..).collect();
        self.model.next_id += tree.len() as u32;
        let mapped = |id: Id| new_ids.get(&id).copied().unwrap_or(id);
        let world = self.app.world_mut();
        let copies: Vec<_> = world.entities().filter(|entity| !before.contains(entity)).collect();
        assert_eq!(copies.len(), tree.len());
        for copy in copies {
            let a = world.get_mut::<A>(copy).unwrap();
            let old = self.model.nodes[&a.0].clone();
            a.0 = mapped(a.0);
            let group = old.group.clone().map(|group| group.into_iter().map(mapped).collect());
            let (parent, owner) = (old.parent.map(mapped), old.owner.map(mapped));
            self.model
                .nodes
                .insert(a.0, Node { entity: copy, parent, owner, group, seen: None, is_owed: false, ..old });
        }
    }

    fn step(&mut self) {
        let Some(((id, entity), (other_id, other))) = self.pick().zip(self.pick()) else {
            return self.open_scene();
        };
        match self.random.u8(..14) {
            0 | 1 => {
                let parent = self.random.bool().then_some(id);
                let new = self.model.add(Node { parent, ..Node::default() });
                let spawned = self.app.world_mut().spawn((A(new), B(0)));
                self.app.world_mut().set_parent(spawned, parent.and(Some(entity))).unwrap();
                self.model.node(new).entity = spawned;
            }
            2..=4 if !self.model.tree(id).contains(&other_id) => {
                match self.random.u8(..3) {
                    0 => self.app.world_mut().add(entity, Parent(other)).unwrap(),
                    _ => self.change(
                        |world| world.reparent(entity, Some(other)).unwrap(),
                        move |commands| commands.set_parent(entity, Some(other)),
                    ),
                }
                self.model.set_parent(id, Some(other_id));
            }
            5 => {
                self.change(
                    |world| world.set_parent(entity, None).unwrap(),
                    move |commands| commands.detach(entity),
                );
                self.model.set_parent(id, None);
            }
            6 if !self.model.tree(other_id).contains(&id) => {
                let world = self.app.world_mut();
                if !world.has::<Buffer<Linked>>(entity) {
                    link(world, &[entity]);
                }
                world.get_mut::<Buffer<Linked>>(entity).unwrap().push(Linked(other));
                self.model.node(id).group.get_or_insert_default().insert(other_id);
            }
            7 => {
                self.app.world_mut().add(entity, Tag).unwrap();
                self.change(
                    |world| _ = world.despawn(entity),
                    |commands| commands.bulk::<(With<Tag>, IncludeDisabled)>().despawn(),
                );
                self.model.despawn(id);
            }
            8 => {
                let active = self.random.bool();
                self.change(
                    |world| world.set_active(entity, active).unwrap(),
                    move |commands| commands.set_active(entity, active),
                );
                let of_root = self.model.nodes[&id].reasons_to_be_off;
                for member in self.model.tree(id) {
                    let reasons = &mut self.model.node(member).reasons_to_be_off;
                    *reasons = if active { reasons.saturating_sub(of_root) } else { *reasons + 1 };
                }
            }
            9 if self.model.nodes.len() < 40 => self.instantiate(id, entity),
            10 => {
                let value = self.random.u32(..3);
                self.change(
                    |world| world.get_mut::<B>(entity).unwrap().0 = value,
                    move |commands| commands.add(entity, B(value)),
                );
                self.model.node(id).value = value;
            }
            11 if self.model.scenes.len() < 3 => self.open_scene(),
            12 if !self.model.scenes.is_empty() => {
                let scene = self.model.scenes.swap_remove(self.random.usize(..self.model.scenes.len()));
                scene.unload(self.app.world_mut());
                self.model.close(scene);
            }
            13 => {
                self.change(
                    |world| world.leave_scene(entity).unwrap(),
                    move |commands| commands.leave_scene(entity),
                );
                let scene = self.model.nodes[&id].scene;
                self.model.tree(id).into_iter().for_each(|member| self.model.node(member).scene = None);
                if scene.is_some() {
                    self.model.leave_groups(id, None);
                    let node = self.model.node(id);
                    node.left_scene = node.parent.and(scene).or(node.left_scene);
                }
            }
            _ => {}
        }
    }

    fn check_world(&self) {
        let world = self.app.world();
        assert_eq!(matching::<IncludeDisabled>(world), self.model.ids_where(|_| true));
        assert_eq!(matching::<()>(world), self.model.ids_where(|node| node.reasons_to_be_off == 0));
        for (&id, node) in &self.model.nodes {
            let id_of = |entity| world.get::<A>(entity).map(|a| a.0);
            assert_eq!(id_of(node.entity), Some(id));
            assert_eq!(world.get::<Parent>(node.entity).map(|parent| id_of(parent.0).unwrap()), node.parent);
            assert_eq!(world.get::<SceneId>(node.entity).copied(), node.scene);
            let children: BTreeSet<_> = world.children(node.entity).filter_map(id_of).collect();
            assert!(children.into_iter().eq(self.model.ids_where(|child| child.parent == Some(id))));
        }
    }

    fn check_frame(&mut self) {
        frame(&mut self.app);
        let mut expected = Reported::default();
        for (&id, node) in &mut self.model.nodes {
            node.is_owed |= node.seen.replace(node.value) != Some(node.value);
            if node.reasons_to_be_off == 0 {
                expected.changed.extend(std::mem::take(&mut node.is_owed).then_some(id));
                expected.added.extend(self.greeted.insert(id).then_some(id));
            }
        }
        let reported = self.app.world().resource::<Reported>().unwrap();
        assert_eq!((&reported.changed, &reported.added), (&expected.changed, &expected.added));
    }
}

#[test]
fn trees_groups_scenes_and_exact_filters_agree_with_a_plain_model() {
    for seed in 0..kiln_tests::cases(60) {
        let app = App::with_selection(
            selecting([System::new(report)]).with_module(module_path!()).with_module("ecs::support"),
        );
        let mut game = Game {
            app: app.unwrap(),
            model: Model::default(),
            random: Rng::with_seed(seed),
            greeted: BTreeSet::new(),
        };
        let mut past = None;
        println!("seed {seed}");
        for _ in 0..120 {
            game.step();
            game.check_world();
            match game.random.u8(..24) {
                0..6 => game.check_frame(),
                6 => past = Some((game.app.snapshot().unwrap(), game.model.clone(), game.greeted.clone())),
                7 => {
                    if let Some((snapshot, model, greeted)) = &past {
                        game.app.restore(snapshot);
                        (game.model, game.greeted) = (model.clone(), greeted.clone());
                    }
                }
                8 => {
                    let hash = game.app.world().state_hash();
                    let save = game.app.save().unwrap();
                    game.app.resume(&save).unwrap();
                    assert_eq!(game.app.world().state_hash(), hash);
                }
                _ => {}
            }
        }
    }
}
