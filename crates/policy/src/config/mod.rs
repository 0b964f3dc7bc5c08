//! `plansight.toml`: where a policy's other files are, its settings, and its guards.

pub(crate) mod value;

use plansight_base::Position;

use self::value::{File, Table};
use crate::{Fault, Guards, Settings};

const VERSION: u64 = 1;
/// The last three are the gateway's, which reads them itself.
const KEYS: [&str; 6] = ["version", "access", "guards", "gateway", "clusters", "routes"];

#[derive(Debug, Default)]
pub struct Config {
    pub rules: Option<NamedFile>,
    pub groups: Option<NamedFile>,
    pub settings: Settings,
    pub guards: Guards,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedFile {
    /// As written: relative to the configuration's folder, unless it is absolute.
    pub path: String,
    pub position: Position,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let file = File::parse(text)?;
        let root = file.root().table()?;
        // A newer file has keys that are unknown here, and its version is the better complaint.
        check_version(root)?;
        let config =
            root.only(&KEYS)?.get("access").map_or(Ok(Self::default()), |access| Self::of_access(access.table()?))?;
        Ok(Self { guards: root.get("guards").map(Guards::read).transpose()?.unwrap_or_default(), ..config })
    }

    fn of_access(access: Table<'_>) -> Result<Self, Fault> {
        access.only(&["rules", "groups", "view_owner", "barrier", "time_travel"])?;
        let named = |key| {
            let path = access.get(key);
            path.map(|path| Ok(NamedFile { path: path.string()?.to_owned(), position: path.position() })).transpose()
        };
        let settings = Settings {
            view_owner: access.get("view_owner").map(|owner| owner.string().map(str::to_owned)).transpose()?,
            barrier: access.flag("barrier")?,
            time_travel: access.flag("time_travel")?,
        };
        Ok(Self { rules: named("rules")?, groups: named("groups")?, settings, guards: Guards::default() })
    }
}

fn check_version(root: Table<'_>) -> Result<(), Fault> {
    let value = root
        .require("version")
        .map_err(|fault| fault.with_hint(format!("start the file with: version = {VERSION}")))?;
    match value.count() {
        Ok(VERSION) => Ok(()),
        Ok(newer) if newer > VERSION => {
            let fault =
                value.fault(format!("The file is of version {newer}, and this plansight reads up to {VERSION}"));
            Err(fault.with_hint("upgrade plansight"))
        }
        _ => Err(value.expected(&format!("version = {VERSION}"))),
    }
}
