//! The commands of the engines' shells, whose text is not SQL: `SET a=it's`, `dfs -rm /tmp/*`, `!ls`.

const RESOURCES: [&str; 6] = ["JAR", "JARS", "FILE", "FILES", "ARCHIVE", "ARCHIVES"];
const SQL_SETTINGS: [&str; 5] = ["VAR", "VARIABLE", "TIME", "CATALOG", "ROLE"];

/// Whether free text follows the first `word` of a statement.
pub(super) fn takes_text(word: &str, rest: &str) -> bool {
    let is = |words: &[&str], word: &str| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    let rest = rest.trim_start();
    let (second, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_alphabetic).count());
    let stands_alone = after.starts_with([' ', '\t', '\r', '\n', '\'', '"', '(', ';']) || after.is_empty();
    if is(&["SET", "RESET"], word) {
        let is_sql = is(&SQL_SETTINGS, second) && stands_alone && !after.trim_start().starts_with(['=', ';']);
        return !is_sql && !rest.starts_with('\'');
    }
    is(&["DFS", "SOURCE"], word)
        || (is(&["ADD", "LIST", "DELETE", "REMOVE"], word) && is(&RESOURCES, second) && stands_alone)
}

/// The length of the text up to its semicolon, without the comments and white space at its end.
pub(super) fn text_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let (mut offset, mut end) = (0, 0);
    loop {
        let is_after_space = offset == 0 || bytes[offset - 1].is_ascii_whitespace();
        let (length, counts) = match bytes[offset..] {
            [] | [b';', ..] => return text.ceil_char_boundary(end),
            // `--name` is an option, unless it starts its line.
            [b'-', b'-', next, ..]
                if is_after_space && (!next.is_ascii_alphabetic() || offset == 0 || bytes[offset - 1] == b'\n') =>
            {
                (line_length(&text[offset..]), false)
            }
            [b'\\', b';' | b'\'' | b'"' | b'`' | b'\\', ..] => (2, true),
            // A quote inside a word is an apostrophe.
            [b'\'' | b'"' | b'`', ..] if offset == 0 || !bytes[offset - 1].is_ascii_alphanumeric() => {
                (quoted_length(&bytes[offset..]), true)
            }
            [byte, ..] => (1, !byte.is_ascii_whitespace()),
        };
        offset += length;
        if counts {
            end = offset;
        }
    }
}

/// The length of the quoted text that `bytes` start with, or 1 if its line does not close it.
pub(super) fn quoted_length(bytes: &[u8]) -> usize {
    let mut offset = 1;
    loop {
        match bytes.get(offset) {
            None | Some(b'\n') => return 1,
            Some(&byte) if byte == bytes[0] => return offset + 1,
            Some(b'\\') => offset += 2,
            Some(_) => offset += 1,
        }
    }
}

/// Hive's shell ends a `!` command at a semicolon. Beeline ends it with its line, and its URLs hold semicolons.
pub(super) fn shell_line_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_connect = text.starts_with("!connect");
    let ends = |&offset: &usize| match bytes[offset] {
        b';' => !is_connect || bytes.get(offset + 1).is_none_or(u8::is_ascii_whitespace),
        byte => matches!(byte, b'\r' | b'\n'),
    };
    text[..(0..bytes.len()).find(ends).unwrap_or(bytes.len())].trim_end().len()
}

pub(super) fn line_length(text: &str) -> usize {
    text.find(['\r', '\n']).unwrap_or(text.len())
}
