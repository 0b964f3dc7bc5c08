//! Functions of `varchar`, and LIKE.

use plansight_catalog::{Type, Value};

/// In bytes. Longer text is left to Trino, so that nested calls cannot grow without bound.
const LONGEST: usize = 1_000;

pub(super) fn call(name: &str, args: &[Value]) -> Option<Value> {
    let [Value::Text(text), rest @ ..] = args else { return None };
    if args.iter().map(|arg| if let Value::Text(text) = arg { text.len() } else { 0 }).sum::<usize>() > LONGEST {
        return None;
    }
    // Beyond printable ASCII, case and white space depend on the version of Unicode.
    let plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    let count = |text: &str| text.chars().count() as i64;
    let result = match (name, rest) {
        ("length", []) => return Some(Value::Integer(count(text))),
        ("starts_with", [Value::Text(prefix)]) => return Some(Value::Boolean(text.starts_with(prefix.as_str()))),
        ("strpos", [Value::Text(part)]) => {
            return Some(Value::Integer(text.find(part.as_str()).map_or(0, |at| count(&text[..at]) + 1)));
        }
        ("lower", []) if plain => text.as_str().to_ascii_lowercase(),
        ("upper", []) if plain => text.as_str().to_ascii_uppercase(),
        ("trim", []) if plain => text.trim().to_owned(),
        ("ltrim", []) if plain => text.trim_start().to_owned(),
        ("rtrim", []) if plain => text.trim_end().to_owned(),
        ("reverse", []) => text.chars().rev().collect(),
        ("concat", [_, ..]) => {
            let parts = args.iter().map(|arg| if let Value::Text(part) = arg { Some(part.as_str()) } else { None });
            parts.collect::<Option<String>>()?
        }
        ("replace", [Value::Text(old)]) if !old.is_empty() => text.replace(old.as_str(), ""),
        ("replace", [Value::Text(old), Value::Text(new)]) if !old.is_empty() => text.replace(old.as_str(), new),
        ("substr" | "substring", &[Value::Integer(start)]) => substring(text, start, LONGEST as i64)?,
        ("substr" | "substring", &[Value::Integer(start), Value::Integer(length)]) => substring(text, start, length)?,
        _ => return None,
    };
    (result.len() <= LONGEST).then(|| Value::Text(result.into()))
}

/// A negative `start` counts from the end. One outside the text, or zero, gives no text.
fn substring(text: &str, start: i64, length: i64) -> Option<String> {
    let (start, length) = (i64::from(i16::try_from(start).ok()?), i16::try_from(length).ok()?);
    let skipped = if start > 0 { start - 1 } else { text.chars().count() as i64 + start };
    Some(text.chars().skip(skipped.try_into().unwrap_or(usize::MAX)).take(length.max(0) as usize).collect())
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Exactly(u8),
    AnyOne,
    AnyRun,
}

/// `[value, pattern, escape?]`, for a `varchar` in ASCII.
pub(super) fn like(args: &[Value], ty: &Type) -> Option<Value> {
    let (text, pattern, escape) = match args {
        [Value::Text(text), Value::Text(pattern)] => (text, pattern, None),
        [Value::Text(text), Value::Text(pattern), Value::Text(escape)] if escape.len() == 1 => {
            (text, pattern, escape.bytes().next())
        }
        _ => return None,
    };
    if !matches!(ty, Type::Varchar(_)) || !text.is_ascii() || !pattern.is_ascii() || text.len() > LONGEST {
        return None;
    }
    let (mut pieces, mut bytes) = (Vec::new(), pattern.bytes());
    while let Some(byte) = bytes.next() {
        pieces.push(match byte {
            _ if Some(byte) == escape => Piece::Exactly(bytes.next().filter(|next| [b'%', b'_', byte].contains(next))?),
            b'%' => Piece::AnyRun,
            b'_' => Piece::AnyOne,
            _ => Piece::Exactly(byte),
        });
    }
    Some(Value::Boolean(matches(text.as_bytes(), &pieces)))
}

/// On a mismatch only the latest run needs to take one more character.
fn matches(text: &[u8], pieces: &[Piece]) -> bool {
    let (mut at, mut piece, mut latest_run) = (0, 0, None);
    while at < text.len() {
        match (pieces.get(piece), latest_run) {
            (Some(Piece::AnyRun), _) => (piece, latest_run) = (piece + 1, Some((at, piece + 1))),
            (Some(&next), _) if next == Piece::AnyOne || next == Piece::Exactly(text[at]) => {
                (at, piece) = (at + 1, piece + 1);
            }
            (_, Some((end, after))) => (at, piece, latest_run) = (end + 1, after, Some((end + 1, after))),
            (_, None) => return false,
        }
    }
    pieces[piece..].iter().all(|&piece| piece == Piece::AnyRun)
}
