//! The flags that name a policy, and its files.

use std::path::PathBuf;

use plansight::{Policy, Session};

use crate::input::{self, Origin};
use crate::output::{self, Status};
use crate::session::report;

#[derive(clap::Args)]
#[command(next_help_heading = "Policy")]
pub(crate) struct PolicyArguments {
    /// Access rules, as in Trino's rules.json
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,

    /// Who is in which group, as in Trino's group file
    #[arg(long, value_name = "FILE")]
    groups: Option<PathBuf>,

    /// The client's name for itself, by which guards can be scoped
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
}

impl PolicyArguments {
    pub(crate) fn is_empty(&self) -> bool {
        self.rules.is_none() && self.groups.is_none()
    }

    pub(crate) fn apply(&self, session: &mut Session) -> Result<(), Status> {
        self.source.iter().for_each(|source| session.set_source(source));
        if !self.is_empty() {
            session.set_policy(self.open()?);
        }
        Ok(())
    }

    fn open(&self) -> Result<Policy, Status> {
        let (rules, groups) = (self.rules.as_ref().map(read).transpose()?, self.groups.as_ref().map(read).transpose()?);
        let mut builder = Policy::builder();
        if let Some((origin, text)) = &rules {
            builder = builder.rules(&origin.to_string(), text);
        }
        if let Some((origin, text)) = &groups {
            builder = builder.groups(&origin.to_string(), text);
        }
        builder
            .build()
            .map_err(|error| report("the policy", &error.faults, &Vec::from_iter(rules.into_iter().chain(groups))))
    }
}

fn read(path: &PathBuf) -> Result<(Origin, String), Status> {
    let origin = Origin::File(path.as_path().into());
    input::read_text(&origin).map(|text| (origin, text)).map_err(|problem| output::fail(&problem))
}
