//! `plansight.toml`: where a policy's other files are, its settings, and its guards.

pub(crate) mod value;

use plansight_base::Position;

use self::value::{File, Table};
use crate::{Fault, Settings};

const VERSION: u64 = 1;
/// The last three are the gateway's, which reads them itself.
const KEYS: [&str; 5] = ["version", "access", "gateway", "clusters", "routes"];

#[derive(Debug, Default)]
pub struct Config {
    pub rules: Option<NamedFile>,
    pub groups: Option<NamedFile>,
    pub settings: Settings,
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
        root.only(&KEYS)?.get("access").map_or(Ok(Self::default()), |access| Self::of_access(access.table()?))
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
        Ok(Self { rules: named("rules")?, groups: named("groups")?, settings })
    }
}

fn check_version(root: Table<'_>) -> Result<(), Fault> {
    let hinted = |hint: String| |fault| Fault { hint: Some(hint), ..fault };
    let value = root.require("version").map_err(hinted(format!("start the file with: version = {VERSION}")))?;
    match value.count() {
        Ok(VERSION) => Ok(()),
        Ok(newer) if newer > VERSION => {
            let fault =
                value.fault(format!("The file is of version {newer}, and this plansight reads up to {VERSION}"));
            Err(Fault { hint: Some("upgrade plansight".to_owned()), ..fault })
        }
        _ => Err(value.expected(&format!("version = {VERSION}"))),
    }
}
