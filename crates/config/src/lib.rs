//! Reads a policy's files from disk, for the command line and the gateway. Internal to plansight.
//!
//! Start at [`PolicyFiles::load`].
//!
//! # Invariants
//!
//! - A file that is missing or broken is an error. No policy is ever made from the rest.
//! - Each file is read once, so the policy is made of the texts that come with it.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use plansight::{Fault, Policy};
use plansight_policy::{Config, NamedFile};

/// Positions in a file are 32 bits wide.
const LONGEST_FILE: u64 = 1 << 30;

/// `rules` and `groups` take the place of the files that `config` names.
#[derive(Clone, Debug, Default)]
pub struct PolicyFiles {
    pub config: Option<PathBuf>,
    pub rules: Option<PathBuf>,
    pub groups: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// As displayed, it is the `file` of each fault in this text.
    pub path: PathBuf,
    /// Without a byte order mark.
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Loaded {
    pub policy: Policy,
    pub config: Option<File>,
    pub rules: Option<File>,
    pub groups: Option<File>,
}

#[derive(Debug)]
pub enum LoadError {
    Unreadable { path: PathBuf, cause: io::Error },
    Broken { faults: Vec<Fault>, files: Vec<File> },
}

impl PolicyFiles {
    pub fn is_empty(&self) -> bool {
        self.config.is_none() && self.rules.is_none() && self.groups.is_none()
    }

    /// The configuration, the rules and the groups, whatever their faults.
    pub fn read(&self) -> Result<[Option<File>; 3], LoadError> {
        let config = self.config.clone().map(File::read).transpose()?;
        // The builder reports the fault of a broken configuration.
        let [rules, groups] = config.as_ref().map(|file| Config::named_files(&file.text)).unwrap_or_default();
        let folder = self.config.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let read = |given: &Option<PathBuf>, named: Option<NamedFile>| {
            given.clone().or(named.map(|named| folder.join(named.path))).map(File::read).transpose()
        };
        Ok([config, read(&self.rules, rules)?, read(&self.groups, groups)?])
    }

    pub fn load(&self) -> Result<Loaded, LoadError> {
        let [config, rules, groups] = self.read()?;
        let mut builder = Policy::builder();
        if let Some(file) = &config {
            builder = builder.config(&file.path.to_string_lossy(), &file.text);
        }
        if let Some(file) = &rules {
            builder = builder.rules(&file.path.to_string_lossy(), &file.text);
        }
        if let Some(file) = &groups {
            builder = builder.groups(&file.path.to_string_lossy(), &file.text);
        }
        match builder.build() {
            Ok(policy) => Ok(Loaded { policy, config, rules, groups }),
            Err(error) => {
                let files = [config, rules, groups].into_iter().flatten().collect();
                Err(LoadError::Broken { faults: error.faults, files })
            }
        }
    }
}

impl File {
    pub fn read(path: PathBuf) -> Result<Self, LoadError> {
        match read_text(&path) {
            Ok(text) => Ok(Self { path, text: text.trim_start_matches('\u{feff}').to_owned() }),
            Err(cause) => Err(LoadError::Unreadable { path, cause }),
        }
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if fs::File::open(path)?.take(LONGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LONGEST_FILE {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("larger than {} GiB", LONGEST_FILE >> 30)));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        io::Error::new(io::ErrorKind::InvalidData, format!("line {line} is not UTF-8; save the file as UTF-8"))
    })
}

/// Writes a line for each fault.
impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable { path, cause } => write!(f, "{}: {cause}", path.display()),
            Self::Broken { faults, .. } => {
                let lines: Vec<_> = faults.iter().map(|fault| format!("{}: {}", fault.file, fault.error)).collect();
                f.write_str(&lines.join("\n"))
            }
        }
    }
}

impl std::error::Error for LoadError {}
