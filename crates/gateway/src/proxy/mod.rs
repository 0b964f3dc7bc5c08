//! The requests that go on to a cluster.

mod abort;
mod editor;
pub(crate) mod follow;
mod relay;
pub(crate) mod submit;
