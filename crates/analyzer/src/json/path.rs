//! Parses and checks the SQL/JSON path language. Nothing runs a path here, so no tree is built.

use std::collections::HashSet;

use plansight_base::{Code, Error, Name, Result, Span, with_stack};
use plansight_catalog::{Functions, Operator, Type, literal, resolve_operator};

/// Checks a path that may use the variables `parameters`. Only a syntax error has a span, which is in `text`.
pub(super) fn check_path(text: &str, parameters: &HashSet<Name>, height: u32) -> Result<()> {
    let mut parser = Parser { text, token: Token::End, start: 0, end: 0, parameters, room: height, fault: None };
    parser.advance();
    if !parser.eat("lax") && !parser.eat("strict") {
        return Err(parser.expected("'lax' or 'strict'"));
    }
    parser.value()?;
    if parser.token != Token::End {
        return Err(parser.expected("the end of the path"));
    }
    parser.fault.map_or(Ok(()), Err)
}

/// Its text is the parser's current slice. Keywords are words, in lower case only.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Word,
    Variable,
    String,
    Number,
    Symbol,
    End,
}

/// The type of a sequence's items, where the path alone tells it.
type Items = Option<Type>;

/// What a parenthesis in a filter turns out to hold.
enum Term {
    Value(Items),
    Predicate,
}

struct Parser<'a> {
    text: &'a str,
    token: Token,
    start: usize,
    end: usize,
    parameters: &'a HashSet<Name>,
    /// How many more levels of nesting are allowed.
    room: u32,
    /// The first error of meaning. One of syntax comes before it, wherever that stands.
    fault: Option<Error>,
}

impl<'a> Parser<'a> {
    fn value(&mut self) -> Result<Items> {
        let first = self.signed()?;
        self.arithmetic(first)
    }

    /// The rest of a sum of products whose first factor is read.
    fn arithmetic(&mut self, first: Items) -> Result<Items> {
        let mut sum = self.product(first)?;
        while let Some(operator) = self.operator(&[("+", Operator::Add), ("-", Operator::Subtract)]) {
            let factor = self.signed()?;
            let term = self.product(factor)?;
            sum = self.apply(operator, [sum, term]);
        }
        Ok(sum)
    }

