//! Kiln's events and errors, as Bevy's messages.

use bevy::prelude::{Deref, Message};
use kiln_ecs::{Error, Event, EventReader, Res};

use crate::outbox::Outbox;

/// A Kiln event of a type that was given to [`KilnPlugin::event`](crate::KilnPlugin::event). Each comes once, as soon as a
/// tick sends it, however often that tick is played again. Over a network the tick may be only predicted; see
/// [`Confirmed`] and [`Retracted`].
///
/// ```
/// use bevy::prelude::*;
/// use kiln_bevy::{KilnPlugin, Sent};
///
/// #[derive(kiln_ecs::Event, Clone)]
/// struct Scored(u32);
///
/// fn cheer(mut goals: MessageReader<Sent<Scored>>) {
///     goals.read().for_each(|Sent(goal)| info!("{} points", goal.0));
/// }
///
/// App::new().add_plugins(KilnPlugin::new(Ok).event::<Scored>()).add_systems(Update, cheer);
/// ```
#[derive(Message, Clone, Debug, Deref)]
pub struct Sent<E: Event>(pub E);

/// An event whose tick is final, for what cannot be taken back, such as a victory screen. Outside a networked match it
/// comes together with [`Sent`].
#[derive(Message, Clone, Debug, Deref)]
pub struct Confirmed<E: Event>(pub E);

/// An event that came as [`Sent`] from a predicted tick, and that a rollback has taken back.
#[derive(Message, Clone, Debug, Deref)]
pub struct Retracted<E: Event>(pub E);

/// The error of one of the game's frames. A system has failed, or the match has ended. An error that repeats is sent each
/// time, but logged only once.
///
/// ```
/// use bevy::prelude::*;
/// use kiln_bevy::{Kiln, KilnError};
/// use kiln_ecs::ErrorKind;
///
/// fn leave_when_cut_off(mut errors: MessageReader<KilnError>, mut kiln: NonSendMut<Kiln>) {
///     if errors.read().any(|error| error.kind() == ErrorKind::Network) {
///         kiln.stop();
///     }
/// }
/// ```
#[derive(Message, Clone, Debug, Deref)]
pub struct KilnError(pub Error);

/// A presentation system, so Kiln has already sorted out which events of replayed ticks are new.
pub(crate) fn forward<E: Event + Clone>(mut events: EventReader<E>, outbox: Res<Outbox>) {
    let lists = [events.read(), events.confirmed(), events.retracted()];
    if lists.iter().any(|list| !list.is_empty()) {
        let [sent, confirmed, retracted] = lists.map(<[E]>::to_vec);
        outbox.send(|world| {
            world.write_message_batch(sent.into_iter().map(Sent));
            world.write_message_batch(confirmed.into_iter().map(Confirmed));
            world.write_message_batch(retracted.into_iter().map(Retracted));
        });
    }
}
