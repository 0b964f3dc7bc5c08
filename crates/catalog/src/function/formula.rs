//! The arithmetic that gives a result's length, precision or scale.

use super::signature::split_top_level;

#[derive(Clone, Debug)]
pub(super) enum Formula {
    Number(i128),
    Variable(usize),
    Apply(fn(i128, i128) -> i128, Box<[Formula; 2]>),
}

impl Formula {
    /// Reads a formula of the data file. `variable` numbers the names in it.
    pub(super) fn parse(text: &str, variable: &mut dyn FnMut(&str) -> usize) -> Option<Self> {
        let text = text.trim();
        let (apply, left, right): (fn(i128, i128) -> i128, _, _) =
            if let Some(at) = last_operator(text, b"+-").or_else(|| last_operator(text, b"*/")) {
                let apply: fn(i128, i128) -> i128 = match text.as_bytes()[at] {
                    b'+' => i128::saturating_add,
                    b'-' => i128::saturating_sub,
                    b'*' => i128::saturating_mul,
                    _ => |left, right| left.checked_div(right).unwrap_or(0),
                };
                (apply, &text[..at], &text[at + 1..])
            } else if let Some((name, inner)) = text.strip_suffix(')').and_then(|call| call.split_once('(')) {
                match (name, &split_top_level(inner)[..]) {
                    ("", &[inner]) => return Self::parse(inner, variable),
                    ("min", &[left, right]) => (i128::min, left, right),
                    ("max", &[left, right]) => (i128::max, left, right),
                    _ => return None,
                }
            } else {
                return Some(text.parse().map_or_else(|_| Self::Variable(variable(text)), Self::Number));
            };
        Some(Self::Apply(apply, Box::new([Self::parse(left, variable)?, Self::parse(right, variable)?])))
    }

    /// The value, if every variable in it has one.
    pub(super) fn evaluate(&self, variables: &[Option<u32>]) -> Option<i128> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Variable(index) => variables[*index].map(i128::from),
            Self::Apply(apply, operands) => {
                Some(apply(operands[0].evaluate(variables)?, operands[1].evaluate(variables)?))
            }
        }
    }
}

/// Where the last of `operators` stands outside parentheses.
fn last_operator(text: &str, operators: &[u8]) -> Option<usize> {
    let mut depth = 0;
    text.bytes().rposition(|byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0 && operators.contains(&byte)
    })
}
