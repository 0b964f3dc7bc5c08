//! Finds files and reads them as text. Each error is a message that names the file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use walkdir::WalkDir;

use super::Origin;

pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A script or a metadata file is held whole, so it has a limit. A log has none.
const LONGEST_TEXT: u64 = 1 << 30;

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

pub(crate) fn is_script(path: &Path) -> bool {
    has_extension(path, "sql") || has_extension(path, "hql")
}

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

/// The whole text, without a byte order mark.
pub(crate) fn read_text(origin: &Origin) -> Result<String, String> {
    let mut bytes = Vec::new();
    open(origin)?.take(LONGEST_TEXT + 1).read_to_end(&mut bytes).map_err(|error| format!("{origin}: {error}"))?;
    if bytes.len() as u64 > LONGEST_TEXT {
        return Err(format!("{origin}: larger than {} GiB", LONGEST_TEXT >> 30));
    }
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        not_utf8(origin, 1 + valid.iter().filter(|&&byte| byte == b'\n').count() as u64)
    })?;
    if text.starts_with(BYTE_ORDER_MARK) {
        text.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(text)
}

pub(super) fn not_utf8(origin: &Origin, line: u64) -> String {
    format!("{origin}:{line}: the text is not UTF-8; save it as UTF-8")
}