    fn product(&mut self, mut product: Items) -> Result<Items> {
        let operators = [("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Modulus)];
        while let Some(operator) = self.operator(&operators) {
            let factor = self.signed()?;
            product = self.apply(operator, [product, factor]);
        }
        Ok(product)
    }

    fn signed(&mut self) -> Result<Items> {
        let is_minus = self.eat("-");
        let primary = if is_minus && self.token == Token::Number {
            self.number("-")?
        } else if is_minus || self.eat("+") {
            let operand = self.nested(Self::signed)?;
            return Ok(self.apply(Operator::Negate, [operand]));
        } else {
            self.primary()?
        };
        self.accessors(primary)
    }

    fn primary(&mut self) -> Result<Items> {
        let items = match (self.token, self.current()) {
            (Token::Number, _) => return self.number(""),
            (Token::Symbol, "(") => {
                self.advance();
                let items = self.nested(Self::value)?;
                return self.expect(")").map(|()| items);
            }
            (Token::String, text) => Some(literal::string(&text[1..text.len() - 1].replace("\"\"", "\"")).0),
            (Token::Variable, _) => {
                self.check_variable();
                None
            }
            (Token::Word, "true" | "false") => Some(Type::Boolean),
            (Token::Word, "last") => Some(Type::Integer),
            (Token::Word, "null") | (Token::Symbol, "$" | "@") => None,
            _ => return Err(self.expected("a value")),
        };
        self.advance();
        Ok(items)
    }

    fn number(&mut self, sign: &str) -> Result<Items> {
        let text = format!("{sign}{}", self.current());
        let ty = if text.contains(['e', 'E']) {
            Some(Type::Double)
        } else if text.contains('.') {
            literal::decimal(&text).map_err(|error| self.fault.get_or_insert(error)).ok().map(|(ty, _)| ty)
        } else {
            Some(literal::of_integer(text.parse().map_err(|_| self.expected("an integer of 64 bits"))?).0)
        };
        self.advance();
        Ok(ty)
    }

    fn accessors(&mut self, mut items: Items) -> Result<Items> {
        loop {
            items = if self.eat(".") {
                if self.eat("*") { None } else { self.member_or_method(items)? }
            } else if self.eat("..") {
                self.key().map(|_| None)?
            } else if self.eat("[") {
                self.nested(Self::subscripts).map(|()| None)?
            } else if self.eat("?") {
                self.enclosed_predicate().map(|()| items)?
            } else {
                return Ok(items);
            };
        }
    }

    fn key(&mut self) -> Result<&'a str> {
        if !matches!(self.token, Token::Word | Token::String) {
            return Err(self.expected("a key"));
        }
        let key = self.current();
        self.advance();
        Ok(key)
    }

    fn member_or_method(&mut self, items: Items) -> Result<Items> {
        const METHODS: [&str; 8] = ["type", "size", "double", "ceiling", "floor", "abs", "datetime", "keyvalue"];
        /// The length of the longest name that `type()` gives.
        const TYPE_NAME: u32 = 27;
        let name = self.key()?;
        if !METHODS.contains(&name) || !self.eat("(") {
            return Ok(None);
        }
        if name == "datetime" && self.token == Token::String {
            self.advance();
        }
        self.expect(")")?;
        let is_text = |ty: &Type| ty.is_character();
        let (applies, result) = match (name, &items) {
            ("type", _) => (true, Some(Type::varchar(TYPE_NAME))),
            ("size", _) => (true, Some(Type::Integer)),
            ("double", items) => (items.iter().all(|ty| is_text(ty) || ty.is_numeric()), Some(Type::Double)),
            ("datetime", items) => (items.iter().all(is_text), None),
            ("keyvalue", _) | (_, None) => (true, None),
            (_, Some(ty)) => {
                let resolved =
                    Functions::builtin().get(name).and_then(|all| all.resolve_values(std::slice::from_ref(ty)).ok());
                (resolved.is_some(), resolved.map(|resolved| resolved.result))
            }
        };
        if let Some(ty) = items.filter(|_| !applies) {
            self.note(Code::InvalidPath, format!("cannot perform JSON path {name}() method with {ty} argument"));
        } else if name == "datetime" {
            self.note(Code::NotSupported, "datetime method in JSON path is not yet supported".to_owned());
        }
        Ok(result)
    }

    fn subscripts(&mut self) -> Result<()> {
        let mut more = !self.eat("*");
        while more {
            self.value()?;
            if self.eat("to") {
                self.value()?;
            }
            more = self.eat(",");
        }
        self.expect("]")
    }

    fn enclosed_predicate(&mut self) -> Result<()> {
        self.expect("(")?;
        let term = self.nested(Self::connected)?;
        self.require_predicate(term)?;
        self.expect(")")
    }

    /// Predicates with `&&` and `||` between them, or a single value.
    fn connected(&mut self) -> Result<Term> {
        let mut term = self.test()?;
        while matches!(term, Term::Predicate) && (self.eat("&&") || self.eat("||")) {
            let next = self.test()?;
            term = self.require_predicate(next)?;
        }
        Ok(term)
    }

    fn require_predicate(&self, term: Term) -> Result<Term> {
        match term {
            Term::Predicate => Ok(term),
            Term::Value(_) => Err(self.expected("a comparison")),
        }
    }

    fn test(&mut self) -> Result<Term> {
        let is_negated = self.eat("!");
        if self.eat("exists") {
            self.expect("(")?;
            self.nested(Self::value)?;
            return self.expect(")").map(|()| Term::Predicate);
        }
        if is_negated {
            return self.enclosed_predicate().map(|()| Term::Predicate);
        }
        let first = if self.eat("(") {
            let inner = self.nested(Self::connected)?;
            self.expect(")")?;
            match inner {
                Term::Value(items) => self.accessors(items)?,
                Term::Predicate if self.eat("is") => return self.expect("unknown").map(|()| inner),
                Term::Predicate => return Ok(inner),
            }
        } else {
            self.signed()?
        };
        let left = self.arithmetic(first)?;
        self.comparison(left)
    }

    fn comparison(&mut self, left: Items) -> Result<Term> {
        if ["==", "<>", "!=", "<", ">", "<=", ">="].iter().any(|symbol| self.eat(symbol)) {
            self.value()?;
        } else if self.eat("like_regex") {
            self.string()?;
            if self.eat("flag") {
                self.string()?;
            }
            self.note(Code::NotSupported, "like_regex predicate in JSON path is not yet supported".to_owned());
        } else if self.eat("starts") {
            self.expect("with")?;
            if self.token == Token::Variable {
                self.check_variable();
                self.advance();
            } else {
                self.string()?;
            }
        } else {
            return Ok(Term::Value(left));
        }
        Ok(Term::Predicate)
    }

    fn apply<const N: usize>(&mut self, operator: Operator, operands: [Items; N]) -> Items {
        let types: Vec<Type> = operands.into_iter().collect::<Option<_>>()?;
        let resolved = resolve_operator(operator, &types).ok();
        if resolved.is_none() {
            let types = types.iter().map(Type::to_string).collect::<Vec<_>>().join(" and ");
            self.note(Code::InvalidPath, format!("invalid operand types ({types}) in JSON path arithmetic expression"));
        }
        resolved.map(|resolved| resolved.result)
    }

    fn check_variable(&mut self) {
        let name = &self.current()[1..];
        if self.fault.is_none() && !self.parameters.contains(name) {
            let hint = self
                .parameters
                .contains(name.to_uppercase().as_str())
                .then(|| format!("a name in PASSING counts as upper case unless it is quoted: write AS \"{name}\""));
            let message = format!("no value passed for parameter {name}");
            self.fault = Some(Error::unplaced(Code::InvalidPath, message).with_hint(hint));
        }
    }

    fn note(&mut self, code: Code, message: String) {
        self.fault.get_or_insert_with(|| Error::unplaced(code, message));
    }

    fn nested<T>(&mut self, parse: fn(&mut Self) -> Result<T>) -> Result<T> {
        let too_deep = || Error::unplaced(Code::QueryTextTooLarge, "The JSON path is nested too deeply to analyze");
        self.room = self.room.checked_sub(1).ok_or_else(too_deep)?;
        let parsed = with_stack(|| parse(self));
        self.room += 1;
        parsed
    }

    fn operator(&mut self, operators: &[(&str, Operator)]) -> Option<Operator> {
        operators.iter().find(|(symbol, _)| self.eat(symbol)).map(|&(_, operator)| operator)
    }

    fn string(&mut self) -> Result<()> {
        if self.token != Token::String {
            return Err(self.expected("a string in double quotes"));
        }
        self.advance();
        Ok(())
    }

    fn current(&self) -> &'a str {
        &self.text[self.start..self.end]
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.current() == text;
        if is_next {
            self.advance();
        }
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("'{text}'"))) }
    }

    fn expected(&self, what: &str) -> Error {
        let span = Span::new(self.start as u32, self.end as u32);
        Error::new(Code::SyntaxError, span, format!("Invalid JSON path: expected {what}"))
    }

    fn advance(&mut self) {
        let rest = self.text[self.end..].trim_start_matches([' ', '\t', '\r', '\n']);
        let (token, length) = scan(rest);
        self.start = self.text.len() - rest.len();
        (self.token, self.end) = (token, self.start + length);
    }
}

