//! The host, without a window or a graphics card.

mod drawing;
mod driving;
mod mirroring;
mod rig;
mod rollback;
