//! What players press, as the state holds it.

use std::fmt;

use kiln_ecs_base::data::{Data, Decoder, Encoder, Malformed};
use kiln_ecs_macros::{Component, Data, Event};

use crate::component::{ComponentType, Description, Resource, ResourceCache, TypeKey};
use crate::world::World;

/// The number of a tick of a match, counted from zero. As a moment, it is the one before that tick.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # use std::time::Duration;
/// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
/// # let mut app = App::with_selection(Selection::none())?;
/// # let mut game = Match::<Pad>::local(app)?;
/// game.end_at(kiln_ecs::Tick(10));
/// game.update_by(Duration::from_secs(1), &[Pad::default()])?;
/// assert!(game.is_over());
/// # Ok::<(), kiln_ecs::Error>(())
/// ```
#[derive(Data, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(pub u64);

impl Tick {
    /// The tick that comes `ticks` later.
    #[must_use]
    pub fn after(self, ticks: u64) -> Self {
        Self(self.0.saturating_add(ticks))
    }

    /// How many ticks later than `earlier` this is, or zero.
    pub fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One of the players of a match, counted from zero. As a component, it says who controls an entity.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// # #[derive(Component, Clone)] struct Velocity(Vec3);
/// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
/// #[system]
/// fn jump(pads: Inputs<Pad>, heroes: Query<(&Player, &mut Velocity)>) {
///     for (&player, velocity) in heroes {
///         if pads.get(player).jump {
///             velocity.0.y = 5.0;
///         }
///     }
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Player(pub u8);

/// A player has come or gone. Systems read it in the same tick on every machine.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[system]
/// fn seat(mut events: EventReader<PlayerEvent>, heroes: Query<(Entity, &Player)>, commands: &mut Commands) {
///     for event in events.read() {
///         match *event {
///             PlayerEvent::Joined(player) => _ = commands.spawn((player, LocalTransform::IDENTITY)),
///             PlayerEvent::Left(player) => {
///                 heroes.iter().filter(|hero| *hero.1 == player).for_each(|hero| commands.despawn(hero.0));
///             }
///             _ => {}
///         }
///     }
/// }
/// ```
#[derive(Event, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlayerEvent {
    /// The player has an input from this tick on. Those who start a match join in its first tick.
    Joined(Player),
    /// The player has left, or was dropped. If they come back, they join again with the same number.
    Left(Player),
}

/// What one player presses in one tick. Derive it, with `Clone` and `Default`; it cannot be implemented by hand.
///
/// ```
/// # use kiln_ecs::prelude::*;
/// #[derive(Input, Clone, Default)]
/// struct Pad { stick: IVec2, jump: bool, menu_choice: Option<u8> }
/// ```
///
/// An input takes at most 512 bytes. It may come from another machine, so systems must cope with any value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an input",
    label = "not an input",
    note = "add `#[derive(Input, Clone, Default)]`"
)]
pub trait Input: Data + Default {
    #[doc(hidden)]
    const KEY: TypeKey;

    #[doc(hidden)]
    fn description() -> Description<PlayerInputs<Self>>;

    #[doc(hidden)]
    fn cache() -> Option<&'static ResourceCache<PlayerInputs<Self>>>;
}

/// A system parameter: what each player presses in this tick.
///
/// ```
/// use kiln_ecs::prelude::*;
///
/// #[derive(Input, Clone, Default)]
/// struct Pad { stick: IVec2, jump: bool }
///
/// #[system]
/// fn steer(pads: Inputs<Pad>, heroes: Query<(&Player, &mut LocalTransform)>) {
///     for (&player, place) in heroes {
///         place.position += pads.get(player).stick.extend(0).as_vec3();
///         if pads.get(player).jump && !pads.previous(player).jump {
///             place.position.z += 1.0;
///         }
///     }
/// }
/// ```
pub type Inputs<'r, I> = &'r PlayerInputs<I>;

/// The resource behind [`Inputs`].
#[derive(Data, Clone, Debug, Default)]
pub struct PlayerInputs<I> {
    /// Sorted by player.
    seats: Vec<Seat<I>>,
    /// The default, for those who are not playing.
    idle: I,
}

#[derive(Data, Clone, Debug)]
struct Seat<I> {
    player: Player,
    now: I,
    previous: I,
}

