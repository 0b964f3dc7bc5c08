//! A verdict rests on metadata and on rules, and either can change behind it. These checks find out before a page passes.
//!
//! - [`allowance`] compares the tables that a cluster says a query reads with those that were judged.
//! - [`ahead`] does so before a statement is sent, where afterwards would be too late or the cluster does not say.
//! - [`rights`] ends a query whose user has since lost sight of what it reads.
//! - [`page`] holds back a running query's page until both have passed.

pub(crate) mod ahead;
pub(crate) mod allowance;
pub(crate) mod page;
pub(crate) mod rights;
