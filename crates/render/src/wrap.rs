//! Makes text safe for a terminal, and breaks it into lines.

/// Spells out the characters that would move the cursor, break the line or reorder the text.
pub fn escape(text: &str) -> String {
    if text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    let mut escaped = String::with_capacity(text.len());
    for next in text.chars() {
        let reorders =
            matches!(next, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if next.is_control() || reorders {
            escaped.extend(next.escape_default());
        } else {
            escaped.push(next);
        }
    }
    escaped
}

/// `1 row`, `2 rows`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Lines of at most `width` characters. Past `max_lines`, one more counts what is left out.
pub(crate) fn wrap(text: &str, width: usize, max_lines: usize) -> Vec<String> {
    let (mut lines, mut rest, mut nesting) = (Vec::new(), text, Nesting::default());
    while !rest.is_empty() {
        if rest.len() <= width {
            lines.push(rest.to_owned());
            break;
        }
        if lines.len() == max_lines && rest.chars().nth(width).is_some() {
            lines.push(format!("… {} more characters", rest.chars().count()));
            break;
        }
        let (line, after) = rest.split_at(line_end(rest, width, nesting));
        line.chars().for_each(|next| nesting.step(next));
        lines.push(line.to_owned());
        rest = after.strip_prefix(' ').unwrap_or(after);
    }
    lines
}

/// Where a place in SQL text lies.
#[derive(Clone, Copy, Default)]
struct Nesting {
    quote: Option<char>,
    brackets: usize,
}

impl Nesting {
    fn step(&mut self, next: char) {
        match (self.quote, next) {
            (Some(quote), _) => self.quote = (next != quote).then_some(quote),
            (None, '\'' | '"') => self.quote = Some(next),
            (None, '(' | '[') => self.brackets += 1,
            (None, ')' | ']') => self.brackets = self.brackets.saturating_sub(1),
            (None, _) => {}
        }
    }
}

/// The best space to break at: outside quotes, between terms or items, in few brackets, and then late.
fn line_end(text: &str, width: usize, mut nesting: Nesting) -> usize {
    const TERM_STARTS: [&str; 7] = [" AND ", " OR ", " WHEN ", " ELSE ", " FILTER ", " OVER ", " ORDER BY "];
    let Some((overflow, _)) = text.char_indices().nth(width) else { return text.len() };
    let mut best = None;
    for (place, (at, next)) in text.char_indices().take(width + 1).enumerate() {
        if next == ' ' && place >= width / 4 {
            let (before, after) = text.split_at(at);
            let starts_term = TERM_STARTS.iter().any(|word| after.starts_with(word)) && !before.ends_with("CASE");
            let is_loosest = after.starts_with(" OR ") || after.starts_with(" ORDER BY ");
            let separates = starts_term || before.ends_with(',');
            let rank = (nesting.quote.is_none(), separates, std::cmp::Reverse(nesting.brackets), is_loosest, at);
            best = best.max(Some(rank));
        }
        nesting.step(next);
    }
    best.map_or(overflow, |(.., at)| at)
}
