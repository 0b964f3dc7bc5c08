//! Finds files and reads them as text. Each error is a message that names the file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use plansight_config::is_script;
use walkdir::WalkDir;

use super::{Origin, mistaken};

/// The path itself or, for a folder, every `.sql` and `.hql` file below it, sorted by name.
pub(crate) fn expand(path: &Path) -> Vec<Result<Origin, String>> {
    if !path.is_dir() {
        return vec![Ok(Origin::File(path.into()))];
    }
    let mut found = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_script(entry.path()) => {
                found.push(Ok(Origin::File(entry.path().into())));
            }
            Ok(_) => {}
            Err(error) => {
                let place = error.path().unwrap_or(path);
                // A link back to a folder above, or a dead link with another name, hides no script.
                if let Some(cause) = error.io_error()
                    && (cause.kind() != io::ErrorKind::NotFound || is_script(place))
                {
                    found.push(Err(format!("{}: {cause}", place.display())));
                }
            }
        }
    }
    if found.is_empty() {
        found.push(Err(format!("{}: the folder has no .sql files", path.display())));
    }
    found
}

pub(super) fn open(origin: &Origin) -> Result<Box<dyn Read + Send>, String> {
    match origin {
        Origin::File(path) => Ok(Box::new(File::open(path).map_err(|error| format!("{origin}: {error}"))?)),
        Origin::StandardInput | Origin::Argument => Ok(Box::new(io::stdin())),
    }
}

/// The whole text, without a byte order mark. A file that cannot be what its name promises is an error.
pub(crate) fn read_text(origin: &Origin) -> Result<String, String> {
    let text = read_any_text(origin)?;
    mistaken::for_name(origin, &text).map_or(Ok(text), Err)
}

/// For a caller that has more to say about a file of the wrong kind.
pub(crate) fn read_any_text(origin: &Origin) -> Result<String, String> {
    plansight_config::read_text(origin, open(origin)?)
}

/// What all the names of one file have in common.
#[cfg(unix)]
pub(super) fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|about| (about.dev(), about.ino()))
}

#[cfg(not(unix))]
pub(super) fn identity(path: &Path) -> Option<std::path::PathBuf> {
    path.canonicalize().ok()
}
