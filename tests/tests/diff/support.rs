use kiln_ecs::diff::{ChangeSet, Differ, PatchReport, Patcher};
use kiln_ecs::guid::Guid;
use kiln_ecs::math::Vec3;
use kiln_ecs::{Blob, Buffer, Bundle, Component, Data, Entity, EntityGuid, Linked, Name, World};

#[derive(Data, Clone, Copy, Debug, Default, PartialEq)]
pub struct Lock {
    pub strength: u32,
    pub is_open: bool,
}

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct Chest {
    pub capacity: u32,
    pub coins: u32,
    pub lock: Lock,
    pub offset: Vec3,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(enableable)]
pub struct Glow(pub u32);

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(shared)]
pub struct Team {
    pub colour: u32,
    pub morale: u32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Follows(pub Entity);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(buffer)]
pub struct Stop {
    pub place: Entity,
    pub wait: u32,
}

#[derive(Component, Clone, Debug, PartialEq)]
pub struct Mesh(pub Blob<Vec<u32>>);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Hidden;

pub fn guid(id: u32) -> Guid {
    Guid::from_bits(id.into())
}

pub fn group(members: &[Entity]) -> Buffer<Linked> {
    members.iter().copied().map(Linked).collect()
}

/// A source world, and a game that is kept up to date with it.
#[derive(Default)]
pub struct Link {
    pub source: World,
    pub game: World,
    pub differ: Differ,
    pub patcher: Patcher,
}

impl Link {
    pub fn bake(&mut self, id: u32, bundle: impl Bundle) -> Entity {
        self.source.spawn((EntityGuid(guid(id)), Name::new(format!("object {id}")), bundle))
    }

    pub fn edit<T: kiln_ecs::MutableComponent>(&mut self, entity: Entity) -> &mut T {
        self.source.get_mut(entity).unwrap()
    }

    pub fn diff(&mut self) -> ChangeSet {
        self.differ.diff(&self.source).unwrap()
    }

    pub fn patch(&mut self) -> PatchReport {
        let changes = self.diff();
        self.patcher.apply(&changes, &mut self.game).unwrap()
    }

    pub fn holders(&self, id: u32) -> Vec<Entity> {
        self.game.entities().filter(|&entity| self.game.get(entity) == Some(&EntityGuid(guid(id)))).collect()
    }

    /// The one entity of the game that has this id.
    #[track_caller]
    pub fn find(&self, id: u32) -> Entity {
        let [only] = self.holders(id)[..] else { panic!("{id} has the holders {:?}", self.holders(id)) };
        only
    }

    #[track_caller]
    pub fn value<T: Component + Clone>(&self, entity: Entity) -> T {
        self.game.get::<T>(entity).unwrap().clone()
    }

    pub fn members(&self, root: Entity) -> Vec<Entity> {
        self.value::<Buffer<Linked>>(root).iter().map(|member| member.0).collect()
    }
}
