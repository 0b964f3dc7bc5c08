//! The requests that go on to a cluster.

mod abort;
pub(crate) mod cancel;
mod editor;
pub(crate) mod follow;
mod inflow;
mod pace;
mod relay;
pub(crate) mod submit;