/// The first token of `text`, and its length.
fn scan(text: &str) -> (Token, usize) {
    let bytes = text.as_bytes();
    let skip =
        |from: usize, wanted: fn(&u8) -> bool| from + bytes[from..].iter().take_while(|&byte| wanted(byte)).count();
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    match bytes {
        [] => (Token::End, 0),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Token::Word, skip(1, in_word)),
        [b'$', b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Token::Variable, skip(1, in_word)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let whole = skip(0, u8::is_ascii_digit);
            let end = if bytes.get(whole) == Some(&b'.') { skip(whole + 1, u8::is_ascii_digit) } else { whole };
            let has_exponent =
                matches!(bytes[end..], [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]);
            (Token::Number, if has_exponent { skip(end + 2, u8::is_ascii_digit) } else { end })
        }
        [b'"', ..] => {
            let mut end = 0;
            // A doubled quote reads as one string that ends where the next begins.
            while bytes.get(end) == Some(&b'"')
                && let Some(length) = text[end + 1..].find('"')
            {
                end += length + 2;
            }
            if end == 0 { (Token::Symbol, 1) } else { (Token::String, end) }
        }
        _ if ["..", "==", "<>", "!=", "<=", ">=", "&&", "||"].iter().any(|pair| text.starts_with(pair)) => {
            (Token::Symbol, 2)
        }
        _ => (Token::Symbol, text.ceil_char_boundary(1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_nesting_is_limited() {
        for (start, step) in [("", "("), ("", "- "), ("", "$["), ("$ ? ", "("), ("$ ? (", "!("), ("", "$ ? (exists(")] {
            let path = format!("lax {start}{}", step.repeat(100_000));
            let error = check_path(&path, &HashSet::new(), 1_000).unwrap_err();
            assert_eq!(error.code(), Code::QueryTextTooLarge, "{step}");
        }
    }

    #[test]
    fn a_path_that_is_cut_short_is_whole_or_a_syntax_error_inside_it() {
        let path = r#"strict $."é""x"[1.5e+3 to last] ? (!(@..a <= -.5) || (@ starts with "é") is unknown).size()"#;
        assert_eq!(check_path(path, &HashSet::new(), 10), Ok(()));
        for (end, _) in path.char_indices() {
            if let Err(error) = check_path(&path[..end], &HashSet::new(), 10) {
                assert_eq!(error.code(), Code::SyntaxError);
                assert!(path[..end].get(error.span().unwrap().range()).is_some());
            }
        }
    }
}