impl<I> PlayerInputs<I> {
    fn seat(&self, player: Player) -> Option<&Seat<I>> {
        self.seats.iter().find(|seat| seat.player == player)
    }

    /// The player's input, or the default if they are not playing.
    pub fn get(&self, player: Player) -> &I {
        self.seat(player).map_or(&self.idle, |seat| &seat.now)
    }

    /// The player's input of the tick before, to tell a press from a hold.
    ///
    /// ```
    /// # use kiln_ecs::prelude::*;
    /// # #[derive(Input, Clone, Default)] struct Pad { jump: bool }
    /// #[system]
    /// fn jump_once(pads: Inputs<Pad>) {
    ///     for (player, pad) in pads.iter() {
    ///         if pad.jump && !pads.previous(player).jump {
    ///             println!("{player:?} has just pressed jump");
    ///         }
    ///     }
    /// }
    /// ```
    pub fn previous(&self, player: Player) -> &I {
        self.seat(player).map_or(&self.idle, |seat| &seat.previous)
    }

    /// Each player who is in the match, in order, with their input.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Player, &I)> {
        self.seats.iter().map(|seat| (seat.player, &seat.now))
    }
}

impl<I: Input> Resource for PlayerInputs<I> {
    const KEY: TypeKey = I::KEY;

    fn description() -> Description<Self> {
        I::description().defaulted()
    }

    #[inline(always)]
    fn cache() -> Option<&'static ResourceCache<Self>> {
        I::cache()
    }
}

impl World {
    /// Gives [`Inputs`] these players and inputs, and sends a [`PlayerEvent`] for each who has come or gone. A match does
    /// this before every tick; call it yourself only to drive an app without one.
    pub fn set_inputs<I: Input>(&mut self, inputs: impl IntoIterator<Item = (Player, I)>) {
        let old = std::mem::take(self.resource_or_default::<PlayerInputs<I>>());
        let seat = |(player, now)| Seat { player, now, previous: old.get(player).clone() };
        let mut new = PlayerInputs { seats: inputs.into_iter().map(seat).collect(), idle: I::default() };
        new.seats.sort_by_key(|seat| seat.player);
        new.seats.dedup_by_key(|seat| seat.player);
        for (player, _) in old.iter().filter(|&(player, _)| new.seat(player).is_none()) {
            self.send(PlayerEvent::Left(player));
        }
        for (player, _) in new.iter().filter(|&(player, _)| old.seat(player).is_none()) {
            self.send(PlayerEvent::Joined(player));
        }
        self.insert_resource(new);
    }
}

/// An [`Input`] type as a value, for code that handles inputs as bytes. `#[derive(Input)]` submits one.
#[derive(Clone, Copy)]
pub struct InputType {
    /// The type of its [`PlayerInputs`].
    pub resource: fn() -> ComponentType,
    /// Adds the input's own shape to a schema.
    pub describe: fn(&mut kiln_ecs_base::data::Schema) -> kiln_ecs_base::data::ShapeId,
    /// Writes the default input.
    pub encode_default: fn(&mut Encoder<'_>),
    /// Fails unless the bytes are one input.
    pub check: fn(&[u8]) -> Result<(), Malformed>,
    /// As [`World::set_inputs`]. Bytes that are no input count as the default.
    pub set: fn(&mut World, &mut dyn Iterator<Item = (Player, &[u8])>),
}

impl InputType {
    /// The operations of `I`.
    pub const fn of<I: Input>() -> Self {
        fn decode<I: Input>(bytes: &[u8]) -> Result<I, Malformed> {
            let mut tokens = kiln_ecs_base::data::InMemoryTokens::default();
            Decoder::read_all(bytes, &mut tokens, I::decode).map_err(|_| Malformed::Value)
        }
        Self {
            resource: ComponentType::of_resource::<PlayerInputs<I>>,
            describe: I::describe,
            encode_default: |encoder| I::default().encode(encoder),
            check: |bytes| decode::<I>(bytes).map(drop),
            set: |world, inputs| {
                world.set_inputs(
                    inputs.map(|(player, bytes)| (player, decode::<I>(bytes).unwrap_or_default())),
                )
            },
        }
    }
}
