//! Reads a whole file as text. Each error is a message that names the file.

use std::fmt::Display;
use std::io::Read;

pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Positions in a text are 32 bits wide.
const LONGEST_TEXT: u64 = 1 << 30;

/// The text without its byte order mark.
pub fn read_text(name: impl Display, reader: impl Read) -> Result<String, String> {
    read_marked(name, reader).map(unmarked)
}

pub(crate) fn read_marked(name: impl Display, reader: impl Read) -> Result<String, String> {
    let mut bytes = Vec::new();
    reader.take(LONGEST_TEXT + 1).read_to_end(&mut bytes).map_err(|error| format!("{name}: {error}"))?;
    if bytes.len() as u64 > LONGEST_TEXT {
        return Err(format!("{name}: larger than {} GiB", LONGEST_TEXT >> 30));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count() as u64;
        packed(&name, error.as_bytes()).unwrap_or_else(|| not_utf8(&name, line))
    })
}

pub(crate) fn unmarked(mut text: String) -> String {
    if text.starts_with(BYTE_ORDER_MARK) {
        text.drain(..BYTE_ORDER_MARK.len());
    }
    text
}

/// The message for a file that starts as a compressed one does.
pub fn packed(name: impl Display, start: &[u8]) -> Option<String> {
    let (what, fix) = match start {
        [0x1f, 0x8b, ..] => ("compressed with gzip", "unpack it first, as with gunzip or zcat"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("compressed with Zstandard", "unpack it first, as with unzstd or zstdcat"),
        [b'P', b'K', 3, 4, ..] => ("a zip archive or a spreadsheet", "give the text itself"),
        _ => return None,
    };
    Some(format!("{name}: the file is {what}; {fix}"))
}

pub fn not_utf8(name: impl Display, line: u64) -> String {
    format!("{name}:{line}: the text is not UTF-8; save it as UTF-8")
}
