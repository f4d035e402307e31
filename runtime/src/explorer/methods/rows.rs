//! An entity as a line of a list.

use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::selection::is_built_in;
use kiln_ecs_core::component::{Buffer, Child, ComponentType, Disabled, Name, Prefab};
use kiln_ecs_core::storage::Table;
use kiln_ecs_core::world::World;
use serde_json::{Value, json};

/// How many rows a response holds.
pub(super) const PAGE: usize = 100;

pub(super) struct Row {
    entity: Entity,
    name: Option<Name>,
    /// The entity's types, to show if it has no name.
    types: Types,
    has_children: bool,
    is_template: bool,
    is_disabled: bool,
}

/// The first few of a table's types, preferring the user's own.
#[derive(Default)]
pub(super) struct Types(Vec<ComponentType>);

impl Types {
    const MAX_SHOWN: usize = 4;

    pub(super) fn of(table: &Table) -> Self {
        Self::among(table.columns().iter().map(|column| column.ty()))
    }

    /// The types of one row, leaving out the sparse components that the row lacks.
    fn of_row((table, row): (&Table, usize)) -> Self {
        let columns = table.columns().iter().chain(table.attached_columns());
        Self::among(columns.filter(|column| !column.is_vacant(row)).map(|column| column.ty()))
    }

    fn among(types: impl Iterator<Item = ComponentType> + Clone) -> Self {
        let has_own = types.clone().any(|ty| !is_built_in(ty.module()));
        Self(types.filter(|ty| !has_own || !is_built_in(ty.module())).take(Self::MAX_SHOWN).collect())
    }

    pub(super) fn text(&self) -> String {
        self.0.iter().map(|ty| ty.short_name()).collect::<Vec<_>>().join(", ")
    }
}

impl Row {
    pub(super) fn of(world: &World, entity: Entity) -> Self {
        Self {
            entity,
            name: world.get(entity).cloned(),
            types: world.store().row_of(entity).map(Types::of_row).unwrap_or_default(),
            has_children: world.has::<Buffer<Child>>(entity)
                || world.transient_children(entity).next().is_some(),
            is_template: world.has::<Prefab>(entity),
            is_disabled: world.has::<Disabled>(entity),
        }
    }

    pub(super) fn to_json(&self) -> Value {
        json!({
            "entity": self.entity.to_string(),
            "name": self.name.as_ref().map(Name::as_str),
            "types": self.types.text(),
            "has_children": self.has_children,
            "template": self.is_template,
            "disabled": self.is_disabled,
        })
    }
}

pub(super) fn to_json(rows: &[Row]) -> Value {
    rows.iter().map(Row::to_json).collect()
}
