//! The client and `pull`, against a stand-in for Trino on loopback.

mod file;
mod mock;
mod presto;
mod protocol;
mod pull;
mod tls;
