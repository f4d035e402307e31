//! The entity tree, a page at a time. A large table is one line that can be opened, so a million entities cost no
//! more than a few.

use kiln_ecs_base::diagnostic::Result;
use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::component::{Buffer, Child, ComponentType, Name, Parent};
use kiln_ecs_core::entity_scene::SceneId;
use kiln_ecs_core::reflect::parse_entity;
use kiln_ecs_core::storage::Table;
use kiln_ecs_core::world::World;
use serde_json::{Value, json};

use super::arguments::{Arguments, refusal};
use super::rows::{self, PAGE, Row, Types};
use crate::explorer::game::Game;

/// A table with more rows than this is shown as one group.
const MAX_UNGROUPED_ROWS: usize = 50;
/// A longer list of roots stays in the order of its tables.
const MAX_SORTED: usize = 10 * PAGE;

#[derive(Clone, Copy)]
enum Node {
    /// A scene, by its key. `None` holds the entities that belong to no open scene.
    Scene(Option<u64>),
    Group(usize),
    Entity(Entity),
}

impl Node {
    fn parse(text: &str) -> Option<Self> {
        match text.split_once(':') {
            Some(("scene", "none")) => Some(Self::Scene(None)),
            Some(("scene", key)) => key.parse().ok().map(Some).map(Self::Scene),
            Some(("group", table)) => table.parse().ok().map(Self::Group),
            _ => parse_entity(text).map(Self::Entity),
        }
    }
}

pub(super) fn key_of(scene: SceneId) -> u64 {
    u64::from(scene.0.tag) << 32 | u64::from(scene.0.serial)
}

pub(super) fn scene_of(world: &World, table: &Table) -> Option<SceneId> {
    world.get::<SceneId>(*table.entities().first()?).copied().filter(|scene| scene.is_open(world))
}

struct Group {
    table: usize,
    count: usize,
    first_name: Option<Name>,
    types: Types,
}

#[derive(Default)]
struct Page {
    groups: Vec<Group>,
    rows: Vec<Row>,
    total: usize,
}

impl Page {
    fn of(world: &World, entities: impl Iterator<Item = Entity>, offset: usize, total: usize) -> Self {
        let entities = entities.skip(offset).take(PAGE).filter(|&entity| world.contains(entity));
        Self { groups: Vec::new(), rows: entities.map(|entity| Row::of(world, entity)).collect(), total }
    }

    fn of_scene(world: &World, key: Option<u64>, offset: usize) -> Self {
        let parent = ComponentType::of::<Parent>();
        let tables = world.store().tables_in_order().map(|(_, table)| table);
        let roots = tables
            .filter(|table| table.column_of(parent).is_none() && scene_of(world, table).map(key_of) == key);
        let (small, large): (Vec<&Table>, Vec<&Table>) =
            roots.partition(|table| table.len() <= MAX_UNGROUPED_ROWS);
        let total: usize = small.iter().map(|table| table.len()).sum();
        let mut entities: Vec<_> = small
            .iter()
            .flat_map(|table| table.entities())
            .copied()
            .take(offset.saturating_add(MAX_SORTED))
            .collect();
        // So that an entity keeps its place when it gains a component.
        if total <= MAX_SORTED {
            entities.sort_unstable();
        }
        let groups = large.iter().skip(offset).take(PAGE).map(|table| Group {
            table: table.id().index(),
            count: table.len(),
            first_name: world.get(table.entities()[0]).cloned(),
            types: Types::of(table),
        });
        Self {
            groups: groups.collect(),
            ..Self::of(world, entities.into_iter(), offset, total.max(large.len()))
        }
    }

    fn of_node(world: &World, node: Node, offset: usize) -> Self {
        match node {
            Node::Scene(key) => Self::of_scene(world, key, offset),
            Node::Group(index) => {
                let table = world.store().tables_in_order().find(|(id, _)| id.index() == index);
                let entities = table.map_or(&[][..], |(_, table)| table.entities());
                Self::of(world, entities.iter().copied(), offset, entities.len())
            }
            Node::Entity(parent) => {
                let children = world.get::<Buffer<Child>>(parent).map_or(&[][..], |children| children);
                let page = children.get(offset..).unwrap_or_default().iter().map(|child| child.0);
                let of_view = world.transient_children(parent).skip(offset.saturating_sub(children.len()));
                let total = children.len() + world.transient_children(parent).count();
                Self::of(world, page.chain(of_view), 0, total)
            }
        }
    }
}

pub(super) fn children(game: &Game, arguments: &Arguments) -> Result<Value> {
    let node = Node::parse(&arguments.get::<String>("of")?);
    let node = node.ok_or_else(|| refusal("`of` must be an entity, or the `node` of a scene or a group"))?;
    let offset = arguments.optional("offset")?.unwrap_or(0);
    let page = game.ask(move |app, _| Ok(Page::of_node(app.world(), node, offset)))?;
    let groups = page.groups.iter().map(|group| {
        json!({
            "node": format!("group:{}", group.table),
            "count": group.count,
            "name": group.first_name.as_ref().map(Name::as_str),
            "types": group.types.text(),
        })
    });
    Ok(json!({ "groups": groups.collect::<Value>(), "rows": rows::to_json(&page.rows), "total": page.total }))
}
