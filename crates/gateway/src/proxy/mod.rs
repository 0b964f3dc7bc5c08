//! The requests that go on to a cluster.

mod abort;
pub(crate) mod cancel;
mod editor;
mod ending;
pub(crate) mod follow;
pub(crate) mod inflow;
mod pace;
mod relay;
pub(crate) mod submit;
