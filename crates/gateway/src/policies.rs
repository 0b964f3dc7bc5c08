//! The policy in force, in the forms that the gateway needs.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use plansight::{Policy, internal};
use plansight_config::{Loaded, PolicyFiles};
use plansight_policy::AccessRules;

use crate::notice;
use crate::watched::Watched;

pub(crate) struct Policies {
    pub(crate) whole: Policy,
    /// For a cluster that enforces the rules itself.
    pub(crate) guards: Policy,
    pub(crate) rules_text: Option<Bytes>,
}

impl Policies {
    pub(crate) fn watch(files: PolicyFiles) -> Result<Watched<Self>, String> {
        let (has_had_rules, at_start) = (AtomicBool::new(false), OnceLock::new());
        Watched::new("policy", move || {
            let Loaded { policy, config, rules, groups } = files.load().map_err(|error| error.to_string())?;
            if has_had_rules.fetch_or(rules.is_some(), Ordering::Relaxed) && rules.is_none() {
                return Err("it names no access rules any more; restart the gateway to run without them".to_owned());
            }
            let settings = config.as_ref().map(|file| fixed_sections(&file.text));
            if *at_start.get_or_init(|| settings.clone()) != settings {
                notice("warning: changes to [gateway], [[clusters]] and [[routes]] take effect only at a restart");
            }
            let paths = [&config, &rules, &groups].into_iter().flatten().map(|file| file.path.clone()).collect();
            let rules_text = rules.map(|rules| rules.text.into());
            Ok((Self { guards: internal::without_rules(&policy), whole: policy, rules_text }, paths))
        })
    }

    pub(crate) fn inner(&self) -> &plansight_policy::Policy {
        internal::policy(&self.whole)
    }

    pub(crate) fn rules(&self) -> Option<&AccessRules> {
        self.inner().rules.as_ref()
    }
}

fn fixed_sections(config: &str) -> [Option<toml::Value>; 3] {
    let mut all: toml::Table = toml::from_str(config).unwrap_or_default();
    ["gateway", "clusters", "routes"].map(|name| all.remove(name))
}
