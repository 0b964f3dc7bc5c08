//! What the gateway's own settings mean for the policy that it starts with.

use std::collections::HashSet;

use plansight::{Dialect, Session, internal};
use plansight_client::Flavor;
use plansight_config::File;

use crate::cluster::metadata::MetadataSource;
use crate::config::{Config, Options};
use crate::notice;

/// A session for each set of metadata files, with which the rules are compared whenever they are loaded.
pub fn fixed_metadata(options: &Options, file: Option<&File>) -> Result<Vec<Session>, String> {
    let config = Config::new(options, file)?;
    let of_clusters = config.clusters.iter().map(|cluster| (&cluster.metadata, cluster.protocol));
    let offline = config.clusters.is_empty().then_some((&config.gateway.metadata, Flavor::Trino));
    let (mut sessions, mut seen) = (Vec::new(), HashSet::new());
    for (paths, flavor) in of_clusters.chain(offline).filter(|(paths, _)| !paths.is_empty() && seen.insert(*paths)) {
        let MetadataSource::Fixed(metadata) = MetadataSource::of_files(paths, &config)? else { continue };
        let mut session = Session::default();
        session.set_dialect(if flavor == Flavor::Presto { Dialect::Presto } else { Dialect::Trino });
        let state = internal::state_mut(&mut session);
        (state.metadata, state.view_owner) = (metadata, options.view_owner.as_deref().map(Into::into));
        sessions.push(session);
    }
    Ok(sessions)
}

pub fn warn_if_observing(options: &Options, file: Option<&File>) {
    if Config::new(options, file).is_ok_and(|config| config.gateway.observe) {
        notice("warning: the gateway enforces nothing: it only observes, and sends every statement on as it is");
    }
}
