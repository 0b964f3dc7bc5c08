//! Says what a file is, where that is not what it was taken for.

use std::path::Path;

use plansight_base::{Position, slips};
use plansight_config::{BYTE_ORDER_MARK, has_extension, packed};
use serde::de::IgnoredAny;

use super::Origin;

const LOG_FORM: &str = r#"a query log has one JSON object a line, like {"sql": "..."}"#;

fn is_named_csv(origin: &Origin) -> bool {
    matches!(origin, Origin::File(path) if has_extension(path, "csv") || has_extension(path, "tsv"))
}

fn csv(origin: &Origin) -> String {
    format!("{origin}: this is CSV, which is not read; {LOG_FORM}")
}

fn json_array(origin: &Origin) -> String {
    format!("{origin}: this is a JSON array; {LOG_FORM}, as `jq -c '.[]'` writes them")
}

/// Any of these would otherwise be one long syntax error.
pub(super) fn for_script(origin: &Origin, text: &str) -> Option<String> {
    // No statement has a comma after its first word.
    let first_word = text.trim_start().split(',').next().unwrap_or_default();
    if is_named_csv(origin)
        || (!first_word.contains([' ', '\t', '\r', '\n', ';']) && slips::looks_like_csv(text) && text.contains(','))
    {
        Some(csv(origin))
    } else if slips::looks_like_json_array(text) {
        Some(json_array(origin))
    } else {
        let is_object =
            text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '“']));
        is_object
            .then(|| format!("{origin}: this is JSON, not SQL; to inspect, check or explain a query log, add --log"))
    }
}

/// `start` is the first part of the file. Any of these would otherwise be an error for each of its lines.
pub(super) fn for_log(origin: &Origin, start: &[u8]) -> Option<String> {
    let text = start.utf8_chunks().next().map_or("", |chunk| chunk.valid()).trim_start_matches(BYTE_ORDER_MARK);
    if let Some(problem) = packed(origin, start) {
        Some(problem)
    } else if slips::looks_like_json_array(text) {
        Some(json_array(origin))
    } else if text.trim_start().split_once('\n').is_some_and(|(first, _)| first.trim_end() == "{") {
        Some(format!("{origin}: this JSON is spread over many lines; {LOG_FORM}, as `jq -c .` writes them"))
    } else {
        // A title may stand above the lines of a log.
        (slips::looks_like_csv(text) && !text.contains("\n{")).then(|| csv(origin))
    }
}

/// For a file of any kind: no command reads CSV, and every `.json` file that one reads holds one object.
pub(super) fn for_name(origin: &Origin, text: &str) -> Option<String> {
    match origin {
        Origin::File(path) if has_extension(path, "json") => malformed_object(path, text),
        _ => is_named_csv(origin).then(|| csv(origin)),
    }
}

fn malformed_object(path: &Path, text: &str) -> Option<String> {
    let (offset, cause) = match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => slips::looks_like_json_array(text).then(|| (0, "this is a JSON array, not an object".to_owned()))?,
        Err(error) if error.is_eof() => return None,
        Err(error) => slips::in_json(text, slips::offset_of(text, error.line(), error.column()))?,
    };
    Some(format!("{}:{}: {cause}", path.display(), Position::of(text, offset as u32).line))
}
