//! Single entities of a scene: finding a template, and taking an entity out.

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_base::guid::Guid;

use super::closing::{LeftScene, take_out};
use crate::commands::Commands;
use crate::component::{EntityGuid, Parent, Prefab};
use crate::entity_scene::SceneId;
use crate::query::{IncludeDisabled, With};
use crate::world::World;

impl SceneId {
    /// The root of a prefab's template, to instantiate. `path` leads to the prefab from the scene's source file, and
    /// means the same in a baked file.
    ///
    /// It searches the scene's templates, so keep the handle.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// let level = app.open("level.ron")?;
    /// let imp = level.template(app.world(), "monsters/imp.ron")?;
    /// app.world_mut().instantiate(imp)?;
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the scene has no such template: it has one only for a prefab that a baker asked for.
    pub fn template(self, world: &World, path: &str) -> Result<Entity> {
        let guid = EntityGuid(Guid::of_template(&shortest(path)));
        let scene = self.current(world);
        let mut templates = scene.tables(world, None).filter(|table| table.column::<Prefab>().is_some());
        let found = templates.find_map(|table| {
            let row = scene.guids_in(table)?.iter().position(|own| *own == guid)?;
            Some(table.entities()[row])
        });
        found.ok_or_else(|| {
            Error::new(ErrorKind::InvalidOperation, format!("the scene has no template of `{path}`")).with_help(
                "give the path from the scene's own file, and have a baker ask for it with `baker.template`",
            )
        })
    }
}

/// With `/` throughout and no needless `.` or `..`, as a scene names its files.
pub fn shortest(path: &str) -> String {
    let mut parts = Vec::new();
    for (at, part) in path.split(['/', '\\']).enumerate() {
        match part {
            "" if at == 0 => parts.push(part),
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

impl World {
    /// Takes an entity and its [tree](Self::despawn) out of their scene. They outlast the scene and its sections, and no
    /// patch reaches them: to the scene it is as if the game had despawned them. If the scene takes the entity's parent
    /// away, the entity is detached where it stands.
    ///
    /// They keep their guids. Given a [`SceneId`] again, they count as something that the game has spawned there.
    ///
    /// ```no_run
    /// # use kiln_ecs::prelude::*;
    /// # let mut app = App::with_selection(Selection::none())?;
    /// let cave = app.open("cave.ron")?;
    /// let sword = app.world().find_by_name("Sword").unwrap();
    /// app.world_mut().leave_scene(sword)?;
    /// app.close(cave);
    /// assert!(app.world().is_alive(sword));
    /// # Ok::<(), kiln_ecs::Error>(())
    /// ```
    ///
    /// To drop an entity in another level, call this first, and then give it that level's `SceneId` and `SceneSection`.
    /// A baked entity whose `SceneId` is only overwritten is taken for the other level's object of the same guid.
    ///
    /// # Errors
    /// If the entity was despawned.
    pub fn leave_scene(&mut self, entity: Entity) -> Result<()> {
        let tree = self.tree_of(entity)?;
        let scene = self.get::<SceneId>(entity).copied();
        self.batch(|world| {
            tree.iter().for_each(|&member| take_out(world, member));
            let Some(scene) = scene else { return Ok(()) };
            world.leave_groups(entity, None);
            if world.has::<Parent>(entity) { world.add(entity, LeftScene(scene)) } else { Ok(()) }
        })
    }
}

impl Commands {
    /// Takes an entity and its tree out of their scene, as [`World::leave_scene`] does. Nothing happens if the entity
    /// has been despawned by then.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// fn pick_up(sword: Entity, hero: Entity, commands: &mut Commands) {
    ///     commands.leave_scene(sword); // it outlasts the level that it was found in
    ///     commands.set_parent(sword, Some(hero));
    /// }
    /// ```
    pub fn leave_scene(&mut self, entity: Entity) {
        self.edit_if_alive(entity, (), |world, entity, ()| world.leave_scene(entity));
    }
}

impl SceneId {
    /// The entity of this scene that was baked with `guid`. Of a template and its instances, that is the template.
    pub fn find(self, world: &World, guid: Guid) -> Option<Entity> {
        let scene = self.current(world);
        let is_here = |entity: &Entity| scene.guid_of(world, *entity).is_some();
        let guid = EntityGuid(guid);
        let template =
            world.find_among::<_, (With<Prefab>, IncludeDisabled)>(&guid).into_iter().find(is_here);
        template.or_else(|| world.find(&guid).into_iter().find(is_here))
    }
}
