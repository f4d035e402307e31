//! Scenes as part of the world's state: catching up with them, and opening and closing them from systems.
//!
//! A world records each scene that is open in it: where it came from, which sections are loaded, and the baked
//! output that it was last brought up to. Snapshots and saved games include that record. So however the world has
//! fallen behind a scene, one operation mends it:
//!
//! ```text
//! world += what the scene bakes to now − what it was last brought up to
//! ```
//!
//! An `App` does that after each save of a live scene, and after each restore and resume. For a bare
//! world there are [`EntityScene::catch_up`](crate::entity_scene::EntityScene::catch_up) and `LiveScene::poll`.

mod catch_up;
mod closing;
mod handover;
mod members;
mod opening;
mod references;
mod remembering;
mod requests;
mod streaming;
mod unloading;
mod update;
mod waiting_links;

#[doc(hidden)]
pub use catch_up::KnownChanges;
#[doc(hidden)]
pub use catch_up::catch_up;
pub use catch_up::{CatchUp, CatchUpReport};
#[doc(hidden)]
pub use members::shortest;
#[doc(hidden)]
pub use opening::{Opening, load_section, open};
pub use requests::{Pace, SceneEvent, SceneRequests};
#[doc(hidden)]
pub use requests::{Request, Work};
#[doc(hidden)]
pub use streaming::{Arrival, Background, Deadline, Shipment, Task, release_handles};
#[doc(hidden)]
pub use unloading::{close, remember};
